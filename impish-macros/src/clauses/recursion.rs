//! Checks `decreases` at each call that a function makes to itself. There is no other place: without
//! `std`, a call can't find its caller's measure.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Expr, ImplItemFn, Pat, Result, Signature, Type, parse_quote};

use super::check::Site;
use super::clause::{Clause, conditions};
use super::fragments::visit_arguments;
use super::level::Level;
use super::tokens::{about_this, binds, binds_any_of, hidden, leaves, nameable, parameters, this};

/// Returns the statements that take the measure on entry.
pub(super) fn instrument(
    function: &mut ImplItemFn,
    clause: &Clause,
    index: usize,
    site: &Site,
) -> Result<TokenStream> {
    let before = hidden(format_args!("entry{index}"));
    let now = hidden("now");
    let descent = about_this(site.descend(clause, &before, &now)?);
    let descent =
        quote!(#[allow(unused_assignments)] { let mut #now = #before; #descent let _ = #now; });
    let body = &function.block;
    let name = function.sig.ident.to_string();
    let mut calls = Calls {
        signature: &function.sig,
        owner: site.name.split(['<', ':']).next().unwrap_or_default(),
        is_shadowed: binds(&parse_quote!(#body), &name),
        measure: conditions([clause]),
        descent,
        found: 0,
        error: None,
    };
    calls.visit_block_mut(&mut function.block);
    if let Some(error) = calls.error {
        return Err(error);
    }
    // A mutant may have replaced the body.
    if calls.found == 0 && Level::of_this_build() != Level::Observed {
        let message = "this function doesn't call itself by name, so there is nothing to hold the measure against: \
            for a loop, put #[decreases] on the loop";
        return Err(Error::new(clause.span, message));
    }
    let on_entry = site.descend(clause, &before, &before)?;
    Ok(quote!(let mut #before = ::core::option::Option::None; #on_entry let #before = #before;))
}

struct Calls<'a> {
    signature: &'a Signature,
    /// The type's name, where that is known.
    owner: &'a str,
    /// Whether some variable has the function's name.
    is_shadowed: bool,
    measure: TokenStream,
    descent: TokenStream,
    found: usize,
    error: Option<Error>,
}

impl Calls<'_> {
    fn is_own(&self, callee: &Expr) -> bool {
        let Expr::Path(syn::ExprPath { qself: None, path, .. }) = callee else { return false };
        let name = &self.signature.ident;
        match Vec::from_iter(path.segments.iter().map(|segment| &segment.ident))[..] {
            [only] => only == name && self.signature.receiver().is_none(),
            [first, last] => {
                last == name && ["Self", "self", self.owner].iter().any(|own| first == own)
            }
            _ => false,
        }
    }

    /// Evaluates the arguments once, takes the measure of them, and then makes `call` with them.
    fn measured(
        &mut self,
        arguments: Vec<&Expr>,
        receiver: TokenStream,
        call: &dyn Fn(&[TokenStream]) -> TokenStream,
    ) -> TokenStream {
        self.found += 1;
        let (mut types, mut evaluated, mut names, mut passed) = (vec![], vec![], vec![], vec![]);
        let (mut patterns, mut values, mut kept, mut returned) = (vec![], vec![], vec![], vec![]);
        for (index, (typed, argument)) in parameters(self.signature).zip(arguments).enumerate() {
            let name = hidden(format_args!("argument{index}")).into_token_stream();
            let is_measured = binds_any_of(&typed.pat, &self.measure);
            if is_measured {
                patterns.push(&typed.pat);
            }
            // It stays in the call, so that a later argument may still read it, as in `f(xs, xs.len())`.
            if matches!((&*typed.ty, argument), (Type::Reference(to), Expr::Path(_)) if to.mutability.is_some())
            {
                if is_measured {
                    values.push(quote!(&*#argument));
                }
                passed.push(argument.to_token_stream());
                continue;
            }
            if is_measured {
                values.push(name.clone());
                kept.push(name.clone());
                // A plain name may have moved the argument, and gives it back.
                returned.push(if let Pat::Ident(plain) = &*typed.pat {
                    plain.ident.to_token_stream()
                } else {
                    name.clone()
                });
            }
            types.push(without_lifetimes(nameable(&typed.ty)));
            evaluated.push(argument);
            passed.push(name.clone());
            names.push(name);
        }
        let (descent, call) = (&self.descent, call(&passed));
        quote! {
            match ::core::convert::identity::<(#(#types,)*)>((#(#evaluated,)*)) {
                (#(#names,)*) => {
                    #[allow(unused_mut, unused_variables)]
                    let (#(#kept,)*) = { #receiver let (#(#patterns,)*) = (#(#values,)*); #descent (#(#returned,)*) };
                    #call
                }
            }
        }
    }

    fn method(
        &mut self,
        receiver: &Expr,
        arguments: Vec<&Expr>,
        call: &dyn Fn(TokenStream, &[TokenStream]) -> TokenStream,
    ) -> TokenStream {
        let (held, this) = (hidden("receiver"), this());
        let span = self.signature.ident.span().located_at(syn::spanned::Spanned::span(receiver));
        // It has to be `Self`, or this would be another type's method of the same name.
        let view = |of: &dyn ToTokens| quote_spanned!(span=> let #this: &Self = &#of;);
        if is_place(receiver) {
            return self.measured(arguments, view(receiver), &|names| {
                call(receiver.to_token_stream(), names)
            });
        }
        let inner =
            self.measured(arguments, view(&held), &|names| call(held.to_token_stream(), names));
        let borrow = match (receiver, self.signature.receiver().map(|own| &*own.ty)) {
            // Such as `self.children[self.pick()]`, which must be neither moved nor copied.
            (Expr::Index(_) | Expr::Field(_) | Expr::Paren(_), Some(Type::Reference(to))) => {
                let changes = to.mutability;
                quote!(&#changes)
            }
            _ => quote!(),
        };
        quote!(match #borrow #receiver { #[allow(unused_mut)] mut #held => #inner })
    }
}

impl VisitMut for Calls<'_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let has_receiver = self.signature.receiver().is_some();
        let count = self.signature.inputs.len();
        let rewritten = match expression {
            Expr::Call(call) if self.is_own(&call.func) && call.args.len() == count => {
                for argument in call.args.iter_mut() {
                    self.visit_expr_mut(argument);
                }
                let callee = &call.func;
                let arguments = Vec::from_iter(&call.args);
                match arguments.split_first() {
                    Some((first, rest)) if has_receiver => self.method(
                        first,
                        rest.to_vec(),
                        &|first, rest| quote!(#callee(#first, #(#rest),*)),
                    ),
                    _ => self.measured(
                        arguments,
                        TokenStream::new(),
                        &|names| quote!(#callee(#(#names),*)),
                    ),
                }
            }
            Expr::MethodCall(call)
                if has_receiver
                    && call.method == self.signature.ident
                    && call.args.len() + 1 == count =>
            {
                visit_mut::visit_expr_method_call_mut(self, call);
                let syn::ExprMethodCall { receiver, method, turbofish, args, .. } = &*call;
                self.method(
                    receiver,
                    Vec::from_iter(args),
                    &|first, rest| quote!(#first.#method #turbofish(#(#rest),*)),
                )
            }
            Expr::Path(_) if self.is_own(expression) && !self.is_shadowed => {
                let message = "`decreases` can't follow the function as a value: call it from a closure, as in `|x| f(x)`";
                self.error.get_or_insert(Error::new_spanned(&*expression, message));
                return;
            }
            _ => return visit_mut::visit_expr_mut(self, expression),
        };
        *expression = parse_quote!((#rewritten));
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if leaves(call.tokens.clone()).iter().any(|token| self.signature.ident == token.to_string())
        {
            visit_arguments(call, self);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// Whether naming it twice does nothing twice.
fn is_place(expression: &Expr) -> bool {
    match expression {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(inner) => is_place(&inner.base),
        Expr::Paren(inner) => is_place(&inner.expr),
        Expr::Cast(inner) => is_place(&inner.expr),
        Expr::Unary(inner) => is_place(&inner.expr),
        Expr::Index(inner) => is_place(&inner.expr) && is_place(&inner.index),
        Expr::Binary(inner) => is_place(&inner.left) && is_place(&inner.right),
        _ => false,
    }
}

/// An inner call may borrow for less long than the outer one.
fn without_lifetimes(mut written: Type) -> Type {
    struct Elide;
    impl VisitMut for Elide {
        fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
            *lifetime = parse_quote!('_);
        }
        fn visit_type_bare_fn_mut(&mut self, _: &mut syn::TypeBareFn) {}
        fn visit_trait_bound_mut(&mut self, _: &mut syn::TraitBound) {}
    }
    Elide.visit_type_mut(&mut written);
    written
}
