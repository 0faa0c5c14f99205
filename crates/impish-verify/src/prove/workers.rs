//! Spreads work over threads.

use anyhow::Result;
use impish_workspace::process::pool;
use impish_workspace::process::progress::Stage;
use impish_workspace::source::STACK_BYTES;

use super::Prover;
use crate::smt::solver::SolverProcess;

impl Prover<'_> {
    /// Each thread has a solver of its own.
    pub(crate) fn each<'t, T: Sync, R: Send>(
        &self,
        stage: Stage,
        tasks: &'t [T],
        work: &(dyn Fn(&'t T, &mut SolverProcess<'_>) -> Result<R> + Sync),
    ) -> Result<Vec<R>> {
        let Self { solver, jobs, observer, .. } = *self;
        if !tasks.is_empty() {
            observer.stage(stage, Some(tasks.len()));
        }
        let mut sessions = Vec::from_iter((0..jobs).map(|_| solver.session("")));
        pool::map(&mut sessions, STACK_BYTES, tasks, &|session, task| {
            work(task, session).inspect(|_| observer.step())
        })
    }
}

/// The results are in the order of the tasks.
pub fn map<T: Sync, R: Send>(
    jobs: usize,
    tasks: &[T],
    work: &(dyn Fn(&T) -> Result<R> + Sync),
) -> Result<Vec<R>> {
    pool::map(&mut vec![(); jobs], STACK_BYTES, tasks, &|(), task| work(task))
}
