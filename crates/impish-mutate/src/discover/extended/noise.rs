//! Code whose mutants no test should have to notice: logging, capacity hints and the like.

use syn::{Block, Expr, Macro, Stmt};

/// Calls that change how fast a program is, and not what it does.
const HINTS: [&str; 17] = [
    "black_box",
    "drop",
    "forget",
    "from_micros",
    "from_millis",
    "from_secs",
    "reserve",
    "reserve_exact",
    "shrink_to",
    "shrink_to_fit",
    "sleep",
    "spin_loop",
    "try_reserve",
    "try_reserve_exact",
    "with_capacity",
    "with_capacity_and_hasher",
    "yield_now",
];
const LOGGING: [&str; 14] = [
    "dbg",
    "debug",
    "eprint",
    "eprintln",
    "error",
    "event",
    "info",
    "log",
    "log_enabled",
    "logger",
    "span",
    "trace",
    "tracing",
    "warn",
];
const CHECKS: [&str; 4] = ["debug_assert", "debug_assert_eq", "debug_assert_ne", "unreachable"];
/// The macros whose statements are deleted.
const ACTING: [&str; 4] = ["bail", "ensure", "print", "println"];

/// The name of the function or method that this calls.
pub(super) fn callee(expr: &Expr) -> Option<String> {
    match expr {
        Expr::MethodCall(call) => Some(call.method.to_string()),
        Expr::Call(call) => match &*call.func {
            Expr::Path(path) => Some(path.path.segments.last()?.ident.to_string()),
            _ => None,
        },
        Expr::Macro(call) => Some(macro_name(&call.mac)),
        Expr::Try(it) => callee(&it.expr),
        Expr::Await(it) => callee(&it.base),
        _ => None,
    }
}

fn macro_name(call: &Macro) -> String {
    call.path.segments.last().map(|it| it.ident.to_string()).unwrap_or_default()
}

pub(super) fn is_a_hint(name: &str) -> bool {
    HINTS.contains(&name)
}

/// Whether a function is about speed or about what only developers read.
pub(super) fn is_all_noise(function: &str) -> bool {
    function == "size_hint" || is_a_hint(function) || function.starts_with("log_")
}

pub(super) fn acts(call: &Macro) -> bool {
    ACTING.contains(&&*macro_name(call))
}

/// Whether a call only logs, or is a hint.
pub(super) fn is_idle(expr: &Expr) -> bool {
    let logs = |name: &str| LOGGING.contains(&name) || name.starts_with("log_");
    match expr {
        Expr::Try(it) => is_idle(&it.expr),
        Expr::Await(it) => is_idle(&it.base),
        Expr::Macro(call) => is_an_idle_macro(&call.mac),
        Expr::Call(call) => match &*call.func {
            Expr::Path(it) => {
                let first = it.path.segments.first().map(|first| first.ident.to_string());
                let name = callee(expr).unwrap_or_default();
                is_a_hint(&name)
                    || logs(&name)
                    || first.is_some_and(|it| logs(&it) || it == "env_logger")
            }
            _ => false,
        },
        // A parser's `self.error(…)` is no logging.
        Expr::MethodCall(call) => {
            let name = call.method.to_string();
            is_a_hint(&name)
                || name == "flush"
                || name.starts_with("log")
                || is_a_logger(&call.receiver)
        }
        _ => false,
    }
}

fn is_a_logger(receiver: &Expr) -> bool {
    let name = match receiver {
        Expr::Path(it) => it.path.get_ident(),
        Expr::Field(syn::ExprField { member: syn::Member::Named(name), .. }) => Some(name),
        _ => None,
    };
    name.is_some_and(|name| name == "logger" || name == "span")
}

fn is_an_idle_macro(call: &Macro) -> bool {
    let name = macro_name(call);
    LOGGING.contains(&&*name) || CHECKS.contains(&&*name) || name == "cfg"
}

/// Whether it makes no difference to a test if this block runs.
pub(super) fn does_nothing(block: &Block) -> bool {
    block.stmts.iter().all(|statement| match statement {
        Stmt::Macro(it) => is_an_idle_macro(&it.mac),
        Stmt::Expr(expr, _) => is_idle(expr),
        _ => false,
    })
}

/// Whether its error is that of a formatter or another writer, which tests seldom can cause.
pub(super) fn only_writes(expr: &Expr) -> bool {
    callee(expr).is_some_and(|name| {
        ["write", "serialize", "fmt", "flush", "pad"].iter().any(|start| name.starts_with(start))
    })
}
