//! The attributes of the `clauses` feature.
//!
//! Each one only moves itself into a single `apply` attribute at the end of the item's list. So the
//! compiler resolves every one, whatever it was imported as, and `apply` sees them together.

mod check;
mod clause;
mod condition;
mod conditional;
mod exits;
mod fragments;
mod function;
mod generate;
mod hooks;
mod impls;
mod inherit;
mod invariant;
mod level;
mod loops;
mod parameters;
mod proofs;
mod proving;
mod recursion;
mod refined;
mod relations;
mod tests;
mod theory;
mod tokens;

use clause::{Kind, Stated};
pub(crate) use generate::derive;
pub(crate) use level::if_observed;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, Item, Meta, Result, TraitItemFn, parse_quote};
pub(crate) use theory::{stray, theory};
use tokens::{PRIVATE, mentions};

pub(crate) fn gather(name: &str, args: TokenStream, item: TokenStream) -> TokenStream {
    if clause::is_taken(&args) {
        return item;
    }
    let (args, item) = (fragments::in_arguments(args), fragments::in_item(item));
    let split = |input: ParseStream<'_>| Ok((Attribute::parse_outer(input)?, input.parse()?));
    let Ok::<(_, TokenStream), _>((mut attributes, rest)) = split.parse2(item.clone()) else {
        return item;
    };
    let name = Ident::new(name, Span::call_site());
    let own = quote!(#[#name(#args)]);
    if let Some(Meta::List(apply)) =
        attributes.iter_mut().find(|it| is_apply(it)).map(|it| &mut it.meta)
    {
        apply.tokens.extend(own);
    } else {
        // Another macro may turn an `async fn` into one that returns a future, and so change `result`.
        let is_async = rest.clone().into_iter().any(|token| mentions(&token.into(), "async"));
        let after_ours =
            attributes.iter().rposition(|it| Kind::of(it).is_some()).map_or(0, |last| last + 1);
        let place = if is_async { after_ours } else { attributes.len() };
        attributes.insert(place, parse_quote!(#[#PRIVATE::apply(#own)]));
    }
    quote!(#(#attributes)* #rest)
}

/// On an error the item is still emitted, so that the error is the only one.
pub(crate) fn apply(args: TokenStream, item: TokenStream) -> TokenStream {
    // Another attribute's macro may have run since.
    let item = fragments::in_item(item);
    if let Some(both) = conditional::split(&args, &item) {
        return both;
    }
    expand(args, item.clone()).unwrap_or_else(|error| {
        let error = error.into_compile_error();
        let item = clause::without_any(item);
        quote!(#error #item)
    })
}

fn expand(args: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let stated = Stated::parse(&Attribute::parse_outer.parse2(args)?)?;
    match syn::parse2(item.clone()) {
        Ok(Item::Fn(_)) => function::standing_alone(syn::parse2(item)?, stated),
        Ok(Item::Impl(block)) => impls::expand(block, stated),
        Ok(Item::Trait(declared)) => inherit::declare(declared, stated),
        Ok(Item::Struct(declared)) => refined::expand(declared, stated),
        _ if syn::parse2::<TraitItemFn>(item.clone()).is_ok() => Err(Error::new(
            stated.span,
            "put #[impish::checked] on the trait, and on each of its implementations",
        )),
        _ if ["while", "loop", "for"].iter().any(|word| mentions(&item, word))
            && syn::parse2::<Item>(item.clone()).is_err() =>
        {
            Err(Error::new(
                stated.span,
                "put #[impish::checked] on the function that holds this loop",
            ))
        }
        _ => stated.allow_only(&[]).map(|()| item.to_token_stream()),
    }
}

fn is_apply(attribute: &Attribute) -> bool {
    let path = attribute.path().segments.iter().map(|segment| &segment.ident);
    path.eq(["impish", "__private", "apply"])
}

/// A lemma is ghost code that `compat` can find.
pub(crate) fn lemma(args: TokenStream, item: TokenStream) -> TokenStream {
    let is_a_test = |it: &syn::ItemFn| {
        quote::ToTokens::to_token_stream(&it.sig.output).to_string() == "-> bool"
    };
    let Some(mut lemma) =
        syn::parse2(fragments::in_item(item)).ok().filter(|it| args.is_empty() && is_a_test(it))
    else {
        let message = "write #[lemma] without arguments, on a function that returns `bool`";
        return syn::Error::new(proc_macro2::Span::call_site(), message).into_compile_error();
    };
    let private = tokens::PRIVATE;
    lemma.block.stmts.insert(0, syn::parse_quote!(#private::proving::lemma();));
    quote!(#[::impish::ghost] #lemma)
}
