//! Drafts a title and a `must` from the function that a group's tests check.
//!
//! A sentence is only ever taken whole, and put in a frame that fits its first word. Where none
//! fits, it is quoted, and where there is none, the `must` says which tests define the behaviour.

use std::collections::BTreeSet;

use impish_workspace::cargo::TargetName;

use super::functions::Function;
use super::groups::{Candidate, Group};
use crate::project::finding::counted;

/// A `must` names this many tests, and counts the rest.
const NAMED_TESTS: usize = 4;
/// A longer first sentence is background, not a promise.
const LONGEST_SENTENCE: usize = 200;
/// The verbs that doc comments start with.
const VERBS: &str = "accept add adjust advance allocate append apply assign attempt borrow build calculate call \
    change check choose clear clone collect combine compare compile compute construct consume convert copy count \
    create decode delete determine discard divide drop emit enable encode ensure escape evaluate execute expand \
    extend extract fetch fill find flush format generate get give indent initialize insert interpret iterate join \
    load look make merge move multiply normalize obtain open parse perform pop print produce provide push read \
    reduce register remove render replace report reserve reset resolve retain retrieve return reverse round run scan \
    search select send serialize set shorten skip sort split start store strip subtract swap take tell test \
    transform translate trim truncate try turn update validate verify wrap write yield";
/// After these, the first word was a noun, as in "Set of names".
const AFTER_A_NOUN: [&str; 9] =
    ["for", "is", "of", "that", "type", "used", "value", "which", "with"];

/// `in_full` tells it from another group's.
pub(super) fn title(group: &Group<'_>, in_full: bool) -> String {
    let Some(function) = group.subject else { return "Constants".to_owned() };
    let title = match (&function.of_trait, &function.owner) {
        (Some(of_trait), Some(owner)) if in_full => {
            format!("`{of_trait}::{}` for `{owner}`", function.name)
        }
        (Some(of_trait), Some(owner)) => format!("`{of_trait}` for `{owner}`"),
        _ => format!("`{}`", function.path()),
    };
    if in_full { format!("{title} in {}", function.file) } else { title }
}

pub(super) fn must(group: &Group<'_>) -> String {
    let documented =
        group.subject.and_then(|it| Some(promise(&it.path(), &first_sentence(&it.docs)?)));
    let explained = || match group.tests.as_slice() {
        [only] => what_it_checks(&first_sentence(&only.written.first()?.docs)?),
        _ => None,
    };
    documented.or_else(explained).unwrap_or_else(|| defined_by_tests(group.subject, &group.tests))
}

fn promise(path: &str, sentence: &str) -> String {
    let (first, rest) = sentence.split_once(' ').unwrap_or((sentence, ""));
    let (word, next) = (first.to_lowercase(), rest.split(' ').next().unwrap_or_default());
    let is_a_verb = |stem: &str| {
        let takes_a_clause =
            ["check", "ensure", "verify", "test"].contains(&stem) && next == "that";
        VERBS.split(' ').any(|verb| verb == stem)
            && (takes_a_clause || !AFTER_A_NOUN.contains(&next))
    };
    let stems = [
        word.strip_suffix('s').map(str::to_owned),
        word.strip_suffix("es").map(str::to_owned),
        word.strip_suffix("ies").map(|it| format!("{it}y")),
    ];
    if is_a_verb(&word) {
        format!("have `{path}` {word} {rest}")
    } else if stems.iter().flatten().any(|stem| is_a_verb(stem)) {
        format!("ensure that `{path}` {word} {rest}")
    } else {
        format!("keep `{path}` true to its documentation: “{sentence}.”")
    }
}

/// From a test's doc comment such as "Checks that …".
fn what_it_checks(sentence: &str) -> Option<String> {
    let (opening, claim) = sentence.split_once(" that ")?;
    let openers =
        ["assert", "check", "ensure", "make sure", "makes sure", "test", "verifies", "verify"];
    let opening = opening.to_lowercase();
    let is_an_opener = openers.iter().any(|&it| opening == it || opening == format!("{it}s"));
    is_an_opener.then(|| format!("ensure that {claim}"))
}

