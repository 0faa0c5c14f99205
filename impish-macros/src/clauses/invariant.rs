//! Where an `impl` block's invariant is checked.

use std::collections::BTreeSet;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{
    GenericArgument, ImplItem, ImplItemFn, ItemImpl, PathArguments, Result, Type, Visibility,
};

use super::check::Site;
use super::clause::{Clause, conditions};
use super::condition::result;
use super::level::Level;
use super::tokens::{PRIVATE, about_this, hidden, is_punct, leaves, returned, this};

pub(super) struct Invariant<'a> {
    pub(super) clauses: Vec<&'a Clause>,
    own_type: Type,
    is_of_trait: bool,
    /// The functions that evaluating it calls. If they checked it too, it would never end.
    callees: BTreeSet<String>,
    /// Whether it hands `self` to code that we can't see, which may call any `&self` method.
    escapes: bool,
}

impl<'a> Invariant<'a> {
    pub(super) fn new(block: &ItemImpl, clauses: Vec<&'a Clause>) -> Self {
        let own_type = (*block.self_ty).clone();
        let is_of_trait = block.trait_.is_some();
        let mut invariant =
            Self { clauses, own_type, is_of_trait, callees: BTreeSet::new(), escapes: false };
        invariant.follow(conditions(invariant.clauses.iter().copied()), block);
        invariant
    }

    fn follow(&mut self, tokens: TokenStream, block: &ItemImpl) {
        let tokens = Vec::from_iter(tokens);
        let own_name = self.own_name();
        for index in 0..tokens.len() {
            use TokenTree::{Group, Ident};
            let called = match &tokens[index..] {
                [Group(group), ..] => {
                    self.follow(group.stream(), block);
                    continue;
                }
                [Ident(first), dot, rest @ ..] if first == "self" && is_punct(dot, '.') => {
                    match rest {
                        [Ident(name), Group(group), ..]
                            if group.delimiter() == proc_macro2::Delimiter::Parenthesis =>
                        {
                            name
                        }
                        [Ident(name), colon, ..] if is_punct(colon, ':') => name,
                        _ => continue,
                    }
                }
                [Ident(first), colon, _, Ident(name), ..]
                    if (first == "Self" || *first == own_name) && is_punct(colon, ':') =>
                {
                    name
                }
                [Ident(first), ..] if first == "self" => {
                    self.escapes = true;
                    continue;
                }
                _ => continue,
            };
            let callee = block.items.iter().find_map(|item| match item {
                ImplItem::Fn(function) if function.sig.ident == *called => Some(function),
                _ => None,
            });
            self.escapes |= callee.is_none() && tokens[index].to_string() == "self";
            if let Some(callee) = callee
                && self.callees.insert(called.to_string())
            {
                self.follow(callee.block.to_token_stream(), block);
            }
        }
    }

    fn own_name(&self) -> String {
        let Type::Path(path) = &self.own_type else { return String::new() };
        path.path.segments.last().map_or(String::new(), |last| last.ident.to_string())
    }

