//! Tags tests where they stand. It only inserts, so their formatting stays as it is.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use camino::Utf8Path;
use impish_format::{Tag, TestEntry};
use impish_workspace::source::written::{self, Written};
use impish_workspace::source::{Offsets, Position};

use super::groups::Candidate;
use crate::project::Project;
use crate::project::edits::{self, Edits};

/// The test attributes that the tag is known to work beside.
const NEIGHBOURS: [&str; 4] = ["contract", "rstest", "test", "test_case"];

pub(super) struct Tagging<'a> {
    project: &'a Project,
    /// By file and place. A file that two targets share may be in two groups.
    functions: BTreeMap<&'a Utf8Path, BTreeMap<Position, (&'a Written, BTreeSet<Tag>)>>,
    packages: BTreeSet<String>,
}

impl<'a> Tagging<'a> {
    pub(super) fn new(project: &'a Project) -> Self {
        Self { project, functions: BTreeMap::new(), packages: BTreeSet::new() }
    }

    /// Returns entries of a `tests` field for those that can't take a tag.
    pub(super) fn add(&mut self, tag: &Tag, tests: &'a [Candidate]) -> Vec<TestEntry> {
        let mut entries = Vec::new();
        for Candidate { id, written, .. } in tests {
            if written.is_empty() || !written.iter().all(|function| self.can_take_a_tag(function)) {
                let package = (self.project.cargo.packages.len() > 1).then(|| id.package.clone());
                let (target, name) = (id.target.to_string(), id.name.clone());
                entries.push(TestEntry { package, target, name });
                continue;
            }
            self.packages.insert(id.package.clone());
            for function in written {
                let of_file = self.functions.entry(&function.file).or_default();
                let (_, tags) = of_file
                    .entry(function.attributes[0].start)
                    .or_insert((function, BTreeSet::new()));
                tags.insert(tag.clone());
            }
        }
        entries
    }

    /// Returns the packages that now need the `impish` crate.
    pub(super) fn finish(mut self, edits: &mut Edits) -> Result<Vec<String>> {
        for (file, functions) in &self.functions {
            let text = edits.text(file)?;
            let lines: Vec<_> = text.split_inclusive('\n').collect();
            let mut changed: Vec<_> = lines.iter().map(|&line| line.to_owned()).collect();
            for (function, tags) in functions.values().rev() {
                let insertion = insertion(&lines, function, tags);
                let Insertion { line, at, new } =
                    insertion.with_context(|| format!("{file} changed while it was being read"))?;
                changed[line].insert_str(at, &new);
            }
            *text = changed.concat();
        }
        // With #[path], another package may compile a tagged file too.
        let real = |file: &Utf8Path| file.canonicalize_utf8().ok();
        let tagged: BTreeSet<_> = self.functions.keys().filter_map(|file| real(file)).collect();
        for package in &self.project.cargo.metadata.packages {
            let roots = package.targets.iter().map(|target| &target.src_path);
            let mut files = roots.flat_map(|root| written::files(root, &written::from_disk));
            if !self.packages.contains(&*package.name)
                && files.any(|(file, _)| real(&file).is_some_and(|it| tagged.contains(&it)))
            {
                self.packages.insert(package.name.to_string());
            }
        }
        Ok(Vec::from_iter(self.packages))
    }

    /// A file that is reached through `..` or a link may be another package's too.
    fn can_take_a_tag(&self, function: &Written) -> bool {
        let real = |path: &Utf8Path| path.canonicalize_utf8().ok();
        let inside = function.file.strip_prefix(&self.project.root).ok();
        let is_own = inside.zip(real(&self.project.root)).map(|(it, root)| root.join(it))
            == real(&function.file);
        is_own
            && !function.is_in_macro
            && function.attributes.iter().any(|it| NEIGHBOURS.contains(&&*it.name))
    }
}

struct Insertion {
    /// From 0.
    line: usize,
    /// A byte of that line.
    at: usize,
    new: String,
}

fn insertion(lines: &[&str], function: &Written, tags: &BTreeSet<Tag>) -> Option<Insertion> {
    let tags = Vec::from_iter(tags.iter().map(|tag| format!("\"{tag}\""))).join(", ");
    let find = |Position { line, column }| {
        let text = *lines.get(line - 1)?;
        Some((line - 1, text, Offsets::new(text).of(Position { line: 1, column })))
    };
    if let Some((_, start)) = function.tags().next() {
        return find(*start).map(|(line, _, at)| Insertion { line, at, new: format!("{tags}, ") });
    }
    let new = format!("#[impish::contract({tags})]");
    let first = &function.attributes[0];
    // Below `#[test]`, the tag is gone from a build without tests, which has no dev-dependencies.
    let plain = function.attributes.iter().find(|found| found.text == "test");
    let (line, text, at) = find(plain.map_or(first.start, |plain| plain.end))?;
    let indent = &text[..text.len() - text.trim_start().len()];
    let ending = edits::line_ending(text);
    let rest = text[at..].trim();
    let (at, new) = match plain {
        Some(_) if rest.is_empty() || rest.starts_with("//") => {
            (text.len(), format!("{indent}{new}{ending}"))
        }
        Some(_) => (at, format!(" {new}")),
        None if text[..at].trim_start_matches('\u{feff}') == indent => {
            (at, format!("{new}{ending}{indent}"))
        }
        None => (at, format!("{new} ")),
    };
    Some(Insertion { line, at, new })
}
