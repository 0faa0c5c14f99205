//! Small tools for tokens and syntax trees.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, FnArg, GenericParam, Pat, PatIdent, ReturnType, Signature, Type, parse_quote};

/// The path of what the generated code calls.
pub(super) const PRIVATE: Private = Private;

pub(super) struct Private;

impl ToTokens for Private {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(quote!(::impish::__private));
    }
}

/// A local name that the user's code can't see or shadow.
pub(super) fn hidden(name: impl std::fmt::Display) -> Ident {
    Ident::new(&format!("__impish_{name}").replace("r#", ""), Span::mixed_site())
}

/// The `name` of a path that is `name` or `impish::name`.
pub(super) fn our_name(path: &syn::Path) -> Option<&Ident> {
    match Vec::from_iter(path.segments.iter().map(|segment| &segment.ident))[..] {
        [name] => Some(name),
        [first, name] if first == "impish" => Some(name),
        _ => None,
    }
}

pub(super) fn leaves(tokens: TokenStream) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) => leaves(group.stream()),
        leaf => vec![leaf],
    };
    tokens.into_iter().flat_map(open).collect()
}

pub(super) fn mentions(tokens: &TokenStream, name: &str) -> bool {
    find(tokens, name).is_some()
}

/// The first use of a name that isn't a field's or a method's.
pub(super) fn find(tokens: &TokenStream, name: &str) -> Option<Ident> {
    let mut dots = 0;
    tokens.clone().into_iter().find_map(|token| {
        let follows_a_dot = dots == 1;
        dots = if is_punct(&token, '.') { dots + 1 } else { 0 };
        match token {
            TokenTree::Group(group) => find(&group.stream(), name),
            TokenTree::Ident(word) => (word == name && !follows_a_dot).then_some(word),
            _ => None,
        }
    })
}

/// The same, unless the expression binds that name for itself.
pub(super) fn find_free(expression: &Expr, name: &str) -> Option<Ident> {
    find(&expression.to_token_stream(), name).filter(|_| !binds(expression, name))
}

pub(super) fn binds(expression: &Expr, name: &str) -> bool {
    let mut is_bound = false;
    Bindings(|binding: &mut PatIdent| is_bound |= binding.ident == name)
        .visit_expr_mut(&mut expression.clone());
    is_bound
}

pub(super) fn is_punct(token: &TokenTree, c: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == c)
}

/// Replaces each name for which `with` has tokens. It is shown the tokens that follow the name.
pub(super) fn substitute(
    tokens: TokenStream,
    with: &dyn Fn(&Ident, &[TokenTree]) -> Option<TokenStream>,
) -> TokenStream {
    let tokens = Vec::from_iter(tokens);
    let replaced = tokens.iter().enumerate().map(|(index, token)| match token {
        TokenTree::Ident(name) => {
            with(name, &tokens[index + 1..]).unwrap_or(name.to_token_stream())
        }
        TokenTree::Group(group) => {
            regroup(group, substitute(group.stream(), with)).into_token_stream()
        }
        other => other.to_token_stream(),
    });
    replaced.collect()
}

pub(super) fn regroup(group: &Group, tokens: TokenStream) -> Group {
    let mut new = Group::new(group.delimiter(), tokens);
    new.set_span(group.span());
    new
}

/// Has `self` mean the value that [`this`] names.
pub(super) fn about_this(tokens: TokenStream) -> TokenStream {
    substitute(tokens, &|name, rest| {
        let is_module = rest.len() > 1 && rest[..2].iter().all(|token| is_punct(token, ':'));
        let mut this = this();
        this.set_span(this.span().located_at(name.span()));
        (name == "self" && !is_module).then(|| this.into_token_stream())
    })
}

pub(super) fn this() -> Ident {
    hidden("this")
}

