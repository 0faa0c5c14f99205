//! Cuts a crate's text into items, and says which of them are test code.
//!
//! It reads tokens and not syntax, so it also takes what only a macro or a newer compiler accepts.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::{Meta, Token, UseTree};

use super::Position;
use super::tokens::{descendants, group, is_punct, is_word};
use super::written::{self, Attribute, Module};
use crate::source::written::ReadFile;

/// What may stand before the word that says what an item is.
const QUALIFIERS: [&str; 7] = ["pub", "async", "unsafe", "safe", "default", "extern", "auto"];
/// Attributes that make a function a test, besides those named like `test`.
const TEST_ATTRIBUTES: [&str; 5] = ["bench", "quickcheck", "proptest", "rstest", "test_case"];

/// An item of a module, of an `impl` or of a trait.
#[derive(Clone)]
pub struct Item {
    pub file: Utf8PathBuf,
    /// From its first attribute to its last token, or to the brace that opens the items that it holds.
    pub span: Range<Position>,
    /// Just past all that it holds.
    pub end: Position,
    /// The path of its module. It ends in `::`, unless it is empty.
    pub module: String,
    /// The attributes and the heads of what it stands in.
    pub context: Rc<str>,
    /// What sort of item it is.
    pub kind: Kind,
    /// The name that it is used by, if it has one.
    pub name: Option<String>,
    /// Whether only tests are built with it.
    pub is_test_code: bool,
    /// Without its doc comments.
    pub attributes: Vec<Attribute>,
    /// With its attributes, and without the items that it holds.
    pub tokens: TokenStream,
}

/// What sort of item something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A function that is a test.
    Test,
    Function,
    /// A member of a trait's `impl`, which can run without being named.
    OfATrait,
    /// One name of a `use`.
    Import,
    /// The head of a module, an `impl` or a trait.
    Head,
    /// A macro call, or its definition.
    Macro,
    /// A type, a constant or anything else.
    Other,
}

/// The items of the crate with this root. In a test target, all are test code.
pub fn of_crate(root: &Utf8Path, is_test_target: bool, read: ReadFile<'_>) -> Vec<Item> {
    written::modules(root, read).into_iter().flat_map(|it| of_module(it, is_test_target)).collect()
}

/// The items of one of its files.
pub fn of_module(module: Module, is_test_target: bool) -> Vec<Item> {
    let scope = Scope {
        file: &module.file,
        module: module.path,
        context: String::from_iter(module.attributes.iter().map(|it| &*it.text)).into(),
        is_test_code: is_test_target || module.attributes.iter().any(is_for_tests_only),
        is_trait_impl: false,
    };
    let mut items = Vec::new();
    split(module.tokens, scope, &mut items);
    items
}

impl Item {
    /// Every token inside it, groups and what they hold alike, but for doc comments.
    pub fn all_tokens(&self) -> impl Iterator<Item = TokenTree> {
        descendants(self.tokens.clone(), |token| !is_doc(token))
    }

    /// The names in it, and the words of its strings, where format strings and attributes put names.
    pub fn mentions(&self) -> HashSet<String> {
        let all = self
            .all_tokens()
            .filter(|it| matches!(it, TokenTree::Ident(_) | TokenTree::Literal(_)));
        all.flat_map(|it| Vec::from_iter(words(&it.to_string()).map(str::to_owned))).collect()
    }

    /// Whether a test is declared somewhere inside it.
    pub fn holds_a_test(&self) -> bool {
        self.all_tokens().any(|token| {
            let Some(group) = group(&token, Delimiter::Bracket) else { return false };
            let attribute = Attribute::new(group.span().start().into(), group);
            makes_a_test(&attribute) || is_for_tests_only(&attribute)
        })
    }
}

/// The runs of `text` that could be names.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

#[derive(Clone)]
struct Scope<'a> {
    file: &'a Utf8Path,
    module: String,
    context: Rc<str>,
    is_test_code: bool,
    is_trait_impl: bool,
}

fn split(tokens: TokenStream, mut scope: Scope<'_>, items: &mut Vec<Item>) {
    let tokens = Vec::from_iter(tokens);
    let mut rest = tokens.as_slice();
    while let [TokenTree::Punct(mark), bang, TokenTree::Group(inside), after @ ..] = rest
        && mark.as_char() == '#'
        && is_punct(bang, '!')
    {
        let attribute = Attribute::new(mark.span().start().into(), inside);
        scope.is_test_code |= is_for_tests_only(&attribute);
        if attribute.name != "doc" {
            scope.context = format!("{}{}", scope.context, attribute.text).into();
        }
        rest = after;
    }
    while !rest.is_empty() {
        rest = next_item(rest, &scope, items);
    }
}

