//! Runs each mutant against the tests that can notice it, unless the store knows how that ends.

use std::sync::Arc;

use anyhow::{Result, ensure};
use impish_workspace::os::UserError;
use impish_workspace::process::progress::Stage;
use tracing::debug;

use super::MutationRunner;
use super::baseline::Baseline;
use super::builds::SharedBuild;
use super::cause::Causes;
use super::confirm::{KillConfirmer, Subject};
use super::context::{OwnBuild, Recalled, RunContext, TestSelector};
use super::estimate::Estimate;
use super::flakes::Flaky;
use super::outcome::{Outcome, Tested};
use super::reuse::Project;
use super::worker::{self, Worker};
use crate::runtime::slot::Setting;
use crate::schemata::BuildStrategy;

/// The mutants that the store can't answer.
#[derive(Default)]
struct Open {
    switched: Vec<(usize, Setting)>,
    /// Each with the site that shows who reaches it.
    separate: Vec<(usize, Option<usize>)>,
}

/// A mutant whose hermetic tests have run.
#[derive(Clone)]
struct Unfinished {
    mutant: usize,
    setting: Setting,
    tested: Tested,
    left: Vec<usize>,
}

impl MutationRunner<'_> {
    /// Tries the mutants, as far as possible in order. Tests that fail without a mutant are never run.
    pub fn run_mutants(
        &mut self,
        shared: &SharedBuild<'_>,
        baseline: &Baseline,
        selector: &dyn TestSelector,
    ) -> Result<()> {
        let judged = self.in_context(shared, baseline, selector, |runner, context| {
            let open = record_known(context)?;
            runner.run_switched(context, &open.switched)?;
            runner.run_separately(context, &open.separate)
        });
        if let Some(flaky) = judged.as_ref().err().and_then(|it| it.downcast_ref::<Flaky>()) {
            debug!("all stored results are dropped: {flaky}");
            self.flakes.add(&flaky.test)?;
            self.reuse = None;
            self.settings.store.iter().try_for_each(|store| store.clear())?;
        }
        judged
    }

    /// Records only the mutants that need no run.
    pub fn recall_mutants(
        &mut self,
        shared: &SharedBuild<'_>,
        baseline: &Baseline,
        selector: &dyn TestSelector,
    ) -> Result<()> {
        self.in_context(shared, baseline, selector, |_, context| record_known(context).map(drop))
    }

    fn in_context(
        &mut self,
        shared: &SharedBuild<'_>,
        baseline: &Baseline,
        selector: &dyn TestSelector,
        work: impl FnOnce(&mut Self, &RunContext<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.reuse.is_none() {
            self.reuse = self.open_reuse(shared)?.map(Arc::new);
            for (reuse, test) in
                self.reuse.iter().flat_map(|it| baseline.tests.iter().map(move |test| (it, test)))
            {
                reuse.note_reads(self.project(), &test.trace);
            }
        }
        let reuse = self.reuse.clone();
        let cargo = self.cargo.clone();
        let test_code = self.test_code.clone();
        let causes = Causes::new(&cargo, &test_code, shared, &self.scratch, &self.settings);
        let context = RunContext {
            shared,
            baseline,
            selector,
            confirmer: KillConfirmer::new(baseline, causes),
            reuse: reuse.as_deref(),
            estimate: Estimate::new(self.observer, shared.time),
        };
        let done = work(self, &context);
        done.and(context.flush())
    }

    pub(super) fn project(&self) -> Project<'_> {
        Project { scratch: &self.scratch, outline: &self.outline, snapshot: &self.snapshot }
    }

    pub(super) fn workers_and_project(&mut self) -> (&mut [Worker], Project<'_>) {
        let Self { workers, scratch, outline, snapshot, .. } = self;
        (workers, Project { scratch, outline, snapshot })
    }

    /// All hermetic tests run first, while nothing can write to the files that they read.
    fn run_switched(
        &mut self,
        context: &RunContext<'_>,
        mutants: &[(usize, Setting)],
    ) -> Result<()> {
        let has_tests = |&(mutant, setting): &(usize, Setting)| {
            context.tests_for(mutant, Some(setting.site)).next().is_some()
        };
        if mutants.iter().any(has_tests) {
            self.restore_shared_build()?;
        }
        self.observer.stage(Stage::Running, Some(mutants.len()));
        self.connect_workers(context.shared.is_switched.then_some(context.shared))?;
        let observer = self.observer;
        let (workers, project) = self.workers_and_project();
        let is_alone = workers.len() == 1;
        // Returns whether the test has yet to run without isolation.
        let run = |worker: &mut Worker, open: &mut Unfinished, test, is_hermetic| {
            let Unfinished { mutant, setting, ref mut tested, .. } = *open;
            let subject = Subject {
                mutant: &context.shared.mutants[mutant],
                binaries: &context.shared.binaries,
                setting: Some(setting),
                is_known_to_run_away: false,
            };
            let pair = context.pair(mutant, test, is_hermetic, tested.before(test));
            let (result, trace) = context.result(worker, project.scratch, subject, test, pair)?;
            let message = "a mutant has made a test start a program without its environment";
            ensure!(
                is_alone || !worker.has_a_stray,
                UserError::new(message, "run this with --fresh -j1")
            );
            if let Some((reuse, trace)) = context.reuse.zip(trace) {
                reuse.add(project, pair, &result, &trace, true);
            }
            anyhow::Ok(context.add(mutant, test, result, tested))
        };
        let finish = |Unfinished { mutant, tested, .. }| {
            observer.step();
            context.record(mutant, Outcome::Tested(tested))
        };
        let unfinished = worker::map(workers, mutants, |worker, &(mutant, setting)| {
            let tested = Tested { is_traced: true, ..Tested::default() };
            let mut open = Unfinished { mutant, setting, tested, left: Vec::new() };
            for test in context.tests_for(mutant, Some(setting.site)) {
                if run(worker, &mut open, test, true)? {
                    open.left.push(test);
                }
            }
            context.sort_later_tests(mutant, &mut open.left);
            if open.left.is_empty() { finish(open).map(|()| None) } else { Ok(Some(open)) }
        })?;
        let unfinished: Vec<_> = unfinished.into_iter().flatten().collect();
        worker::map(workers, &unfinished, |worker, unfinished| {
            let mut open = unfinished.clone();
            for &test in
                unfinished.left.iter().filter(|&&test| context.wants(unfinished.mutant, test))
            {
                run(worker, &mut open, test, false)?;
            }
            finish(open)
        })?;
        if !unfinished.is_empty() {
            self.scratch.restore()?;
        }
        Ok(())
    }
}

