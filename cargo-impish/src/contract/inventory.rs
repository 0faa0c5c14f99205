//! Which built tests carry which tags. The binaries are asked, never the sources.

mod conditions;
mod listed;
pub(crate) mod markers;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use impish_format::{Marker, Tag};
use impish_workspace::cargo::{TargetName, TestBinary, libtest};
use impish_workspace::source::written;
use listed::Listed;

use super::clauses::{Clause, Clauses};
use super::evidence::{self, Verdict};
use super::proofs::{Proof, Proofs};
use super::test_name::TestName;
use super::{Contract, wrong_tag};
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id, Location};

#[derive(Default)]
pub(crate) struct Inventory {
    /// Tagged tests that `cargo test` runs.
    pub(crate) tests: Vec<Test>,
    /// Indices into `tests`.
    by_tag: BTreeMap<Tag, Vec<usize>>,
    ignored: BTreeMap<Tag, String>,
    /// The tests of the `contract` target that have no tag.
    pub(crate) untagged: Findings,
    /// The obligations whose `when` is false in this build.
    pub(crate) unchecked: BTreeSet<Tag>,
    clauses: BTreeMap<Tag, Vec<Clause>>,
}

#[derive(Clone)]
pub(crate) struct Test {
    pub(crate) id: impish_workspace::cargo::TestId,
    pub(crate) tags: BTreeSet<Tag>,
    pub(crate) location: Option<Location>,
}

/// A test as a binary lists it, with what its markers say.
#[derive(Default)]
struct Entry {
    name: String,
    is_ignored: bool,
    times_listed: usize,
    tagged_at: Option<Location>,
    tags: BTreeSet<Tag>,
    /// For a generated test, the clauses that it runs.
    clauses: Vec<Location>,
}

impl Inventory {
    /// Builds the tests where `cargo test` does.
    pub(crate) fn build(
        project: &Project,
        contract: &Contract,
        findings: &mut Findings,
    ) -> Result<Self> {
        let mut binaries = project.cargo.build_tests()?;
        binaries.extend(project.cargo.list_doctests(&contract.packages_with_doctests(project))?);
        Self::take(project, contract, &binaries, findings)
    }

    pub(crate) fn take(
        project: &Project,
        contract: &Contract,
        binaries: &[TestBinary],
        findings: &mut Findings,
    ) -> Result<Self> {
        let unchecked = conditions::unchecked(project, contract, binaries, findings)?;
        let mut inventory = Self { unchecked, ..Self::default() };
        let mut listed = Listed::of(contract);
        let clauses = Clauses::of(project);
        let mut tested = HashSet::new();
        findings.extend(clauses.problems(contract));
        let mut reported = HashSet::new();
        let mut sources = written::Index::default();
        for binary in binaries {
            let markers = if binary.target == TargetName::Doc {
                BTreeSet::new()
            } else {
                markers::scan(binary)?
            };
            let needs_tags = binary.target == TargetName::Test("contract".into());
            if markers.is_empty() && !needs_tags && !listed.names(binary) {
                continue;
            }
            let mut entries = entries(binary)?;
            for marker in &markers {
                for finding in apply(project, contract, &clauses, marker, &mut entries) {
                    // A macro or a shared module repeats one attribute many times.
                    if reported.insert(format!("{finding} {:?}", finding.location)) {
                        findings.push(finding);
                    }
                }
            }
            listed.apply(binary, &mut entries);
            for mut entry in entries.into_values() {
                let mut place = || place_of(project, binary, &entry.name, &mut sources);
                match entry.tagged_at {
                    Some(_) if entry.times_listed > 1 => findings.push(repeated(&entry)),
                    None if !entry.tags.is_empty() => entry.tagged_at = Some(place()),
                    None if needs_tags => inventory.untagged.push(untagged(&entry).at(place())),
                    _ => {}
                }
                tested.extend(entry.clauses.drain(..).filter(|_| !entry.is_ignored));
                inventory.add(binary, entry);
            }
        }
        let proofs = Proofs::of(project, findings)?;
        for clause in clauses.proving {
            let Ok(tag) = clause.proves.parse() else { continue };
            inventory.clauses.entry(tag).or_default().push(clause.with_evidence(&tested, &proofs));
        }
        findings.extend(listed.problems(project, &inventory.unchecked));
        Ok(inventory)
    }

