//! Clauses under `cfg_attr`, inside the item that a macro is given. The compiler hasn't decided them
//! yet, so the item is written twice, and the compiler picks one.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Meta, Token};

use super::clause::Kind;
use super::tokens::{PRIVATE, regroup};

/// `None` if no clause in the item has a condition.
pub(super) fn split(args: &TokenStream, item: &TokenStream) -> Option<TokenStream> {
    let predicate = first_predicate(item.clone())?;
    let [with, without] = [true, false].map(|holds| decided(item.clone(), &predicate, holds));
    Some(quote! {
        #[cfg(#predicate)] #[#PRIVATE::apply(#args)] #with
        #[cfg(not(#predicate))] #[#PRIVATE::apply(#args)] #without
    })
}

fn first_predicate(tokens: TokenStream) -> Option<TokenStream> {
    tokens.into_iter().find_map(|token| match &token {
        TokenTree::Group(group) => {
            read(&token).map(|(found, _)| found).or_else(|| first_predicate(group.stream()))
        }
        _ => None,
    })
}

fn decided(tokens: TokenStream, predicate: &TokenStream, holds: bool) -> TokenStream {
    let mut kept = Vec::<TokenStream>::new();
    for token in tokens {
        let found = read(&token).filter(|(found, _)| found.to_string() == predicate.to_string());
        let next = match (found, token) {
            (Some((_, attributes)), _) => {
                kept.pop();
                let attributes = attributes.iter().filter(|_| holds);
                quote!(#(#[#attributes])*)
            }
            // Rebuilding any other would lose the groups that keep a macro's fragments together.
            (None, TokenTree::Group(group)) if first_predicate(group.stream()).is_some() => {
                regroup(&group, decided(group.stream(), predicate, holds)).into_token_stream()
            }
            (None, other) => other.into(),
        };
        kept.push(next);
    }
    kept.into_iter().collect()
}

/// The predicate and the attributes of a `[cfg_attr(…)]` that holds one of ours.
fn read(token: &TokenTree) -> Option<(TokenStream, Vec<Meta>)> {
    let TokenTree::Group(group) = token else { return None };
    let is_ours = group.delimiter() == Delimiter::Bracket
        && group.stream().into_iter().next()?.to_string() == "cfg_attr";
    let list = is_ours.then(|| syn::parse2::<syn::MetaList>(group.stream()).ok())??;
    let parse = |input: ParseStream<'_>| Punctuated::<Meta, Token![,]>::parse_terminated(input);
    let mut parts = parse.parse2(list.tokens).ok()?.into_iter();
    let predicate = parts.next()?.into_token_stream();
    let attributes = Vec::from_iter(parts);
    let has_ours = attributes.iter().any(|meta| Kind::of(&syn::parse_quote!(#[#meta])).is_some());
    has_ours.then_some((predicate, attributes))
}
