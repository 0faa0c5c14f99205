//! The least text around a mutant that can be switched without changing what the program means.

use std::collections::HashSet;
use std::ops::Range;

use impish_workspace::source::tokens::identifiers;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Arm, BinOp, Block, Expr, Lit, Local, Pat, Stmt, UnOp};

use crate::discover::syntax::has_let;

/// A node on the way down from a function's body to a mutant.
#[derive(Clone, Copy)]
pub(super) enum Frame<'a> {
    Block(&'a Block),
    Stmt(&'a Stmt),
    Arm,
    Expr(&'a Expr),
}

/// How to switch a mutant with less than its function's body.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Narrow {
    #[default]
    None,
    /// Choose between copies of this expression.
    Value(Value),
    /// Give the arm a guard, just before its arrow.
    Guard {
        at: usize,
        /// Without the arm, some type may be unknown, which only a copy of the body shows.
        needs_proof: bool,
    },
    /// `||` in a let chain, which the grammar forbids.
    Forbidden,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Value {
    pub(super) range: Range<usize>,
    /// Whether it may stand where only braces can, as after `else`.
    pub(super) is_block_like: bool,
    /// As for a guard.
    pub(super) needs_proof: bool,
}

impl Narrow {
    pub(super) fn needs_proof(&self) -> bool {
        matches!(
            self,
            Self::Guard { needs_proof: true, .. } | Self::Value(Value { needs_proof: true, .. })
        )
    }

    /// For a mutant that drops `code`, which may be all that gives one of the `open` variables its type.
    pub(super) fn dropping(self, code: &impl ToTokens, open: &HashSet<String>) -> Self {
        let Self::Value(value) = self else { return self };
        let needs_proof = identifiers(code.to_token_stream()).any(|name| open.contains(&name));
        Self::Value(Value { needs_proof, ..value })
    }
}

/// cargo-mutants swaps text, so `*` to `+` in `a - b * c` regroups the whole chain. An operator
/// is only ever swapped for one of its own class.
pub(super) fn binary(frames: &[Frame<'_>]) -> Narrow {
    let class_at = |frame: &Frame<'_>| match frame {
        Frame::Expr(Expr::Binary(binary)) => Some(class(binary.op)),
        _ => None,
    };
    let own = frames.last().and_then(class_at);
    let chain = climb(frames, |frame| class_at(frame) == own);
    match chain.last() {
        Some(Frame::Expr(expr)) if has_let(expr) => Narrow::Forbidden,
        // Each operand of `&&` and `||` drops its own temporaries.
        Some(frame) if own == Some(Class::Lazy) => value(*frame),
        _ => whole(chain),
    }
}

/// A cast gives its literal a type, and without its operator `(!x).push(y)` changes `x`.
pub(super) fn unary(frames: &[Frame<'_>]) -> Narrow {
    let passes_on = |frame: &Frame<'_>| match frame {
        Frame::Expr(Expr::Unary(unary)) => !matches!(unary.op, UnOp::Deref(_)),
        _ => matches!(frame, Frame::Expr(Expr::Paren(_) | Expr::Cast(_))),
    };
    let chain = climb(frames, passes_on);
    match chain {
        [.., Frame::Expr(Expr::MethodCall(_)), Frame::Expr(Expr::Paren(_))]
        | [.., Frame::Expr(Expr::Reference(_)), _] => temporary_scope(chain),
        _ => whole(chain),
    }
}

/// The innermost expression, or more where a `match` around it would drop a temporary early.
pub(super) fn whole(frames: &[Frame<'_>]) -> Narrow {
    match frames.last() {
        Some(Frame::Expr(expr)) if !leaves_temporaries(expr) => value(Frame::Expr(expr)),
        _ => temporary_scope(frames),
    }
}

/// With its semicolon.
pub(super) fn statement(statement: &Stmt) -> Narrow {
    let range = statement.span().byte_range();
    Narrow::Value(Value { range, is_block_like: true, needs_proof: false })
}

/// For a `?`. Where it ends a statement, the mutant leaves a value of another type.
pub(super) fn question_mark(frames: &[Frame<'_>]) -> Narrow {
    match frames {
        [.., Frame::Stmt(whole @ Stmt::Expr(_, Some(_))), _] => statement(whole),
        _ => whole(frames),
    }
}

/// For a mutant that changes the type of the innermost expression. The copy reaches to where no
/// other code sees that type.
pub(super) fn retyped(frames: &[Frame<'_>]) -> Narrow {
    use Frame::Expr as In;
    match frames {
        [
            ..,
            In(Expr::Reference(_) | Expr::MethodCall(_)),
            In(Expr::Index(_)),
            In(Expr::Range(_)),
        ] => {
            return whole(&frames[..frames.len() - 2]);
        }
        [.., In(Expr::MethodCall(call)), In(Expr::Paren(_)), In(Expr::Range(_))]
            if call.method == "contains" =>
        {
            return whole(&frames[..frames.len() - 2]);
        }
        _ => {}
    }
    for (index, pair) in frames.windows(2).enumerate().rev() {
        match (pair[0], pair[1]) {
            (Frame::Stmt(whole @ Stmt::Expr(_, Some(_))), _) => return statement(whole),
            (In(Expr::ForLoop(_)), _) => return whole(&frames[..=index]),
            (In(Expr::If(_) | Expr::While(_)), In(condition)) => return guard(condition),
            (In(_), _) => {}
            _ => break,
        }
    }
    Narrow::None
}

/// For the condition of an arm, an `if` or a `while`.
pub(super) fn guard(guard: &Expr) -> Narrow {
    if has_let(guard) { Narrow::None } else { value(Frame::Expr(guard)) }
}

pub(super) fn arm(frames: &[Frame<'_>], arm: &Arm, untyped: &HashSet<String>) -> Narrow {
    if arm.guard.is_some() {
        return Narrow::None;
    }
    let mut names = Names::default();
    names.visit_expr(&arm.body);
    let of_match = &frames[..frames.len() - 1];
    let needs_proof = !has_known_type(of_match) || names.0.iter().any(|n| untyped.contains(n));
    Narrow::Guard { at: arm.fat_arrow_token.spans[0].byte_range().start, needs_proof }
}

pub(super) fn untyped_names(local: &Local) -> Vec<String> {
    let mut names = Names::default();
    match &local.pat {
        Pat::Type(typed) if !typed.ty.to_token_stream().to_string().contains('_') => {}
        pattern => names.visit_pat(pattern),
    }
    names.0
}

/// Whether a later statement may be needed to settle the type of what a `let` binds.
pub(super) fn is_open(local: &Local, open: &HashSet<String>) -> bool {
    local.init.as_ref().is_none_or(|init| may_have_any_type(&init.expr, open))
}

fn may_have_any_type(value: &Expr, open: &HashSet<String>) -> bool {
    const GENERIC_METHODS: [&str; 8] =
        ["collect", "into", "parse", "partition", "product", "sum", "try_into", "unzip"];
    match value {
        Expr::Await(it) => may_have_any_type(&it.base, open),
        Expr::Binary(it) if matches!(class(it.op), Class::Lazy | Class::Comparing) => false,
        Expr::Binary(it) => may_have_any_type(&it.left, open) && may_have_any_type(&it.right, open),
        Expr::Cast(_) | Expr::Field(_) => false,
        Expr::Index(it) => may_have_any_type(&it.expr, open),
        Expr::Lit(it) => {
            matches!(it.lit, Lit::Int(_) | Lit::Float(_)) && it.lit.suffix().is_empty()
        }
        Expr::Macro(it) => !it.mac.path.is_ident("format"),
        Expr::MethodCall(it) => {
            it.turbofish.is_none() && GENERIC_METHODS.iter().any(|name| it.method == name)
                || may_have_any_type(&it.receiver, open)
        }
        Expr::Paren(it) => may_have_any_type(&it.expr, open),
        Expr::Path(it) => {
            it.path.get_ident().is_none_or(|it| it == "None" || open.contains(&it.to_string()))
        }
        Expr::Reference(it) => may_have_any_type(&it.expr, open),
        Expr::Try(it) => may_have_any_type(&it.expr, open),
        Expr::Unary(it) => may_have_any_type(&it.expr, open),
        _ => true,
    }
}

/// Whether the innermost expression is a statement, or the value that its function returns.
fn has_known_type(frames: &[Frame<'_>]) -> bool {
    let in_closure =
        frames.iter().any(|f| matches!(f, Frame::Expr(Expr::Closure(_) | Expr::Async(_))));
    for pair in frames.windows(2).rev() {
        match (pair[0], pair[1]) {
            (Frame::Block(block), Frame::Stmt(stmt)) if !is_tail(block, stmt) => return true,
            (Frame::Expr(Expr::Return(_)), _) => break,
            (Frame::Expr(Expr::Match(_)), Frame::Arm)
            | (Frame::Expr(Expr::If(_) | Expr::Block(_) | Expr::Unsafe(_)), Frame::Block(_))
            | (Frame::Block(_) | Frame::Arm | Frame::Stmt(Stmt::Expr(..)), _) => {}
            _ => return false,
        }
    }
    !in_closure
}

/// Climbs to where the innermost expression's temporaries are dropped, and takes in all that
/// happens before then.
fn temporary_scope(frames: &[Frame<'_>]) -> Narrow {
    let mut enough = frames.len() - 1;
    for (index, pair) in frames.windows(2).enumerate().rev() {
        let is_condition = matches!(pair[1], Frame::Expr(expr) if !has_let(expr));
        let is_block = matches!(pair[1], Frame::Block(_));
        match (pair[0], pair[1]) {
            (Frame::Stmt(Stmt::Local(local)), _) if binds_to_a_place(local) => return Narrow::None,
            (Frame::Block(block), Frame::Stmt(stmt)) if !is_tail(block, stmt) => break,
            (Frame::Block(block), _) if block.stmts.iter().any(declares) => enough = index,
            (Frame::Block(_) | Frame::Stmt(_), _)
            | (Frame::Expr(Expr::Paren(_) | Expr::Block(_) | Expr::Unsafe(_)), _) => {}
            (Frame::Arm, Frame::Expr(expr)) if has_let(expr) => return Narrow::None,
            (Frame::Arm | Frame::Expr(Expr::Closure(_) | Expr::Async(_)), _) => break,
            (Frame::Expr(Expr::If(_) | Expr::While(_)), _) if is_condition || is_block => break,
            (Frame::Expr(Expr::Loop(_) | Expr::ForLoop(_)), Frame::Block(_)) => break,
            (Frame::Expr(Expr::Binary(it)), _) if is_condition && class(it.op) == Class::Lazy => {
                break;
            }
            _ => enough = index,
        }
    }
    // The first frame is the function's own body.
    if enough == 0 { Narrow::None } else { value(frames[enough]) }
}

fn value(frame: Frame<'_>) -> Narrow {
    let (span, is_block_like) = match frame {
        Frame::Block(block) => (block.brace_token.span.join(), true),
        Frame::Expr(expr) => (
            expr.span(),
            matches!(expr, Expr::If(_) | Expr::Match(_) | Expr::While(_) | Expr::ForLoop(_)),
        ),
        Frame::Stmt(_) | Frame::Arm => return Narrow::None,
    };
    Narrow::Value(Value { range: span.byte_range(), is_block_like, needs_proof: false })
}

/// The frames down to the outermost of an unbroken run that `continues`.
fn climb<'f, 'a>(
    frames: &'f [Frame<'a>],
    continues: impl Fn(&Frame<'a>) -> bool,
) -> &'f [Frame<'a>] {
    let above = frames.iter().rev().skip(1).take_while(|frame| continues(frame)).count();
    &frames[..frames.len() - above]
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Assigning,
    Lazy,
    Comparing,
    Computing,
}

fn class(operator: BinOp) -> Class {
    use BinOp::*;
    match operator {
        And(_) | Or(_) => Class::Lazy,
        Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_) => Class::Comparing,
        Add(_) | Sub(_) | Mul(_) | Div(_) | Rem(_) | BitXor(_) | BitAnd(_) | BitOr(_) | Shl(_)
        | Shr(_) => Class::Computing,
        _ => Class::Assigning,
    }
}

fn is_tail(block: &Block, stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Expr(_, None))
        && block.stmts.last().is_some_and(|last| std::ptr::eq(last, stmt))
}

fn declares(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Local(_) | Stmt::Macro(_))
}

/// A pattern may borrow from a place, where a `match` would hand it a copy.
fn binds_to_a_place(local: &Local) -> bool {
    let pattern = if let Pat::Type(typed) = &local.pat { &typed.pat } else { &local.pat };
    let is_plain = matches!(pattern, Pat::Ident(name) if name.by_ref.is_none());
    !is_plain && local.init.as_ref().is_some_and(|init| projected(&init.expr).is_some())
}

/// What a place expression is a part of.
fn projected(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Field(it) => Some(&it.base),
        Expr::Index(it) => Some(&it.expr),
        Expr::Paren(it) => projected(&it.expr),
        Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => Some(&it.expr),
        _ => None,
    }
}

/// Whether a value is made and then only borrowed, like the guard in `cell.borrow().len()`.
fn leaves_temporaries(expr: &Expr) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 |= match expr {
                Expr::Closure(_) | Expr::Async(_) => return,
                Expr::Macro(_) => true,
                Expr::MethodCall(it) => is_made(&it.receiver),
                Expr::Reference(it) => is_made(&it.expr),
                Expr::Struct(it) => it.rest.as_deref().is_some_and(is_made),
                Expr::Binary(it) if class(it.op) == Class::Comparing => {
                    is_made(&it.left) || is_made(&it.right)
                }
                _ => projected(expr).is_some_and(is_made),
            };
            visit::visit_expr(self, expr);
        }
    }
    fn is_made(expr: &Expr) -> bool {
        match expr {
            Expr::Paren(it) => is_made(&it.expr),
            Expr::Path(_) | Expr::Lit(_) | Expr::Cast(_) | Expr::Range(_) => false,
            _ => projected(expr).is_none(),
        }
    }
    let mut finder = Finder(false);
    finder.visit_expr(expr);
    finder.0
}

#[derive(Default)]
struct Names(Vec<String>);

impl Visit<'_> for Names {
    fn visit_ident(&mut self, name: &syn::Ident) {
        self.0.push(name.to_string());
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let text = call.tokens.to_string();
        self.0.extend(text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned));
    }
}
