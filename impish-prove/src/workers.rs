//! Spreads work over threads, each with a solver of its own.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow};
use impish_engine::source::STACK_BYTES;

use crate::solver::Session;
use crate::{Prover, Stage};

impl Prover<'_> {
    /// The results are in the order of the tasks.
    pub(crate) fn each<T: Sync, R: Send>(
        &self,
        stage: Stage,
        tasks: &[T],
        work: &(dyn Fn(&T, &mut Session<'_>) -> Result<R> + Sync),
    ) -> Result<Vec<R>> {
        let (Self { solver, jobs, observer, .. }, next) = (*self, AtomicUsize::new(0));
        if tasks.is_empty() {
            return Ok(Vec::new());
        }
        observer.stage(stage, Some(tasks.len()));
        let worker = || -> Result<Vec<(usize, R)>> {
            let (mut session, mut done) = (solver.session(""), Vec::new());
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(task) = tasks.get(index) else { return Ok(done) };
                done.push((index, work(task, &mut session)?));
                observer.step();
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
}
