//! A test stands outside its function and its `impl` block, so it has to choose their generics.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, GenericParam, Generics, ImplItem, ItemImpl, PathArguments, Signature, Token,
    Type, TypeParamBound, WherePredicate, parse_quote,
};

use crate::clauses::tokens::{is_punct, mentions, substitute};

pub(super) struct Concrete<'a> {
    block: Option<&'a ItemImpl>,
    /// What each generic parameter is tried as.
    chosen: Vec<(Ident, TokenStream)>,
    /// How many of those are the block's, and not the function's.
    of_the_block: usize,
}

type Bounds = Punctuated<TypeParamBound, Token![+]>;

impl<'a> Concrete<'a> {
    pub(super) fn new(block: Option<&'a ItemImpl>, signature: Option<&Signature>) -> Self {
        let mut chosen =
            Vec::from_iter(block.into_iter().flat_map(|block| choose(&block.generics)));
        let of_the_block = chosen.len();
        chosen.extend(signature.into_iter().flat_map(|signature| choose(&signature.generics)));
        Self { block, chosen, of_the_block }
    }

    /// The item that stands in for `Self`.
    pub(super) fn alias(&self) -> Option<TokenStream> {
        let own = self.of_type(&self.block?.self_ty);
        Some(quote!(type __ImpishSelf = #own;))
    }

    pub(super) fn of_type(&self, written: &Type) -> TokenStream {
        let mut written = written.clone();
        Owned(self.block).visit_type_mut(&mut written);
        self.code(written.into_token_stream())
    }

    pub(super) fn code(&self, tokens: TokenStream) -> TokenStream {
        substitute(tokens, &|name, rest| {
            if name == "Self" {
                let alias = Ident::new("__ImpishSelf", name.span()).into_token_stream();
                return Some(self.constructor(rest.first()).unwrap_or(alias));
            }
            let (_, choice) = self.chosen.iter().find(|(parameter, _)| parameter == name)?;
            // One parameter's choice may name another, as with `I: IntoIterator<Item = T>`.
            let others =
                Vec::from_iter(self.chosen.iter().filter(|(other, _)| other != name).cloned());
            let choice = Self { chosen: others, ..*self }.code(choice.clone());
            let starts_a_path =
                rest.len() > 1 && rest[..2].iter().all(|token| is_punct(token, ':'));
            Some(if starts_a_path { quote!(<#choice>) } else { choice })
        })
    }

    /// An alias is no value, so `Self(…)` and `Self.area()` need the type's own name.
    fn constructor(&self, next: Option<&TokenTree>) -> Option<TokenStream> {
        let is_value = match next? {
            TokenTree::Group(group) => group.delimiter() == Delimiter::Parenthesis,
            mark => is_punct(mark, '.'),
        };
        let Type::Path(own) = &*self.block?.self_ty else { return None };
        let names = own.path.segments.iter().map(|segment| &segment.ident);
        is_value.then(|| quote!(#(#names)::*))
    }

    /// The path of the function with this name.
    pub(super) fn callee(&self, function: &Ident) -> TokenStream {
        let generics = self.chosen[self.of_the_block..]
            .iter()
            .map(|(name, _)| self.code(name.to_token_stream()));
        let generics = (self.chosen.len() > self.of_the_block).then(|| quote!(::<#(#generics),*>));
        let owner = self.block.map(|block| {
            let own = self.of_type(&block.self_ty);
            match &block.trait_ {
                Some((_, path, _)) => {
                    let path = self.of_type(&parse_quote!(#path));
                    quote!(<#own as #path>::)
                }
                None if own.clone().into_iter().count() == 1 => quote!(#own::),
                None => quote!(<#own>::),
            }
        });
        quote!(#owner #function #generics)
    }

    /// The same, as people write it.
    pub(super) fn written_callee(&self, function: &Ident) -> String {
        let words = self
            .callee(function)
            .to_string()
            .replace(" as ", "\0as\0")
            .replace("'static", "'static\0");
        let words =
            words.replace("mut ", "mut\0").replace(',', ",\0").replace(char::is_whitespace, "");
        words.replace("\0>", ">").replace('\0', " ")
    }
}

fn choose(generics: &Generics) -> impl Iterator<Item = (Ident, TokenStream)> {
    generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Lifetime(_) => None,
        GenericParam::Const(constant) => {
            let is = |name| mentions(&constant.ty.to_token_stream(), name);
            Some((
                constant.ident.clone(),
                if is("bool") {
                    quote!(true)
                } else if is("char") {
                    quote!('a')
                } else {
                    quote!(3)
                },
            ))
        }
        GenericParam::Type(parameter) => {
            let mut bounds = parameter.bounds.clone();
            for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
                if let WherePredicate::Type(more) = predicate
                    && parameter.ident == more.bounded_ty.to_token_stream().to_string()
                {
                    bounds.extend(more.bounds.clone());
                }
            }
            Some((parameter.ident.clone(), meeting(&bounds).into_token_stream()))
        }
    })
}

/// `u8`, unless the bounds ask for characters, text or a sequence.
fn meeting(bounds: &Bounds) -> Type {
    let asked = bounds.iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        let last = bound.path.segments.last()?;
        let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
        match (last.ident.to_string().as_str(), arguments.args.first()?) {
            ("IntoIterator", GenericArgument::AssocType(item)) => Some(vec_of(&item.ty)),
            ("AsRef" | "Borrow", GenericArgument::Type(Type::Slice(slice))) => {
                Some(vec_of(&slice.elem))
            }
            ("AsRef" | "Borrow" | "Into", GenericArgument::Type(target))
                if ["str", "String"]
                    .iter()
                    .any(|text| mentions(&target.to_token_stream(), text)) =>
            {
                Some(parse_quote!(&'static str))
            }
            _ => None,
        }
    });
    let wants_char = bounds
        .to_token_stream()
        .into_iter()
        .any(|token| matches!(token, TokenTree::Ident(word) if word == "char"));
    asked.unwrap_or_else(|| if wants_char { parse_quote!(char) } else { parse_quote!(u8) })
}

fn vec_of(item: &Type) -> Type {
    parse_quote!(::impish::__private::Vec<#item>)
}

/// Removes what only the function can name: its lifetimes, `impl Trait` and `Self::Item`.
struct Owned<'a>(Option<&'a ItemImpl>);

impl VisitMut for Owned<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        *lifetime = parse_quote!('static);
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime = Some(parse_quote!('static));
        self.visit_type_mut(&mut reference.elem);
    }

    fn visit_type_mut(&mut self, written: &mut Type) {
        let text = written.to_token_stream().to_string();
        let associated = self.0.iter().flat_map(|block| &block.items).find_map(|item| match item {
            ImplItem::Type(item) if text.replace(' ', "") == format!("Self::{}", item.ident) => {
                Some(item.ty.clone())
            }
            _ => None,
        });
        if let Type::ImplTrait(bounded) = written {
            *written = meeting(&bounded.bounds);
        } else if let Some(associated) = associated {
            *written = associated;
        }
        visit_mut::visit_type_mut(self, written);
    }
}
