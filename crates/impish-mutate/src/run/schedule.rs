//! Runs each mutant against the tests that can notice it.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;
use impish_workspace::cargo::TargetName;
use impish_workspace::process::progress::Stage;

use super::MutationRunner;
use super::baseline::Baseline;
use super::builds::{SeparateBuild, SharedBuild};
use super::cause::Causes;
use super::confirm::{Flaky, KillConfirmer, Subject};
use super::outcome::{Failure, Outcome, TestResult, Tested};
use super::worker::{self, End};
use crate::runtime::slot::Setting;
use crate::schemata::BuildStrategy;

/// Says what is to be run, and takes the results. Mutants and tests are named by their indices.
pub trait TestSelector: Sync {
    /// Whether to try this test on this mutant. It is asked just before the run.
    fn wants(&self, mutant: usize, test: usize) -> bool;
    /// Whether the mutant is worth a build even when no wanted test reaches it.
    fn needs_verdict(&self, mutant: usize) -> bool;
    /// Whether earlier results are being confirmed. Each run then gets its full limits.
    fn is_confirming(&self) -> bool {
        false
    }
    /// How often to run a test that takes this long, at most.
    fn repeats(&self, _: Duration) -> usize {
        1
    }
    /// Hears of a confirmed failure at once, so that it can do without the mutant's other tests.
    fn note_failure(&self, _mutant: usize, _test: usize, _failure: &Failure) {}

    /// Takes one mutant's outcome. It is void if [`MutationRunner::run_mutants`] then finds a test [`Flaky`].
    fn record(&self, mutant: usize, outcome: Outcome) -> Result<()>;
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
        let (mut switched, mut separate) = (Vec::new(), Vec::new());
        for (mutant, &strategy) in shared.strategies.iter().enumerate() {
            match strategy {
                BuildStrategy::Switched(setting) => switched.push((mutant, setting)),
                BuildStrategy::Separate(site) => separate.push((mutant, site)),
                BuildStrategy::Same => {
                    selector.record(mutant, Outcome::Tested(Tested::default()))?
                }
                BuildStrategy::Unviable => selector.record(mutant, Outcome::Unviable)?,
                BuildStrategy::NotBuilt => selector.record(mutant, Outcome::NotBuilt)?,
            }
        }
        let (cargo, test_code) = (self.cargo.clone(), self.test_code.clone());
        let causes = Causes::new(&cargo, &test_code, shared, &self.scratch, &self.settings);
        let confirmer = KillConfirmer::new(baseline, causes);
        let context = RunContext { shared, baseline, selector, confirmer };
        let judged = self.run_switched(&context, &switched);
        let judged = judged.and_then(|()| self.run_separately(&context, &separate));
        if let Some(flaky) = judged.as_ref().err().and_then(|it| it.downcast_ref::<Flaky>()) {
            self.flakes.add(&flaky.test)?;
        }
        judged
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
        let (observer, scratch) = (self.observer, &self.scratch);
        let subject = |mutant: usize, setting, tested: &Tested| Subject {
            mutant: &context.shared.mutants[mutant],
            binaries: &context.shared.binaries,
            setting: Some(setting),
            is_known_to_run_away: !context.selector.is_confirming() && tested.has_run_away(),
        };
        let finish = |mutant, tested| {
            observer.step();
            context.selector.record(mutant, Outcome::Tested(tested))
        };
        let unfinished = worker::map(&mut self.workers, mutants, |worker, &(mutant, setting)| {
            let mut tested = Tested { is_traced: true, ..Tested::default() };
            let mut left = Vec::new();
            for test in context.tests_for(mutant, Some(setting.site)) {
                let subject = subject(mutant, setting, &tested);
                let result = if context.baseline.tests[test].is_hermetic {
                    context.confirmer.hermetic(worker, subject, test)?
                } else {
                    End::NotHermetic.into()
                };
                if context.add(mutant, test, result, &mut tested) {
                    left.push(test);
                }
            }
            // Each failure of these is confirmed by a whole run, and the first may be enough.
            left.sort_by_key(|&test| context.baseline.tests[test].cost.resources.time);
            if left.is_empty() {
                return finish(mutant, tested).map(|()| None);
            }
            Ok(Some(Unfinished { mutant, setting, tested, left }))
        })?;
        let unfinished: Vec<_> = unfinished.into_iter().flatten().collect();
        worker::map(&mut self.workers, &unfinished, |worker, unfinished| {
            let Unfinished { mutant, setting, mut tested, left } = unfinished.clone();
            for test in left.into_iter().filter(|&test| context.wants(mutant, test)) {
                let subject = subject(mutant, setting, &tested);
                let result = context.confirmer.not_hermetic(worker, scratch, subject, test)?;
                context.add(mutant, test, result, &mut tested);
            }
            finish(mutant, tested)
        })?;
        if !unfinished.is_empty() {
            self.scratch.restore()?;
        }
        Ok(())
    }

    fn run_separately(
        &mut self,
        context: &RunContext<'_>,
        mutants: &[(usize, Option<usize>)],
    ) -> Result<()> {
        self.observer.stage(Stage::SeparateBuilds, Some(mutants.len()));
        let mut unconfirmed = BTreeSet::new();
        for &(mutant, site) in mutants {
            let tests: Vec<_> = context.tests_for(mutant, site).collect();
            if context.selector.needs_verdict(mutant) || !tests.is_empty() {
                let only = self.enough_targets(context, mutant, &tests);
                let mut outcome = self.run_in_own_build(context, mutant, &tests, &only)?;
                // It is a kill only if the other targets compile too.
                if !only.is_empty()
                    && matches!(&outcome, Outcome::Tested(it) if it.failures().next().is_some())
                {
                    outcome = self.run_in_own_build(context, mutant, &tests, &[])?;
                }
                if let Outcome::Tested(tested) = &outcome {
                    let failed = tested.failures().map(|(test, _)| test);
                    unconfirmed.extend(failed.filter(|&test| {
                        let profile = &context.baseline.tests[test];
                        !profile.is_hermetic || profile.is_flaky || profile.has_waited
                    }));
                }
                context.selector.record(mutant, outcome)?;
            }
            self.observer.step();
        }
        // With the mutant compiled in, there was no way to see that they still pass without it.
        if !unconfirmed.is_empty() {
            let plain = self.build_unmutated(context.shared, None)?;
            for test in unconfirmed {
                context.confirmer.verify(&mut self.workers[0], &plain, test)?;
            }
        }
        Ok(())
    }

    /// A search for a kill mostly finds none, and for that the tests' own targets are enough.
    /// Empty where the whole build is needed, or costs little more.
    fn enough_targets<'c>(
        &self,
        context: &RunContext<'c>,
        mutant: usize,
        tests: &[usize],
    ) -> Vec<&'c TargetName> {
        let targets = tests.iter().map(|&test| &context.baseline.tests[test].id.target);
        let targets = BTreeSet::from_iter(targets);
        let is_enough = !context.selector.needs_verdict(mutant)
            && !self.settings.rebuild_each
            && 2 * targets.len() <= context.shared.binaries.len()
            && self.cargo.can_build_targets_alone();
        targets.into_iter().filter(|_| is_enough).collect()
    }

    fn run_in_own_build(
        &mut self,
        context: &RunContext<'_>,
        mutant: usize,
        tests: &[usize],
        only: &[&TargetName],
    ) -> Result<Outcome> {
        let SeparateBuild { binaries, refused } =
            self.build_separately(context.shared, mutant, only)?;
        let Some(binaries) = binaries else { return Ok(Outcome::Unviable) };
        let is_traced = context.shared.strategies[mutant] != BuildStrategy::Separate(None);
        let mut left = tests.to_vec();
        let build_was_refused = !refused.is_empty();
        let runs_away = AtomicBool::new(false);
        let mut tested = Tested { is_traced, refused, runs: Vec::new() };
        for is_hermetic in [true, false] {
            let is_due =
                |test: &mut usize| !is_hermetic || context.baseline.tests[*test].is_hermetic;
            let tests: Vec<_> = left.extract_if(.., is_due).collect();
            let results = worker::map(&mut self.workers, &tests, |worker, &test| {
                let subject = Subject {
                    mutant: &context.shared.mutants[mutant],
                    binaries: &binaries,
                    setting: None,
                    is_known_to_run_away: !context.selector.is_confirming()
                        && runs_away.load(Relaxed),
                };
                let result = if is_hermetic {
                    context.confirmer.hermetic(worker, subject, test)?
                } else {
                    context.confirmer.not_hermetic(worker, &self.scratch, subject, test)?
                };
                runs_away.fetch_or(matches!(result.end, End::Stopped | End::OutOfSteps), Relaxed);
                Ok(result)
            })?;
            if !is_hermetic && !tests.is_empty() {
                self.scratch.restore()?;
            }
            for (test, mut result) in tests.into_iter().zip(results) {
                if build_was_refused {
                    result.failure = result.failure.map(|_| Failure::after_a_refused_write());
                }
                if tested.add(test, result) {
                    left.push(test);
                }
            }
        }
        Ok(Outcome::Tested(tested))
    }
}

