//! The clauses as `verify` reads them: in branches of their own, beside a body that is left whole.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Expr, Generics, ImplItemFn, Result, Type};

use super::clause::{Clause, Kind, Stated};
use super::condition::{Rewriter, Setting, old, result, with_our_result};
use super::tokens::{PRIVATE, mentions, returned};

/// The statement that goes before a function's body. `invariants` name those of its type.
pub(super) fn contract(
    function: &ImplItemFn,
    stated: &Stated,
    is_const: bool,
    invariants: &TokenStream,
) -> Result<TokenStream> {
    let mut olds = Vec::new();
    let written = returned(&function.sig);
    let entry = stated.of(Kind::Requires).chain(stated.of(Kind::Decreases));
    let entry = entry.map(|clause| branch(clause, is_const, &mut Vec::new()));
    let entry = entry.collect::<Result<TokenStream>>()?;
    let is_nameable =
        !matches!(written, Type::Never(_)) && !mentions(&written.to_token_stream(), "impl");
    let exit = stated.promises().map(|clause| {
        if is_nameable {
            branch(&with_our_result(clause)?, is_const, &mut olds)
        } else {
            Ok(marked(clause, quote!(beyond("a result whose type has no name"))))
        }
    });
    let exit = exit.collect::<Result<TokenStream>>()?;
    let names = (0..olds.len()).map(old);
    let result = result();
    let written = if is_nameable { written.to_token_stream() } else { quote!(()) };
    Ok(quote! {
        if #PRIVATE::proving::contract() {
            #invariants
            #entry
            #(let #names = &(#olds);)*
            let #result: #written = #PRIVATE::proving::body();
            #exit
            #PRIVATE::proving::done()
        }
    })
}

/// The statement that stands for one clause. It adds the clause's `old` values to `olds`.
pub(super) fn branch(clause: &Clause, is_const: bool, olds: &mut Vec<Expr>) -> Result<TokenStream> {
    let setting = match clause.kind {
        Kind::GhostEnsures => Setting::Ghost,
        _ => Setting::Plain,
    };
    let value = Rewriter::new(clause.kind, setting, olds).rewrite(&clause.condition)?;
    let value = match clause.kind {
        Kind::Decreases => value.into_token_stream(),
        _ if is_const => quote!(#PRIVATE::proving::evaluate(&|| #value)),
        _ => quote!(#PRIVATE::holds(#value)),
    };
    Ok(marked(clause, quote!(evaluates_to(#value))))
}

fn marked(clause: &Clause, end: TokenStream) -> TokenStream {
    let kind = clause.kind.name();
    let text = clause.shown();
    let place = clause.place();
    let proves = clause.proves.as_ref().map_or(String::new(), ToString::to_string);
    quote!(if #PRIVATE::proving::clause(#kind, #text, #place, #proves) { #PRIVATE::proving::#end })
}

/// A method that holds a type's conditions. Its own trait lets it stand on any type.
pub(super) fn conditions_of<'c>(
    own: &dyn ToTokens,
    generics: &Generics,
    clauses: impl IntoIterator<Item = &'c Clause>,
) -> Result<TokenStream> {
    let branches = clauses.into_iter().map(|it| branch(it, false, &mut Vec::new()));
    let branches = branches.collect::<Result<TokenStream>>()?;
    let (parameters, _, bounds) = generics.split_for_impl();
    let declared = quote! {
        const _: () = {
            trait __ImpishConditions { fn __impish_conditions(&self); }
            impl #parameters __ImpishConditions for #own #bounds {
                fn __impish_conditions(&self) { #branches }
            }
        };
    };
    Ok(if branches.is_empty() { branches } else { declared })
}
