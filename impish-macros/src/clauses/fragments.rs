//! What `macro_rules!` has filled in. The compiler keeps each fragment together with an invisible
//! group, but ignores that group once a procedural macro has rebuilt the tokens around it, so
//! `2 * $e` would become `2 * 1 + 2`. Here the groups are written out before that can happen.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Macro, Pat, PathArguments, Stmt, Type, parse_quote};

use super::tokens::{is_punct, regroup};

/// The same item, with brackets wherever a fragment needs them. The arguments of macros and
/// attributes are handed on untouched, which keeps their groups in force.
pub(super) fn in_item(item: TokenStream) -> TokenStream {
    if !has_fragments(&item) {
        return item;
    }
    let item = outside_expressions(item, Delimiter::Brace);
    let Ok(mut parsed) = syn::parse2::<syn::File>(item.clone()) else { return in_arguments(item) };
    Ungroup.visit_file_mut(&mut parsed);
    parsed.into_token_stream()
}

/// The same for a clause or a macro's arguments, where only the fragment itself can be parsed.
pub(super) fn in_arguments(tokens: TokenStream) -> TokenStream {
    if !has_fragments(&tokens) {
        return tokens;
    }
    let tokens = Vec::from_iter(outside_expressions(tokens, Delimiter::Parenthesis));
    let written = tokens.iter().enumerate().map(|(index, token)| {
        let TokenTree::Group(group) = token else { return token.to_token_stream() };
        let is_a_predicate = matches!(&tokens[..index], [.., name, _] if name.to_string() == "cfg");
        let inside = if is_a_predicate { group.stream() } else { in_arguments(group.stream()) };
        match group.delimiter() {
            Delimiter::None if needs_brackets(&inside, &tokens[index + 1..]) => quote!((#inside)),
            Delimiter::None => inside,
            _ => regroup(group, inside).into_token_stream(),
        }
    });
    written.collect()
}

/// Visits whatever reads as an expression among a macro's arguments.
pub(super) fn visit_arguments(call: &mut Macro, visitor: &mut impl VisitMut) {
    let visit = |input: ParseStream<'_>| {
        let mut tokens = TokenStream::new();
        while !input.is_empty() {
            if input.fork().parse::<Expr>().is_ok() {
                let mut expression = input.parse()?;
                visitor.visit_expr_mut(&mut expression);
                expression.to_tokens(&mut tokens);
            } else {
                input.parse::<TokenTree>()?.to_tokens(&mut tokens);
            }
        }
        Ok(tokens)
    };
    if let Ok(tokens) = visit.parse2(in_arguments(call.tokens.clone())) {
        call.tokens = tokens;
    }
}

fn has_fragments(tokens: &TokenStream) -> bool {
    tokens.clone().into_iter().any(|token| match token {
        TokenTree::Group(it) => it.delimiter() == Delimiter::None || has_fragments(&it.stream()),
        _ => false,
    })
}

fn needs_brackets(fragment: &TokenStream, after: &[TokenTree]) -> bool {
    let has_a_method = matches!(after, [dot, TokenTree::Ident(_), ..] if is_punct(dot, '.'));
    match syn::parse2(fragment.clone()) {
        Err(_) | Ok(Expr::Path(_) | Expr::Macro(_) | Expr::Let(_)) => false,
        // These may be patterns, where brackets would be wrong.
        Ok(Expr::Lit(_)) => has_a_method,
        Ok(Expr::Unary(it)) if matches!(*it.expr, Expr::Lit(_)) => has_a_method,
        Ok(Expr::Range(it)) => it.start.is_some() || it.end.is_some(),
        Ok(_) => true,
    }
}

/// Writes out the fragments that aren't expressions, or that syn would take for one.
fn outside_expressions(tokens: TokenStream, around: Delimiter) -> TokenStream {
    let tokens = Vec::from_iter(tokens);
    let are_arms = tokens.windows(2).any(|it| is_punct(&it[0], '=') && is_punct(&it[1], '>'));
    let written = tokens.iter().enumerate().map(|(index, token)| {
        let before = &tokens[..index];
        let after = tokens.get(index + 1);
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                let inside = outside_expressions(group.stream(), Delimiter::None);
                let may_be_a_statement = around == Delimiter::Brace && !are_arms;
                if may_be_a_statement && lacks_its_semicolon(&inside, before.last(), after) {
                    return quote!(#inside;);
                }
                fragment(inside, before.last(), after)
            }
            TokenTree::Group(group) if !are_arguments(before) => {
                let inside = outside_expressions(group.stream(), group.delimiter());
                regroup(group, inside).into_token_stream()
            }
            _ => token.to_token_stream(),
        }
    });
    written.collect()
}

