//! The attributes that keep cargo-mutants out, and so us too.

use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Meta, Path, Token};

pub(super) fn is_skipped(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        let path = attribute.path();
        let arguments = || {
            let parser = Punctuated::<Meta, Token![,]>::parse_terminated;
            attribute.parse_args_with(parser).into_iter().flatten()
        };
        is_a_skip(path)
            || path.segments.last().is_some_and(|last| last.ident == "test")
            || path.is_ident("cfg") && arguments().any(|it| needs_tests(&it))
            || path.is_ident("cfg_attr") && arguments().any(|it| is_a_skip(it.path()))
    })
}

fn is_a_skip(path: &Path) -> bool {
    path.segments.iter().map(|segment| &segment.ident).eq(["mutants", "skip"].iter())
}

fn needs_tests(predicate: &Meta) -> bool {
    let Meta::List(list) = predicate else { return predicate.path().is_ident("test") };
    let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    list.path.is_ident("all") && parts.is_ok_and(|parts| parts.iter().any(needs_tests))
}

/// Those of the kinds of expression that can stand as a statement or hold one.
pub(super) fn attributes_of(expr: &Expr) -> &[Attribute] {
    match expr {
        Expr::Assign(it) => attributes_or(&it.attrs, &it.left),
        Expr::Binary(it) => &it.attrs,
        Expr::Async(it) => &it.attrs,
        Expr::Await(it) => &it.attrs,
        Expr::Block(it) => &it.attrs,
        Expr::Call(it) => &it.attrs,
        Expr::Closure(it) => &it.attrs,
        Expr::ForLoop(it) => &it.attrs,
        Expr::If(it) => &it.attrs,
        Expr::Loop(it) => &it.attrs,
        Expr::Match(it) => &it.attrs,
        Expr::MethodCall(it) => &it.attrs,
        Expr::Paren(it) => &it.attrs,
        Expr::Return(it) => &it.attrs,
        Expr::Struct(it) => &it.attrs,
        Expr::Try(it) => &it.attrs,
        Expr::Unary(it) => &it.attrs,
        Expr::Unsafe(it) => &it.attrs,
        Expr::While(it) => &it.attrs,
        _ => &[],
    }
}

/// syn gives an assignment's attributes to its left side.
fn attributes_or<'a>(own: &'a [Attribute], left: &'a Expr) -> &'a [Attribute] {
    match left {
        Expr::Field(it) if own.is_empty() => &it.attrs,
        Expr::Index(it) if own.is_empty() => &it.attrs,
        Expr::Path(it) if own.is_empty() => &it.attrs,
        _ => own,
    }
}
