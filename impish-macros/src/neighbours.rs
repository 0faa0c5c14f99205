//! Looks at the attributes around ours in the source file. rustc has consumed those above ours
//! before we run, so the tokens that we are handed don't show them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use proc_macro::Span;

use crate::source::{Token, tokens};

/// Attributes that make a test, by the last part of their path.
const TEST_ATTRIBUTES: [&str; 9] = [
    "test",
    "rstest",
    "apply",
    "test_case",
    "test_matrix",
    "proptest",
    "property_test",
    "quickcheck",
    "wasm_bindgen_test",
];

/// Attributes that stand together on one item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Neighbours {
    extent: Range<(usize, usize)>,
    pub(crate) make_a_test: bool,
    /// The function's name, unless a macro fills it in.
    pub(crate) function: Option<String>,
}

thread_local! {
    /// Lexing a file again for each of its tags would be quadratic.
    static FILES: RefCell<HashMap<PathBuf, Vec<Neighbours>>> = RefCell::default();
}

/// The attributes that `span` stands among. Some editors give no file.
pub(crate) fn around(span: Span) -> Option<Neighbours> {
    let path = span.local_file()?;
    let position = (span.line(), span.column());
    FILES.with_borrow_mut(|files| {
        let runs = files.entry(path).or_insert_with_key(|path| {
            runs(&tokens(&std::fs::read_to_string(path).unwrap_or_default()))
        });
        let run = runs.get(runs.partition_point(|run| run.extent.end < position))?;
        (run.extent.start <= position).then(|| run.clone())
    })
}

/// Whether the attribute with this text between its brackets makes a test.
pub(crate) fn makes_a_test(attribute: &str) -> bool {
    is_test(&tokens(attribute))
}

fn is_test(attribute: &[Token<'_>]) -> bool {
    let path_len = attribute.iter().take_while(|t| !matches!(t.text, "(" | "=")).count();
    match attribute.split_at(path_len) {
        ([name], [_, arguments @ .., _]) if name.text == "cfg_attr" => {
            let mut depth = 0;
            let ends_argument = |token: &Token<'_>| {
                depth += nesting(token);
                depth == 0 && token.text == ","
            };
            arguments.split(ends_argument).skip(1).any(is_test)
        }
        ([.., name], _) => TEST_ATTRIBUTES.contains(&name.text),
        ([], _) => false,
    }
}

fn runs(mut rest: &[Token<'_>]) -> Vec<Neighbours> {
    let mut runs = Vec::new();
    while let Some(first) = rest.first() {
        let (mut make_a_test, mut end) = (false, None);
        while let Some((attribute, after)) = split_attribute(rest) {
            make_a_test |= is_test(attribute);
            end = Some(rest[rest.len() - after.len() - 1].position);
            // In a macro, `$(#[$meta])*` stands among the attributes.
            let repetition =
                after.iter().take_while(|t| matches!(t.text, "$" | "(" | ")" | "*" | "+" | "?"));
            rest = &after[repetition.count()..];
        }
        let Some(end) = end else {
            rest = &rest[1..];
            continue;
        };
        let mut words = rest
            .iter()
            .map(|token| token.text)
            .take_while(|&text| !matches!(text, "{" | ";" | "#"));
        let name = words.find(|&word| word == "fn").and_then(|_| words.next());
        let function = name.filter(|&name| name != "$").map(str::to_owned);
        runs.push(Neighbours { extent: first.position..end, make_a_test, function });
    }
    runs
}

/// What stands between the brackets of a leading `#[…]`, and what follows them.
fn split_attribute<'t, 's>(tokens: &'t [Token<'s>]) -> Option<(&'t [Token<'s>], &'t [Token<'s>])> {
    let [Token { text: "#", .. }, Token { text: "[", .. }, rest @ ..] = tokens else { return None };
    let mut depth = 1;
    let close = rest.iter().position(|token| {
        depth += nesting(token);
        depth == 0
    })?;
    Some((&rest[..close], &rest[close + 1..]))
}

fn nesting(token: &Token<'_>) -> isize {
    match token.text {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}