fn fragment(
    inside: TokenStream,
    before: Option<&TokenTree>,
    after: Option<&TokenTree>,
) -> TokenStream {
    let parts = Vec::from_iter(inside.clone());
    let is_a_negative_number =
        matches!(parts[..], [TokenTree::Literal(_)]) && inside.to_string().starts_with('-');
    if parts.len() <= 1 && !is_a_negative_number {
        return inside;
    }
    let binds_tightly = before
        .is_some_and(|it| ["@", "&", "mut", "let", "|"].contains(&&*it.to_string()))
        || after.is_some_and(|it| is_punct(it, ':'));
    let pattern = Pat::parse_multi_with_leading_vert.parse2(inside.clone());
    let is_loose = match syn::parse2(inside.clone()) {
        Ok(Type::TraitObject(it)) => it.dyn_token.is_some() && it.bounds.len() > 1,
        Ok(Type::ImplTrait(it)) => it.bounds.len() > 1,
        _ => binds_tightly && matches!(pattern, Ok(Pat::Or(_) | Pat::Range(_))),
    };
    if is_loose {
        return quote!((#inside));
    } else if let Ok(mut path) = syn::parse2::<syn::Path>(inside.clone()) {
        // This spelling is right for a type, an expression and a pattern.
        for segment in &mut path.segments {
            if let PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
                arguments.colon2_token = Some(Default::default());
            }
        }
        return path.into_token_stream();
    }
    let is_kept_together = match syn::parse2(inside.clone()) {
        Ok(Expr::Let(_)) => false,
        Ok(_) => true,
        Err(_) => syn::parse2::<Type>(inside.clone()).is_ok(),
    };
    if is_kept_together { Group::new(Delimiter::None, inside).into_token_stream() } else { inside }
}

/// A `stmt` fragment may stand without one.
fn lacks_its_semicolon(
    inside: &TokenStream,
    before: Option<&TokenTree>,
    after: Option<&TokenTree>,
) -> bool {
    if after.is_some_and(|it| is_punct(it, ';')) {
        return false;
    }
    let may_start_here = before.is_none_or(|it| match it {
        TokenTree::Group(group) => matches!(group.delimiter(), Delimiter::Brace | Delimiter::None),
        _ => is_punct(it, ';'),
    });
    let is_followed_by_another = match after {
        Some(TokenTree::Ident(word)) => word != "as" && word != "else",
        Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::None,
        Some(TokenTree::Literal(_)) => true,
        _ => false,
    };
    match syn::parse2(quote!(#inside;)) {
        Ok(Stmt::Local(_)) => true,
        Ok(Stmt::Expr(..) | Stmt::Macro(_)) if !inside.is_empty() => {
            // A lifetime or a visibility is no statement, and an item needs none.
            let is_an_item = syn::parse2::<syn::Item>(inside.clone()).is_ok();
            may_start_here && is_followed_by_another && !is_an_item
        }
        _ => false,
    }
}

/// Whether the group that follows these tokens is an attribute, or a macro's.
fn are_arguments(before: &[TokenTree]) -> bool {
    let is_a_name = |it: &TokenTree| syn::parse2::<syn::Ident>(it.to_token_stream()).is_ok();
    match before {
        [.., hash] if is_punct(hash, '#') => true,
        [.., name, bang] if is_punct(bang, '!') => is_punct(name, '#') || is_a_name(name),
        [.., rules, bang, _] => is_punct(bang, '!') && rules.to_string() == "macro_rules",
        _ => false,
    }
}

/// Printing then adds the brackets that precedence asks for.
struct Ungroup;

impl VisitMut for Ungroup {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        if let Expr::Group(syn::ExprGroup { attrs, expr, .. }) = expression {
            *expression =
                if attrs.is_empty() { (**expr).clone() } else { parse_quote!(#(#attrs)* (#expr)) };
        }
    }
}
