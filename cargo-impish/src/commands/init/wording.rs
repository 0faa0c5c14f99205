//! Drafts a title and a `must` from the names and doc comments of a group's tests.

use std::collections::{BTreeMap, HashSet};

use super::groups::{Candidate, Group, Topic};
use super::words::{SENTENCE_WORDS, words};

/// A `must` names this many cases, and counts the rest.
const NAMED_CASES: usize = 8;
/// A doc comment whose first sentence is longer is background, not a promise.
const LONGEST_SENTENCE: usize = 200;

/// `in_full` tells it from another group's.
pub(super) fn title(group: &Group, in_full: bool) -> String {
    let path: Vec<_> = group.scope.path.iter().map(|part| part.join(" ")).collect();
    let package = (in_full && path.is_empty()
        || path.is_empty() && group.topic == Topic::Words(Vec::new()))
    .then_some(&group.scope.package);
    let shown = if in_full { &path[..] } else { &path[path.len().saturating_sub(1)..] };
    let topic = topic(group).filter(|topic| !topic.is_empty() && Some(topic) != path.last());
    let parts: Vec<_> = package.into_iter().chain(shown).cloned().chain(topic).collect();
    let title = parts.join(": ");
    let mut rest = title.chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).collect()
}

pub(super) fn must(group: &Group) -> String {
    let name = if let Topic::Function(name) = &group.topic { words(name) } else { Vec::new() };
    let cases = group.tests.iter().map(|test| sentence(test).unwrap_or_else(|| case(test, &name)));
    let mut seen = HashSet::new();
    let mut cases =
        Vec::from_iter(cases.filter(|case| !case.is_empty() && seen.insert(case.clone())));
    let is_wordy = cases.iter().any(|case| case.contains(',') || case.split(' ').count() > 3);
    let more =
        cases.len().checked_sub(NAMED_CASES + 1).map(|_| cases.split_off(NAMED_CASES - 1).len());
    cases.extend(more.map(|more| format!("and {more} more")));
    let lead = format!("keep {} correct", subject(group));
    let is_sentence = |case: &String| {
        group.tests.first().and_then(sentence).as_ref() == Some(case)
            || name.is_empty() && case.split(' ').any(|word| SENTENCE_WORDS.contains(&word))
    };
    match cases.as_slice() {
        [] => lead,
        [only] if is_sentence(only) => only.clone(),
        [only] => format!("{lead} in this case: {only}"),
        _ => format!("{lead} in these cases: {}", cases.join(if is_wordy { "; " } else { ", " })),
    }
}

/// The function that most of the tests are about, or else where they stand.
fn subject(group: &Group) -> String {
    let mut callers = BTreeMap::<_, usize>::new();
    for name in group.tests.iter().flat_map(Candidate::subjects) {
        *callers.entry(name).or_default() += 1;
    }
    callers.retain(|_, count| 2 * *count > group.tests.len());
    let commonest = callers.into_iter().max_by_key(|&(name, count)| (count, name.len()));
    match (&group.topic, commonest, group.scope.path.last()) {
        (Topic::Function(name), ..) => format!("`{name}`"),
        (_, Some((name, _)), _) => format!("`{name}`"),
        (.., Some(module)) => format!("`{}`", module.join("_")),
        _ => format!("`{}`", group.scope.package),
    }
}

fn topic(group: &Group) -> Option<String> {
    match &group.topic {
        Topic::Function(name) => Some(format!("`{name}`")),
        Topic::Words(words) => Some(words.join(" ")),
        Topic::Scope => None,
    }
}

/// A test's name, without the function that it starts with, and without a number that only counts.
fn case(test: &Candidate, function: &[String]) -> String {
    let mut words = test.words();
    let numbers = words.iter().filter(|word| word.contains(char::is_numeric)).count();
    if numbers == 1 && (words.len() > 2 || !function.is_empty()) {
        words.pop_if(|last| last.len() < 3 && last.parse::<u8>().is_ok());
    }
    words.strip_prefix(function).unwrap_or(&words).join(" ")
}

/// The first sentence of its doc comment, without an opening such as "Tests that".
fn sentence(test: &Candidate) -> Option<String> {
    let paragraph = test.written.first()?.docs.trim().split("\n\n").next()?.replace('\n', " ");
    let mut sentence = paragraph.split(". ").next()?.trim_end_matches('.').to_owned();
    let is_capitalised = sentence.chars().nth(1).is_some_and(|c| c.is_lowercase() || c == ' ');
    if let Some(first) = sentence.get_mut(..1)
        && is_capitalised
    {
        first.make_ascii_lowercase();
    }
    let openers = ["test", "check", "verif", "ensure", "make", "assert"];
    let promise = sentence.split_once(" that ").filter(|(opening, _)| {
        opening.split(' ').count() < 3 && openers.iter().any(|word| opening.starts_with(word))
    });
    let sentence = promise.map_or(&*sentence, |(_, promise)| promise);
    let says_something = sentence.contains(' ') && !sentence.contains("://");
    (says_something && sentence.len() <= LONGEST_SENTENCE).then(|| sentence.to_owned())
}
