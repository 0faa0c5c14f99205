//! Clauses on a trait's methods, which bind its checked implementations in any crate.
//!
//! The trait gets hidden methods beside each of its own. `checked` holds the clauses, and calls
//! `body`. A checked implementation puts its code into `body`, and has the method call `checked`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Error, ImplItem, ImplItemFn, ItemImpl, ItemTrait, Result, Signature, TraitItem,
    TraitItemFn, parse_quote,
};

use super::check::{Site, admitted};
use super::clause::{Kind, Stated, conditions};
use super::function::{self, can_track_caller};
use super::hooks::{hook, if_checked};
use super::tokens::{PRIVATE, forward, is_punct, leaves, parameters, returned};

pub(super) fn declare(mut declared: ItemTrait, stated: Stated) -> Result<TokenStream> {
    stated.allow_only(&[Kind::Checked])?;
    let name = &declared.ident;
    let generics = declared.generics.split_for_impl().1;
    let own = quote!(<Self as #name #generics>);
    let mut hooks = Vec::new();
    for item in &mut declared.items {
        let TraitItem::Fn(method) = item else { continue };
        let stated = Stated::take(&mut method.attrs)?;
        if let Some(span) = stated.find(Kind::Fuzz).or(stated.find(Kind::Example)) {
            return Err(Error::new(
                span,
                "a trait has no code to run: put this on the method of an implementation",
            ));
        }
        stated.allow_only(&[Kind::Requires, Kind::Ensures, Kind::GhostEnsures, Kind::Checked])?;
        let name = format!("{name}::{}", method.sig.ident);
        hooks.push(TraitItem::Verbatim(hooks_of(method, &stated, &name, &own)?));
        stated.document(&mut method.attrs);
        if let Some(block) = method.default.take() {
            let mut provided = function_of(method.attrs.clone(), method.sig.clone(), block);
            let site = function::site(&provided, name, &stated);
            function::instrument(&mut provided, &stated, &site, TokenStream::new())?;
            (method.attrs, method.sig, method.default) =
                (provided.attrs, provided.sig, Some(provided.block));
        } else if stated.find(Kind::Requires).is_some() {
            // A call through `dyn` passes its place only if the trait says so.
            track_caller(&mut method.attrs, &method.sig);
        }
    }
    declared.items.extend(hooks);
    let ItemTrait { vis, ident, .. } = &declared;
    let conditions = declared.attrs.iter().filter(|found| found.path().is_ident("cfg"));
    Ok(
        quote!(#declared #(#conditions)* #[doc(hidden)] #[allow(unused_imports)] #vis use #PRIVATE::first as #ident;),
    )
}

fn hooks_of(
    method: &TraitItemFn,
    stated: &Stated,
    name: &str,
    own: &TokenStream,
) -> Result<TokenStream> {
    let mut signature = method.sig.clone();
    let plain = &method.sig.ident;
    if takes_self_by_value(&signature) {
        signature
            .generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(Self: ::core::marker::Sized));
    }
    let arguments = forward(&mut signature, &conditions(&stated.clauses));
    let mut attributes = Vec::from_iter(
        method
            .attrs
            .iter()
            .filter(|it| it.path().is_ident("cfg") || it.path().is_ident("allow"))
            .cloned(),
    );
    attributes.extend([parse_quote!(#[doc(hidden)]), parse_quote!(#[inline(always)])]);
    attributes.push(parse_quote!(#[allow(deprecated, dead_code, unused_variables, async_fn_in_trait, clippy::all, clippy::pedantic)]));
    let calling = |role, callee: &Ident| {
        let signature = Signature { ident: hook(role, plain), ..signature.clone() };
        let call = call(&signature, quote!(#own::#callee #arguments));
        function_of(attributes.clone(), signature, parse_quote!({ #call }))
    };
    let (body, mut checked) = (calling("body", plain), calling("checked", &hook("body", plain)));
    let site = Site { binds_others: true, ..function::site(&checked, name.to_owned(), stated) };
    track_caller(&mut checked.attrs, &checked.sig);
    function::instrument(&mut checked, stated, &site, TokenStream::new())?;
    let admits = Signature {
        ident: hook("admits", plain),
        asyncness: None,
        output: parse_quote!(-> bool),
        ..signature.clone()
    };
    let is_admitted = admitted(stated.of(Kind::Requires))?;
    Ok(quote!(#body #checked #PRIVATE::if_fuzzing! { #(#attributes)* #admits { #is_admitted } }))
}

/// A method with no body may name an unsized `Self` where one with a body may not.
fn takes_self_by_value(signature: &Signature) -> bool {
    let types = parameters(signature).map(|typed| (*typed.ty).clone()).chain([returned(signature)]);
    let mut types = types.chain(signature.receiver().map(|receiver| (*receiver.ty).clone()));
    types.any(|written| {
        let tokens = leaves(written.into_token_stream());
        let is_behind_a_pointer = tokens.iter().any(|token| {
            is_punct(token, '&')
                || is_punct(token, '<')
                || is_punct(token, ':')
                || is_punct(token, '*')
        });
        !is_behind_a_pointer && tokens.iter().any(|token| token.to_string() == "Self")
    })
}

/// The block as it is, and, if its trait turns out to be checked, routed through the clauses.
pub(super) fn implement(plain: &ItemImpl, added_requires: &[Span]) -> TokenStream {
    let Some((_, path, _)) = &plain.trait_ else { return plain.to_token_stream() };
    let (mut routed, mut bodies) = (plain.clone(), Vec::new());
    for item in &mut routed.items {
        let ImplItem::Fn(method) = item else { continue };
        let mut body = method.clone();
        let is_one_of = |found: &Attribute, names: &[&str]| {
            names.iter().any(|name| found.path().is_ident(name))
        };
        body.attrs.retain(|found| !is_one_of(found, &["doc", "inline", "cold"]));
        body.attrs.push(parse_quote!(#[inline(always)]));
        body.sig.ident = hook("body", &method.sig.ident);
        bodies.push(ImplItem::Fn(body));
        method.attrs.retain(|found| is_one_of(found, &["doc", "inline", "cold", "cfg", "allow"]));
        track_caller(&mut method.attrs, &method.sig);
        let checked = hook("checked", &method.sig.ident);
        let arguments = forward(&mut method.sig, &TokenStream::new());
        let call = call(&method.sig, quote!(<Self as #path>::#checked #arguments));
        method.block = parse_quote!({ #call });
    }
    routed.items.extend(bodies);
    let message = "an implementation can't add a `requires`, which callers of the trait wouldn't know of: move it to the trait";
    let errors = added_requires.iter().map(|&span| Error::new(span, message).into_compile_error());
    let chosen = if_checked(path, quote!(#(#errors)* #routed), plain.to_token_stream());
    quote!(const _: () = #chosen;)
}

fn call(signature: &Signature, call: TokenStream) -> TokenStream {
    let call = if signature.asyncness.is_some() { quote!(#call.await) } else { call };
    if signature.unsafety.is_some() { quote!(unsafe { #call }) } else { call }
}

fn track_caller(attributes: &mut Vec<Attribute>, signature: &Signature) {
    if can_track_caller(signature)
        && !attributes.iter().any(|found| found.path().is_ident("track_caller"))
    {
        attributes.push(parse_quote!(#[track_caller]));
    }
}

fn function_of(attrs: Vec<Attribute>, sig: Signature, block: syn::Block) -> ImplItemFn {
    ImplItemFn { attrs, vis: syn::Visibility::Inherited, defaultness: None, sig, block }
}
