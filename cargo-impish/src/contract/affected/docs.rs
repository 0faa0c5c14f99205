//! Whether a change may have touched a doctest.

use camino::Utf8Path;
use impish_workspace::source::tokens::{descendants, group, identifiers};
use impish_workspace::source::{Source, written};
use proc_macro2::Delimiter;

use crate::project::git::Base;

/// Any other file may be included as documentation.
pub(super) fn have_changed(base: &Base<'_>) -> bool {
    let differs = |file: &Utf8Path| {
        file.extension() != Some("rs") || docs(base.read(file)) != docs(written::from_disk(file))
    };
    base.differing().any(differs) || !base.outside.is_empty()
}

/// A doc comment is an attribute among the tokens.
fn docs(text: Option<String>) -> Vec<String> {
    let tokens = Source::new(&text.unwrap_or_default()).tokens().unwrap_or_default();
    let attributes = descendants(tokens, |_| true)
        .filter_map(|token| Some(group(&token, Delimiter::Bracket)?.stream()));
    let docs = attributes
        .filter(|it| identifiers(it.clone()).any(|word| word == "doc" || word == "doctest"));
    docs.map(|attribute| attribute.to_string()).collect()
}
