//! Cuts a source file into its items, and finds the functions whose bodies matter only once entered.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use impish_workspace::source::items::{Item, Kind, words};
use impish_workspace::source::tokens::{descendants, group, is_punct, is_word};
use impish_workspace::source::written::Attribute;
use impish_workspace::source::{Position, Source};
use impish_workspace::store::Digest;
use proc_macro2::{Delimiter, TokenTree};

/// They leave a function's body where it is, and make nothing else of it or of its doc comment.
const PLAIN_ATTRIBUTES: [&str; 30] = [
    "allow",
    "async_trait",
    "case",
    "cfg",
    "checked",
    "cold",
    "contract",
    "decreases",
    "deny",
    "deprecated",
    "doc",
    "ensures",
    "expect",
    "forbid",
    "ignore",
    "inline",
    "instrument",
    "invariant",
    "macro_use",
    "must_use",
    "no_coverage",
    "path",
    "requires",
    "rstest",
    "should_panic",
    "skip",
    "test",
    "test_case",
    "track_caller",
    "warn",
];
/// What a body can hold that takes effect while nobody calls it.
const GLOBAL_WORDS: [&str; 9] = [
    "ctor",
    "distributed_slice",
    "export_name",
    "global_allocator",
    "link_section",
    "macro_export",
    "no_mangle",
    "submit",
    "used",
];
/// These show where code stands, or how large another function's future is.
const LAYOUT_READERS: [&str; 6] =
    ["line ! (", "column ! (", "Location :: caller", ". location ()", "Backtrace", "size_of_val"];

/// One item.
pub(super) struct Piece {
    /// Of its file, its place among the modules, and its exact text.
    pub(super) id: Digest,
    /// Without a doc comment that nothing reads.
    pub(super) bytes: Range<usize>,
    pub(super) lines: Range<usize>,
    pub(super) words: BTreeSet<String>,
    /// Whether it is under `cfg(test)` or a test, and so in no other crate's binary.
    pub(super) is_for_unit_tests: bool,
    pub(super) is_a_test: bool,
    pub(super) reads_layout: bool,
    /// Whether it holds something that takes effect outside it, such as an `impl`.
    pub(super) reaches_out: bool,
    /// The name of the macro that it defines.
    pub(super) defines: Option<String>,
    /// The strings in its `include!`s and their like.
    pub(super) includes: Vec<String>,
    /// `None` unless it is a function whose body has no effect until it is entered.
    pub(super) function: Option<Function>,
}

pub(super) struct Function {
    /// It stays the same while the function is edited.
    pub(super) name: Digest,
    /// Of all but its body.
    pub(super) signature: Digest,
    pub(super) signature_words: BTreeSet<String>,
    /// Just past its opening brace.
    pub(super) opening: usize,
    /// Outside any `impl` or trait, it can only be reached by this name.
    pub(super) free_name: Option<String>,
    /// Whether its body can decide if another function compiles.
    pub(super) sways_others: bool,
}

/// `items` are those of one file, in order.
pub(super) fn of(source: &Source, items: &[Item]) -> Vec<Piece> {
    let mut containers = Vec::<&Item>::new();
    let mut namesakes = HashMap::new();
    let mut pieces = Vec::new();
    for item in items {
        containers.retain(|outer| item.span.start < outer.end);
        let is_plain =
            containers.iter().chain([&item]).all(|it| it.attributes.iter().all(is_plain));
        let first = item
            .tokens
            .clone()
            .into_iter()
            .next()
            .filter(|_| is_plain && item.kind != Kind::Import);
        let start = first.map_or(item.span.start, |token| Position::from(token.span().start()));
        let bytes = source.offsets.of(start)..source.offsets.of(item.span.end);
        let text = &source.text[bytes.clone()];
        let place = (item.file.as_str(), &item.module, &*item.context);
        let count = namesakes.entry(Digest::of((place, text))).or_insert(0);
        *count += 1;
        let tokens = item.tokens.to_string();
        let is_free = containers
            .iter()
            .all(|it| it.tokens.clone().into_iter().any(|token| is_word(&token, "mod")));
        let is_conditional = item.context.contains("cfg (test)")
            || item.attributes.iter().any(|it| it.text == "cfg (test)" || it.text == "test");
        let defines = item.name.clone().filter(|_| item.kind == Kind::Macro);
        pieces.push(Piece {
            id: Digest::of((place, text, *count)),
            lines: start.line..item.span.end.line + 1,
            words: words(text).map(str::to_owned).collect(),
            is_for_unit_tests: item.is_test_code && is_conditional,
            is_a_test: item.kind == Kind::Test,
            reads_layout: LAYOUT_READERS.iter().any(|it| tokens.contains(it)),
            reaches_out: reaches_out(item, defines.is_some()),
            includes: includes(item),
            function: function(item, source, bytes.start, is_free).filter(|_| is_plain),
            defines,
            bytes,
        });
        if item.kind == Kind::Head {
            containers.push(item);
        }
    }
    pieces
}

fn is_plain(attribute: &Attribute) -> bool {
    if attribute.name != "cfg_attr" {
        return PLAIN_ATTRIBUTES.contains(&&*attribute.name);
    }
    let parts = syn::punctuated::Punctuated::<syn::Meta, syn::Token![,]>::parse_terminated;
    let parts =
        syn::parse_str::<syn::MetaList>(&attribute.text).and_then(|it| it.parse_args_with(parts));
    let is_known = |meta: &syn::Meta| {
        let name = meta.path().segments.last();
        name.is_some_and(|name| PLAIN_ATTRIBUTES.iter().any(|known| name.ident == known))
    };
    parts.is_ok_and(|parts| parts.iter().skip(1).all(is_known))
}

