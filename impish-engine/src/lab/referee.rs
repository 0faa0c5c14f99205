//! Decides whether a test's failure is the mutant's doing.
//!
//! A sealed test can't collide with another, so its result stands, and is only spot-checked for
//! flakiness. Any other test has to pass alone without the mutant, and then fail alone with it. So
//! has a sealed one that waited on a clock or is known to be flaky.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, RwLock};

use anyhow::Result;

use super::Failure;
use super::baseline::{Baseline, binary_of};
use super::cause::{Cause, Causes};
use super::clauses::{Breaches, breaches};
use super::worker::{Cost, End, Mode, Run, Trial, Worker};
use crate::sandbox::end_strays;
use crate::scratch::Scratch;
use crate::switch::Setting;
use crate::{Mutant, TestBinary, TestId};

/// A sealed test runs again without the mutant after its first few failures, and then now and then.
const FIRST_CONTROLS: usize = 4;
const CONTROL_EVERY: usize = 16;
/// A test that is known to be flaky has to fail this many more times.
const REPEATS_IF_FLAKY: usize = 4;

pub(super) struct Referee<'a> {
    baseline: &'a Baseline,
    causes: Causes<'a>,
    /// Held for writing by a test that runs alone.
    room: RwLock<()>,
    /// No test runs beside itself: both would use the same files, and could pass on the other's.
    turns: Vec<Mutex<()>>,
    collides: AtomicBool,
    failures: Vec<AtomicUsize>,
}

/// A test passed its baseline and later failed without a mutant. No result that it had a part in
/// can be trusted.
#[derive(Debug)]
pub struct Flaky {
    /// The test.
    pub test: TestId,
    /// What it printed.
    pub output: String,
}

/// A mutant, as it is run.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) mutant: &'a Mutant,
    pub(super) binaries: &'a [TestBinary],
    /// `None` when the mutant is compiled in for good.
    pub(super) setting: Option<Setting>,
    pub(super) is_known_to_run_away: bool,
}

/// How a test ended on a mutant.
pub(super) struct Ruling {
    pub(super) end: End,
    /// Why, if it failed.
    pub(super) failure: Option<Failure>,
    /// The files that the mutant has tried to change in vain.
    pub(super) refused: BTreeSet<PathBuf>,
}

impl From<End> for Ruling {
    fn from(end: End) -> Self {
        Self { end, failure: None, refused: BTreeSet::new() }
    }
}

impl<'a> Referee<'a> {
    pub(super) fn new(baseline: &'a Baseline, causes: Causes<'a>) -> Self {
        Self {
            baseline,
            causes,
            room: RwLock::default(),
            turns: baseline.tests.iter().map(|_| Mutex::default()).collect(),
            collides: baseline.collides.into(),
            failures: baseline.tests.iter().map(|_| AtomicUsize::default()).collect(),
        }
    }

    pub(super) fn sealed(
        &self,
        worker: &mut Worker,
        subject: Subject<'_>,
        test: usize,
    ) -> Result<Ruling> {
        let trial = self.trial(subject, test, true)?;
        let Run { end, has_waited, .. } = worker.run(trial)?;
        if end == End::Failed && (has_waited || self.baseline.tests[test].is_flaky) {
            return Ok(End::Unsealed.into());
        }
        let ruling = self.rule(worker, subject, trial, test, end)?;
        if end == End::Failed && subject.setting.is_some() {
            let failures = self.failures[test].fetch_add(1, Relaxed);
            if failures < FIRST_CONTROLS || failures.is_multiple_of(CONTROL_EVERY) {
                let control = worker.run(self.control(trial, test))?.end;
                self.expect_a_pass(worker, test, control)?;
            }
        }
        Ok(ruling)
    }

    pub(super) fn unsealed(
        &self,
        worker: &mut Worker,
        scratch: &Scratch,
        subject: Subject<'_>,
        test: usize,
    ) -> Result<Ruling> {
        let trial = self.trial(subject, test, false)?;
        let alone = || self.room.write().unwrap_or_else(PoisonError::into_inner);
        let first = if self.collides.load(Relaxed) {
            let _room = alone();
            worker.run(trial)?.end
        } else {
            let _turn = self.turns[test].lock().unwrap_or_else(PoisonError::into_inner);
            let _room = self.room.read().unwrap_or_else(PoisonError::into_inner);
            worker.run(trial)?.end
        };
        let refused = worker.refused().clone();
        if first == End::Passed {
            return Ok(Ruling { refused, ..first.into() });
        }
        let _room = alone();
        if first != End::Failed {
            end_strays();
        }
        if first == End::OutOfSteps {
            return Ok(Ruling { refused, ..first.into() });
        }
        scratch.check_space()?;
        if subject.setting.is_none() {
            scratch.restore()?;
        } else if worker.run(self.control(trial, test))?.end != End::Passed {
            // The mutant's run may have left a file or a process in the way.
            end_strays();
            scratch.restore()?;
            let control = worker.run(self.control(trial, test))?.end;
            self.expect_a_pass(worker, test, control)?;
        }
        let mut second = worker.run(trial)?.end;
        self.collides.fetch_or(second == End::Passed, Relaxed);
        let repeats = if self.baseline.tests[test].is_flaky { REPEATS_IF_FLAKY } else { 0 };
        for _ in 0..repeats {
            if second == End::Failed {
                scratch.restore()?;
                second = worker.run(trial)?.end;
            }
        }
        if second == End::Stopped {
            end_strays();
        }
        if second == End::Failed && self.baseline.tests[test].expected_breaches.is_some() {
            scratch.restore()?;
        }
        let refused = &refused | worker.refused();
        if second == End::Failed && !refused.is_empty() {
            return Ok(Ruling { end: second, failure: Some(Failure::after_a_refusal()), refused });
        }
        Ok(Ruling { refused, ..self.rule(worker, subject, trial, test, second)? })
    }

