//! Hands a function's parameters to its body, once that is a closure or an async block.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{FnArg, Pat, PatType, Signature, Stmt, Type, parse_quote};

use super::check::lints;
use super::tokens::{bindings, mentions};

/// The code around the body that reads the parameters.
pub(super) struct Readers<'a> {
    pub(super) earlier: TokenStream,
    pub(super) later: &'a TokenStream,
}

/// The statements that start the body. It binds each parameter anew, so that they are dropped in
/// the usual order, and so that the clauses see a `mut` one as it was on entry. With `takes_all`
/// false, the body is a plain block, and only the second reason holds.
pub(super) fn hand_over(
    signature: &mut Signature,
    readers: &Readers<'_>,
    takes_all: bool,
) -> Vec<Stmt> {
    let mut statements = Vec::new();
    let is_async = signature.asyncness.is_some();
    for (index, input) in signature.inputs.iter_mut().enumerate() {
        match input {
            // A future that only held `&T` would need `T: Sync` to be `Send`.
            FnArg::Receiver(receiver) if is_async && is_unique(&receiver.ty) => {
                let receiver = receiver.self_token;
                statements.push(parse_quote!(let _ = &mut *#receiver;));
            }
            FnArg::Receiver(_) => {}
            FnArg::Typed(typed) => {
                if takes_all
                    && matches!(*typed.pat, Pat::Wild(_))
                    && !matches!(*typed.ty, Type::Reference(_))
                {
                    let name = Ident::new(&format!("_{index}"), Span::mixed_site());
                    *typed.pat = parse_quote!(#name);
                }
                statements.extend(rebind(typed, readers, takes_all));
            }
        }
    }
    statements
}

fn rebind(
    PatType { attrs, pat, ty, .. }: &mut PatType,
    readers: &Readers<'_>,
    takes_all: bool,
) -> Vec<Stmt> {
    let is_lent = is_unique(ty) && matches!(**pat, Pat::Ident(_));
    let mut statements = Vec::new();
    bindings(pat, |binding| {
        let (name, text) = (binding.ident.clone(), binding.ident.to_string());
        let is_read_later = mentions(readers.later, &text);
        let value = match is_read_later {
            _ if binding.by_ref.is_some() || text.starts_with(char::is_uppercase) => return,
            true if is_lent => quote!(&mut *#name),
            true if binding.mutability.is_some() => quote!(#name),
            false if takes_all => quote!(#name),
            _ => return,
        };
        let is_read = is_read_later || mentions(&readers.earlier, &text);
        let changes = binding.mutability.take();
        let lints = lints();
        let unused = is_read.then(|| quote!(#[allow(unused_variables)]));
        statements.push(parse_quote!(#lints #unused #(#attrs)* let #changes #name = #value;));
    });
    statements
}

fn is_unique(written: &Type) -> bool {
    matches!(written, Type::Reference(to) if to.mutability.is_some())
}