/// The compiler may run a `const fn`, and `impl Trait` shows a body's type to its callers.
fn function(item: &Item, source: &Source, start: usize, is_free: bool) -> Option<Function> {
    let tokens = Vec::from_iter(item.tokens.clone());
    let (last, head) = tokens.split_last()?;
    let body = group(last, Delimiter::Brace)?;
    let keyword = head.iter().position(|token| is_word(token, "fn")).filter(|_| {
        item.kind != Kind::Macro && item.kind != Kind::Other && item.kind != Kind::Head
    })?;
    let has = |tokens: &[TokenTree], word| {
        descendants(tokens.iter().cloned().collect(), |_| true).any(|token| is_word(&token, word))
    };
    let arrow = head.windows(2).position(|pair| is_punct(&pair[0], '-') && is_punct(&pair[1], '>'));
    let is_opaque = arrow.is_some_and(|at| {
        has(&head[at..], "impl")
            || head[at..].iter().any(|it| is_punct(it, '!')) && has_a_macro(&head[at..])
    });
    let starts_with_an_attribute =
        body.stream().into_iter().nth(1).is_some_and(|it| is_punct(&it, '!'))
            && body.stream().into_iter().next().is_some_and(|it| is_punct(&it, '#'));
    if is_opaque
        || starts_with_an_attribute
        || head[..keyword].iter().any(|it| is_word(it, "const") || is_word(it, "extern"))
    {
        return None;
    }
    let opening = source.offsets.of(body.span_open().end().into());
    let signature = &source.text[start..opening];
    // Its fixtures and cases run before its body, and nothing calls it by name.
    let has_cases =
        item.attributes.iter().any(|it| ["case", "rstest", "test_case"].contains(&&*it.name));
    let place = (item.file.as_str(), &item.module, &*item.context);
    Some(Function {
        name: Digest::of((place, &item.name)),
        signature: Digest::of((place, signature)),
        signature_words: words(signature).map(str::to_owned).collect(),
        opening,
        free_name: item.name.clone().filter(|_| is_free && !has_cases),
        sways_others: has(&head[..keyword], "async")
            || has(std::slice::from_ref(last), "const")
            || calls_in_a_length(last),
    })
}

/// As in `[0; size()]`, which has the compiler run that function.
fn calls_in_a_length(body: &TokenTree) -> bool {
    let tokens = Vec::from_iter(descendants(body.clone().into(), |_| true));
    tokens.windows(2).filter(|pair| !is_punct(&pair[0], '!')).any(|pair| {
        let inside = group(&pair[1], Delimiter::Bracket).into_iter().flat_map(|it| it.stream());
        let mut length = inside.skip_while(|it| !is_punct(it, ';'));
        length.any(|it| matches!(it, TokenTree::Group(_)))
    })
}

fn has_a_macro(tokens: &[TokenTree]) -> bool {
    tokens.windows(2).any(|pair| matches!(pair[0], TokenTree::Ident(_)) && is_punct(&pair[1], '!'))
}

/// An `impl` of a type that the same body declares can't be seen from outside it.
fn reaches_out(item: &Item, is_a_macro: bool) -> bool {
    let body = item.tokens.clone().into_iter().last();
    let tokens = Vec::from_iter(descendants(body.into_iter().collect(), |_| true));
    let declarations =
        tokens.windows(2).filter(|pair| is_word(&pair[0], "struct") || is_word(&pair[0], "enum"));
    let declared = HashSet::<_>::from_iter(declarations.map(|pair| pair[1].to_string()));
    let is_global = |at: usize| {
        let is_called = || tokens.get(at + 1).is_some_and(|next| is_punct(next, '!'));
        let is_in_an_attribute =
            || tokens[at.saturating_sub(7)..at].iter().any(|it| is_punct(it, '#'));
        GLOBAL_WORDS.iter().any(|word| is_word(&tokens[at], word))
            && (is_called() || is_in_an_attribute())
    };
    let is_a_foreign_impl = |at: usize| {
        let head = || {
            tokens[at..]
                .iter()
                .take_while(|it| group(it, Delimiter::Brace).is_none() && !is_word(it, "where"))
        };
        let own_type = || head().skip_while(|it| !is_word(it, "for")).nth(1).or(head().nth(1));
        is_word(&tokens[at], "impl")
            && (is_a_macro || !own_type().is_some_and(|it| declared.contains(&it.to_string())))
    };
    (0..tokens.len()).any(|at| is_global(at) || is_a_foreign_impl(at))
}

/// `file!()` counts as the file's own name.
fn includes(item: &Item) -> Vec<String> {
    let tokens = Vec::from_iter(descendants(item.tokens.clone(), |_| true));
    let mut named = Vec::new();
    for call in tokens.windows(3).filter(|call| is_punct(&call[1], '!')) {
        let (TokenTree::Ident(name), TokenTree::Group(arguments)) = (&call[0], &call[2]) else {
            continue;
        };
        if !name.to_string().starts_with("include") {
            continue;
        }
        named.extend(descendants(arguments.stream(), |_| true).filter_map(|token| match token {
            TokenTree::Literal(text) => Some(text.to_string()),
            _ if is_word(&token, "file") => Some(item.file.to_string()),
            // A macro's caller gives the name.
            _ => is_punct(&token, '$').then(|| "$".to_owned()),
        }));
    }
    named
}
