//! Runs each mutant against the tests that can notice it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;

use super::builds::Alone;
use super::cause::Causes;
use super::referee::{Flaky, Referee, Ruling, Subject};
use super::worker::End;
use super::{Baseline, Broken, Cause, Lab, Place, Shared, Stage, pool};
use crate::TargetName;
use crate::switch::{Setting, Way};

/// Says what is to be run, and takes the results. Mutants and tests are named by their indices.
pub trait Jury: Sync {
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
    /// Takes one mutant's outcome. It is void if [`Lab::judge`] then finds a test [`Flaky`].
    fn record(&self, mutant: usize, outcome: Outcome) -> Result<()>;
}

/// What became of a mutant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Its code is not part of the build.
    NotBuilt,
    /// It doesn't compile.
    Unviable,
    /// The wanted tests that reach it were run.
    Tested(Tested),
}

/// The tests that were run on a mutant.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tested {
    /// Whether it is known that they reach the mutant. In a constant, it isn't.
    pub is_traced: bool,
    /// One for each test, unless the jury had it repeated.
    pub runs: Vec<TestRun>,
    /// The files that the mutant has tried to change, and wasn't let.
    pub refused: BTreeSet<PathBuf>,
}

/// One test on one mutant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestRun {
    /// The test's index.
    pub test: usize,
    /// How it ended.
    pub outcome: TestOutcome,
}

/// How a test ended on a mutant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestOutcome {
    /// It noticed nothing.
    Passed,
    /// It failed or crashed.
    Failed(Failure),
    /// It was stopped at a limit.
    RanAway,
}

/// Why a test failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// Whether it objected, or only saw the code fall over.
    pub cause: Cause,
    /// Where it objected or the code panicked, if that is in the workspace.
    pub at: Option<Place>,
    /// The clauses that broke in it.
    pub broken: Vec<Broken>,
    /// Whether it doesn't fail with the clauses' promises waived.
    pub is_due_to_a_promise: bool,
}

/// A mutant whose sealed tests have run.
struct Unfinished {
    mutant: usize,
    setting: Setting,
    tested: Tested,
    left: Vec<usize>,
}

impl Failure {
    /// The test may have objected only to the refused write, which is our doing.
    pub(super) fn after_a_refusal() -> Self {
        Self { cause: Cause::Crash, at: None, broken: Vec::new(), is_due_to_a_promise: false }
    }
}

impl Tested {
    /// Each test that failed, with the reason.
    pub fn failures(&self) -> impl Iterator<Item = (usize, &Failure)> {
        self.runs.iter().filter_map(|run| match &run.outcome {
            TestOutcome::Failed(failure) => Some((run.test, failure)),
            _ => None,
        })
    }

    fn has_run_away(&self) -> bool {
        self.runs.iter().any(|run| run.outcome == TestOutcome::RanAway)
    }

    /// Returns whether the test has yet to run unsealed.
    fn add(&mut self, test: usize, Ruling { end, failure, refused }: Ruling) -> bool {
        self.refused.extend(refused);
        let outcome = match (end, failure) {
            (End::Unsealed, _) => return true,
            (_, Some(failure)) => TestOutcome::Failed(failure),
            (End::Passed, None) => TestOutcome::Passed,
            (_, None) => TestOutcome::RanAway,
        };
        self.runs.push(TestRun { test, outcome });
        false
    }
}

