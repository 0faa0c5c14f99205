//! `--explain`: what would kill each survivor.

use std::collections::BTreeMap;

use anyhow::Result;
use impish_engine::rig::{Change, Rig};
use impish_prove::{Prover, Solver};

use super::Session;
use super::run::{Mutant, Run};
use crate::finding::Finding;
use crate::project::Project;
use crate::{args, solving};

pub(super) fn solver(project: &Project, options: &args::Mutate) -> Result<Solver> {
    solving::solver_with_a_log(&options.solving, &project.cargo.store().join("explain"))
}

pub(super) fn survivors(
    session: &Session<'_>,
    run: &mut Run,
    solver: &Solver,
) -> Result<Option<Finding>> {
    let Session { project, options, lock, stages, .. } = *session;
    let all = run.primitives.values().flat_map(|it| &it.mutants);
    // A mutant that another primitive's tests kill is still a survivor of this one's.
    let survivors =
        BTreeMap::from_iter(all.filter(|it| it.is_a_gap()).map(|it| (it.name.clone(), it)));
    if survivors.is_empty() {
        return Ok(None);
    }
    let changes =
        Vec::from_iter(survivors.values().map(|Mutant { file, span, replacement, .. }| Change {
            file,
            span,
            replacement,
        }));
    let mut rig = Rig::open(&project.cargo, lock, "explain")?;
    let jobs = project.jobs(options.jobs);
    let (cargo, prover) = (
        rig.cargo(&project.cargo)?,
        Prover { cargo: &project.cargo, lock, solver, jobs, observer: stages },
    );
    let explanations = prover.explain(&cargo, &mut rig, &changes)?;
    let explained = BTreeMap::from_iter(survivors.into_keys().zip(explanations));
    for mutant in
        run.primitives.values_mut().flat_map(|it| &mut it.mutants).filter(|it| it.is_a_gap())
    {
        mutant.explanation = explained.get(&mutant.name).cloned();
    }
    Ok(Finding::refused_writes("a generated call", rig.permits().refused()))
}
