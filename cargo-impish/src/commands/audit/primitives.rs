//! What the Contract covers, and which tests it counts, where there is one.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use impish_format::{PrimitiveName, Tag};
use impish_mutate::discover::{Mutant, Operators};
use impish_workspace::cargo::{TestBinary, TestId};

use crate::contract::Contract;
use crate::contract::covers::{Covered, Resolver};
use crate::contract::inventory::Inventory;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id};

pub(super) struct Primitives<'a> {
    project: &'a Project,
    covered: Vec<(PrimitiveName, Vec<Covered>)>,
    tags: HashMap<TestId, BTreeSet<Tag>>,
}

impl<'a> Primitives<'a> {
    /// What is wrong with the Contract is left to `check`.
    pub(super) fn read(
        project: &'a Project,
        binaries: &[TestBinary],
        resolver: &mut Resolver<'_>,
        findings: &mut Findings,
    ) -> Result<Self> {
        let (ignored, mut found) =
            (&mut Findings::new(), Self { project, covered: Vec::new(), tags: HashMap::new() });
        if !project.has_a_contract() {
            return Ok(found);
        }
        let contract = Contract::read(project, ignored)?;
        if !contract.is_sound {
            let message = "the Contract can't be read, so nothing is said about its survivors";
            findings.push(Finding::new(Id::LeftOut, message).help("`cargo impish check` says why"));
            return Ok(found);
        }
        let is_its_own = |binary: &&TestBinary| {
            project
                .cargo
                .package(&binary.package)
                .is_some_and(|it| project.root_of(it) == project.root)
        };
        let binaries = Vec::from_iter(binaries.iter().filter(is_its_own).cloned());
        let tests = Inventory::take(project, &contract, &binaries, ignored)?.tests;
        found.tags = tests.into_iter().map(|test| (test.id, test.tags)).collect();
        for (name, readme) in &contract.primitives {
            if readme
                .active()
                .any(|it| project.config.mutate.exemption(&name.tag(it.number)).is_none())
            {
                found.covered.push((name.clone(), resolver.resolve(name, readme, ignored)));
            }
        }
        Ok(found)
    }

    pub(super) fn tags_of(&self, test: &TestId) -> BTreeSet<Tag> {
        self.tags.get(test).cloned().unwrap_or_default()
    }

    /// Those for which `mutate` would try this mutant.
    pub(super) fn covering(&self, mutant: &Mutant) -> Vec<&PrimitiveName> {
        let path = self.project.workspace().join(&mutant.file);
        let is_made = !mutant.is_extended || self.project.config.operators() == Operators::Extended;
        let covers =
            |lines: &[Covered]| is_made && lines.iter().any(|it| it.holds(&path, &mutant.span));
        self.covered.iter().filter(|(_, lines)| covers(lines)).map(|(name, _)| name).collect()
    }
}
