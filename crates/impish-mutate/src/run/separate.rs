//! Runs the mutants that each need a build of their own.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;
use impish_workspace::cargo::TargetName;
use impish_workspace::process::progress::Stage;

use super::MutationRunner;
use super::confirm::Subject;
use super::context::{OwnBuild, RunContext};
use super::job::{End, Trace};
use super::outcome::{Earlier, Failure, Outcome, TestResult, Tested};
use super::own_build::SeparateBuild;
use super::reuse::Pair;
use super::worker;
use crate::schemata::BuildStrategy;

struct Built<'a> {
    outcome: Outcome,
    doubtful: Vec<DoubtfulFailure<'a>>,
}

/// Of a test that may fail by chance. It counts once the test has passed without a mutant.
struct DoubtfulFailure<'a> {
    test: usize,
    pair: Pair<'a>,
    result: TestResult,
    trace: Trace,
    can_be_stored: bool,
}

impl MutationRunner<'_> {
    pub(super) fn run_separately(
        &mut self,
        context: &RunContext<'_>,
        mutants: &[(usize, Option<usize>)],
    ) -> Result<()> {
        self.observer.stage(Stage::SeparateBuilds, Some(mutants.len()));
        let mut unverified = Vec::new();
        // Each check costs a build, and a run that is stopped loses what has had none.
        let mut batch = 1;
        for &(mutant, site) in mutants {
            // Since it was planned, a search may have ended that wanted the missing tests.
            match context.recall_separate(mutant, site) {
                OwnBuild::Known(outcome) => context.record(mutant, outcome)?,
                OwnBuild::Unwanted => {}
                OwnBuild::Needed(_) => match self.build_and_run(context, mutant, site)? {
                    built if built.doubtful.is_empty() => context.record(mutant, built.outcome)?,
                    built => unverified.push((mutant, built)),
                },
            }
            if unverified.len() == batch {
                self.verify_and_record(context, std::mem::take(&mut unverified))?;
                batch *= 4;
            }
            self.observer.step();
        }
        self.verify_and_record(context, unverified)
    }

    /// With the mutant compiled in, there was no way to see that its tests still pass without it.
    fn verify_and_record(
        &mut self,
        context: &RunContext<'_>,
        mutants: Vec<(usize, Built<'_>)>,
    ) -> Result<()> {
        if mutants.is_empty() {
            return Ok(());
        }
        let plain = self.build_unmutated(context.shared, None)?;
        for test in
            BTreeSet::from_iter(mutants.iter().flat_map(|(_, it)| &it.doubtful).map(|it| it.test))
        {
            context.confirmer.verify(&mut self.workers[0], &plain, test)?;
        }
        for (mutant, Built { outcome, doubtful }) in mutants {
            if let Some(reuse) = context.reuse {
                for it in doubtful.iter().filter(|it| it.can_be_stored) {
                    reuse.add(self.project(), it.pair, &it.result, &it.trace, false);
                }
            }
            context.record(mutant, outcome)?;
        }
        Ok(())
    }

    fn build_and_run<'c>(
        &mut self,
        context: &RunContext<'c>,
        mutant: usize,
        site: Option<usize>,
    ) -> Result<Built<'c>> {
        let tests: Vec<_> = context.tests_for(mutant, site).collect();
        let only = self.enough_targets(context, mutant, &tests);
        let built = self.run_in_own_build(context, mutant, &tests, &only)?;
        let is_a_kill =
            matches!(&built.outcome, Outcome::Tested(it) if it.failures().next().is_some());
        // It is one only if the other targets compile too.
        if is_a_kill && !only.is_empty() {
            return self.run_in_own_build(context, mutant, &tests, &[]);
        }
        Ok(built)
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
            && !targets.contains(&TargetName::Doc)
            && 2 * targets.len() <= context.shared.binaries.len()
            && self.cargo.can_build_targets_alone();
        targets.into_iter().filter(|_| is_enough).collect()
    }

    fn run_in_own_build<'c>(
        &mut self,
        context: &RunContext<'c>,
        mutant: usize,
        tests: &[usize],
        only: &[&TargetName],
    ) -> Result<Built<'c>> {
        let start = Instant::now();
        let SeparateBuild { binaries, refused } =
            self.build_separately(context.shared, mutant, only)?;
        context.estimate.add_build(start.elapsed());
        let build_was_refused = !refused.is_empty();
        let reuse = context.reuse.filter(|_| !build_was_refused);
        // A part of the build can only show that it doesn't compile.
        if let Some(reuse) = reuse.filter(|_| only.is_empty() || binaries.is_none()) {
            reuse.add_build(mutant, binaries.is_some());
        }
        let Some(binaries) = binaries else {
            return Ok(Built { outcome: Outcome::Unviable, doubtful: Vec::new() });
        };
        let doubtful = Mutex::new(Vec::new());
        let is_traced = context.shared.strategies[mutant] != BuildStrategy::Separate(None);
        let (workers, project) = self.workers_and_project();
        let subject = Subject {
            mutant: &context.shared.mutants[mutant],
            binaries: &binaries,
            setting: None,
            is_known_to_run_away: false,
        };
        let runs_away = AtomicBool::new(false);
        let mut tested = Tested { is_traced, refused, ..Tested::default() };
        let mut left = tests.to_vec();
        for is_hermetic in [true, false] {
            let repeats = left.chunk_by(|a, b| a == b);
            let tests = Vec::from_iter(repeats.flat_map(|same| same.iter().copied().enumerate()));
            left.clear();
            let results = worker::map(workers, &tests, |worker, &(runs, test)| {
                if !context.wants(mutant, test) {
                    return Ok(None);
                }
                let earlier = Earlier { has_run_away: runs_away.load(Relaxed), runs };
                let pair = context.pair(mutant, test, is_hermetic, earlier);
                let (mut result, trace) =
                    context.result(worker, project.scratch, subject, test, pair)?;
                runs_away.fetch_or(matches!(result.end, End::Stopped | End::OutOfSteps), Relaxed);
                if build_was_refused {
                    result.failure = result.failure.map(|_| Failure::after_a_refused_write());
                }
                match (trace, reuse) {
                    (Some(trace), _)
                        if result.failure.is_some() && pair.test.may_fail_by_chance() =>
                    {
                        let failure = DoubtfulFailure {
                            test,
                            pair,
                            result: result.clone(),
                            trace,
                            can_be_stored: reuse.is_some(),
                        };
                        doubtful.lock().unwrap_or_else(PoisonError::into_inner).push(failure);
                    }
                    (Some(trace), Some(reuse)) => reuse.add(project, pair, &result, &trace, false),
                    _ => {}
                }
                if let Some(failure) = result.failure.as_ref().filter(|_| only.is_empty()) {
                    context.selector.note_failure(mutant, test, failure);
                }
                Ok(Some(result))
            })?;
            if !is_hermetic && !tests.is_empty() {
                project.scratch.restore()?;
            }
            for ((_, test), result) in tests.into_iter().zip(results) {
                if result.is_some_and(|result| tested.add(test, result)) {
                    left.push(test);
                }
            }
        }
        let doubtful = doubtful.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(Built { outcome: Outcome::Tested(tested), doubtful })
    }
}