/// What every run of one [`MutationRunner::run_mutants`] shares.
struct RunContext<'a> {
    shared: &'a SharedBuild<'a>,
    baseline: &'a Baseline,
    selector: &'a dyn TestSelector,
    confirmer: KillConfirmer<'a>,
}

impl RunContext<'_> {
    /// The wanted tests that reach `site`. With no site, any test may be affected.
    fn tests_for(&self, mutant: usize, site: Option<usize>) -> impl Iterator<Item = usize> {
        let reaching =
            site.and_then(|site| self.baseline.coverage.get(&site)).into_iter().flatten();
        let all = 0..if site.is_none() { self.baseline.tests.len() } else { 0 };
        let repeated = reaching.copied().chain(all).flat_map(|test| {
            std::iter::repeat_n(
                test,
                self.selector.repeats(self.baseline.tests[test].cost.resources.time),
            )
        });
        repeated.filter(move |&test| self.wants(mutant, test))
    }

    /// Returns whether the test has yet to run without isolation.
    fn add(&self, mutant: usize, test: usize, result: TestResult, tested: &mut Tested) -> bool {
        if let Some(failure) = &result.failure {
            self.selector.note_failure(mutant, test, failure);
        }
        tested.add(test, result)
    }

    fn wants(&self, mutant: usize, test: usize) -> bool {
        !self.baseline.failing.contains_key(&test) && self.selector.wants(mutant, test)
    }
}
