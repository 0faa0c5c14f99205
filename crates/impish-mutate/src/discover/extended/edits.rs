//! The changes that impish's own operators make inside one function's body.

use std::collections::HashSet;

use impish_workspace::source::Source;
use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, Lit, RangeLimits, ReturnType, Signature, Stmt, UnOp};

use super::{noise, skips};
use crate::discover::Operator;
use crate::discover::syntax::{has_let, nearest_operand};

/// A name shows this many characters of a deleted statement.
const SHOWN_CHARACTERS: usize = 48;
const SIBLINGS: [(&str, &str); 6] = [
    ("min", "max"),
    ("any", "all"),
    ("first", "last"),
    ("is_some", "is_none"),
    ("is_ok", "is_err"),
    ("starts_with", "ends_with"),
];
/// Each with its number of arguments.
const ADAPTERS: [(&str, usize); 6] =
    [("filter", 1), ("rev", 0), ("skip", 1), ("trim", 0), ("trim_end", 0), ("trim_start", 0)];
/// Methods whose integer argument is a count or a place.
const COUNTING: [&str; 16] = [
    "checked_add",
    "checked_sub",
    "get",
    "max",
    "min",
    "nth",
    "saturating_add",
    "saturating_sub",
    "skip",
    "split_at",
    "splitn",
    "step_by",
    "take",
    "unwrap_or",
    "wrapping_add",
    "wrapping_sub",
];

pub(crate) struct Edit {
    pub(crate) operator: Operator,
    /// It replaces these tokens, and all between them.
    pub(crate) first: Span,
    pub(crate) last: Span,
    pub(crate) replacement: String,
    pub(crate) description: Description,
    /// The code that it is known by, and the head of the branch that it stands in.
    pub(crate) site: Span,
    pub(crate) branch: Option<Span>,
    /// Whether the user has asked for no mutant there.
    pub(crate) is_skipped: bool,
}

pub(crate) enum Description {
    Inside(String),
    /// With the return type, as in `-> u8`.
    Body {
        output: String,
        value: String,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) source: &'a Source,
    pub(crate) skipped_calls: &'a [String],
}

impl Description {
    pub(super) fn of(&self, function: &str) -> String {
        match self {
            Self::Inside(change) => format!("{change} in {function}"),
            Self::Body { output, value } => format!("replace {function} {output} with {value}"),
        }
    }
}

/// Functions that are nested in it have their own.
pub(crate) fn edits(scope: Scope<'_>, signature: &Signature, block: &Block) -> Vec<Edit> {
    let name = signature.ident.to_string();
    let output = match &signature.output {
        ReturnType::Type(_, ty) => written(scope.source, ty),
        ReturnType::Default => String::new(),
    };
    let body = &scope.source.text[block.brace_token.span.join().byte_range()];
    let writes = output.ends_with("Result<()>") && body.contains("write");
    let mut finder = Finder {
        scope,
        edits: Vec::new(),
        branch: None,
        is_skipped: false,
        is_a_constructor: name == "new" || name == "default",
        is_a_formatter: name == "fmt" || output.ends_with("fmt::Result") || writes,
        unassigned: HashSet::new(),
    };
    if noise::is_all_noise(&name) {
        return Vec::new();
    }
    if let Some(Stmt::Expr(value, None)) = block.stmts.last() {
        finder.fields(value);
    }
    match block.stmts.as_slice() {
        // Deleting it is the same as replacing the body.
        [Stmt::Expr(only, Some(_))] if !finder.is_a_constructor => finder.visit_expr(only),
        _ => finder.visit_block(block),
    }
    finder.edits
}

/// On one line.
pub(super) fn written(source: &Source, node: &impl Spanned) -> String {
    Vec::from_iter(source.text[node.span().byte_range()].split_whitespace()).join(" ")
}

struct Finder<'a> {
    scope: Scope<'a>,
    edits: Vec<Edit>,
    branch: Option<Span>,
    is_skipped: bool,
    /// cargo-mutants leaves these alone, so they get its operators from us.
    is_a_constructor: bool,
    /// Whether its errors are those of a writer.
    is_a_formatter: bool,
    /// The variables that are declared without a value, and so can't do without their assignment.
    unassigned: HashSet<String>,
}