/// Adds the item that `tokens` start with, and returns what follows it.
fn next_item<'t>(
    tokens: &'t [TokenTree],
    scope: &Scope<'_>,
    items: &mut Vec<Item>,
) -> &'t [TokenTree] {
    let mut attributes = Vec::new();
    let mut own = TokenStream::new();
    let mut body = tokens;
    while let [mark, group @ TokenTree::Group(inside), after @ ..] = body
        && is_punct(mark, '#')
    {
        if !is_doc(group) {
            attributes.push(Attribute::new(mark.span().start().into(), inside));
            own.extend([mark.clone(), group.clone()]);
        }
        body = after;
    }
    let (keyword, name) = keyword_and_name(body);
    let may_end_in_braces = !matches!(&*keyword, "const" | "static" | "use" | "type");
    let is_last = |token: &TokenTree| {
        is_punct(token, ';') || may_end_in_braces && group(token, Delimiter::Brace).is_some()
    };
    let length = body.iter().position(is_last).map_or(body.len(), |last| last + 1);
    let (body, rest) = body.split_at(length);
    let Some((last, head)) = body.split_last() else { return rest };

    let is_test = keyword == "fn" && attributes.iter().any(makes_a_test);
    let is_container = matches!(&*keyword, "mod" | "impl" | "trait");
    let mut item = Item {
        file: scope.file.to_owned(),
        span: tokens[0].span().start().into()..last.span().end().into(),
        end: last.span().end().into(),
        module: scope.module.clone(),
        context: scope.context.clone(),
        kind: match &*keyword {
            _ if is_test => Kind::Test,
            _ if scope.is_trait_impl => Kind::OfATrait,
            _ if is_container => Kind::Head,
            "fn" => Kind::Function,
            "macro_rules" | "!" => Kind::Macro,
            _ => Kind::Other,
        },
        name,
        is_test_code: scope.is_test_code || is_test || attributes.iter().any(is_for_tests_only),
        attributes,
        tokens: own,
    };
    if keyword == "use"
        && let Ok(import) = syn::parse2::<syn::ItemUse>(body.iter().cloned().collect())
    {
        imports(&import.tree, &item, items);
    } else if let (true, TokenTree::Group(inside)) = (is_container, last) {
        item.tokens.extend(head.iter().cloned());
        item.span.end = inside.span_open().end().into();
        let mut inner = Scope {
            context: format!("{}{}", scope.context, item.tokens).into(),
            is_test_code: item.is_test_code,
            is_trait_impl: keyword == "impl" && head.iter().any(|token| is_word(token, "for")),
            ..scope.clone()
        };
        if let ("mod", Some(name)) = (&*keyword, &item.name) {
            inner.module += &format!("{name}::");
        }
        items.push(item);
        split(inside.stream(), inner, items);
    } else {
        item.tokens.extend(body.iter().cloned());
        items.push(item);
    }
    rest
}

/// The keyword of a macro call is `!`.
fn keyword_and_name(tokens: &[TokenTree]) -> (String, Option<String>) {
    let is_qualifier = |token: &&TokenTree| match token {
        TokenTree::Ident(word) => QUALIFIERS.iter().any(|qualifier| word == qualifier),
        TokenTree::Group(group) => group.delimiter() == Delimiter::Parenthesis,
        TokenTree::Literal(_) => true,
        TokenTree::Punct(_) => false,
    };
    let mut rest = tokens.iter().filter(|token| !is_qualifier(token)).take(3).map(|token| {
        if let TokenTree::Group(_) = token { String::new() } else { token.to_string() }
    });
    let [first, second, third] = [(); 3].map(|()| rest.next().unwrap_or_default());
    let (keyword, name) = match (&*first, &*second) {
        ("const", "fn") => ("fn", &third),
        ("static", "mut") | ("macro_rules", "!") => (&*first, &third),
        ("fn" | "mod" | "struct" | "enum" | "union" | "trait" | "type" | "const" | "static", _) => {
            (&*first, &second)
        }
        ("impl" | "use" | "crate", _) => return (first, None),
        (_, "!" | ":") => return ("!".into(), None),
        _ => return (first, None),
    };
    (keyword.to_owned(), (name != "_").then(|| name.trim_start_matches("r#").to_owned()))
}

/// One item for each name, so that a new import leaves the others as they were.
fn imports(tree: &UseTree, prefix: &Item, items: &mut Vec<Item>) {
    let mut item = Item { kind: Kind::Import, ..prefix.clone() };
    let mut add = |word: &syn::Ident| {
        item.tokens.extend([TokenTree::Ident(word.clone())]);
        if word != "self" {
            item.name = (word != "_").then(|| word.to_string().trim_start_matches("r#").to_owned());
        }
    };
    match tree {
        UseTree::Path(path) => {
            add(&path.ident);
            return imports(&path.tree, &item, items);
        }
        UseTree::Group(group) => {
            return group.items.iter().for_each(|tree| imports(tree, prefix, items));
        }
        UseTree::Name(leaf) => add(&leaf.ident),
        UseTree::Rename(leaf) => [&leaf.ident, &leaf.rename].into_iter().for_each(add),
        UseTree::Glob(_) => item.name = None,
    }
    items.push(item);
}