    /// Call it straight after the run. Where there are clauses, a failed test runs once more.
    fn rule(
        &self,
        worker: &mut Worker,
        subject: Subject<'_>,
        mut trial: Trial<'_>,
        test: usize,
        end: End,
    ) -> Result<Ruling> {
        if end != End::Failed {
            return Ok(end.into());
        }
        let profile = &self.baseline.tests[test];
        let mut broken = Breaches::new();
        if let Some(expected) = &profile.expected_breaches {
            broken = breaches(&worker.output()?);
            trial = trial.waiving_promises();
            let waived = self.run_again(worker, trial)?;
            broken.extend(breaches(&worker.output()?));
            broken.retain(|place, _| !expected.contains_key(place));
            match waived {
                End::Failed => {}
                End::Unsealed => return Ok(waived.into()),
                _ => {
                    let failure = Failure {
                        cause: Cause::Assertion,
                        at: None,
                        broken: broken.into_values().collect(),
                        is_due_to_a_promise: true,
                    };
                    return Ok(Ruling { failure: Some(failure), ..end.into() });
                }
            }
        }
        let panics = worker.panics()?;
        let with_backtraces = || {
            self.run_again(worker, trial.with_backtraces())?;
            worker.panics()
        };
        let (cause, at) = self.causes.of(subject.mutant, profile, &panics, with_backtraces)?;
        let broken = broken.into_values().collect();
        let failure = Failure { cause, at, broken, is_due_to_a_promise: false };
        Ok(Ruling { failure: Some(failure), ..end.into() })
    }

    /// Only while no other unsealed test runs.
    fn run_again(&self, worker: &mut Worker, trial: Trial<'_>) -> Result<End> {
        let end = worker.run(trial)?.end;
        if !trial.is_sealed && matches!(end, End::Stopped | End::OutOfSteps) {
            end_strays();
        }
        Ok(end)
    }

    /// Runs a test on binaries that hold no mutant.
    pub(super) fn verify(
        &self,
        worker: &mut Worker,
        plain: &[TestBinary],
        test: usize,
    ) -> Result<()> {
        let end = worker.run(self.plain_trial(plain, test)?)?.end;
        self.expect_a_pass(worker, test, end)
    }

    fn expect_a_pass(&self, worker: &Worker, test: usize, end: End) -> Result<()> {
        if !matches!(end, End::Passed | End::Unsealed) {
            return Err(Flaky {
                test: self.baseline.tests[test].id.clone(),
                output: worker.output()?,
            }
            .into());
        }
        Ok(())
    }

    fn trial<'t>(
        &'t self,
        subject: Subject<'t>,
        test: usize,
        is_sealed: bool,
    ) -> Result<Trial<'t>> {
        let limits = if subject.is_known_to_run_away { Cost::short_limits } else { Cost::limits };
        Ok(Trial {
            setting: subject.setting.unwrap_or_default(),
            limits: limits(self.baseline.tests[test].cost),
            is_sealed,
            ..self.plain_trial(subject.binaries, test)?
        })
    }

    fn plain_trial<'t>(&'t self, binaries: &'t [TestBinary], test: usize) -> Result<Trial<'t>> {
        let profile = &self.baseline.tests[test];
        Ok(Trial {
            binary: binary_of(binaries, &profile.id)?,
            test: &profile.id.name,
            setting: Setting::default(),
            limits: profile.cost.limits(),
            is_sealed: false,
            guard: profile.guard,
            mode: Mode::default(),
        })
    }

    fn control<'t>(&self, trial: Trial<'t>, test: usize) -> Trial<'t> {
        let limits = Cost { steps: 0, ..self.baseline.tests[test].cost.limits() };
        Trial { setting: Setting::default(), limits, ..trial }
    }
}

impl fmt::Display for Flaky {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} sometimes fails without a mutant", self.test.name)
    }
}

impl std::error::Error for Flaky {}