impl Finder<'_> {
    fn add(&mut self, operator: Operator, at: Span, site: Span, new: &str, change: String) {
        self.edits.push(Edit {
            operator,
            first: at,
            last: at,
            replacement: new.to_owned(),
            description: Description::Inside(change),
            site,
            branch: self.branch,
            is_skipped: self.is_skipped,
        });
    }

    fn swap(&mut self, operator: Operator, at: Span, site: Span, new: &str) {
        let change = format!("replace {} with {new}", written(self.scope.source, &at));
        self.add(operator, at, site, new, change);
    }

    fn under(&mut self, is_skipped: bool, walk: impl FnOnce(&mut Self)) {
        let outer = self.is_skipped;
        self.is_skipped |= is_skipped;
        walk(self);
        self.is_skipped = outer;
    }

    fn in_branch(&mut self, head: Span, walk: impl FnOnce(&mut Self)) {
        let outer = self.branch.replace(head);
        walk(self);
        self.branch = outer;
    }

    fn delete(&mut self, statement: &Stmt) {
        let text = written(self.scope.source, statement);
        let text = text.trim_end_matches(';').replace(" .", ".").replace("( ", "(");
        let mut shown = String::from_iter(text.chars().take(SHOWN_CHARACTERS));
        if shown.len() < text.len() {
            shown.push('…');
        }
        let at = statement.span();
        self.add(Operator::Statement, at, at, "", format!("delete statement {shown}"));
    }

    fn can_be_deleted(&self, statement: &Stmt) -> bool {
        let expr = match statement {
            Stmt::Macro(it) => {
                return it.attrs.is_empty() && it.semi_token.is_some() && noise::acts(&it.mac);
            }
            Stmt::Expr(expr, Some(_)) if skips::attributes_of(expr).is_empty() => expr,
            _ => return false,
        };
        match expr {
            Expr::Assign(it) => match &*it.left {
                Expr::Path(it) => !self.unassigned.contains(&written(self.scope.source, it)),
                left => matches!(left, Expr::Field(_) | Expr::Index(_) | Expr::Unary(_)),
            },
            Expr::Binary(it) => assigns(it.op),
            Expr::Call(_) | Expr::MethodCall(_) | Expr::Try(_) | Expr::Await(_) => {
                let never_returns =
                    matches!(noise::callee(expr).as_deref(), Some("exit" | "abort"));
                !noise::is_idle(expr) && !never_returns
            }
            _ => false,
        }
    }

    fn condition(&mut self, condition: &Expr, values: &[&str]) {
        if has_let(condition) || matches!(condition, Expr::Lit(_)) || noise::is_idle(condition) {
            return;
        }
        let at = condition.span();
        let touches_its_keyword =
            self.scope.source.text[..at.byte_range().start].ends_with(['f', 'e']);
        let gap = if touches_its_keyword { " " } else { "" };
        for value in values {
            let change = format!("replace condition with {value}");
            self.add(Operator::Condition, at, at, &format!("{gap}{value}"), change);
        }
    }

    fn branches(&mut self, it: &syn::ExprIf) {
        let otherwise = it.else_branch.as_ref().map(|(_, otherwise)| &**otherwise);
        if otherwise.is_none() && noise::does_nothing(&it.then_branch) {
            return;
        }
        let statements = it.then_branch.stmts.as_slice();
        let early_return = statements.last().filter(|last| {
            otherwise.is_none()
                && matches!(last, Stmt::Expr(Expr::Return(it), _) if it.attrs.is_empty())
        });
        // Without its only statement, the branch may as well not be taken.
        let is_emptied = otherwise.is_none()
            && matches!(statements, [only] if early_return.is_some() || self.can_be_deleted(only));
        self.condition(&it.cond, if is_emptied { &["true"] } else { &["true", "false"] });
        self.visit_expr(&it.cond);
        self.in_branch(it.cond.span(), |finder| {
            early_return.into_iter().for_each(|statement| finder.delete(statement));
            finder.visit_block(&it.then_branch);
        });
        otherwise.into_iter().for_each(|otherwise| self.visit_expr(otherwise));
    }

    /// `site` is the expression that holds it.
    fn literal(&mut self, literal: &Expr, site: &impl Spanned) {
        let Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) = literal else { return };
        let text = number.to_string();
        // A bit pattern counts nothing, and with a float's suffix it is no integer.
        let is_a_count =
            !text.starts_with("0x") && !text.starts_with("0b") && !text.starts_with("0o");
        let Ok(value) = number.base10_parse::<u64>() else { return };
        if is_a_count && !number.suffix().starts_with('f') {
            let may_be_the_largest = value >= 127 && value & value.wrapping_add(1) == 0;
            let other = if may_be_the_largest { value - 1 } else { value + 1 };
            let new = format!("{other}{}", number.suffix());
            self.swap(Operator::Literal, number.span(), site.span(), &new);
        }
    }

    fn binary(&mut self, it: &syn::ExprBinary) {
        let new = match it.op {
            BinOp::Le(_) => Some("<"),
            BinOp::Ge(_) => Some(">"),
            _ if !self.is_a_constructor => None,
            BinOp::Lt(_) => Some("<="),
            BinOp::Gt(_) => Some(">="),
            BinOp::Eq(_) => Some("!="),
            BinOp::Ne(_) => Some("=="),
            BinOp::And(_) => Some("||"),
            BinOp::Or(_) => Some("&&"),
            BinOp::Add(_) => Some("-"),
            BinOp::Sub(_) | BinOp::Mul(_) => Some("+"),
            BinOp::Div(_) => Some("*"),
            BinOp::Rem(_) => Some("/"),
            _ => None,
        };
        let left = nearest_operand(&it.left, |inner| &inner.right);
        let right = nearest_operand(&it.right, |inner| &inner.left);
        // After a cast, `<` opens type arguments.
        if let Some(new) = new.filter(|&new| new != "<" || !matches!(left, Expr::Cast(_))) {
            self.swap(Operator::Binary, it.op.span(), it.op.span(), new);
        }
        // Beside `<` and its like, the change of the operator has much the same effect.
        if !matches!(it.op, BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_)) {
            self.literal(&it.left, right);
            self.literal(&it.right, left);
        }
    }

    fn method(&mut self, call: &syn::ExprMethodCall) {
        let (name, site) = (call.method.to_string(), call.method.span());
        // `min` and `max` of an iterator take no argument, and of a number one.
        if let Some(sibling) = sibling_of(&name).filter(|_| call.args.len() < 2) {
            self.swap(Operator::Method, site, site, sibling);
        }
        if ADAPTERS.contains(&(&name, call.args.len())) {
            let dots = if call.args.is_empty() { "" } else { "…" };
            self.add(
                Operator::Adapter,
                call.dot_token.span,
                site,
                "",
                format!("delete .{name}({dots})"),
            );
            self.edits
                .last_mut()
                .into_iter()
                .for_each(|it| it.last = call.paren_token.span.close());
        }
        if COUNTING.contains(&&*name) {
            call.args.iter().take(1).for_each(|argument| self.literal(argument, &site));
        }
    }

    fn question_mark(&mut self, it: &syn::ExprTry, is_a_statement: bool) {
        if self.is_a_formatter || noise::only_writes(&it.expr) || noise::is_idle(&it.expr) {
            return;
        }
        let at = it.question_token.span;
        match is_a_statement {
            true => self.add(Operator::Try, at, it.span(), "", "delete ?".into()),
            false => self.swap(Operator::Try, at, it.span(), ".unwrap_or_default()"),
        }
    }

    /// Of the struct that a function returns. In a constructor, they are often all that there is to break.
    fn fields(&mut self, value: &Expr) {
        let literal = match value {
            Expr::Struct(literal) if !skips::is_skipped(&literal.attrs) => literal,
            Expr::Call(call) if matches!(noise::callee(value).as_deref(), Some("Ok" | "Some")) => {
                return call.args.iter().for_each(|inner| self.fields(inner));
            }
            _ => return,
        };
        // cargo-mutants deletes those that stand before `..`.
        let is_due = self.is_a_constructor || literal.rest.is_none();
        for field in literal.fields.iter().filter(|field| is_due && field.attrs.is_empty()) {
            let (name, at) = (written(self.scope.source, &field.member), field.span());
            let new = match &field.expr {
                Expr::Lit(syn::ExprLit { lit: Lit::Bool(flag), .. }) if self.is_a_constructor => {
                    (!flag.value).to_string()
                }
                Expr::Lit(syn::ExprLit { lit: Lit::Int(_), .. }) => {
                    self.literal(&field.expr, field);
                    continue;
                }
                value if is_a_default(self.scope.source, value) => continue,
                _ => "Default::default()".to_owned(),
            };
            let change = format!("replace field {name} with {new}");
            self.add(Operator::Field, at, at, &format!("{name}: {new}"), change);
        }
    }

    fn expression(&mut self, expr: &Expr) {
        match expr {
            Expr::If(it) => return self.branches(it),
            Expr::While(it) => self.condition(&it.cond, &["false"]),
            Expr::Binary(it) => self.binary(it),
            Expr::Unary(it) if self.is_a_constructor && matches!(it.op, UnOp::Not(_)) => {
                self.add(Operator::Unary, it.op.span(), it.op.span(), "", "delete !".into());
            }
            Expr::Assign(it) => self.literal(&it.right, &it.left),
            Expr::Index(it) => self.literal(&it.index, &it.bracket_token.span.join()),
            Expr::Range(it) => {
                let at = it.limits.span();
                if it.end.is_some() {
                    let is_closed = matches!(it.limits, RangeLimits::Closed(_));
                    self.swap(Operator::Range, at, it.span(), if is_closed { ".." } else { "..=" });
                }
                it.start.iter().for_each(|start| self.literal(start, it));
            }
            Expr::Try(it) => self.question_mark(it, false),
            Expr::MethodCall(call) => self.method(call),
            Expr::Call(call) if call.args.len() == 2 => {
                if let Expr::Path(function) = &*call.func
                    && let Some(name) = function.path.segments.last().map(|it| &it.ident)
                    && (name == "min" || name == "max")
                    && let Some(sibling) = sibling_of(&name.to_string())
                {
                    self.swap(Operator::Method, name.span(), name.span(), sibling);
                }
            }
            // The compiler evaluates these.
            Expr::Const(_) => return,
            Expr::Repeat(it) => return self.visit_expr(&it.expr),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let callee =
            matches!(expr, Expr::Call(_) | Expr::MethodCall(_)).then(|| noise::callee(expr));
        let callee = callee.flatten().unwrap_or_default();
        if noise::is_a_hint(&callee) {
            return;
        }
        let is_skipped = skips::is_skipped(skips::attributes_of(expr))
            || self.scope.skipped_calls.contains(&callee);
        self.under(is_skipped, |finder| finder.expression(expr));
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        if self.can_be_deleted(statement) {
            let callee =
                if let Stmt::Expr(expr, _) = statement { noise::callee(expr) } else { None };
            let is_skipped = callee.is_some_and(|it| self.scope.skipped_calls.contains(&it));
            self.under(is_skipped, |finder| finder.delete(statement));
        }
        match statement {
            Stmt::Expr(expr, Some(_)) if noise::is_idle(expr) => {}
            Stmt::Expr(Expr::Try(it), Some(_)) => {
                self.under(skips::is_skipped(&it.attrs), |finder| {
                    if it.attrs.is_empty() {
                        finder.question_mark(it, true);
                    }
                    finder.visit_expr(&it.expr);
                });
            }
            _ => visit::visit_stmt(self, statement),
        }
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let pattern = if let syn::Pat::Type(typed) = &local.pat { &typed.pat } else { &local.pat };
        let name = written(self.scope.source, pattern);
        if name.contains("capacity") {
            return;
        }
        self.under(skips::is_skipped(&local.attrs), |finder| {
            match &local.init {
                Some(init) => finder.literal(&init.expr, pattern),
                None => _ = finder.unassigned.insert(name.trim_start_matches("mut ").to_owned()),
            }
            visit::visit_local(finder, local);
        });
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.under(skips::is_skipped(&arm.attrs), |finder| {
            finder.in_branch(arm.pat.span(), |finder| visit::visit_arm(finder, arm));
        });
    }

    fn visit_item(&mut self, _: &syn::Item) {}
    fn visit_pat(&mut self, _: &syn::Pat) {}
    fn visit_type(&mut self, _: &syn::Type) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
    fn visit_attribute(&mut self, _: &syn::Attribute) {}
}

