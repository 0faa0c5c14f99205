//! Spreads work over threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow};
use impish_engine::source::STACK_BYTES;

use crate::solver::Session;
use crate::{Prover, Stage};

impl Prover<'_> {
    /// Each thread has a solver of its own.
    pub(crate) fn each<T: Sync, R: Send>(
        &self,
        stage: Stage,
        tasks: &[T],
        work: &(dyn Fn(&T, &mut Session<'_>) -> Result<R> + Sync),
    ) -> Result<Vec<R>> {
        let Self { solver, jobs, observer, .. } = *self;
        if !tasks.is_empty() {
            observer.stage(stage, Some(tasks.len()));
        }
        spread(jobs, tasks, &|| solver.session(""), &|task, session| {
            work(task, session).inspect(|_| observer.step())
        })
    }
}

/// The results are in the order of the tasks.
pub(crate) fn map<T: Sync, R: Send>(
    jobs: usize,
    tasks: &[T],
    work: &(dyn Fn(&T) -> Result<R> + Sync),
) -> Result<Vec<R>> {
    spread(jobs, tasks, &|| (), &|task, ()| work(task))
}

fn spread<T: Sync, S, R: Send>(
    jobs: usize,
    tasks: &[T],
    start: &(dyn Fn() -> S + Sync),
    work: &(dyn Fn(&T, &mut S) -> Result<R> + Sync),
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = || -> Result<Vec<(usize, R)>> {
        let (mut own, mut done) = (start(), Vec::new());
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(task) = tasks.get(index) else { return Ok(done) };
            done.push((index, work(task, &mut own)?));
        }
    };
    std::thread::scope(|scope| {
        let spawn =
            |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker);
        let mut done = Vec::new();
        for thread in (0..jobs.min(tasks.len())).map(spawn).collect::<Result<Vec<_>, _>>()? {
            done.extend(thread.join().map_err(|_| anyhow!("the prover failed"))??);
        }
        done.sort_by_key(|it| it.0);
        Ok(done.into_iter().map(|it| it.1).collect())
    })
}
