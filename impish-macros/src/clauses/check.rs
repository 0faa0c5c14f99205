//! The statements that check one clause.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Result};

use super::clause::{Clause, Kind};
use super::condition::{Rewriter, Setting};
use super::level::Level;
use super::tokens::{PRIVATE, hidden};
use super::{proofs, proving};

/// The function or type that a clause is checked in.
#[derive(Clone, Default)]
pub(super) struct Site {
    /// As a failure names it.
    pub(super) name: String,
    pub(super) is_const: bool,
    pub(super) is_fuzzed: bool,
    pub(super) blames_caller: bool,
    /// Whether it checks a trait's implementations, which no proof here covers.
    pub(super) binds_others: bool,
}

impl Site {
    /// A constant `bool`: whether this build checks such a clause.
    pub(super) fn checks(&self, clause: &Clause) -> TokenStream {
        let level = Level::of_this_build();
        let predicate = level.checks_promises(self.is_fuzzed);
        match clause.kind {
            Kind::Ensures | Kind::Invariant if level == Level::Unproved && !self.binds_others => {
                let proved = proofs::builds_that_prove(&clause.place());
                let is_fuzzed = self.is_fuzzed;
                quote!(::core::cfg!(any(not(#proved), all(test, #is_fuzzed))))
            }
            Kind::GhostEnsures => quote!(false),
            Kind::Requires => (level != Level::None).to_token_stream(),
            _ => quote!(::core::cfg!(#predicate)),
        }
    }

    /// A statement that panics unless the clause holds. It adds the clause's `old` values to `olds`.
    pub(super) fn check(&self, clause: &Clause, olds: &mut Vec<Expr>) -> Result<TokenStream> {
        if Level::is_proving() {
            return proving::branch(clause, self.is_const, olds);
        }
        let value = self.evaluate(clause, olds)?;
        let holds = quote_spanned!(clause.span=> ::impish::__private::holds(#value));
        // The place of the call is that of the panic.
        let call = match (self.is_const, clause.kind) {
            (_, Kind::GhostEnsures) => {
                return Ok({
                    let lints = lints();
                    quote!(#lints #[allow(deprecated)] if false { let _ = || #holds; })
                });
            }
            (true, Kind::Requires) => quote_spanned!(clause.span=> check(#value)),
            (true, _) => quote_spanned!(clause.span=> check_promise(#value, "")),
            (false, _) => quote_spanned!(clause.span=> check(#holds)),
        };
        Ok(self.guarded(clause, quote!(__IMPISH_CLAUSE.#call;)))
    }

    /// A statement that holds a `decreases` against `before`, an `Option`, and leaves it in `now`.
    pub(super) fn descend(
        &self,
        clause: &Clause,
        before: &syn::Ident,
        now: &syn::Ident,
    ) -> Result<TokenStream> {
        if Level::is_proving() {
            return proving::branch(clause, self.is_const, &mut Vec::new());
        }
        let value = self.evaluate(clause, &mut Vec::new())?;
        let measure = hidden("measure");
        let check = if self.is_const {
            quote! {
                let #measure = #value;
                __IMPISH_CLAUSE.check_promise(#measure >= 0, " went negative");
                if let ::core::option::Option::Some(before) = #before {
                    __IMPISH_CLAUSE.check_promise(#measure < before, " did not decrease");
                }
                #now = ::core::option::Option::Some(#measure);
            }
        } else {
            let call = quote_spanned!(clause.span=> descend(#before, #value));
            quote!(#now = __IMPISH_CLAUSE.#call;)
        };
        Ok(self.guarded(clause, check))
    }

    fn guarded(&self, clause: &Clause, check: TokenStream) -> TokenStream {
        let (is_on, constant) = (self.checks(clause), self.constant(clause));
        let check = match Level::of_this_build() {
            _ if self.is_const || clause.kind == Kind::Requires => check,
            Level::Observed => quote!(__IMPISH_CLAUSE.observe(|| { #check });),
            // Outside a closure, `#[track_caller]` would have the caller blamed.
            _ => quote!(#PRIVATE::once(#[inline(always)] || { #check });),
        };
        let lints = lints();
        quote!(#lints #[deny(deprecated)] if #is_on { #constant #check })
    }

    pub(super) fn evaluate(&self, clause: &Clause, olds: &mut Vec<Expr>) -> Result<TokenStream> {
        let setting = match clause.kind {
            Kind::GhostEnsures => Setting::Ghost,
            _ if self.is_const => Setting::Const,
            _ => Setting::Checked,
        };
        let condition = Rewriter::new(clause.kind, setting, olds).rewrite(&clause.condition)?;
        Ok(if setting == Setting::Const {
            condition.into_token_stream()
        } else {
            reading(&condition, clause.span)
        })
    }

    pub(super) fn constant(&self, clause: &Clause) -> TokenStream {
        let text = clause.shown();
        let owner = &self.name;
        let place = clause.place();
        let proves = clause.proves.as_ref().map_or(String::new(), |tag| format!(" ({tag})"));
        let blames_caller = self.blames_caller && clause.kind == Kind::Requires;
        quote! {
            const __IMPISH_CLAUSE: &#PRIVATE::Clause = &#PRIVATE::Clause {
                text: #text, owner: #owner, place: #place, proves: #proves, blames_caller: #blames_caller,
            };
        }
    }
}

/// A `bool`: whether all these clauses hold.
pub(super) fn admitted<'c>(clauses: impl Iterator<Item = &'c Clause>) -> Result<TokenStream> {
    let plain = |clause: &Clause| {
        Rewriter::new(clause.kind, Setting::Plain, &mut Vec::new()).rewrite(&clause.condition)
    };
    let conditions = clauses.map(plain).collect::<Result<Vec<_>>>()?;
    let lints = lints();
    Ok(quote!({ #lints let holds = true #(&& ::impish::__private::holds(#conditions))*; holds }))
}

/// The expression's value, by way of a closure that can't write.
pub(super) fn reading(expression: &Expr, span: Span) -> TokenStream {
    quote_spanned!(span=> ::impish::__private::a_clause_may_only_read(#[inline(always)] || #expression))
}

/// The code around a clause has the clause's place, so the compiler takes it for the user's.
pub(super) fn lints() -> TokenStream {
    quote!(#[allow(
        unused_parens, unused_braces, unused_comparisons, unused_imports, unused_qualifications,
        unreachable_code, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
    )])
}
