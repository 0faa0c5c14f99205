//! A module of declarations, axioms and goals.
//!
//! The compiler checks its types. The prover reads its items as text, from the records that the
//! module's `__impish_theory` function hands out.

use impish_format::{Role, Statement};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, Expr, Item, ItemFn, ItemMod, Meta, Pat, Result, Stmt, UseTree, parse_quote,
};

use super::clause::{Kind, place_of, proves};
use super::condition::{Rewriter, Setting};
use super::level::Level;
use super::tokens::{PRIVATE, mentions, our_name};

/// What our attributes say about one item.
#[derive(Default)]
struct Marks {
    role: Option<Role>,
    role_at: Option<Span>,
    is_import: bool,
    total: Option<Span>,
    is_fuzzed: bool,
    proves: String,
    /// The attributes' names, which count as used.
    names: Vec<syn::Ident>,
}

pub(crate) fn theory(args: TokenStream, item: TokenStream) -> TokenStream {
    let item = super::fragments::in_item(item);
    let expanded = match syn::parse2::<ItemMod>(item.clone()) {
        _ if !args.is_empty() => Err(Error::new_spanned(args, "write #[theory] without arguments")),
        Ok(module @ ItemMod { content: Some(_), .. }) => expand(module),
        _ => Err(Error::new(Span::call_site(), "#[theory] goes on a `mod` with its items inside")),
    };
    expanded.unwrap_or_else(Error::into_compile_error)
}

