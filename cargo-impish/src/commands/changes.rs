//! The lines that differ from a base.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use anyhow::Result;
use camino::Utf8PathBuf;
use impish_mutate::discover::Mutant;
use impish_workspace::source::tokens::{descendants, group, is_word};
use impish_workspace::source::{Position, Source};
use proc_macro2::{Delimiter, TokenTree};
use serde::Serialize;

use crate::contract::covers::{Covered, Resolver};
use crate::model::run::Lines;
use crate::project::Project;
use crate::project::git::Base;

#[derive(Serialize)]
pub(super) struct Changes {
    commit: String,
    /// By path from the workspace's root.
    lines: BTreeMap<Utf8PathBuf, Vec<RangeInclusive<usize>>>,
}

impl Changes {
    /// In these files, by their absolute paths.
    pub(super) fn since(
        project: &Project,
        base: &Base<'_>,
        files: &BTreeSet<&Utf8PathBuf>,
    ) -> Result<Self> {
        let mut changes = BTreeMap::new();
        for file in base.changed.iter().filter(|file| files.contains(&file.path)) {
            changes.insert(project.locate(&file.path, None).file, base.changed_lines(file)?);
        }
        Ok(Self { commit: base.commit.clone(), lines: changes })
    }

    pub(super) fn touch(&self, mutant: &Mutant) -> bool {
        let (first, last) = (mutant.span.start.line, mutant.span.end.line);
        let mut lines = self.lines.get(&mutant.file).into_iter().flatten();
        lines.any(|lines| *lines.start() <= last && first <= *lines.end())
    }

    /// The changed code of a primitive that none of the `viable` mutants touches.
    pub(super) fn not_judged(
        &self,
        project: &Project,
        covered: &[Covered],
        viable: &[&Mutant],
        resolver: &mut Resolver<'_>,
    ) -> Result<Vec<Lines>> {
        let mut found = Vec::<Lines>::new();
        for (file, changed) in &self.lines {
            let path = project.workspace().join(file);
            let stretches = covered.iter().filter_map(|line| line.stretches.get(&path));
            let stretches: Vec<_> = stretches.flatten().collect();
            let mutated = viable.iter().filter(|mutant| mutant.file == *file);
            let mutated = BTreeSet::from_iter(mutated.flat_map(|mutant| judged_lines(mutant)));
            let mut is_open = false;
            for (line, column) in lines_with_code(&Source::read(&path)?)? {
                let is_listed = changed.iter().any(|lines| lines.contains(&line))
                    && stretches.iter().any(|s| (s.start.line..=s.end.line).contains(&line))
                    && !mutated.contains(&line)
                    && !resolver.is_in_test(&path, Position { line, column });
                match found.last_mut() {
                    Some(lines) if is_listed && is_open => lines.last = line,
                    _ if is_listed => {
                        found.push(Lines { file: file.clone(), first: line, last: line })
                    }
                    _ => {}
                }
                is_open = is_listed;
            }
        }
        Ok(found)
    }
}

/// A mutant of a whole body speaks for the function's signature and attributes too.
fn judged_lines(mutant: &Mutant) -> RangeInclusive<usize> {
    let function = mutant.function.as_ref().filter(|_| mutant.replaces_a_body());
    let span = function.map_or(&mutant.span, |function| &function.span);
    span.start.line..=span.end.line
}

/// The lines that have a name or a literal outside comments, with the column of the last one.
fn lines_with_code(source: &Source) -> Result<BTreeMap<usize, usize>> {
    let is_code = |token: &TokenTree| {
        let first = group(token, Delimiter::Bracket).and_then(|it| it.stream().into_iter().next());
        !first.is_some_and(|first| is_word(&first, "doc"))
    };
    let words = descendants(source.tokens()?, is_code)
        .filter(|token| matches!(token, TokenTree::Ident(_) | TokenTree::Literal(_)));
    let spans = words.map(|word| source.span_of(word.span()));
    Ok(spans
        .flat_map(|span| {
            (span.start.line..=span.end.line).map(move |line| (line, span.start.column))
        })
        .collect())
}
