//! Drafts a title and a `must` from the names and doc comments of a group's tests.

use super::groups::{Candidate, Group, Topic};

/// A `must` names this many cases, and counts the rest.
const NAMED_CASES: usize = 8;
/// A doc comment whose first sentence is longer is background, not a promise.
const LONGEST_SENTENCE: usize = 200;

/// `test_parseURL_2` is `parse`, `url` and `2`.
pub(super) fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), '_');
    for c in name.trim_start_matches("r#").chars() {
        spaced.extend((c.is_uppercase() && last.is_lowercase()).then_some('_'));
        spaced.extend(c.to_lowercase());
        last = c;
    }
    let words = spaced.split(['_', '-']).filter(|word| !matches!(*word, "" | "test" | "tests"));
    words.map(str::to_owned).collect()
}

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
    let subject = topic(group).or(group.scope.path.last().map(|part| part.join(" ")));
    let subject = subject.filter(|it| !it.is_empty()).unwrap_or(group.scope.package.clone());
    let named = words(&subject.replace([' ', '`'], "_"));
    let mut cases = Vec::new();
    for case in group.tests.iter().map(|test| sentence(test).unwrap_or_else(|| case(test, &named)))
    {
        cases.extend((!case.is_empty() && !cases.contains(&case)).then_some(case));
    }
    let is_wordy = cases.iter().any(|case| case.contains(',') || case.split(' ').count() > 3);
    let more =
        cases.len().checked_sub(NAMED_CASES + 1).map(|_| cases.split_off(NAMED_CASES - 1).len());
    cases.extend(more.map(|more| format!("and {more} more")));
    match (cases.as_slice(), group.tests.first().and_then(sentence)) {
        ([only], Some(sentence)) if *only == sentence => sentence,
        ([], _) if named.len() > 3 => subject,
        ([], _) => format!("get {subject} right"),
        _ => format!("get {subject} right: {}", cases.join(if is_wordy { "; " } else { ", " })),
    }
}

fn topic(group: &Group) -> Option<String> {
    match &group.topic {
        Topic::Function(name) => Some(format!("`{name}`")),
        Topic::Words(words) => Some(words.join(" ")),
        Topic::Scope => None,
    }
}

/// A test's name, without the subject and without a number that only counts.
fn case(test: &Candidate, subject: &[String]) -> String {
    let mut words = test.words();
    if words.starts_with(subject) {
        words.drain(..subject.len());
    }
    words.pop_if(|last| last.len() < 3 && last.parse::<u8>().is_ok());
    words.join(" ")
}

/// The first sentence of its doc comment, without an opening such as "Tests that".
fn sentence(test: &Candidate) -> Option<String> {
    let paragraph = test.written.first()?.docs.trim().split("\n\n").next()?.replace('\n', " ");
    let mut sentence = paragraph.split(". ").next()?.trim_end_matches('.').to_owned();
    let is_capitalised = sentence.chars().nth(1).is_some_and(|c| c.is_lowercase() || c == ' ');
    if let (Some(first), true) = (sentence.get_mut(..1), is_capitalised) {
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