impl Lab<'_> {
    /// Tries the mutants, as far as possible in order. Tests with a red baseline are never run.
    pub fn judge(
        &mut self,
        shared: &Shared<'_>,
        baseline: &Baseline,
        jury: &dyn Jury,
    ) -> Result<()> {
        let (mut switched, mut separate) = (Vec::new(), Vec::new());
        for (mutant, &way) in shared.ways.iter().enumerate() {
            match way {
                Way::Switched(setting) => switched.push((mutant, setting)),
                Way::Separate(site) => separate.push((mutant, site)),
                Way::Same => jury.record(mutant, Outcome::Tested(Tested::default()))?,
                Way::Unviable => jury.record(mutant, Outcome::Unviable)?,
                Way::NotBuilt => jury.record(mutant, Outcome::NotBuilt)?,
            }
        }
        let (cargo, test_code) = (self.cargo.clone(), self.test_code.clone());
        let causes = Causes::new(&cargo, &test_code, shared, &self.scratch, &self.settings);
        let court = Court { shared, baseline, jury, referee: Referee::new(baseline, causes) };
        let judged = self.judge_switched(&court, &switched);
        let judged = judged.and_then(|()| self.judge_separate(&court, &separate));
        if let Some(flaky) = judged.as_ref().err().and_then(|it| it.downcast_ref::<Flaky>()) {
            self.flakes.add(&flaky.test)?;
        }
        judged
    }

    /// All sealed tests run first, while nothing can write to the files that they read.
    fn judge_switched(&mut self, court: &Court<'_>, mutants: &[(usize, Setting)]) -> Result<()> {
        let has_tests = |&(mutant, setting): &(usize, Setting)| {
            court.tests_for(mutant, Some(setting.site)).next().is_some()
        };
        if mutants.iter().any(has_tests) {
            self.bring_back_shared_build()?;
        }
        self.observer.stage(Stage::Running, Some(mutants.len()));
        self.connect_workers(court.shared.is_switched.then_some(court.shared))?;
        let (observer, scratch) = (self.observer, &self.scratch);
        let subject = |mutant: usize, setting, tested: &Tested| Subject {
            mutant: &court.shared.mutants[mutant],
            binaries: &court.shared.binaries,
            setting: Some(setting),
            is_known_to_run_away: court.shortens_limits() && tested.has_run_away(),
        };
        let finish = |mutant, tested| {
            observer.step();
            court.jury.record(mutant, Outcome::Tested(tested))
        };
        let unfinished = pool::map(&mut self.workers, mutants, |worker, &(mutant, setting)| {
            let (mut tested, mut left) =
                (Tested { is_traced: true, ..Tested::default() }, Vec::new());
            for test in court.tests_for(mutant, Some(setting.site)) {
                let subject = subject(mutant, setting, &tested);
                let ruling = match court.baseline.tests[test].is_sealed {
                    true => court.referee.sealed(worker, subject, test)?,
                    false => End::Unsealed.into(),
                };
                left.extend(tested.add(test, ruling).then_some(test));
            }
            if left.is_empty() {
                return finish(mutant, tested).map(|()| None);
            }
            Ok(Some(Unfinished { mutant, setting, tested, left }))
        })?;
        let unfinished: Vec<_> = unfinished.into_iter().flatten().collect();
        pool::map(
            &mut self.workers,
            &unfinished,
            |worker, Unfinished { mutant, setting, tested, left }| {
                let mut tested = tested.clone();
                for &test in left.iter().filter(|&&test| court.wants(*mutant, test)) {
                    let subject = subject(*mutant, *setting, &tested);
                    tested.add(test, court.referee.unsealed(worker, scratch, subject, test)?);
                }
                finish(*mutant, tested)
            },
        )?;
        if !unfinished.is_empty() {
            self.scratch.restore()?;
        }
        Ok(())
    }

    fn judge_separate(
        &mut self,
        court: &Court<'_>,
        mutants: &[(usize, Option<usize>)],
    ) -> Result<()> {
        self.observer.stage(Stage::SeparateBuilds, Some(mutants.len()));
        let mut accusers = BTreeSet::new();
        for &(mutant, site) in mutants {
            let tests: Vec<_> = court.tests_for(mutant, site).collect();
            if court.jury.needs_verdict(mutant) || !tests.is_empty() {
                let only = self.enough_targets(court, mutant, &tests);
                let mut outcome = self.try_alone(court, mutant, &tests, &only)?;
                // It is a kill only if the other targets compile too.
                if !only.is_empty()
                    && matches!(&outcome, Outcome::Tested(it) if it.failures().next().is_some())
                {
                    outcome = self.try_alone(court, mutant, &tests, &[])?;
                }
                if let Outcome::Tested(tested) = &outcome {
                    let failed = tested.failures().map(|(test, _)| test);
                    accusers.extend(failed.filter(|&test| {
                        let profile = &court.baseline.tests[test];
                        !profile.is_sealed || profile.is_flaky || profile.has_waited
                    }));
                }
                court.jury.record(mutant, outcome)?;
            }
            self.observer.step();
        }
        // With the mutant compiled in, there was no way to see that they still pass without it.
        if !accusers.is_empty() {
            let plain = self.build_unmutated(court.shared, None)?;
            for test in accusers {
                court.referee.verify(&mut self.workers[0], &plain, test)?;
            }
        }
        Ok(())
    }

    /// A search for a kill mostly finds none, and for that the tests' own targets are enough.
    /// Empty where the whole build is needed, or costs little more.
    fn enough_targets<'c>(
        &self,
        court: &Court<'c>,
        mutant: usize,
        tests: &[usize],
    ) -> Vec<&'c TargetName> {
        let targets = tests.iter().map(|&test| &court.baseline.tests[test].id.target);
        let targets = BTreeSet::from_iter(targets);
        let is_enough = !court.jury.needs_verdict(mutant)
            && !self.settings.rebuild_each
            && 2 * targets.len() <= court.shared.binaries.len()
            && self.cargo.can_build_targets_alone();
        targets.into_iter().filter(|_| is_enough).collect()
    }

    fn try_alone(
        &mut self,
        court: &Court<'_>,
        mutant: usize,
        tests: &[usize],
        only: &[&TargetName],
    ) -> Result<Outcome> {
        let Alone { binaries, refused } = self.build_alone(court.shared, mutant, only)?;
        let Some(binaries) = binaries else { return Ok(Outcome::Unviable) };
        let is_traced = court.shared.ways[mutant] != Way::Separate(None);
        let (mut left, is_built_amiss) = (tests.to_vec(), !refused.is_empty());
        let (runs_away, mut tested) =
            (AtomicBool::new(false), Tested { is_traced, refused, runs: Vec::new() });
        for is_sealed in [true, false] {
            let is_due = |test: &mut usize| !is_sealed || court.baseline.tests[*test].is_sealed;
            let tests: Vec<_> = left.extract_if(.., is_due).collect();
            let rulings = pool::map(&mut self.workers, &tests, |worker, &test| {
                let subject = Subject {
                    mutant: &court.shared.mutants[mutant],
                    binaries: &binaries,
                    setting: None,
                    is_known_to_run_away: court.shortens_limits() && runs_away.load(Relaxed),
                };
                let ruling = match is_sealed {
                    true => court.referee.sealed(worker, subject, test)?,
                    false => court.referee.unsealed(worker, &self.scratch, subject, test)?,
                };
                runs_away.fetch_or(matches!(ruling.end, End::Stopped | End::OutOfSteps), Relaxed);
                Ok(ruling)
            })?;
            if !is_sealed && !tests.is_empty() {
                self.scratch.restore()?;
            }
            for (test, mut ruling) in tests.into_iter().zip(rulings) {
                if is_built_amiss {
                    ruling.failure = ruling.failure.map(|_| Failure::after_a_refusal());
                }
                left.extend(tested.add(test, ruling).then_some(test));
            }
        }
        Ok(Outcome::Tested(tested))
    }
}

/// What every run of one [`Lab::judge`] shares.
struct Court<'a> {
    shared: &'a Shared<'a>,
    baseline: &'a Baseline,
    jury: &'a dyn Jury,
    referee: Referee<'a>,
}

impl Court<'_> {
    /// The wanted tests that reach `site`. With no site, any test may be affected.
    fn tests_for(&self, mutant: usize, site: Option<usize>) -> impl Iterator<Item = usize> {
        let reaching = site.and_then(|site| self.baseline.reach.get(&site)).into_iter().flatten();
        let all = 0..if site.is_none() { self.baseline.tests.len() } else { 0 };
        let repeated = reaching.copied().chain(all).flat_map(|test| {
            std::iter::repeat_n(test, self.jury.repeats(self.baseline.tests[test].cost.time))
        });
        repeated.filter(move |&test| self.wants(mutant, test))
    }

    fn shortens_limits(&self) -> bool {
        !self.jury.is_confirming()
    }

    fn wants(&self, mutant: usize, test: usize) -> bool {
        !self.baseline.red.contains_key(&test) && self.jury.wants(mutant, test)
    }
}
