//! The base as a project of its own, in a copy of the workspace.

use anyhow::Result;
use impish_mutate::run::{Baseline, MutationRunner, SharedBuild};

use crate::commands::mutate::selection::{self, CoveredMutant};
use crate::commands::mutate::targets::{self, Target};
use crate::commands::mutate::{Context, Since};
use crate::commands::pairs::{Outcomes, Selection};
use crate::contract::covers::Resolver;
use crate::contract::inventory::{Inventory, Test};
use crate::contract::{Contract, affected, history};
use crate::project::Project;
use crate::project::finding::Findings;

pub(super) struct Version {
    pub(super) project: Project,
    pub(super) contract: Contract,
}

/// Which covered code goes with the base's tests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    Old,
    New,
    /// Also the new manifests and the rest of the new code, which it may need to build.
    AllNew,
}

impl Version {
    pub(super) fn open(context: &Context<'_>, since: &Since<'_>, code: Code) -> Result<Self> {
        let (real, Since { base, affected, .. }) = (context.project, since);
        let mut checkout = base.checkout(&affected.outside)?;
        if code == Code::AllNew {
            checkout.files.retain(|file, old| old.is_some() && !affected::is_for_cargo(file));
        }
        let revision = history::revision(real, &checkout, context.lock.folder())?;
        let new_code = match code {
            Code::Old => None,
            Code::New => Some(&affected.new_code.covered),
            Code::AllNew => Some(&affected.new_code.all),
        };
        for (file, text) in new_code.into_iter().flatten() {
            revision.write(file, text)?;
        }

        let root = real.locate(history::root_in(real, base), None).file;
        let project = real.in_copy(&revision, &root)?;
        let contract = Contract::read(&project, &mut Findings::new())?;
        Ok(Self { project, contract })
    }

    /// Those of its primitives that the run is about.
    pub(super) fn targets(
        &self,
        context: &Context<'_>,
        resolver: &mut Resolver<'_>,
    ) -> Result<Vec<Target<'_>>> {
        let mut targets =
            targets::choose(&self.project, &self.contract, &[], resolver, &mut Findings::new())?;
        let is_chosen = |old: &Target<'_>| context.targets.iter().any(|new| new.name == old.name);
        targets.retain(|target| !target.is_passed_over && is_chosen(target));
        Ok(targets)
    }

    pub(super) fn cases<'t>(
        &self,
        runner: &MutationRunner<'_>,
        targets: &[Target<'t>],
        resolver: &mut Resolver<'_>,
    ) -> Result<Vec<CoveredMutant<'t>>> {
        let listed = runner.mutants(&selection::packages(&self.project, targets))?;
        Ok(selection::list(&self.project, &listed, targets, resolver, &mut Findings::new()))
    }

    pub(super) fn tests(&self, shared: &SharedBuild<'_>) -> Result<Vec<Test>> {
        let ignored = &mut Findings::new();
        Ok(Inventory::take(&self.project, &self.contract, &shared.binaries, ignored)?.tests)
    }
}

pub(super) fn baseline(
    runner: &mut MutationRunner<'_>,
    shared: &mut SharedBuild<'_>,
    tests: &[Test],
) -> Result<Baseline> {
    runner.baseline(shared, &Vec::from_iter(tests.iter().map(|test| test.id.clone())))
}

pub(super) fn run(
    selection: &Selection<'_>,
    runner: &mut MutationRunner<'_>,
    shared: &SharedBuild<'_>,
    baseline: &mut Baseline,
) -> Result<Outcomes> {
    let mut outcomes = Outcomes::new();
    selection.run_without_flakes(runner, shared, baseline, &mut outcomes).map(|()| outcomes)
}
