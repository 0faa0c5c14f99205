//! Turns a clause into plain Rust, and refuses what a clause may not do.

use proc_macro2::{Ident, Span};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Error, Expr, ExprBinary, ExprCall, ExprRange, RangeLimits, Result, parse_quote};

use super::clause::{Clause, Kind};
use super::fragments::visit_arguments;
use super::level::Level;
use super::tokens::{PRIVATE, bound_names, find_free, hidden, our_name, substitute};

const READS_ONLY: &str = "a clause may only read: to compare, write `==`, and borrow with `&`";

/// How the condition is going to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Setting {
    /// Beside the constant `__IMPISH_CLAUSE`, which an overflow breaks.
    Checked,
    /// Without closures or traits.
    Const,
    /// With nothing added.
    Plain,
    /// Never.
    Ghost,
    /// In a theory, where what ranges over a type follows a panic.
    Theory,
}

pub(super) struct Rewriter<'a> {
    kind: Kind,
    setting: Setting,
    /// The arguments of `old`, each of which [`old`] names.
    olds: &'a mut Vec<Expr>,
    /// The names that the clause itself has bound so far.
    bound: Vec<Ident>,
    is_in_closure: bool,
    is_in_macro: bool,
    error: Option<Error>,
}

pub(super) fn old(index: usize) -> Ident {
    hidden(format_args!("old{index}"))
}

/// What the clauses call the returned value.
pub(super) fn result() -> Ident {
    Ident::new("result", Span::call_site())
}

