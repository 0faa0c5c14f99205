//! The `tests` fields: tests that count as tagged because a README names them.

use std::collections::{BTreeMap, BTreeSet};

use globset::Glob;
use impish_format::{Located, Tag, TestEntry};
use impish_workspace::cargo::{TargetName, TestBinary};

use super::Entry;
use crate::contract::Contract;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id};

pub(super) struct Listed<'a>(Vec<Claim<'a>>);

struct Claim<'a> {
    tag: Tag,
    entry: &'a Located<TestEntry>,
    /// Those in which it has matched.
    packages: BTreeSet<String>,
}

impl<'a> Listed<'a> {
    pub(super) fn of(contract: &'a Contract) -> Self {
        let claims = contract.active().flat_map(|(tag, obligation)| {
            let claim = move |entry| Claim { tag: tag.clone(), entry, packages: BTreeSet::new() };
            obligation.tests.iter().map(claim)
        });
        Self(claims.collect())
    }

    pub(super) fn names(&self, binary: &TestBinary) -> bool {
        self.0.iter().any(|claim| claim.is_about(binary))
    }

    pub(super) fn apply(&mut self, binary: &TestBinary, entries: &mut BTreeMap<String, Entry>) {
        for claim in self.0.iter_mut().filter(|claim| claim.is_about(binary)) {
            let pattern = claim.entry.value.name.replace("r#", "");
            let fixed = pattern.split(['*', '?', '[', '{']).next().unwrap_or_default();
            let glob = (fixed != pattern).then(|| Glob::new(&pattern).ok()).flatten();
            let glob = glob.map(|glob| glob.compile_matcher());
            let near = entries.range_mut(fixed.to_owned()..);
            for (name, entry) in near.take_while(|(name, _)| name.starts_with(fixed)) {
                // An item's name stands for all of its doctests.
                let item = name.split_once('#').filter(|_| binary.target == TargetName::Doc);
                if *name == pattern
                    || item.is_some_and(|(item, _)| item == pattern)
                    || glob.as_ref().is_some_and(|glob| glob.is_match(name))
                {
                    entry.tags.insert(claim.tag.clone());
                    claim.packages.insert(binary.package.clone());
                }
            }
        }
    }

    /// Where an obligation isn't checked, its tests needn't be built.
    pub(super) fn problems(self, project: &Project, unchecked: &BTreeSet<Tag>) -> Findings {
        let problem = |Claim { tag, entry, packages }| {
            let (what, help) = match Vec::from_iter(packages).as_slice() {
                [] if !unchecked.contains(&tag) && entry.value.target == TargetName::Doc.to_string() => (
                    "matches no doctest that runs".to_owned(),
                    "write the item's path as `cargo test --doc` shows it, or `crate` for the crate's own; \
                     `no_run`, `ignore` and `compile_fail` never count".to_owned(),
                ),
                [] if !unchecked.contains(&tag) => (
                    "matches no built test".to_owned(),
                    "write the target, then the name that `cargo test -- --list` shows".to_owned(),
                ),
                packages @ [first, _, ..] => (
                    format!("matches tests of {}", packages.join(" and ")),
                    format!("name the package, as in `{first}/{}`", entry.value),
                ),
                _ => return None,
            };
            let finding =
                Finding::new(Id::UnmatchedTests, format!("{tag}: `{}` {what}", entry.value));
            Some(finding.at(project.locate(tag.primitive.readme_path(), entry.line)).help(help))
        };
        self.0.into_iter().filter_map(problem).collect()
    }
}

impl Claim<'_> {
    fn is_about(&self, binary: &TestBinary) -> bool {
        let TestEntry { package, target, .. } = &self.entry.value;
        package.as_ref().is_none_or(|package| *package == binary.package)
            && binary.target.to_string() == *target
    }
}