fn defined_by_tests(subject: Option<&Function>, tests: &[Candidate]) -> String {
    let what = match subject {
        Some(Function { of_trait: Some(of_trait), owner: Some(owner), .. }) => {
            format!("the `{of_trait}` implementation of `{owner}`")
        }
        Some(function) => format!("`{}`", function.path()),
        None => "the constants of this code".to_owned(),
    };
    let mut seen = BTreeSet::new();
    let names = tests.iter().map(Candidate::name).filter(|&name| seen.insert(name));
    let mut names = Vec::from_iter(names.map(|name| format!("`{name}`")));
    if names.len() > NAMED_TESTS {
        let more = names.split_off(NAMED_TESTS - 1).len();
        names.push(counted(more, "other"));
    }
    let noun =
        if tests.iter().all(|it| it.id.target == TargetName::Doc) { "doctest" } else { "test" };
    let last = names.pop().unwrap_or_default();
    match names.is_empty() {
        true => format!("keep the behaviour of {what} that the {noun} {last} defines"),
        false => format!(
            "keep the behaviour of {what} that the {noun}s {} and {last} define",
            names.join(", ")
        ),
    }
}

/// Without its full stop, and with its links as their text. `None` if it doesn't stand on its own.
fn first_sentence(docs: &str) -> Option<String> {
    let is_prose = |line: &&str| {
        !line.is_empty()
            && !line.starts_with(['#', '*', '-', '|', '<', '!'])
            && !line.starts_with("```")
    };
    let paragraph =
        without_links(&Vec::from_iter(docs.trim().lines().take_while(is_prose)).join(" "));
    let is_an_end = |&(at, _): &(usize, &str)| {
        let before = &paragraph[..at];
        let is_open = !before.matches('`').count().is_multiple_of(2)
            || before.matches('(').count() > before.matches(')').count();
        !is_open && !["e.g", "i.e", "etc", "vs", "cf"].iter().any(|short| before.ends_with(short))
    };
    let end = paragraph.match_indices(". ").find(is_an_end).map_or(paragraph.len(), |(at, _)| at);
    let sentence = paragraph[..end].trim_end_matches('.');
    let is_whole = sentence.contains(' ')
        && !sentence.ends_with([':', ',', ';', '?'])
        && !sentence.contains("://");
    (is_whole && sentence.len() <= LONGEST_SENTENCE).then(|| sentence.to_owned())
}

fn without_links(markdown: &str) -> String {
    let (mut text, mut in_code, mut skipped_to) = (String::new(), false, None);
    let mut characters = markdown.chars().peekable();
    while let Some(c) = characters.next() {
        match c {
            _ if skipped_to.is_some() => skipped_to = skipped_to.filter(|&end| end != c),
            '[' | '*' if !in_code && characters.peek() != Some(&' ') => {}
            '*' if !in_code && !text.ends_with(' ') => {}
            ']' if !in_code => {
                skipped_to = characters
                    .next_if(|&next| next == '(' || next == '[')
                    .map(|it| if it == '(' { ')' } else { ']' });
            }
            _ => {
                in_code ^= c == '`';
                text.push(c);
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::{first_sentence, promise};

    #[test]
    fn a_sentence_is_taken_whole_and_framed_by_its_first_word() {
        for (docs, must) in [
            (
                "Returns the [`Size`](crate::Size) of\n`a[0]. b`, e.g. 3. More.",
                Some("ensure that `f` returns the `Size` of `a[0]. b`, e.g. 3"),
            ),
            ("Parse a **whole** [line][1].\n\nMore.", Some("have `f` parse a whole line")),
            ("Applies the patch", Some("ensure that `f` applies the patch")),
            ("Set of names.", Some("keep `f` true to its documentation: “Set of names.”")),
            (
                "The larger one.\n```\nf();\n```",
                Some("keep `f` true to its documentation: “The larger one.”"),
            ),
            ("Returns one of these:\n- a", None),
            ("# Examples\nCall it.", None),
        ] {
            assert_eq!(first_sentence(docs).map(|it| promise("f", &it)).as_deref(), must);
        }
    }
}