/// A clause that `macro_rules!` wrote has a `result` of its own hygiene.
pub(super) fn with_our_result(clause: &Clause) -> Result<Clause> {
    let condition = substitute(clause.condition.to_token_stream(), &|name, _| {
        (name == "result").then(|| {
            Ident::new("result", Span::call_site().located_at(name.span())).into_token_stream()
        })
    });
    clause.checking(condition)
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(kind: Kind, setting: Setting, olds: &'a mut Vec<Expr>) -> Self {
        Self {
            kind,
            setting,
            olds,
            bound: Vec::new(),
            is_in_closure: false,
            is_in_macro: false,
            error: None,
        }
    }

    pub(super) fn rewrite(mut self, condition: &Expr) -> Result<Expr> {
        let mut condition = condition.clone();
        self.visit_expr_mut(&mut condition);
        self.error.map_or(Ok(condition), Err)
    }

    fn refuse(&mut self, tokens: impl ToTokens, message: &str) {
        self.error.get_or_insert(Error::new_spanned(tokens, message));
    }

    fn may_write(&self) -> bool {
        matches!(self.kind, Kind::Example | Kind::Ghost) || self.is_in_macro
    }

    fn old(&mut self, call: &ExprCall) -> Expr {
        let names = self.bound.iter().map(Ident::to_string).chain(["result".to_owned()]);
        if !matches!(self.kind, Kind::Ensures | Kind::GhostEnsures) {
            self.refuse(call, "`old` works only in `ensures`: here, name the value itself, or keep a copy in a variable");
        } else if let Some(name) = names.filter_map(|name| find_free(&call.args[0], &name)).next() {
            let message = format!(
                "`{name}` doesn't exist on entry: take the whole there, as in `old(items.to_vec())[i]`"
            );
            self.refuse(name, &message);
        }
        let inner =
            Rewriter::new(Kind::Requires, self.setting, &mut Vec::new()).rewrite(&call.args[0]);
        let name = old(self.olds.len());
        match inner {
            Ok(inner) => self.olds.push(inner),
            Err(error) => _ = self.error.get_or_insert(error),
        }
        parse_quote!((*#name))
    }

    fn quantifier(&mut self, name: &Ident, call: &ExprCall) -> Option<Expr> {
        let Expr::Closure(closure) = call.args.last()? else { return None };
        Some(match (call.args.len(), &call.args[0], self.setting) {
            (1, _, Setting::Theory) => {
                let patterns = closure.inputs.iter();
                let body = &closure.body;
                parse_quote!(({ #(let #patterns = ::impish::__private::never();)* #PRIVATE::holds(#body) }))
            }
            (1, _, Setting::Ghost) if Level::is_proving() => over_whole_types(name, closure),
            (1, _, Setting::Ghost) => parse_quote!(({ let _ = #closure; true })),
            (1, ..) => {
                let message = format!(
                    "this can't run: write `{name}(0..n, |i| …)`, or move it to #[ghost_ensures]"
                );
                self.refuse(call, &message);
                return None;
            }
            (
                2,
                Expr::Range(ExprRange {
                    start: Some(start),
                    end: Some(end),
                    limits: RangeLimits::HalfOpen(_),
                    ..
                }),
                Setting::Const,
            ) => {
                let pattern = &closure.inputs;
                let body = &closure.body;
                let wanted = name == "forall";
                let (next, last) = (hidden("next"), hidden("end"));
                parse_quote!(({
                    let (mut #next, #last) = (#start, #end);
                    while #next < #last && { let #pattern = #next; (#body) == #wanted } { #next += 1; }
                    (#next >= #last) == #wanted
                }))
            }
            (2, items, _) => parse_quote!(::impish::#name(#items, #closure)),
            _ => return None,
        })
    }

    fn watched(&self, ExprBinary { left, op, right, .. }: &ExprBinary) -> Option<Expr> {
        let operator = match op {
            _ if matches!((&**left, &**right), (Expr::Lit(_), Expr::Lit(_))) => return None,
            BinOp::Add(_) => quote!(Add),
            BinOp::Sub(_) => quote!(Sub),
            BinOp::Mul(_) => quote!(Mul),
            _ => return None,
        };
        let failure = match (self.kind, op) {
            (Kind::Refined, _) if !self.is_in_closure => quote!(return false),
            (Kind::Decreases, BinOp::Sub(_)) => quote!(__IMPISH_CLAUSE.fail(" went negative")),
            _ => quote!(__IMPISH_CLAUSE.fail(" overflowed")),
        };
        let (a, b) = (hidden("a"), hidden("b"));
        let overflows = if Level::is_proving() {
            let sign = op.to_token_stream().to_string().chars().next();
            quote!(#PRIVATE::proving::overflows(&#a, #sign, &#b))
        } else {
            quote!((&#PRIVATE::Operands(&#a, &#b)).__impish_overflows(#PRIVATE::Operator::#operator))
        };
        Some(parse_quote!((match (#left, #right) {
            (#a, #b) => {
                use #PRIVATE::{OfIntegers as _, OfOthers as _};
                if #overflows { #failure }
                #a #op #b
            }
        })))
    }
}

impl VisitMut for Rewriter<'_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let called = match expression {
            Expr::Call(ExprCall { func, .. }) => match &**func {
                Expr::Path(callee) => our_name(&callee.path).cloned(),
                _ => None,
            },
            _ => None,
        };
        let is = |name: &str| called.as_ref().is_some_and(|called| called == name);
        match &mut *expression {
            Expr::Call(call) if is("old") && call.args.len() == 1 => {
                return *expression = self.old(call);
            }
            // These are evaluated at compile time.
            Expr::Repeat(repeat) => return self.visit_expr_mut(&mut repeat.expr),
            Expr::Const(_) => return,
            Expr::Return(_) | Expr::Try(_) if !self.is_in_closure && self.kind != Kind::Ghost => {
                self.refuse(
                    &*expression,
                    "a clause can't leave early: use `matches!`, `is_some_and` or `is_ok_and`",
                );
            }
            found if writes(found) && !self.may_write() => self.refuse(&*expression, READS_ONLY),
            _ => {}
        }
        let was_in_closure = self.is_in_closure;
        let outer = self.bound.len();
        self.is_in_closure |= matches!(expression, Expr::Closure(_));
        visit_mut::visit_expr_mut(self, expression);
        self.is_in_closure = was_in_closure;
        if matches!(expression, Expr::Closure(_)) {
            self.bound.truncate(outer);
        }
        let replacement = match (&*expression, &called) {
            (Expr::Call(call), _) if is("implies") && call.args.len() == 2 => {
                let (premise, conclusion) = (&call.args[0], &call.args[1]);
                Some(parse_quote!((if (#premise) { #conclusion } else { true })))
            }
            (Expr::Call(call), Some(name)) if is("forall") || is("exists") => {
                self.quantifier(name, call)
            }
            (Expr::Binary(binary), _) if self.setting == Setting::Checked => self.watched(binary),
            _ => None,
        };
        *expression = match (replacement, called) {
            // This uses the user's import of the name, if there is one, and else the empty enum.
            (Some(new), Some(mut name)) => {
                // With the user's span, edition 2015 would look for it at the crate's root.
                name.set_span(proc_macro2::Span::call_site().located_at(name.span()));
                parse_quote!(({
                    #[allow(non_camel_case_types, dead_code)]
                    enum #name {}
                    { #[allow(unused_imports)] use #name as _; }
                    #new
                }))
            }
            (Some(new), None) => new,
            (None, _) => return,
        };
    }

    fn visit_pat_mut(&mut self, pattern: &mut syn::Pat) {
        self.bound.extend(bound_names(pattern));
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        // There, `name = value` may be an argument.
        let was_in_macro = std::mem::replace(&mut self.is_in_macro, true);
        visit_arguments(call, self);
        self.is_in_macro = was_in_macro;
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// For the prover, one quantifier for each of the closure's parameters.
fn over_whole_types(name: &Ident, closure: &syn::ExprClosure) -> Expr {
    let marker = if name == "forall" { quote!(for_every) } else { quote!(for_some) };
    closure.inputs.iter().rev().fold(
        (*closure.body).clone(),
        |body, pattern| parse_quote!(#PRIVATE::proving::#marker(|#pattern| #body)),
    )
}

fn writes(expression: &Expr) -> bool {
    match expression {
        Expr::Assign(_) => true,
        Expr::Reference(borrow) => borrow.mutability.is_some(),
        Expr::RawAddr(borrow) => matches!(borrow.mutability, syn::PointerMutability::Mut(_)),
        Expr::Binary(ExprBinary { op, .. }) => {
            let op = op.to_token_stream().to_string();
            op.ends_with('=') && !["==", "!=", "<=", ">="].contains(&op.as_str())
        }
        _ => false,
    }
}
