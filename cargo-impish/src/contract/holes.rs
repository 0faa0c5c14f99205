//! Finds each `impish::hole!()` in the source text.

use std::collections::BTreeSet;
use std::ops::Range;

use camino::Utf8Path;
use impish_synth::fill::Hole;
use impish_workspace::source::{Position, Source};
use proc_macro2::{TokenStream, TokenTree};

use super::covers::{Covered, Resolver};
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id};

/// `file` is absolute.
pub(crate) fn in_file(project: &Project, file: &Utf8Path, tokens: TokenStream) -> Vec<Hole> {
    let mut found = Vec::new();
    scan(tokens.clone(), is_imported(tokens), &mut found);
    let file = project.locate(file, None).file;
    found.into_iter().map(|(span, ty)| Hole { file: file.clone(), span, ty }).collect()
}

/// A problem for each that a line of a Contract covers.
pub(crate) fn problems(
    project: &Project,
    covered: &[Covered],
    resolver: &mut Resolver<'_>,
) -> Findings {
    let mut problems = Findings::new();
    for file in BTreeSet::from_iter(covered.iter().flat_map(|it| it.stretches.keys())) {
        let text = std::fs::read_to_string(file).ok().filter(|it| it.contains("hole"));
        let tokens = text.and_then(|it| Source::new(&it).tokens().ok()).unwrap_or_default();
        for Hole { span, .. } in in_file(project, file, tokens) {
            if covered.iter().any(|it| it.holds(file, &span))
                && !resolver.is_in_test(file, span.start)
            {
                let finding = Finding::new(Id::Hole, "covered code has a hole");
                let help = "write the expression, or try `cargo impish fill`";
                problems.push(finding.at(project.locate(file, span.start.line)).help(help));
            }
        }
    }
    problems
}

fn scan(
    tokens: TokenStream,
    is_imported: bool,
    found: &mut Vec<(Range<Position>, Option<String>)>,
) {
    let tokens = Vec::from_iter(tokens);
    let word = |at: usize, back: usize| {
        at.checked_sub(back).map_or(String::new(), |at| text_of(&tokens[at]))
    };
    for (at, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else { continue };
        let is_a_path = |back: usize| word(at, back) == ":" && word(at, back + 1) == ":";
        let length = match word(at, 1) == "!" && word(at, 2) == "hole" {
            true if is_a_path(3) && word(at, 5) == "impish" => 5 + 2 * usize::from(is_a_path(6)),
            true if is_imported && !is_a_path(3) => 2,
            _ => {
                scan(group.stream(), is_imported, found);
                continue;
            }
        };
        let ty = Some(group.stream().to_string().replace('\n', " ")).filter(|it| !it.is_empty());
        found.push((tokens[at - length].span().start().into()..group.span().end().into(), ty));
    }
}

/// Whether a `use` brings in our macro, and not another of its name.
fn is_imported(tokens: TokenStream) -> bool {
    let tokens = Vec::from_iter(tokens);
    let is_ours = |statement: &[TokenTree]| {
        let words = Vec::from_iter(statement.iter().map(text_of).filter(|it| it != ":"));
        let names = |token: &TokenTree| {
            token.to_string().split([' ', ',', '{', '}']).any(|it| it == "hole" || it == "*")
        };
        words.windows(2).any(|it| it == ["use", "impish"]) && statement.last().is_some_and(names)
    };
    tokens.split(|it| text_of(it) == ";").any(is_ours)
        || tokens
            .iter()
            .any(|it| matches!(it, TokenTree::Group(inside) if is_imported(inside.stream())))
}

/// A group has none.
fn text_of(token: &TokenTree) -> String {
    if let TokenTree::Group(_) = token { String::new() } else { token.to_string() }
}