    pub(crate) fn tests_of(&self, tag: &Tag) -> impl Iterator<Item = &Test> + use<'_> {
        self.by_tag.get(tag).into_iter().flatten().map(|&index| &self.tests[index])
    }

    /// By tag, the tests of each obligation that this build checks.
    pub(crate) fn by_obligation(&self, contract: &Contract) -> BTreeMap<String, Vec<TestName>> {
        let checked = contract.active().filter(|(tag, _)| !self.unchecked.contains(tag));
        let names = |tag: &Tag| self.tests_of(tag).map(|test| (&test.id).into()).collect();
        checked.map(|(tag, _)| (tag.to_string(), names(&tag))).collect()
    }

    pub(crate) fn clauses_of(&self, tag: &Tag) -> &[Clause] {
        self.clauses.get(tag).map_or(&[], Vec::as_slice)
    }

    /// A problem for each obligation that has neither a test nor a proof.
    pub(crate) fn untested(&self, project: &Project, contract: &Contract) -> Vec<(Tag, Finding)> {
        let missing = contract.active().filter(|(tag, obligation)| {
            let found =
                evidence::without_mutants(self.by_tag.contains_key(tag), self.clauses_of(tag));
            let has_no_test = evidence::verdict(&found, obligation.evidence) == Verdict::NoTest;
            has_no_test && !self.unchecked.contains(tag)
        });
        let problem = |tag: &Tag, line| {
            let help = match (self.ignored.get(tag), self.clauses_of(tag).first()) {
                (Some(test), _) => format!("{test} names it, but is ignored, so it proves nothing"),
                (_, Some(Clause { location, proof: Proof::Stale, .. })) => format!(
                    "the proof of the clause at {location} is stale: run `cargo impish verify --write`"
                ),
                (_, Some(Clause { location, proof: Proof::FromAxioms, .. })) => format!(
                    "the goal at {location} rests on axioms, which may be untrue of the code: tag a test too"
                ),
                (_, Some(Clause { location, .. })) => format!(
                    "the clause at {location} proves nothing until a generated test runs it: that \
                     takes #[impish::fuzz] on the function, and the dev-dependency's `fuzz` feature. \
                     Or prove it, with `cargo impish verify --write`"
                ),
                _ => format!(
                    "put #[impish::contract(\"{tag}\")] on a test that this build compiles, \
                     or retire the obligation"
                ),
            };
            Finding::new(Id::NoTest, format!("{tag} has no test"))
                .at(project.locate(tag.primitive.readme_path(), line))
                .help(help)
        };
        missing.map(|(tag, obligation)| (tag.clone(), problem(&tag, obligation.line))).collect()
    }

    fn add(&mut self, binary: &TestBinary, Entry { name, is_ignored, tags, tagged_at, .. }: Entry) {
        if is_ignored {
            self.ignored.extend(tags.into_iter().map(|tag| (tag, name.clone())));
        } else if !tags.is_empty() {
            for tag in &tags {
                self.by_tag.entry(tag.clone()).or_default().push(self.tests.len());
            }
            self.tests.push(Test { id: binary.test(name), tags, location: tagged_at });
        }
    }
}

/// Where a test is written, or else the root of its target.
pub(crate) fn place_of(
    project: &Project,
    binary: &TestBinary,
    name: &str,
    sources: &mut written::Index,
) -> Location {
    if let Some(doctest) = binary.doctest(name) {
        return Location { file: doctest.file.clone(), line: Some(doctest.line) };
    }
    let root = project.cargo.source_of(&binary.test(name.to_owned())).unwrap_or(&binary.source);
    match sources.find(root, name).first() {
        Some(function) => project.locate(&function.file, function.line),
        None => project.locate(root, None),
    }
}

/// By name, without `r#`, which libtest and `module_path!()` don't keep alike.
fn entries(binary: &TestBinary) -> Result<BTreeMap<String, Entry>> {
    let mut entries = BTreeMap::<_, Entry>::new();
    for libtest::Listed { name, is_ignored } in libtest::list(binary)? {
        let key = name.replace("r#", "");
        let entry = entries.entry(key).or_insert(Entry { name, is_ignored, ..Entry::default() });
        entry.times_listed += 1;
    }
    Ok(entries)
}

/// Gives a marker's tags to the tests that it stands for.
fn apply(
    project: &Project,
    contract: &Contract,
    clauses: &Clauses,
    marker: &Marker,
    entries: &mut BTreeMap<String, Entry>,
) -> Findings {
    let location = project.locate(project.workspace().join(&marker.file), marker.line);
    let (mut findings, mut tags) = (Findings::new(), Vec::new());
    let inherited = Vec::from_iter(clauses.inherited_from(&marker.inherits));
    let own = marker.clauses.iter().map(|&line| Location { line: Some(line), ..location.clone() });
    let run = Vec::from_iter(own.chain(inherited.iter().map(|clause| clause.location.clone())));
    for text in marker.tags.iter().chain(inherited.iter().map(|clause| &clause.proves)) {
        match contract.admit(text) {
            Ok(tag) => tags.push(tag),
            // It has been reported at its clause.
            Err(_) if !run.is_empty() && clauses.proving.iter().any(|it| it.proves == *text) => {}
            Err(wrong) => findings.push(wrong_tag(&wrong, &location)),
        }
    }
    let path = markers::test_path(marker);
    // A parameterised function becomes a module of cases. `;` is the character after `:`.
    let names = if entries.contains_key(&path) {
        path.clone()..format!("{path}\0")
    } else {
        format!("{path}::")..format!("{path}:;")
    };
    if entries.range(names.clone()).next().is_none() {
        findings.push(
            Finding::new(Id::NotATest, format!("{path} is tagged, but is not a test"))
                .at(location.clone())
                .help("a tag counts on a function that `cargo test -- --list` shows"),
        );
    }
    for (_, entry) in entries.range_mut(names) {
        entry.tagged_at = Some(location.clone());
        entry.tags.extend(tags.iter().cloned());
        entry.clauses.extend(run.iter().cloned());
    }
    findings
}

fn untagged(entry: &Entry) -> Finding {
    Finding::new(Id::UntaggedTest, format!("{} names no obligation", entry.name)).help(
        "tag it with #[impish::contract(\"<primitive>/A<n>\")], or move it out of the contract target",
    )
}

fn repeated(entry: &Entry) -> Finding {
    Finding::new(Id::RepeatedTest, format!("{} is listed twice, and counts once", entry.name))
        .at(entry.tagged_at.clone())
        .help("two attributes each make it a test: put one such as #[test_case] above one such as \
               #[tokio::test], or, if a macro hides the other, write #[impish::contract(\"…\", test = false)]")
}
