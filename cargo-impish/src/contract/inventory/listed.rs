//! The `tests` fields: tests that count as tagged because a README names them.

use std::collections::{BTreeMap, BTreeSet};

use impish_format::Tag;
use impish_workspace::cargo::TestBinary;

use super::Entry;
use crate::contract::Contract;
use crate::contract::pattern::Pattern;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id};

pub(super) struct Listed<'a>(Vec<Claim<'a>>);

struct Claim<'a> {
    tag: Tag,
    pattern: Pattern<'a>,
    line: usize,
    /// Whether the base has the entry too.
    is_established: bool,
    /// Those in which it has matched.
    packages: BTreeSet<String>,
}

impl<'a> Listed<'a> {
    pub(super) fn of(contract: &'a Contract) -> Self {
        let claims = contract.active().flat_map(|(tag, obligation)| {
            obligation.tests.iter().map(move |entry| Claim {
                tag: tag.clone(),
                pattern: Pattern::new(&entry.value),
                line: entry.line,
                is_established: contract.established.contains(&entry.value.to_string()),
                packages: BTreeSet::new(),
            })
        });
        Self(claims.collect())
    }

    pub(super) fn names(&self, binary: &TestBinary) -> bool {
        self.0.iter().any(|claim| claim.is_about(binary))
    }

    pub(super) fn apply(&mut self, binary: &TestBinary, entries: &mut BTreeMap<String, Entry>) {
        for claim in self.0.iter_mut().filter(|claim| claim.is_about(binary)) {
            let prefix = claim.pattern.prefix();
            let near = entries.range_mut(prefix.to_owned()..);
            for (name, entry) in near.take_while(|(name, _)| name.starts_with(prefix)) {
                if claim.pattern.matches_name(name) {
                    entry.tags.insert(claim.tag.clone());
                    claim.packages.insert(binary.package.clone());
                }
            }
        }
    }

    /// Where an obligation isn't checked, its tests needn't be built.
    pub(super) fn problems(self, project: &Project, unchecked: &BTreeSet<Tag>) -> Findings {
        let problem = |claim: &Claim<'_>| {
            let Claim { tag, pattern: Pattern { entry, .. }, line, .. } = claim;
            let (message, help) = match Vec::from_iter(claim.packages.iter().cloned()).as_slice() {
                [] if !unchecked.contains(tag) => claim.unmatched(),
                packages @ [first, _, ..] => (
                    format!("`{entry}` matches tests of {}", packages.join(" and ")),
                    format!("name the package, as in `{first}/{entry}`"),
                ),
                _ => return None,
            };
            let finding = Finding::new(Id::UnmatchedTests, format!("{tag}: {message}"));
            Some(finding.at(project.locate(tag.primitive.readme_path(), *line)).help(help))
        };
        self.0.iter().filter_map(problem).collect()
    }
}

impl Claim<'_> {
    fn is_about(&self, binary: &TestBinary) -> bool {
        self.pattern.is_about(&binary.package, &binary.target.to_string())
    }

    /// The message and the help for an entry that matches nothing.
    fn unmatched(&self) -> (String, String) {
        let entry = self.pattern.entry;
        if self.is_established {
            let what = if self.pattern.is_exact() { "this test is" } else { "these tests are" };
            let help = "bring back what the entry names, or change or remove the entry; \
                        a test behind a feature that is off counts as gone";
            return (format!("{what} gone: `{entry}`"), help.to_owned());
        }
        let (what, spelling) = if self.pattern.is_for_doctests() {
            (
                "doctest that runs",
                "the item's path as `cargo test --doc` shows it, or `crate` for the crate's own; \
                 `no_run`, `ignore` and `compile_fail` never count",
            )
        } else {
            ("built test", "the target, then the name that `cargo test -- --list` shows")
        };
        let help = format!("if this test is gone, remove the entry; if not, write {spelling}");
        (format!("`{entry}` matches no {what}"), help)
    }
}
