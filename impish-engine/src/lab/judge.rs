//! Runs each mutant against the tests that can notice it.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;

use super::referee::{Referee, Ruling, Subject};
use super::worker::End;
use super::{Baseline, Broken, Lab, Shared, Stage, pool};
use crate::TargetName;
use crate::switch::{Setting, Way};

/// Says what is to be run, and takes the results. Mutants and tests are named by their indices.
pub trait Jury: Sync {
    /// Whether to try this test on this mutant. It is asked just before the run.
    fn wants(&self, mutant: usize, test: usize) -> bool;
    /// Whether the mutant is worth a build even when no wanted test reaches it.
    fn needs_verdict(&self, mutant: usize) -> bool;
    /// Takes one mutant's outcome. It is void if [`Lab::judge`] then finds a test [`Flaky`](super::Flaky).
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
    /// Those that noticed nothing.
    pub passed: Vec<usize>,
    /// Those that failed or crashed.
    pub failed: Vec<usize>,
    /// Those that were stopped at a limit.
    pub ran_away: Vec<usize>,
    /// Those of `failed` that don't fail with the clauses' promises waived.
    pub failed_by_promise: Vec<usize>,
    /// The clauses that broke, each with the test that it broke in.
    pub broken: Vec<(usize, Broken)>,
}

/// A mutant whose sealed tests have run.
struct Unfinished {
    mutant: usize,
    setting: Setting,
    tested: Tested,
    left: Vec<usize>,
}

impl Tested {
    /// Returns whether the test has yet to run unsealed.
    fn add(&mut self, test: usize, Ruling { end, breaches, is_due_to_a_promise }: Ruling) -> bool {
        self.failed_by_promise.extend(is_due_to_a_promise.then_some(test));
        self.broken.extend(breaches.into_values().map(|broken| (test, broken)));
        match end {
            End::Passed => self.passed.push(test),
            End::Failed => self.failed.push(test),
            End::OutOfSteps | End::Stopped => self.ran_away.push(test),
            End::Unsealed => {}
        }
        end == End::Unsealed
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
        let court = Court { shared, baseline, jury, referee: Referee::new(baseline) };
        self.judge_switched(&court, &switched)?;
        self.judge_separate(&court, &separate)
    }

    /// All sealed tests run first, while nothing can write to the files that they read.
    fn judge_switched(&mut self, court: &Court<'_>, mutants: &[(usize, Setting)]) -> Result<()> {
        self.observer.stage(Stage::Running, Some(mutants.len()));
        self.connect_workers(court.shared.is_switched.then_some(court.shared))?;
        let (observer, scratch) = (self.observer, &self.scratch);
        let subject = |setting, tested: &Tested| Subject {
            binaries: &court.shared.binaries,
            setting: Some(setting),
            is_known_to_run_away: !tested.ran_away.is_empty(),
        };
        let finish = |mutant, tested| {
            observer.step();
            court.jury.record(mutant, Outcome::Tested(tested))
        };
        let unfinished = pool::map(&mut self.workers, mutants, |worker, &(mutant, setting)| {
            let (mut tested, mut left) =
                (Tested { is_traced: true, ..Tested::default() }, Vec::new());
            for test in court.tests_for(mutant, Some(setting.site)) {
                let ruling = match court.baseline.tests[test].is_sealed {
                    true => court.referee.sealed(worker, subject(setting, &tested), test)?,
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
                    let subject = subject(*setting, &tested);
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
                    && matches!(&outcome, Outcome::Tested(it) if !it.failed.is_empty())
                {
                    outcome = self.try_alone(court, mutant, &tests, &[])?;
                }
                if let Outcome::Tested(tested) = &outcome {
                    let is_unsealed = |test: &&usize| !court.baseline.tests[**test].is_sealed;
                    accusers.extend(tested.failed.iter().filter(is_unsealed));
                }
                court.jury.record(mutant, outcome)?;
            }
            self.observer.step();
        }
        // With the mutant compiled in, there was no way to see that they still pass without it.
        if !accusers.is_empty() {
            let plain = self.build_alone(court.shared, None, &[])?.unwrap_or_default();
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
        let Some(binaries) = self.build_alone(court.shared, Some(mutant), only)? else {
            return Ok(Outcome::Unviable);
        };
        let is_traced = court.shared.ways[mutant] != Way::Separate(None);
        let mut left = tests.to_vec();
        let (runs_away, mut tested) =
            (AtomicBool::new(false), Tested { is_traced, ..Tested::default() });
        for is_sealed in [true, false] {
            let is_due = |test: &mut usize| !is_sealed || court.baseline.tests[*test].is_sealed;
            let tests: Vec<_> = left.extract_if(.., is_due).collect();
            let rulings = pool::map(&mut self.workers, &tests, |worker, &test| {
                let is_known_to_run_away = runs_away.load(Relaxed);
                let subject = Subject { binaries: &binaries, setting: None, is_known_to_run_away };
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
            for (test, ruling) in tests.into_iter().zip(rulings) {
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
        reaching.copied().chain(all).filter(move |&test| self.wants(mutant, test))
    }

    fn wants(&self, mutant: usize, test: usize) -> bool {
        !self.baseline.red.contains_key(&test) && self.jury.wants(mutant, test)
    }
}
