//! `--explain`: what would kill each survivor.

use std::collections::BTreeMap;

use anyhow::Result;
use impish_verify::prove::Prover;
use impish_verify::smt::Solver;
use impish_workspace::scratch::Lock;
use impish_workspace::scratch::instrumented::{Change, InstrumentedCopy};

use super::solving;
use crate::args;
use crate::model::mutant::MutantResult;
use crate::model::run::Run;
use crate::output::progress::Stages;
use crate::project::Project;
use crate::project::finding::Finding;

pub(super) fn solver(project: &Project, options: &args::Running) -> Result<Solver> {
    solving::solver_with_a_log(&options.solving, &project.cargo.own_folder().join("explain"))
}

pub(super) fn survivors(
    project: &Project,
    options: &args::Running,
    lock: &Lock,
    stages: &Stages,
    run: &mut Run,
    solver: &Solver,
) -> Result<Option<Finding>> {
    let all = run.primitives.values().flat_map(|it| &it.mutants);
    // A mutant that another primitive's tests kill is still a survivor of this one's.
    let survivors =
        BTreeMap::from_iter(all.filter(|it| it.is_a_gap()).map(|it| (it.name.clone(), it)));
    if survivors.is_empty() {
        return Ok(None);
    }
    let changes =
        Vec::from_iter(survivors.values().map(
            |MutantResult { file, span, replacement, .. }| Change { file, span, replacement },
        ));
    let mut instrumented = InstrumentedCopy::open(&project.cargo, lock, "explain")?;
    let jobs = project.jobs(options.jobs);
    let cargo = instrumented.cargo(&project.cargo)?;
    let prover = Prover { cargo: &project.cargo, lock, solver, jobs, observer: stages };
    let explanations = prover.explain(&cargo, &mut instrumented, &changes)?;
    let explained = BTreeMap::from_iter(survivors.into_keys().zip(explanations));
    for mutant in
        run.primitives.values_mut().flat_map(|it| &mut it.mutants).filter(|it| it.is_a_gap())
    {
        mutant.explanation = explained.get(&mutant.name).cloned();
    }
    Ok(Finding::refused_writes("a generated call", instrumented.policy().refused()))
}
