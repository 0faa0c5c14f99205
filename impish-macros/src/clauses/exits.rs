//! Turns a function's body into one expression, so that every way out passes what follows it.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Expr, FnArg, ImplItemFn, Lifetime, PathArguments, ReturnType, Signature, Type,
    TypeParamBound, parse_quote,
};

use super::parameters::{Readers, hand_over};
use super::tokens::{
    PRIVATE, binds_any_of, forward, hidden, is_punct, leaves, mentions, nameable, returned,
};

/// These never return from the function that calls them.
const HARMLESS_MACROS: [&str; 18] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "panic",
    "unreachable",
    "todo",
    "unimplemented",
    "matches",
    "cfg",
    "format",
    "vec",
    "write",
    "writeln",
    "println",
    "eprintln",
];

/// The body's value. A `const fn` may need a second function beside it, which is added to `siblings`.
pub(super) fn value(
    function: &mut ImplItemFn,
    readers: &Readers<'_>,
    siblings: &mut Vec<ImplItemFn>,
) -> TokenStream {
    let Readers { earlier, later } = readers;
    let has_hidden_exits = hides_an_exit(function.block.to_token_stream(), false);
    if function.sig.constness.is_some() && has_hidden_exits {
        return outlined(function, &quote!(#earlier #later), siblings);
    }
    let is_shared = function.sig.inputs.iter().any(|input| match input {
        FnArg::Receiver(_) => mentions(later, "self"),
        FnArg::Typed(typed) => binds_any_of(&typed.pat, later),
    });
    let result = nameable(&returned(&function.sig));
    let mut body = function.block.clone();
    // A closure would lose the caller's place, which the user's own #[track_caller] asks for.
    let tracks_caller = function.attrs.iter().any(|found| found.path().is_ident("track_caller"));
    let is_block = function.sig.constness.is_some() || tracks_caller && !has_hidden_exits;
    body.stmts.splice(..0, hand_over(&mut function.sig, readers, !is_block));
    let capture = (!is_shared).then(|| quote!(move));
    if function.sig.asyncness.is_some() {
        // An async block has no place for its type, and `?` needs to know it.
        let hint = parse_quote!(if false { let never: #result = #PRIVATE::never(); return never; });
        body.stmts.splice(..0, (!matches!(result, Type::Never(_))).then_some(hint));
        quote!(async #capture #body.await)
    } else if is_block {
        let label = Lifetime::new("'__impish_body", Span::mixed_site());
        Returns(&label).visit_block_mut(&mut body);
        quote!(#label: #body)
    } else {
        let body = quote!(#[inline(always)] #capture || -> #result #body);
        make_closure(&function.sig, &body).unwrap_or_else(|| quote!(#PRIVATE::once(#body)))
    }
}

/// For a function that returns `impl Fn(…)`, runs `body` through a stand-in for `once` that has
/// the same bound. The returned closure takes its parameters' types from that.
fn make_closure(signature: &Signature, body: &TokenStream) -> Option<TokenStream> {
    let Type::ImplTrait(opaque) = returned(signature) else { return None };
    let mut bound = opaque.bounds.iter().find_map(|bound| match bound {
        TypeParamBound::Trait(bound) => Some(bound.path.clone()).filter(|path| {
            path.segments
                .last()
                .is_some_and(|last| matches!(last.arguments, PathArguments::Parenthesized(_)))
        }),
        _ => None,
    })?;
    let PathArguments::Parenthesized(call) = &mut bound.segments.last_mut()?.arguments else {
        return None;
    };
    let output = if let ReturnType::Type(_, written) = &mut call.output {
        Some(&mut **written)
    } else {
        None
    };
    // An inner function can't name the outer one's generics, so each type is handed in.
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    for written in call.inputs.iter_mut().chain(output) {
        let name = format_ident!("T{}", parameters.len());
        let is_borrowed = matches!(written, Type::Reference(to) if to.lifetime.is_none());
        let inner = match written {
            Type::Reference(to) if is_borrowed => &mut *to.elem,
            whole => whole,
        };
        let words = Vec::from_iter(leaves(inner.to_token_stream()).iter().map(ToString::to_string));
        // A type that borrows can't be handed in, since the bound holds for every lifetime.
        if words.iter().any(|word| word == "&" || word == "_") {
            let may_be_generic = |word: &String| {
                let is_short = word.len() < 3 && word.starts_with(char::is_uppercase);
                is_short
                    || word == "Self"
                    || word == "impl"
                    || mentions(&signature.generics.to_token_stream(), word)
            };
            if words.iter().any(may_be_generic) {
                return None;
            }
            continue;
        }
        arguments.push(nameable(&std::mem::replace(inner, parse_quote!(#name))));
        parameters.push(if is_borrowed { quote!(#name: ?Sized) } else { quote!(#name) });
    }
    Some(quote!({
        #[inline(always)]
        fn __impish_once<#(#parameters,)* F: #bound, B: FnOnce() -> F>(body: B) -> F { body() }
        __impish_once::<#(#arguments,)* _, _>(#body)
    }))
}

/// A `const fn` can call no closure, and a block would miss a `return` that a macro writes.
fn outlined(
    function: &mut ImplItemFn,
    clauses: &TokenStream,
    siblings: &mut Vec<ImplItemFn>,
) -> TokenStream {
    let mut inner = function.clone();
    let name = hidden(format_args!("body_{}", function.sig.ident));
    inner.attrs.retain(|found| {
        ["allow", "track_caller", "cfg"].iter().any(|kept| found.path().is_ident(kept))
    });
    inner.attrs.push(parse_quote!(#[inline(always)]));
    (inner.vis, inner.sig.ident) = (syn::Visibility::Inherited, name.clone());
    let arguments = forward(&mut function.sig, clauses);
    let all = inner.to_token_stream();
    let guard = function.sig.unsafety;
    if inner.sig.receiver().is_none() && !mentions(&all, "Self") {
        return quote!({ #inner #guard { #name #arguments } });
    }
    siblings.push(inner);
    quote!(#guard { Self::#name #arguments })
}

fn hides_an_exit(tokens: TokenStream, is_in_macro: bool) -> bool {
    let tokens = Vec::from_iter(tokens);
    (0..tokens.len()).any(|index| match &tokens[..=index] {
        [.., TokenTree::Ident(name), bang, TokenTree::Group(group)]
            if is_punct(bang, '!') && syn::parse2::<syn::Ident>(name.to_token_stream()).is_ok() =>
        {
            !HARMLESS_MACROS.iter().any(|known| name == known)
                || hides_an_exit(group.stream(), true)
        }
        [.., TokenTree::Group(group)] => hides_an_exit(group.stream(), is_in_macro),
        [.., TokenTree::Ident(word)] => is_in_macro && word == "return",
        [.., last] => is_punct(last, '?'),
        [] => false,
    })
}

struct Returns<'a>(&'a Lifetime);

impl VisitMut for Returns<'_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if !matches!(expression, Expr::Closure(_) | Expr::Async(_) | Expr::Const(_)) {
            visit_mut::visit_expr_mut(self, expression);
        }
        if let Expr::Return(syn::ExprReturn { attrs, expr, .. }) = expression {
            let label = self.0;
            *expression = parse_quote!(#(#attrs)* break #label #expr);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// These statements, between the braces that the user wrote.
pub(super) fn replace_statements(block: &mut Block, statements: TokenStream) {
    block.stmts = vec![syn::Stmt::Expr(Expr::Verbatim(statements), None)];
}
