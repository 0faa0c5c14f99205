//! A test stands outside its function and its `impl` block, so it has to choose their generics.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, GenericParam, Generics, ImplItem, ItemFn, ItemImpl, PathArguments, Signature,
    Token, Type, TypeParamBound, WherePredicate, parse_quote,
};

use crate::clauses::tokens::{PRIVATE, is_punct, mentions, substitute};

pub(super) struct Concrete<'a> {
    block: Option<&'a ItemImpl>,
    /// The block's, then the function's.
    generics: Vec<&'a Generics>,
    /// What each generic parameter is tried as.
    chosen: Vec<(Ident, TokenStream)>,
    /// How many of those are the block's, and not the function's.
    of_the_block: usize,
}

type Bounds = Punctuated<TypeParamBound, Token![+]>;

impl<'a> Concrete<'a> {
    pub(super) fn new(block: Option<&'a ItemImpl>, signature: Option<&'a Signature>) -> Self {
        let mut chosen =
            Vec::from_iter(block.into_iter().flat_map(|block| choose(&block.generics)));
        let of_the_block = chosen.len();
        chosen.extend(signature.into_iter().flat_map(|signature| choose(&signature.generics)));
        let generics = block.map(|it| &it.generics).into_iter();
        let generics = generics.chain(signature.map(|it| &it.generics)).collect();
        Self { block, generics, chosen, of_the_block }
    }

    pub(super) fn of_type(&self, written: &Type) -> TokenStream {
        let mut written = written.clone();
        Associated(self.block).visit_type_mut(&mut written);
        Owned.visit_type_mut(&mut written);
        self.code(written.into_token_stream())
    }

    pub(super) fn code(&self, tokens: TokenStream) -> TokenStream {
        let mut own = self.block.map(|block| (*block.self_ty).clone());
        for own in own.iter_mut() {
            Owned.visit_type_mut(own);
        }
        substitute(without_self(tokens, own), &|name, rest| {
            let (_, choice) = self.chosen.iter().find(|(parameter, _)| parameter == name)?;
            // One parameter's choice may name another, as with `I: IntoIterator<Item = T>`.
            let others =
                Vec::from_iter(self.chosen.iter().filter(|(other, _)| other != name).cloned());
            let choice =
                Self { chosen: others, generics: Vec::new(), ..*self }.code(choice.clone());
            Some(if continues_a_path(rest) { quote!(<#choice>) } else { choice })
        })
    }

    /// Gives a function the subject's generics, and returns an expression for it with those chosen.
    /// In its body, `text.as_ref()` and `T::MAX` then mean what the bounds make them mean.
    pub(super) fn under_the_bounds(&self, mut function: ItemFn) -> TokenStream {
        let generics = &mut function.sig.generics;
        for written in &self.generics {
            generics.params.extend(written.params.iter().cloned());
            let predicates = written.where_clause.iter().flat_map(|clause| &clause.predicates);
            generics.make_where_clause().predicates.extend(predicates.cloned());
        }
        // The generator can steer only what it knows to be a number.
        for (name, _) in self.chosen.iter().filter(|(_, choice)| choice.to_string() == "u8") {
            generics.make_where_clause().predicates.push(parse_quote!(#name: #PRIVATE::Numeric));
        }
        Associated(self.block).visit_item_fn_mut(&mut function);
        let name = &function.sig.ident;
        let own = self.block.map(|block| (*block.self_ty).clone());
        let choices = self.chosen.iter().map(|(name, _)| self.code(name.to_token_stream()));
        let function = without_self(function.to_token_stream(), own);
        quote!(({ #function #name::<#(#choices),*> }))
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

/// Spells `Self` out, in a form that is a type, a constructor and a pattern alike.
fn without_self(tokens: TokenStream, own: Option<Type>) -> TokenStream {
    let Some(mut own) = own else { return tokens };
    if let Type::Path(own) = &mut own {
        for segment in &mut own.path.segments {
            if let PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
                arguments.colon2_token.get_or_insert_default();
            }
        }
    }
    substitute(tokens, &|name, rest| {
        let needs_brackets = continues_a_path(rest) && !matches!(own, Type::Path(_));
        (name == "Self").then(|| if needs_brackets { quote!(<#own>) } else { quote!(#own) })
    })
}

fn continues_a_path(rest: &[TokenTree]) -> bool {
    rest.len() > 1 && rest[..2].iter().all(|token| is_punct(token, ':'))
}

/// Replaces `Self::Item` with what the block says that it is.
struct Associated<'a>(Option<&'a ItemImpl>);

impl VisitMut for Associated<'_> {
    fn visit_type_mut(&mut self, written: &mut Type) {
        let text = written.to_token_stream().to_string().replace(' ', "");
        let associated = self.0.iter().flat_map(|block| &block.items).find_map(|item| match item {
            ImplItem::Type(item) if text == format!("Self::{}", item.ident) => Some(&item.ty),
            _ => None,
        });
        if let Some(associated) = associated {
            *written = associated.clone();
        }
        visit_mut::visit_type_mut(self, written);
    }
}

/// Removes what only the function can name: its lifetimes and `impl Trait`.
struct Owned;

impl VisitMut for Owned {
    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        *lifetime = parse_quote!('static);
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime = Some(parse_quote!('static));
        self.visit_type_mut(&mut reference.elem);
    }

    fn visit_type_mut(&mut self, written: &mut Type) {
        if let Type::ImplTrait(bounded) = written {
            *written = meeting(&bounded.bounds);
        }
        visit_mut::visit_type_mut(self, written);
    }
}
