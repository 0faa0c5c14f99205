//! A struct whose every value meets a condition.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, ItemStruct, Member, Result, Visibility};

use super::check::{Site, lints};
use super::clause::{Kind, Stated};
use super::level::Level;
use super::tokens::{about_this, hidden, this};
use super::{generate, proving};

pub(super) fn expand(mut declared: ItemStruct, stated: Stated) -> Result<TokenStream> {
    stated.allow_only(&[Kind::Refined])?;
    if let Some(open) =
        declared.fields.iter().find(|field| !matches!(field.vis, Visibility::Inherited))
    {
        let message = "a refined type's fields must be private, or any code could break its condition: add a method that reads this one";
        return Err(Error::new_spanned(&open.vis, message));
    }
    stated.document(&mut declared.attrs);
    let ItemStruct { vis, ident, generics, fields, .. } = &declared;
    let (site, this, mut checks) =
        (Site { name: ident.to_string(), ..Site::default() }, this(), TokenStream::new());
    for clause in &stated.clauses {
        let constant = site.constant(clause);
        let holds = about_this(site.evaluate(clause, &mut Vec::new())?);
        let admit = quote::quote_spanned!(clause.span=> admit(#holds));
        checks.extend(quote!({ #constant __IMPISH_CLAUSE.#admit?; }));
    }
    let members = Vec::from_iter(fields.members());
    let names = Vec::from_iter(members.iter().map(|member| match member {
        Member::Named(name) => name.clone(),
        Member::Unnamed(_) if fields.len() == 1 => format_ident!("value"),
        Member::Unnamed(index) => format_ident!("value{}", index.index),
    }));
    let types = fields.iter().map(|field| &field.ty);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let (generation, lints, made) =
        (generate::refined(&declared, &stated.clauses), lints(), hidden("made"));
    let conditions = stated.clauses.iter().filter(|_| Level::is_proving());
    let conditions = proving::conditions_of(&quote!(#ident #arguments), generics, conditions)?;
    Ok(quote! {
        #declared
        #conditions

        impl #parameters #ident #arguments #bounds {
            /// Makes a value from its fields.
            ///
            /// # Errors
            ///
            /// If it doesn't meet the type's condition.
            #lints #[allow(dead_code, non_shorthand_field_patterns)] #[deny(deprecated)]
            #vis fn try_new(#(#names: #types),*) -> ::core::result::Result<Self, ::impish::Violation> {
                let #made = Self { #(#members: #names),* };
                let #this = &#made;
                #checks
                ::core::result::Result::Ok(#made)
            }
        }

        #generation
    })
}