/// Records each mutant that needs no run, and plans the others.
fn record_known(context: &RunContext<'_>) -> Result<Open> {
    let RunContext { shared, selector, .. } = *context;
    let mut order = Vec::from_iter(0..shared.strategies.len());
    order.sort_by_cached_key(|&mutant| selector.rank(mutant));
    let mut open = Open::default();
    for mutant in order {
        let outcome = match shared.strategies[mutant] {
            BuildStrategy::Same => Outcome::Tested(Tested::default()),
            BuildStrategy::Unviable => Outcome::Unviable,
            BuildStrategy::NotBuilt => Outcome::NotBuilt,
            BuildStrategy::Switched(setting) => match context.recall(mutant, Some(setting.site)) {
                Recalled { tested, missing: None } => Outcome::Tested(tested),
                Recalled { missing: Some(time), .. } => {
                    context.estimate.plan(time, false);
                    open.switched.push((mutant, setting));
                    continue;
                }
            },
            BuildStrategy::Separate(site) => match context.recall_separate(mutant, site) {
                OwnBuild::Known(outcome) => outcome,
                OwnBuild::Unwanted => continue,
                OwnBuild::Needed(time) => {
                    context.estimate.plan(time, true);
                    open.separate.push((mutant, site));
                    continue;
                }
            },
        };
        selector.record(mutant, outcome)?;
    }
    debug!(
        "{} of {} mutants have tests to run",
        open.switched.len() + open.separate.len(),
        shared.strategies.len()
    );
    Ok(open)
}