    /// The statements that check it on the way out of this function.
    pub(super) fn after(&self, function: &ImplItemFn, site: &Site) -> Result<TokenStream> {
        let ImplItemFn { vis, sig, .. } = function;
        let is_public =
            !matches!(vis, Visibility::Inherited) || self.is_of_trait && sig.ident != "drop";
        let borrowed = sig.receiver().and_then(|receiver| match &*receiver.ty {
            Type::Reference(to) => Some((receiver.self_token, to)),
            _ => None,
        });
        let only_reads = borrowed.is_some_and(|(_, to)| to.mutability.is_none());
        if self.clauses.is_empty()
            || !is_public
            || self.callees.contains(&sig.ident.to_string())
            || only_reads && self.escapes
        {
            return Ok(TokenStream::new());
        }
        let checks = self.clauses.iter().map(|clause| site.check(clause, &mut Vec::new()));
        let checks = about_this(checks.collect::<Result<_>>()?);
        let this = this();
        let check = |value: TokenStream| quote!({ let #this: &Self = #value; #checks });
        let (result, returned) = (result(), returned(sig));
        let mut statements =
            self.each_in(&returned, quote!((&#result)), &check).unwrap_or_default();
        // The invariant may need the lock that the result holds.
        let mut words = leaves(returned.to_token_stream()).into_iter().map(|word| word.to_string());
        let is_guard = words.any(|word| word.ends_with("Guard") || word == "RefMut");
        if let Some((receiver, to)) = borrowed
            && !is_guard
            && (only_reads || !may_borrow(&returned, to.lifetime.as_ref()))
        {
            statements.extend(check(quote!(&*#receiver)));
        }
        if Level::is_proving() && !statements.is_empty() {
            let places = self.clauses.iter().map(|clause| clause.place());
            return Ok(places.map(|place| quote!(#PRIVATE::proving::keeps(#place);)).collect());
        }
        Ok(statements)
    }

    /// Checks each `Self` inside `value`, which is a reference to a `written`.
    fn each_in(
        &self,
        written: &Type,
        value: TokenStream,
        check: &dyn Fn(TokenStream) -> TokenStream,
    ) -> Option<TokenStream> {
        let (last, inner) = match written {
            _ if self.is_own(written) => return Some(check(value)),
            Type::Reference(to) => return self.each_in(&to.elem, quote!((&**#value)), check),
            Type::Group(group) => return self.each_in(&group.elem, value, check),
            Type::Tuple(tuple) => {
                let parts = tuple.elems.iter().zip(0..).filter_map(|(part, index)| {
                    let index = syn::Index::from(index);
                    self.each_in(part, quote!((&#value.#index)), check)
                });
                return Some(TokenStream::from_iter(parts)).filter(|checks| !checks.is_empty());
            }
            Type::Path(path) => (path.path.segments.last()?, hidden("inner")),
            _ => return None,
        };
        let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
        let first = arguments
            .args
            .iter()
            .find_map(|it| if let GenericArgument::Type(first) = it { Some(first) } else { None });
        let checks = self.each_in(first?, inner.to_token_stream(), check)?;
        Some(match last.ident.to_string().as_str() {
            "Option" => quote!(if let ::core::option::Option::Some(#inner) = #value { #checks }),
            name if name.ends_with("Result") => {
                quote!(if let ::core::result::Result::Ok(#inner) = #value { #checks })
            }
            "Box" | "Rc" | "Arc" | "Pin" => quote!({ let #inner = &**#value; #checks }),
            "Vec" => quote!(for #inner in #value { #checks }),
            _ => return None,
        })
    }

    pub(super) fn is_own(&self, written: &Type) -> bool {
        let words = |written: &Type| {
            let tokens = leaves(written.to_token_stream());
            let is_lifetime = |index: usize| index > 0 && is_punct(&tokens[index - 1], '\'');
            let names = tokens
                .iter()
                .enumerate()
                .filter(|(index, it)| matches!(it, TokenTree::Ident(_)) && !is_lifetime(*index));
            Vec::from_iter(names.map(|(_, name)| name.to_string()))
        };
        matches!(written, Type::Path(_))
            && (words(written) == ["Self"] || words(written) == words(&self.own_type))
    }
}

/// Whether a value of this type may hold on to a `&mut self`, which then can't be read.
fn may_borrow(written: &Type, of_self: Option<&syn::Lifetime>) -> bool {
    let tokens = leaves(written.to_token_stream());
    (0..tokens.len()).any(|index| match &tokens[index..] {
        [mark, TokenTree::Ident(name), ..] if is_punct(mark, '\'') => {
            name == "_" || of_self.is_some_and(|own| own.ident == *name)
        }
        [ampersand, next, ..] if is_punct(ampersand, '&') => !is_punct(next, '\''),
        [TokenTree::Ident(word), ..] => word == "impl",
        _ => false,
    })
}