/// One of a theory's attributes that no theory has taken.
pub(crate) fn stray(name: &str, item: TokenStream) -> TokenStream {
    let message = format!("#[{name}] goes on an item of an #[impish::theory] module");
    let error = Error::new(Span::call_site(), message).into_compile_error();
    quote!(#error #item)
}

fn expand(mut module: ItemMod) -> Result<TokenStream> {
    let (mut records, mut added) = (TokenStream::new(), TokenStream::new());
    let items = &mut module.content.get_or_insert_default().1;
    for item in items.iter_mut() {
        let Some((attributes, name)) = parts(item) else { continue };
        let marks = Marks::take(attributes)?;
        let conditions = attributes.iter().filter(|it| it.path().is_ident("cfg"));
        let conditions = quote!(#(#conditions)*);
        added.extend(marks.names.iter().map(|name| {
            quote!(#[allow(non_camel_case_types, dead_code, unused_imports)] const _: () = { enum #name {} { use #name as _; } };)
        }));
        marks.allow_on(item, name)?;
        if let Item::Use(import) = &mut *item
            && marks.is_import
        {
            let start = import.leading_colon;
            let path = imported(&import.tree);
            records.extend(quote!(#conditions #start #(#path::)* __impish_theory(record);));
            import.attrs.push(parse_quote!(#[allow(unused_imports)]));
        }
        let role = marks.role.unwrap_or(Role::Other);
        let sources = match (&*item, role) {
            (Item::Use(import), _) => Vec::from_iter(
                names_in(&import.tree, marks.is_import).iter().map(|name| quote!(struct #name;)),
            ),
            (_, Role::Other) => vec![signature_and_meaning(item, Role::Declare)],
            _ => vec![signature_and_meaning(item, role)],
        };
        for source in sources {
            let place = place_of(marks.role_at.unwrap_or(name));
            let is_total = marks.total.is_some();
            let proves = marks.proves.clone();
            let source = source.to_string();
            let record = Statement { module: String::new(), place, role, is_total, proves, source }
                .after_module();
            records.extend(
                quote!(#conditions record(::core::concat!(::core::module_path!(), #record));),
            );
        }
        if role == Role::Other {
            continue;
        }
        if let Item::Fn(function) = &mut *item
            && role != Role::Declare
        {
            let test = match role {
                Role::Verify | Role::Falsify => Some(test_of_goal(function)),
                _ if marks.is_fuzzed => Some(fuzzed_axiom(function)?),
                _ => None,
            };
            added.extend(test.map(|test| quote!(#conditions #test)));
            make_compile(function, role)?;
        }
        if let Some((all, _)) = parts(item) {
            all.push(parse_quote!(#[allow(dead_code)]));
        }
    }
    items.push(Item::Verbatim(quote! {
        #added

        #[doc(hidden)]
        #[allow(dead_code, unreachable_pub)]
        pub fn __impish_theory(record: &mut dyn FnMut(&'static str) -> bool) {
            // Two theories may import each other.
            if record(::core::module_path!()) { #records }
        }
    }));
    Ok(module.into_token_stream())
}

impl Marks {
    fn take(attributes: &mut Vec<Attribute>) -> Result<Self> {
        let (mut marks, mut kept) = (Self::default(), Vec::new());
        let is_axiom =
            attributes.iter().any(|it| our_name(it.path()).is_some_and(|n| n == "assume"));
        for attribute in attributes.drain(..) {
            let name = our_name(attribute.path()).cloned();
            let word = name.as_ref().map_or(String::new(), ToString::to_string);
            match (word.as_str(), Role::named(&word)) {
                ("import", _) => marks.is_import = true,
                ("total", _) => marks.total = Some(attribute.path().span()),
                ("fuzz", _) if is_axiom => marks.is_fuzzed = true,
                (_, Some(role)) if marks.role.replace(role).is_some() => {
                    return Err(Error::new_spanned(attribute, "an item has one role in a theory"));
                }
                (_, Some(_)) => marks.role_at = Some(attribute.path().span()),
                (_, None) => {
                    kept.push(attribute);
                    continue;
                }
            }
            match &attribute.meta {
                Meta::Path(_) => {}
                Meta::List(list) if word == "verify" || word == "falsify" => {
                    let expected = "a goal takes only `proves = \"price/A2\"`";
                    let tag = |input: ParseStream<'_>| proves(input, expected);
                    marks.proves = tag.parse2(list.tokens.clone())?.to_string();
                }
                other => {
                    let message = format!("write #[{word}] without arguments");
                    return Err(Error::new_spanned(other, message));
                }
            }
            marks.names.extend(name);
        }
        *attributes = kept;
        Ok(marks)
    }

    fn allow_on(&self, item: &Item, name: Span) -> Result<()> {
        let message = match (self.role, item) {
            (Some(Role::Declare), Item::Fn(_)) => return Ok(()),
            _ if self.total.is_some() => "#[total] goes on a function that has #[declare]",
            (None, Item::Use(_)) => return Ok(()),
            _ if self.is_import => "#[import] goes on a `use`, such as `use super::order::*;`",
            (Some(_), Item::Use(_)) => "a `use` takes only #[import]",
            (None | Some(Role::Declare), _) | (_, Item::Fn(_)) => return Ok(()),
            (Some(Role::Define), Item::Const(_) | Item::Type(_)) => return Ok(()),
            (Some(Role::Define), _) => "#[define] goes on a function, a constant or a type alias",
            _ => "an axiom or a goal is a function that returns `bool`",
        };
        Err(Error::new(self.total.unwrap_or(name), message))
    }
}

/// An item's attributes, and the place of its name.
fn parts(item: &mut Item) -> Option<(&mut Vec<Attribute>, Span)> {
    Some(match item {
        Item::Fn(found) => (&mut found.attrs, found.sig.ident.span()),
        Item::Const(found) => (&mut found.attrs, found.ident.span()),
        Item::Type(found) => (&mut found.attrs, found.ident.span()),
        Item::Struct(found) => (&mut found.attrs, found.ident.span()),
        Item::Enum(found) => (&mut found.attrs, found.ident.span()),
        Item::Use(found) => (&mut found.attrs, found.use_token.span),
        _ => return None,
    })
}

/// The item, without what the theory doesn't see of it.
fn signature_and_meaning(item: &Item, role: Role) -> TokenStream {
    match (item, role) {
        (Item::Fn(ItemFn { sig, .. }), Role::Declare) => quote!(#sig {}),
        (Item::Fn(ItemFn { sig, block, .. }), _) => quote!(#sig #block),
        (Item::Const(syn::ItemConst { ident, ty, .. }), Role::Declare) => {
            quote!(fn #ident() -> #ty {})
        }
        (Item::Const(syn::ItemConst { ident, ty, expr, .. }), _) => {
            quote!(fn #ident() -> #ty { #expr })
        }
        (Item::Type(syn::ItemType { ident, generics, ty, .. }), Role::Define) => {
            quote!(type #ident #generics = #ty;)
        }
        (
            Item::Type(syn::ItemType { ident, generics, .. })
            | Item::Struct(syn::ItemStruct { ident, generics, .. })
            | Item::Enum(syn::ItemEnum { ident, generics, .. }),
            _,
        ) => quote!(struct #ident #generics;),
        _ => TokenStream::new(),
    }
}

/// The names that a `use` gives to what isn't an imported theory's item of that name.
fn names_in(tree: &UseTree, is_import: bool) -> Vec<&syn::Ident> {
    match tree {
        UseTree::Path(path) => names_in(&path.tree, is_import),
        UseTree::Name(name) if !is_import => vec![&name.ident],
        UseTree::Rename(renamed) => vec![&renamed.rename],
        UseTree::Group(group) => {
            group.items.iter().flat_map(|it| names_in(it, is_import)).collect()
        }
        UseTree::Name(_) | UseTree::Glob(_) => Vec::new(),
    }
}

/// The path of the module that a `use` takes from.
fn imported(tree: &UseTree) -> Vec<&syn::Ident> {
    match tree {
        UseTree::Path(path) => [vec![&path.ident], imported(&path.tree)].concat(),
        UseTree::Name(syn::UseName { ident }) | UseTree::Rename(syn::UseRename { ident, .. }) => {
            vec![ident]
        }
        UseTree::Glob(_) | UseTree::Group(_) => Vec::new(),
    }
}

/// After a panic the compiler checks types and no moves, so a value can be named twice.
fn make_compile(function: &mut ItemFn, role: Role) -> Result<()> {
    let block = &function.block;
    let ranges = ["forall", "exists"].iter().any(|word| mentions(&block.to_token_stream(), word));
    let body = Rewriter::new(Kind::Ghost, Setting::Theory, &mut Vec::new())
        .rewrite(&parse_quote!(#block))?;
    let stop =
        ranges.then(|| quote!(::core::panic!("it ranges over a whole type, and can't run");));
    // So that `verify` doesn't judge a statement as if it were code.
    let is_statement = Level::is_proving() && (ranges || role != Role::Define);
    let mark = is_statement.then(|| quote!(#PRIVATE::ghost_was_called();));
    function.block = parse_quote!({ #mark #stop #body });
    function.attrs.extend([parse_quote!(#[allow(unused)]), parse_quote!(#[allow(clippy::all)])]);
    Ok(())
}

fn test_of_goal(goal: &ItemFn) -> TokenStream {
    let name = goal.sig.ident.to_string();
    let test = format_ident!("{}_goal", goal.sig.ident);
    quote! {
        #[cfg(test)] #[::core::prelude::v1::test]
        fn #test() {
            extern crate std;
            let mut records = std::vec::Vec::new();
            __impish_theory(&mut |record| !records.contains(&record) && { records.push(record); true });
            let cargo = std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
            let mut command = std::process::Command::new(cargo);
            command.args(["impish", "goal", ::core::concat!(::core::module_path!(), "::", #name)]);
            let output = command.args(records).output().expect("cargo can't be started");
            let said = std::string::String::from_utf8_lossy(&output.stderr);
            ::core::assert!(output.status.success(), "a goal needs cargo-impish, a solver and a proof:\n{}", said);
        }
    }
}

/// The axiom as a function of its variables, which `#[fuzz]` holds against the real code.
fn fuzzed_axiom(axiom: &ItemFn) -> Result<TokenStream> {
    let block = &axiom.block;
    let mut inputs = Vec::from_iter(axiom.sig.inputs.iter().map(ToTokens::to_token_stream));
    let mut body: Expr = parse_quote!(#block);
    loop {
        body = match &body {
            Expr::Block(found) => match &found.block.stmts[..] {
                [Stmt::Expr(only, None)] => only.clone(),
                _ => break,
            },
            Expr::Call(call) if call.func.to_token_stream().to_string().ends_with("forall") => {
                let Some(Expr::Closure(closure)) = call.args.first() else { break };
                inputs.extend(closure.inputs.iter().map(Pat::to_token_stream));
                (*closure.body).clone()
            }
            _ => break,
        };
    }
    let body = Rewriter::new(Kind::Example, Setting::Plain, &mut Vec::new()).rewrite(&body);
    let message = "this axiom can't run, so it takes no #[fuzz]: only a leading `forall` can";
    let body = body.map_err(|error| Error::new(error.span(), message))?;
    let name = format_ident!("{}_axiom", axiom.sig.ident, span = axiom.sig.ident.span());
    let is_wanted = !Level::is_proving();
    Ok(quote!(#[cfg(all(test, #is_wanted))] #PRIVATE::if_fuzzing! {
        #[::impish::fuzz] #[::impish::ensures(result)] fn #name(#(#inputs),*) -> bool { #body }
    }))
}