fn sibling_of(name: &str) -> Option<&'static str> {
    SIBLINGS
        .iter()
        .find_map(|&(one, other)| (name == one).then_some(other).or((name == other).then_some(one)))
}

fn assigns(operator: BinOp) -> bool {
    use BinOp::*;
    matches!(
        operator,
        AddAssign(_)
            | SubAssign(_)
            | MulAssign(_)
            | DivAssign(_)
            | RemAssign(_)
            | BitXorAssign(_)
            | BitAndAssign(_)
            | BitOrAssign(_)
            | ShlAssign(_)
            | ShrAssign(_)
    )
}

/// Whether it may well be what `Default::default()` gives.
fn is_a_default(source: &Source, value: &Expr) -> bool {
    match value {
        Expr::Call(call) => {
            let name = noise::callee(value).unwrap_or_default();
            let is_a_wrapper = (name == "new" || name == "from")
                && call.args.iter().all(|it| is_a_default(source, it));
            call.args.is_empty() || is_a_wrapper || noise::is_a_hint(&name)
        }
        // A variant or a constant may be the default, and a variable is none.
        Expr::Path(it) => it
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident.to_string().starts_with(char::is_uppercase)),
        Expr::MethodCall(it)
            if ["into", "to_owned", "to_string"].iter().any(|name| it.method == name) =>
        {
            is_a_default(source, &it.receiver)
        }
        Expr::Repeat(it) => is_a_default(source, &it.expr),
        Expr::Closure(_) => true,
        _ => {
            ["0", "0.0", "false", "\"\"", "vec![]", "&[]", "()"].contains(&&*written(source, value))
        }
    }
}