fn makes_a_test(attribute: &Attribute) -> bool {
    let has_a_tag = || attribute.strings.iter().any(|(text, _)| text.contains("/A"));
    match &*attribute.name {
        "contract" => has_a_tag(),
        name => name == "test" || name.ends_with("_test") || TEST_ATTRIBUTES.contains(&name),
    }
}

fn is_for_tests_only(attribute: &Attribute) -> bool {
    let predicates = || syn::parse_str::<Meta>(&attribute.text).map(|cfg| arguments(&cfg));
    attribute.name == "cfg" && predicates().is_ok_and(|all| all.iter().any(holds_only_in_tests))
}

/// A feature such as `test-utils` is how a crate lends its helpers to its integration tests.
fn holds_only_in_tests(predicate: &Meta) -> bool {
    let name = predicate.path().get_ident().map(ToString::to_string).unwrap_or_default();
    match (&*name, predicate) {
        ("test", _) => true,
        ("all", _) => arguments(predicate).iter().any(holds_only_in_tests),
        ("any", _) => {
            let is_for_tools = |it: &Meta| {
                ["doc", "doctest", "fuzzing", "kani"].iter().any(|name| it.path().is_ident(name))
            };
            arguments(predicate).iter().all(|it| holds_only_in_tests(it) || is_for_tools(it))
        }
        ("feature", Meta::NameValue(feature)) => {
            let value = quote::ToTokens::to_token_stream(&feature.value).to_string();
            let mut parts = value.split(|c: char| !c.is_alphanumeric());
            parts.any(|part| ["test", "tests", "testing", "testutil", "testutils"].contains(&part))
        }
        _ => false,
    }
}

fn arguments(meta: &Meta) -> Vec<Meta> {
    let parse = |list: &syn::MetaList| {
        list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
    };
    meta.require_list().and_then(parse).map(Vec::from_iter).unwrap_or_default()
}

fn is_doc(token: &TokenTree) -> bool {
    let Some(group) = group(token, Delimiter::Bracket) else { return false };
    let mut inside = group.stream().into_iter();
    inside.next().is_some_and(|first| is_word(&first, "doc"))
        && inside.next().is_some_and(|second| is_punct(&second, '='))
}

#[cfg(test)]
mod tests {
    use super::{Item, of_crate};

    fn items(root: &str) -> Vec<Item> {
        of_crate("lib.rs".as_ref(), false, &|file| match file.as_str() {
            "lib.rs" => Some(root.to_owned()),
            "util.rs" => Some("fn helper() {}".to_owned()),
            _ => None,
        })
    }

    /// Each item's path, with `!` after test code.
    fn check(root: &str, expected: &str) {
        let word = |it: Item| {
            let mark = if it.is_test_code { "!" } else { "" };
            format!("{}{}{mark}", it.module, it.name.as_deref().unwrap_or("_"))
        };
        assert_eq!(Vec::from_iter(items(root).into_iter().map(word)).join(" "), expected);
    }

    #[test]
    fn every_kind_of_item_is_cut_at_its_end() {
        check(
            "pub(crate) const unsafe fn a() {} const B: T = T { x: 1 }; static mut C: u8 = 0;",
            "a B C",
        );
        check(
            "/// Doc.\nstruct A(u8); extern \"C\" fn r#b() {} macro_rules! c { () => {} } c!();",
            "A b c _",
        );
        check(
            "use a::{self, b as c, d::*}; impl A { fn e() {} } mod f { fn g() {} }",
            "a c _ _ e f f::g",
        );
    }

    #[test]
    fn test_code_is_what_only_tests_are_built_with() {
        check(
            "#[cfg(test)] mod util; #[tokio::test] async fn a() {} fn b() {}",
            "util! a! b util::helper!",
        );
        check(
            "impl A { #[cfg(all(unix, test))] fn a() {} } mod m { #![cfg(test)] fn b() {} }",
            "_ a! m m::b!",
        );
        check("#[cfg(any(test, feature = \"std\"))] fn a() {} #[cfg(not(test))] fn b() {}", "a b");
        check(
            "#[cfg(any(test, feature = \"test-utils\"))] fn a() {} #[cfg(feature = \"latest\")] fn b() {}",
            "a! b",
        );
    }

    #[test]
    fn any_tokens_are_cut_without_overlap() {
        let words = "fn mod impl use const # ! ; :: a b for pub {} () [test] {fn} [doc=\"\"] \"s\" * macro_rules";
        let words = Vec::from_iter(words.split(' '));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text =
                Vec::from_iter((0..12).map(|_| words[random.usize(..words.len())])).join(" ");
            let mut spans = Vec::from_iter(items(&text).into_iter().map(|it| it.span));
            spans.dedup();
            assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start), "{text}");
        }
    }
}
