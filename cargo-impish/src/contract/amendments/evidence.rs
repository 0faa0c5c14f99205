//! What stood behind a promise in the base, and no longer does. The base is read, never built.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use camino::Utf8PathBuf;
use impish_format::{Readme, Status, Tag};
use impish_workspace::process::TempFolder;
use impish_workspace::source::written;
use impish_workspace::source::written::ReadFile;

use super::{Amendment, Change};
use crate::contract::clauses::Clauses;
use crate::contract::covers::Resolver;
use crate::contract::{Contract, history};
use crate::project::finding::Findings;
use crate::project::git::Base;
use crate::project::{Project, config};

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
            let is_held = |(file, spans): (&Utf8PathBuf, &Vec<_>)| {
                spans.iter().all(|span| covered.iter().any(|line| line.holds(file, span)))
            };
            let was = resolver.resolve(name, &alone, &mut Findings::new()).pop();
            let is_kept = was.is_some_and(|was| was.stretches.iter().all(is_held));
            let at = project.locate(name.readme_path(), new.covers.first().map(|line| line.line));
            if !is_kept {
                found.push(Amendment::new(name, Change::LostCode, at).old(&line.value));
            }
        }
    }
    found
}

/// Tests that were removed, untagged, ignored, put behind a `cfg` or left out by a manifest. A
/// move to another module is no loss, but a new name looks like one.
pub(super) fn lost_tests(
    project: &Project,
    before: &Contract,
    now: &Contract,
    base: &Base<'_>,
) -> Vec<Amendment> {
    let (mut old, mut new) = (entries(before), entries(now));
    let is_built_otherwise =
        base.differing().any(|file| file.ends_with("Cargo.toml") || file.ends_with(config::FILE));
    if is_built_otherwise || base.differing().any(|file| file.extension() == Some("rs")) {
        let roots = Root::all_of(project, project);
        // A base whose manifests can't be read is taken to have today's targets.
        let earlier = is_built_otherwise.then(|| Root::at_the_base(project, base).ok()).flatten();
        let mut earlier = earlier.unwrap_or_else(|| roots.clone());
        let removed = base.differing().filter(|it| it.extension() == Some("rs") && !it.exists());
        earlier.extend(removed.map(|file| Root {
            file: file.into(),
            is_tested: true,
            features: BTreeMap::new(),
        }));
        old.extend(tagged(project, &earlier, &|file| base.read(file)));
        new.extend(tagged(project, &roots, &written::from_disk));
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

/// A crate, as its manifest has it built.
#[derive(Clone)]
struct Root {
    file: Utf8PathBuf,
    is_tested: bool,
    /// Each of its package's, and whether it is on.
    features: BTreeMap<String, bool>,
}

impl Root {
    /// Those of some `version` of the project, by the paths that they have in the project itself.
    fn all_of(version: &Project, project: &Project) -> Vec<Self> {
        let (cargo, mut roots) = (&version.cargo, Vec::new());
        for package in cargo.chosen() {
            let on = cargo.features_of(package);
            let features = package.features.keys().map(|name| (name.clone(), on.contains(name)));
            roots.extend(package.targets.iter().map(|target| {
                let file = &target.src_path;
                let file = project
                    .workspace()
                    .join(file.strip_prefix(version.workspace()).unwrap_or(file));
                let is_tested = cargo.runs_tests_of(package, target);
                Self { file, is_tested, features: features.clone().collect() }
            }));
        }
        roots
    }

    fn at_the_base(project: &Project, base: &Base<'_>) -> Result<Vec<Self>> {
        let folder = TempFolder::new()?;
        let revision = history::revision(project, &base.checkout(&[])?, &folder)?;
        let root = project.locate(history::root_in(project, base), None).file;
        Ok(Self::all_of(&project.in_copy(&revision, &root)?, project))
    }

    /// These `conditions`, and one more for each thing by which the manifest keeps such a test out.
    fn narrow(&self, conditions: &[String]) -> Vec<String> {
        let mut all = conditions.to_vec();
        if !self.is_tested {
            all.push("its target isn't tested".to_owned());
        }
        for (name, &is_on) in &self.features {
            let naming = conditions.iter().filter(|it| it.contains(&format!("{name:?}")));
            let unmet =
                naming.filter(|condition| condition.replace(' ', "").contains("not(") == is_on);
            all.extend(unmet.map(|condition| format!("{condition} is unmet for {name}")));
        }
        all
    }
}

fn tagged(project: &Project, roots: &[Root], read: ReadFile<'_>) -> Vec<Witness> {
    let files = roots.iter().map(|root| &*root.file);
    let clauses = Clauses::read(project, files, read).proving.into_iter();
    let mut found = Vec::from_iter(clauses.filter_map(|clause| {
        let name = format!("{} on {}", clause.text, clause.on);
        let place = clause.location.to_string();
        Some(Witness { tag: clause.proves.parse().ok()?, name, place, conditions: Vec::new() })
    }));
    let functions = roots.iter().flat_map(|root| {
        written::functions(&root.file, read).into_iter().map(move |function| (root, function))
    });
    for (root, function) in functions {
        found.extend(function.tags().filter_map(|(tag, _)| tag.parse().ok()).map(|tag| Witness {
            tag,
            name: function.name().to_owned(),
            place: format!("{}:{}", function.file, function.line),
            conditions: root.narrow(&function.conditions),
        }));
    }
    found
}
