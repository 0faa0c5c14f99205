//! `--explain`: what would kill each survivor.

use std::collections::BTreeMap;

use anyhow::Result;
use impish_engine::rig::{Change, Rig};
use impish_prove::{Prover, Solver};

use super::run::{Mutant, Run};
use crate::progress::Stages;
use crate::project::Project;
use crate::{args, solving};

fn store(project: &Project) -> camino::Utf8PathBuf {
    project.cargo.store().join("explain")
}

pub(super) fn solver(project: &Project, options: &args::Mutate) -> Result<Solver> {
    solving::solver_with_a_log(&options.solving, &store(project))
}

pub(super) fn survivors(
    project: &Project,
    options: &args::Mutate,
    run: &mut Run,
    solver: &Solver,
    stages: &Stages,
) -> Result<()> {
    let all = run.primitives.values().flat_map(|it| &it.mutants);
    // A mutant that another primitive's tests kill is still a survivor of this one's.
    let survivors =
        BTreeMap::from_iter(all.filter(|it| it.is_a_gap()).map(|it| (it.name.clone(), it)));
    if survivors.is_empty() {
        return Ok(());
    }
    let changes =
        Vec::from_iter(survivors.values().map(|Mutant { file, span, replacement, .. }| Change {
            file,
            span,
            replacement,
        }));
    let mut rig = Rig::open(&project.cargo, &store(project))?;
    let jobs = project.jobs(options.jobs);
    let (cargo, prover) = (
        project.cargo.moved_to(rig.root())?,
        Prover { cargo: &project.cargo, solver, jobs, observer: stages },
    );
    let explanations = prover.explain(&cargo, &mut rig, &changes)?;
    let explained = BTreeMap::from_iter(survivors.into_keys().zip(explanations));
    for mutant in
        run.primitives.values_mut().flat_map(|it| &mut it.mutants).filter(|it| it.is_a_gap())
    {
        mutant.explanation = explained.get(&mutant.name).cloned();
    }
    Ok(())
}
