//! Puts a function's clauses into its body.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, Expr, ImplItemFn, Result, parse_quote};

use super::check::{Site, lints, reading};
use super::clause::{Clause, Kind, Stated};
use super::condition::{Rewriter, Setting, old, result, with_our_result};
use super::level::Level;
use super::parameters::Readers;
use super::tokens::{
    PRIVATE, about_this, bound_names, find, find_free, mentions, nameable, parameters, returned,
    this,
};
use super::{exits, loops, proving, recursion, tests};

pub(super) const ON_A_FUNCTION: [Kind; 8] = [
    Kind::Requires,
    Kind::Ensures,
    Kind::GhostEnsures,
    Kind::Decreases,
    Kind::Example,
    Kind::Checked,
    Kind::Fuzz,
    Kind::Ghost,
];

/// What instrumenting leaves besides the function.
#[derive(Default)]
pub(super) struct Instrumented {
    pub(super) siblings: Vec<ImplItemFn>,
    pub(super) loop_clauses: Vec<Clause>,
}

/// A function that no enclosing macro has seen. It may still be a method.
pub(super) fn standing_alone(mut function: ImplItemFn, stated: Stated) -> Result<TokenStream> {
    stated.allow_only(&ON_A_FUNCTION)?;
    let signature = function.sig.clone();
    let is_method =
        signature.receiver().is_some() || mentions(&signature.to_token_stream(), "Self");
    if let Some(span) = stated.find(Kind::Fuzz).or(stated.find(Kind::Example)).filter(|_| is_method)
    {
        return Err(Error::new(
            span,
            "put #[impish::checked] on the `impl` block, so that the test has a place",
        ));
    }
    stated.document(&mut function.attrs);
    let site = site(&function, signature.ident.to_string(), &stated);
    let Instrumented { siblings, loop_clauses } =
        instrument(&mut function, &stated, &site, TokenStream::new())?;
    let subject = tests::Subject {
        signature: &signature,
        stated: &stated,
        further: loop_clauses,
        owner: None,
    };
    let tests = subject.tests()?;
    Ok(quote!(#function #(#siblings)* #tests))
}

pub(super) fn site(function: &ImplItemFn, name: String, stated: &Stated) -> Site {
    let is_const = function.sig.constness.is_some();
    let is_fuzzed = stated.find(Kind::Fuzz).is_some();
    Site {
        name,
        is_const,
        is_fuzzed,
        blames_caller: can_track_caller(&function.sig),
        binds_others: false,
    }
}

pub(super) fn can_track_caller(signature: &syn::Signature) -> bool {
    let is_able =
        signature.asyncness.is_none() && signature.abi.is_none() && signature.ident != "main";
    is_able && Level::of_this_build() != Level::None
}

/// `invariants` are statements to run on the way out, which may name [`result`].
pub(super) fn instrument(
    function: &mut ImplItemFn,
    stated: &Stated,
    site: &Site,
    invariants: TokenStream,
) -> Result<Instrumented> {
    if stated.find(Kind::Ghost).is_some() {
        return ghost(function, stated).map(|()| Instrumented::default());
    }
    let mut made = Instrumented {
        loop_clauses: loops::instrument(&mut function.block, site)?,
        ..Instrumented::default()
    };
    if Level::is_proving() {
        let is_judged = stated.clauses.iter().any(|clause| clause.kind != Kind::Example)
            || stated.find(Kind::Checked).is_some()
            || !made.loop_clauses.is_empty()
            || !invariants.is_empty();
        let contract = is_judged
            .then(|| proving::contract(function, stated, site.is_const, &invariants))
            .transpose()?;
        let statements = &function.block.stmts;
        let mark = site.is_fuzzed.then(|| quote!(#PRIVATE::proving::fuzzed();));
        let statements = quote!(#contract #mark #(#statements)*);
        exits::replace_statements(&mut function.block, statements);
        return Ok(made);
    }
    let mut entry = TokenStream::new();
    for clause in stated.of(Kind::Requires) {
        refuse_result(clause, function)?;
        entry.extend(site.check(clause, &mut Vec::new())?);
    }
    for (index, clause) in stated.of(Kind::Decreases).enumerate() {
        entry.extend(recursion::instrument(function, clause, index, site)?);
    }
    let (olds, exit) = promises(function, stated, site)?;
    let exit = quote!(#exit #invariants);
    let tracks_caller = function.attrs.iter().any(|found| found.path().is_ident("track_caller"));
    let adds_tracking =
        site.blames_caller && !tracks_caller && stated.find(Kind::Requires).is_some();
    let readers = Readers { earlier: quote!(#entry #olds), later: &exit };
    let statements = if !exit.is_empty() {
        let value = exits::value(function, &readers, &mut made.siblings);
        let lints = lints();
        let name = result();
        let written = nameable(&returned(&function.sig));
        let written = (!matches!(written, syn::Type::Never(_))).then(|| quote!(: #written));
        quote!(#olds #[allow(unused_labels, clippy::let_unit_value)] let #name #written = #value; #lints { #exit #name })
    } else if adds_tracking && !site.is_const {
        // The closure keeps the body's own panics at their lines.
        exits::value(function, &readers, &mut made.siblings)
    } else {
        let statements = &function.block.stmts;
        quote!(#(#statements)*)
    };
    exits::replace_statements(&mut function.block, quote!(#entry #statements));
    if adds_tracking {
        function.attrs.push(parse_quote!(#[track_caller]));
    }
    Ok(made)
}

/// The statements that take the `old` values, and those that check each `ensures`.
fn promises(
    function: &ImplItemFn,
    stated: &Stated,
    site: &Site,
) -> Result<(TokenStream, TokenStream)> {
    let (mut entry, mut exit, mut olds) =
        (TokenStream::new(), TokenStream::new(), Vec::<Expr>::new());
    for clause in stated.promises() {
        let mut names = parameters(&function.sig).flat_map(|typed| bound_names(&typed.pat));
        if let Some(name) = names.find(|name| name == "result") {
            return Err(Error::new(
                name.span(),
                "`ensures` calls the returned value `result`: rename this parameter",
            ));
        }
        let first = olds.len();
        let is_on = site.checks(clause);
        let mut check = site.check(&with_our_result(clause)?, &mut olds)?;
        let receiver =
            function.sig.receiver().filter(|it| it.reference.is_none() && it.mutability.is_some());
        if let Some(used) = receiver.and_then(|_| find(&check, "self")) {
            let name = this();
            let copy = quote::quote_spanned!(used.span()=> ::impish::__private::on_entry(&#used));
            entry.extend(quote!(let #name = #copy;));
            check = about_this(check);
        }
        for (index, value) in olds.iter().enumerate().skip(first) {
            let (name, lints) = (old(index), lints());
            let value =
                if site.is_const { value.to_token_stream() } else { reading(value, clause.span) };
            let constant = site.constant(clause);
            let ghosts = (clause.kind == Kind::GhostEnsures).then(|| quote!(#[allow(deprecated)]));
            entry.extend(quote! {
                #lints #ghosts #[allow(dead_code)]
                let #name = if #is_on { #constant ::core::option::Option::Some(#value) } else { ::core::option::Option::None };
            });
            check = quote!(if let ::core::option::Option::Some(#name) = &#name { #check });
        }
        exit.extend(check);
    }
    Ok((entry, exit))
}

fn refuse_result(clause: &Clause, function: &ImplItemFn) -> Result<()> {
    let is_parameter =
        parameters(&function.sig).any(|typed| mentions(&typed.pat.to_token_stream(), "result"));
    match find_free(&clause.condition, "result") {
        Some(name) if !is_parameter => {
            Err(Error::new(name.span(), "there is no `result` on entry: write #[ensures(…)]"))
        }
        _ => Ok(()),
    }
}

/// Clauses that run deny the use of what is deprecated, which is how they refuse a ghost.
fn ghost(function: &mut ImplItemFn, stated: &Stated) -> Result<()> {
    if let Some(span) = stated.find(Kind::Fuzz).or(stated.clauses.first().map(|clause| clause.span))
    {
        return Err(Error::new(
            span,
            "a #[ghost] function never runs, so it takes no clause and no test",
        ));
    }
    let block = &function.block;
    let body = Rewriter::new(Kind::Ghost, Setting::Ghost, &mut Vec::new())
        .rewrite(&parse_quote!(#block))?;
    let note = "it is #[ghost], and never runs: call it from #[ghost_ensures]";
    let lints = lints();
    function.attrs.extend([
        parse_quote!(#[deprecated(note = #note)]),
        parse_quote!(#[allow(dead_code, deprecated)]),
        parse_quote!(#lints),
    ]);
    exits::replace_statements(&mut function.block, quote!(#PRIVATE::ghost_was_called(); #body));
    Ok(())
}