/// The tokens as they were written, on one line. Printing them would space them anew.
pub(super) fn as_written(tokens: TokenStream) -> String {
    fn write(tokens: TokenStream, text: &mut String, end: &mut Option<(usize, usize)>) {
        let place = |span: proc_macro::Span| (span.line(), span.column());
        let push = |word: &str, span: Span, text: &mut String, end: &mut Option<_>| {
            let hugs = text.ends_with(['(', '[']) || word.starts_with([')', ']']) || word == ".";
            if end.is_some_and(|end| end != place(span.unwrap().start())) && !hugs {
                text.push(' ');
            }
            *text += word;
            *end = Some(place(span.unwrap().end()));
        };
        for token in tokens {
            let TokenTree::Group(group) = token else {
                push(&token.to_string(), token.span(), text, end);
                continue;
            };
            let (open, close) = match group.delimiter() {
                Delimiter::Parenthesis => ("(", ")"),
                Delimiter::Brace => ("{", "}"),
                Delimiter::Bracket => ("[", "]"),
                Delimiter::None => {
                    write(group.stream(), text, end);
                    continue;
                }
            };
            push(open, group.span_open(), text, end);
            write(group.stream(), text, end);
            push(close, group.span_close(), text, end);
        }
    }
    let mut text = String::new();
    write(tokens, &mut text, &mut None);
    text.replace(['\n', '\r'], " ")
}

/// Calls `visit` on each name that a pattern binds.
pub(super) fn bindings(pattern: &mut Pat, visit: impl FnMut(&mut PatIdent)) {
    Bindings(visit).visit_pat_mut(pattern);
}

struct Bindings<F>(F);

impl<F: FnMut(&mut PatIdent)> VisitMut for Bindings<F> {
    fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
        self.0(binding);
        visit_mut::visit_pat_ident_mut(self, binding);
    }
}

pub(super) fn bound_names(pattern: &Pat) -> Vec<Ident> {
    let mut names = Vec::new();
    bindings(&mut pattern.clone(), |binding| names.push(binding.ident.clone()));
    names
}

pub(super) fn binds_any_of(pattern: &Pat, tokens: &TokenStream) -> bool {
    bound_names(pattern).iter().any(|name| mentions(tokens, &name.to_string()))
}

/// The parameters after the receiver.
pub(super) fn parameters(signature: &Signature) -> impl Iterator<Item = &syn::PatType> {
    signature
        .inputs
        .iter()
        .filter_map(|input| if let FnArg::Typed(typed) = input { Some(typed) } else { None })
}

/// Readies a signature to pass its parameters on, and returns the arguments that do so. The names
/// that `clauses` use stay bound.
pub(super) fn forward(signature: &mut Signature, clauses: &TokenStream) -> TokenStream {
    let arguments = signature.inputs.iter_mut().enumerate().map(|(index, input)| match input {
        FnArg::Receiver(receiver) => {
            receiver.mutability = receiver.mutability.filter(|_| receiver.reference.is_some());
            receiver.self_token.to_token_stream()
        }
        FnArg::Typed(syn::PatType { pat, attrs, .. }) => {
            bindings(pat, |binding| binding.mutability = None);
            let name = match &**pat {
                _ if !binds_any_of(pat, clauses) => hidden(index).to_token_stream(),
                Pat::Ident(PatIdent { by_ref: None, ident, .. }) => {
                    return quote!(#(#attrs)* #ident);
                }
                _ => {
                    let name = hidden(index);
                    **pat = parse_quote!(#name @ #pat);
                    return quote!(#(#attrs)* #name);
                }
            };
            **pat = parse_quote!(#name);
            quote!(#(#attrs)* #name)
        }
    });
    let arguments = Vec::from_iter(arguments);
    let generics = signature.generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        GenericParam::Const(parameter) => Some(&parameter.ident),
        GenericParam::Lifetime(_) => None,
    });
    quote!(::<#(#generics),*>(#(#arguments),*))
}

/// The type as a `let` can write it: with `_` for each `impl Trait`.
pub(super) fn nameable(written: &Type) -> Type {
    struct Inferred;
    impl VisitMut for Inferred {
        fn visit_type_mut(&mut self, inner: &mut Type) {
            match inner {
                Type::ImplTrait(_) => *inner = parse_quote!(_),
                _ => visit_mut::visit_type_mut(self, inner),
            }
        }
    }
    let mut written = written.clone();
    Inferred.visit_type_mut(&mut written);
    written
}

pub(super) fn returned(signature: &Signature) -> Type {
    match &signature.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, written) => (**written).clone(),
    }
}
