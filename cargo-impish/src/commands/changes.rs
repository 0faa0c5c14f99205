//! The lines that differ from a base.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use anyhow::Result;
use camino::Utf8PathBuf;
use impish_mutate::discover::Mutant;
use impish_workspace::source::Position;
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
            let mutated: BTreeSet<_> =
                mutated.flat_map(|m| m.span.start.line..=m.span.end.line).collect();
            let mut is_open = false;
            for (text, line) in fs_err::read_to_string(&path)?.lines().zip(1..) {
                if text.trim_start().starts_with("//") || !text.contains(char::is_alphanumeric) {
                    continue;
                }
                let is_listed = changed.iter().any(|lines| lines.contains(&line))
                    && stretches.iter().any(|s| (s.start.line..=s.end.line).contains(&line))
                    && !mutated.contains(&line)
                    && !resolver.is_in_test(&path, Position { line, column: text.len() });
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
