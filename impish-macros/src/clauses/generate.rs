//! Lets generated tests make values of users' types.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Data, DeriveInput, Error, Fields, Generics, Ident, ItemImpl, ItemStruct, Result, parse_quote,
};

use super::check::{admitted, lints};
use super::clause::{Clause, Kind, conditions};
use super::relations::literals;
use super::tokens::{PRIVATE, hidden};

/// A struct, or one variant of an enum.
struct Variant<'a> {
    /// How Rust writes one, up to its fields.
    written: String,
    fields: &'a Fields,
    /// Builds one from the fields' values.
    make: Box<dyn Fn(Vec<TokenStream>) -> TokenStream + 'a>,
}

pub(crate) fn derive(item: TokenStream) -> TokenStream {
    syn::parse2(super::fragments::in_item(item))
        .and_then(|input| derived(&input))
        .unwrap_or_else(Error::into_compile_error)
}

fn derived(DeriveInput { attrs, ident, generics, data, .. }: &DeriveInput) -> Result<TokenStream> {
    // A refined type is generated through `try_new`, with or without the derive.
    if attrs.iter().any(|found| Kind::of(found) == Some(Kind::Refined) || super::is_apply(found)) {
        return Ok(TokenStream::new());
    }
    let variant = |written, path: TokenStream, fields| Variant {
        written,
        fields,
        make: Box::new(move |values| {
            let members = Fields::members(fields);
            quote!(#path { #(#members: #values),* })
        }),
    };
    let variants = match data {
        Data::Struct(declared) => vec![variant(ident.to_string(), quote!(Self), &declared.fields)],
        Data::Enum(declared) => Vec::from_iter(declared.variants.iter().map(
            |syn::Variant { ident: name, fields, .. }| {
                variant(format!("{ident}::{name}"), quote!(Self::#name), fields)
            },
        )),
        Data::Union(declared) => {
            return Err(Error::new_spanned(
                declared.union_token,
                "a union can't be generated: derive this on a struct or an enum",
            ));
        }
    };
    let mut generics = generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#PRIVATE::Generate));
    }
    Ok(implementation(ident, &generics, &variants, TokenStream::new(), None))
}

pub(super) fn refined(
    ItemStruct { ident, generics, fields, .. }: &ItemStruct,
    clauses: &[Clause],
) -> TokenStream {
    let mut generics = generics.clone();
    // With `for<'_>`, a field that can't be generated is an error only where that is asked for.
    let bounds = fields.iter().map(|syn::Field { ty, .. }| -> syn::WherePredicate {
        parse_quote!(for<'__impish> #ty: #PRIVATE::Generate)
    });
    generics.make_where_clause().predicates.extend(bounds);
    let make = Box::new(|values: Vec<TokenStream>| quote!(Self::try_new(#(#values),*).ok()?));
    let variant = Variant { written: format!("{ident}::try_new"), fields, make };
    implementation(
        ident,
        &generics,
        &[variant],
        literals(conditions(clauses)),
        Some(("(", ").unwrap()")),
    )
}

fn implementation(
    name: &Ident,
    generics: &Generics,
    variants: &[Variant<'_>],
    literals: TokenStream,
    brackets: Option<(&str, &str)>,
) -> TokenStream {
    let of = |field: &syn::Field| {
        let written = &field.ty;
        quote_spanned!(written.span()=> <#written as ::impish::__private::Generate>)
    };
    let shapes = variants.iter().map(|Variant { written, fields, .. }| {
        let (open, close) = brackets.unwrap_or(match fields {
            Fields::Named(_) => (" { ", " }"),
            Fields::Unnamed(_) => ("(", ")"),
            Fields::Unit => ("", ""),
        });
        let open = format!("{written}{open}");
        let names = fields.members().map(|member| quote!(#member).to_string());
        let types = fields.iter().map(of);
        quote!(#PRIVATE::Variant { open: #open, fields: [#((#names, #types::shape as fn() -> _)),*].into(), close: #close })
    });
    let builds = variants.iter().enumerate().map(|(index, Variant { fields, make, .. })| {
        let names = Vec::from_iter((0..fields.len()).map(hidden));
        let made = make(
            fields
                .iter()
                .map(of)
                .zip(&names)
                .map(|(of, name)| quote!(#of::build(#name)?))
                .collect(),
        );
        quote!((#index, [#(#names),*]) => #made,)
    });
    let ((parameters, arguments, bounds), lints) = (generics.split_for_impl(), lints());
    let (value, made) = (hidden("value"), hidden("made"));
    quote!(#PRIVATE::if_fuzzing! {
        #[automatically_derived] #lints #[allow(deprecated)]
        impl #parameters #PRIVATE::Generate for #name #arguments #bounds {
            fn shape() -> #PRIVATE::Shape {
                #PRIVATE::Shape::choice::<Self>(&[#(#shapes),*], &[#literals])
            }

            fn build(#value: &#PRIVATE::Value) -> ::core::option::Option<Self> {
                use #PRIVATE::{WithInvariant as _, WithoutInvariant as _};
                #PRIVATE::unless_it_panics(|| {
                    let #made: Self = match #value.variant()? { #(#builds)* _ => return ::core::option::Option::None };
                    (&#PRIVATE::Probe(&#made)).__impish_is_valid().then_some(#made)
                })
            }
        }
    })
}

/// Tells the derive of an inherent `impl` block's invariant.
pub(super) fn validity(block: &ItemImpl, invariants: &[&Clause]) -> Result<TokenStream> {
    let Some(first) = invariants.first().filter(|_| block.trait_.is_none()) else {
        return Ok(TokenStream::new());
    };
    let holds = super::tokens::about_this(admitted(invariants.iter().copied())?);
    let ((parameters, _, bounds), own) = (block.generics.split_for_impl(), &block.self_ty);
    let line = first.line();
    let lints = lints();
    let this = super::tokens::this();
    Ok(quote!(#PRIVATE::if_fuzzing! {
        #lints
        impl #parameters #PRIVATE::InvariantOnOneImplOnly<#line> for #own #bounds {
            fn holds(&self) -> bool {
                let #this = self;
                #holds
            }
        }
    }))
}
