//! What stood behind a promise in the base, and no longer does. The base is read, never built.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use impish_engine::source::written;
use impish_format::{Readme, Status, Tag};

use super::{Amendment, Change};
use crate::clauses::Clauses;
use crate::contract::Contract;
use crate::covers::Resolver;
use crate::finding::Findings;
use crate::git::Base;
use crate::project::Project;

/// The old `covers` lines whose code, as it is today, the new ones don't take in.
pub(super) fn lost_code(
    project: &Project,
    before: &Contract,
    now: &Contract,
    resolver: &mut Resolver<'_>,
) -> Vec<Amendment> {
    let mut found = Vec::new();
    for (name, new) in &now.primitives {
        let Some(old) = before.primitives.get(name) else { continue };
        let kept: BTreeSet<_> = new.covers.iter().map(|line| line.value.to_string()).collect();
        let mut dropped =
            old.covers.iter().filter(|line| !kept.contains(&line.value.to_string())).peekable();
        if dropped.peek().is_none() {
            continue;
        }
        let covered = resolver.resolve(name, new, &mut Findings::new());
        for line in dropped {
            let alone = Readme { covers: vec![line.clone()], ..Readme::default() };
            let is_kept =
                resolver.resolve(name, &alone, &mut Findings::new()).pop().is_some_and(|was| {
                    was.stretches.iter().all(|(file, stretches)| {
                        stretches
                            .iter()
                            .all(|span| covered.iter().any(|line| line.holds(file, span)))
                    })
                });
            let at = project.locate(name.readme_path(), new.covers.first().map(|line| line.line));
            found.extend(
                (!is_kept).then(|| Amendment::new(name, Change::LostCode, at).old(&line.value)),
            );
        }
    }
    found
}

/// Tests that were removed, untagged, ignored or put behind a `cfg`. A move to another module is
/// no loss, but a new name looks like one.
pub(super) fn lost_tests(
    project: &Project,
    before: &Contract,
    now: &Contract,
    base: &Base<'_>,
) -> Vec<Amendment> {
    let (mut old, mut new) = (entries(before), entries(now));
    let sources: Vec<_> = base.differing().filter(|file| file.extension() == Some("rs")).collect();
    if !sources.is_empty() {
        let packages = project.cargo.metadata.packages.iter();
        let own = packages.filter(|package| project.cargo.packages.contains(&package.name));
        let roots = own.flat_map(|package| &package.targets).map(|target| &*target.src_path);
        let removed = sources.iter().copied().filter(|file| !file.exists());
        old.extend(tagged(project, roots.clone().chain(removed), &|file| base.read(file)));
        new.extend(tagged(project, roots, &written::from_disk));
    }
    let mut remaining = BTreeMap::<_, Vec<_>>::new();
    for Witness { tag, name, conditions, .. } in &new {
        remaining.entry((tag, name)).or_default().push(conditions);
    }
    // A removed file is read as a root too, which gives its tests a second, shorter path.
    let mut seen = BTreeSet::new();
    old.retain(|witness| seen.insert((witness.tag.clone(), witness.place.clone())));
    let mut found = Vec::new();
    for Witness { tag, name, conditions, .. } in &old {
        let Some(obligation) = now.get(tag).filter(|found| found.status == Status::Active) else {
            continue;
        };
        let heirs = remaining.entry((tag, name)).or_default();
        match heirs.iter().position(|new| new.iter().all(|one| conditions.contains(one))) {
            Some(heir) => _ = heirs.swap_remove(heir),
            None => {
                let at = project.locate(tag.primitive.readme_path(), obligation.line);
                found.push(Amendment::new(tag, Change::LostTest, at).old(name));
            }
        }
    }
    found
}

/// A tagged function, a clause, or an entry of a `tests` field.
struct Witness {
    tag: Tag,
    name: String,
    /// Tells it from others of its name.
    place: String,
    conditions: Vec<String>,
}

fn entries(contract: &Contract) -> Vec<Witness> {
    let listed = contract.active().flat_map(|(tag, obligation)| {
        let names = obligation.tests.iter().map(|entry| entry.value.to_string());
        names.map(move |name| Witness {
            tag: tag.clone(),
            place: name.clone(),
            name,
            conditions: Vec::new(),
        })
    });
    listed.collect()
}

fn tagged<'a>(
    project: &Project,
    roots: impl Iterator<Item = &'a Utf8Path> + Clone,
    read: &dyn Fn(&Utf8Path) -> Option<String>,
) -> Vec<Witness> {
    let clauses = Clauses::read(project, roots.clone(), read).proving.into_iter();
    let mut found = Vec::from_iter(clauses.filter_map(|clause| {
        let (name, place) =
            (format!("{} on {}", clause.text, clause.on), clause.location.to_string());
        Some(Witness { tag: clause.proves.parse().ok()?, name, place, conditions: Vec::new() })
    }));
    for function in roots.flat_map(|root| written::functions(root, read)) {
        found.extend(function.tags().filter_map(|(tag, _)| tag.parse().ok()).map(|tag| Witness {
            tag,
            name: function.name().to_owned(),
            place: format!("{}:{}", function.file, function.line),
            conditions: function.conditions.clone(),
        }));
    }
    found
}
