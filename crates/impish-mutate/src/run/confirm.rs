//! Decides whether a test's failure is the mutant's doing.
//!
//! A hermetic test can't collide with another, so its result stands, and is only spot-checked for
//! flakiness. Any other test has to pass alone without the mutant, and then fail alone with it. So
//! has a hermetic one that waited on a clock or is known to be flaky.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, PoisonError, RwLock};

use anyhow::{Result, ensure};
use impish_workspace::cargo::TestBinary;
use impish_workspace::process::sandbox::end_strays;
use impish_workspace::scratch::Scratch;

use super::baseline::{Baseline, binary_of};
use super::cause::{Cause, Causes};
use super::clauses::{Violations, violations};
use super::flakes::Flaky;
use super::job::{End, Mode, Run, TestJob};
use super::limits::Cost;
use super::outcome::{Failure, TestResult};
use super::worker::Worker;
use crate::discover::Mutant;
use crate::runtime::slot::Setting;

/// A hermetic test runs again without the mutant after its first few failures, and then now and then.
const FIRST_CONTROLS: usize = 4;
const CONTROL_EVERY: usize = 16;
/// A test that is known to be flaky has to fail this many more times.
const REPEATS_IF_FLAKY: usize = 4;

pub(super) struct KillConfirmer<'a> {
    baseline: &'a Baseline,
    causes: Causes<'a>,
    /// Held for writing by a test that runs alone.
    exclusive: RwLock<()>,
    /// No test runs beside itself: both would use the same files, and could pass on the other's.
    test_locks: Vec<Mutex<()>>,
    collides: AtomicBool,
    failures: Vec<AtomicUsize>,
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

impl<'a> KillConfirmer<'a> {
    pub(super) fn new(baseline: &'a Baseline, causes: Causes<'a>) -> Self {
        Self {
            baseline,
            causes,
            exclusive: RwLock::default(),
            test_locks: baseline.tests.iter().map(|_| Mutex::default()).collect(),
            collides: baseline.collides.into(),
            failures: baseline.tests.iter().map(|_| AtomicUsize::default()).collect(),
        }
    }

    pub(super) fn hermetic(
        &self,
        worker: &mut Worker,
        subject: Subject<'_>,
        test: usize,
    ) -> Result<TestResult> {
        let job = self.job(subject, test, true)?;
        let Run { end, has_waited, .. } = worker.run(job)?;
        if end == End::Failed && (has_waited || self.baseline.tests[test].is_flaky) {
            return Ok(End::NotHermetic.into());
        }
        let result = self.classify(worker, subject, job, test, end)?;
        if end == End::Failed && subject.setting.is_some() {
            let failures = self.failures[test].fetch_add(1, Relaxed);
            if failures < FIRST_CONTROLS || failures.is_multiple_of(CONTROL_EVERY) {
                let control = worker.run(self.control(job, test))?.end;
                self.expect_a_pass(worker, test, control)?;
            }
        }
        Ok(result)
    }

    pub(super) fn not_hermetic(
        &self,
        worker: &mut Worker,
        scratch: &Scratch,
        subject: Subject<'_>,
        test: usize,
    ) -> Result<TestResult> {
        let job = self.job(subject, test, false)?;
        let alone = || self.exclusive.write().unwrap_or_else(PoisonError::into_inner);
        let first = if self.collides.load(Relaxed) {
            let _exclusive = alone();
            worker.run(job)?.end
        } else {
            let _test_lock = self.test_locks[test].lock().unwrap_or_else(PoisonError::into_inner);
            let _exclusive = self.exclusive.read().unwrap_or_else(PoisonError::into_inner);
            worker.run(job)?.end
        };
        let refused = worker.refused.clone();
        if first == End::Passed {
            return Ok(TestResult { refused, ..first.into() });
        }
        let _exclusive = alone();
        if first != End::Failed {
            end_strays();
        }
        if first == End::OutOfSteps {
            return Ok(TestResult { refused, ..first.into() });
        }
        scratch.check_space()?;
        if subject.setting.is_none() {
            scratch.restore()?;
        } else if worker.run(self.control(job, test))?.end != End::Passed {
            // The mutant's run may have left a file or a process in the way.
            end_strays();
            scratch.restore()?;
            let control = worker.run(self.control(job, test))?.end;
            self.expect_a_pass(worker, test, control)?;
        }
        let mut second = worker.run(job)?.end;
        self.collides.fetch_or(second == End::Passed, Relaxed);
        let repeats = if self.baseline.tests[test].is_flaky { REPEATS_IF_FLAKY } else { 0 };
        for _ in 0..repeats {
            if second == End::Failed {
                scratch.restore()?;
                second = worker.run(job)?.end;
            }
        }
        if second == End::Stopped {
            end_strays();
        }
        if second == End::Failed && self.baseline.tests[test].expected_violations.is_some() {
            scratch.restore()?;
        }
        let refused = &refused | &worker.refused;
        if second == End::Failed && !refused.is_empty() {
            let failure = Some(Failure::after_a_refused_write());
            return Ok(TestResult { end: second, failure, refused });
        }
        Ok(TestResult { refused, ..self.classify(worker, subject, job, test, second)? })
    }

    /// Call it straight after the run. Where there are clauses, a failed test runs once more.
    fn classify(
        &self,
        worker: &mut Worker,
        subject: Subject<'_>,
        mut job: TestJob<'_>,
        test: usize,
        end: End,
    ) -> Result<TestResult> {
        if end != End::Failed {
            return Ok(end.into());
        }
        let profile = &self.baseline.tests[test];
        let mut broken = Violations::new();
        if let Some(expected) = &profile.expected_violations {
            broken = violations(&worker.output()?);
            job = job.waiving_promises();
            let waived = self.run_again(worker, job)?;
            broken.extend(violations(&worker.output()?));
            broken.retain(|place, _| !expected.contains_key(place));
            if waived == End::NotHermetic {
                return Ok(waived.into());
            } else if waived != End::Failed {
                let cause = Cause::Assertion;
                let broken = broken.into_values().collect();
                let failure = Failure { cause, at: None, broken, is_due_to_a_promise: true };
                return Ok(TestResult { failure: Some(failure), ..end.into() });
            }
        }
        let panics = worker.panics()?;
        let with_backtraces = || {
            self.run_again(worker, job.with_backtraces())?;
            worker.panics()
        };
        let (cause, at) = self.causes.of(
            subject.mutant,
            subject.setting.is_some(),
            profile,
            &panics,
            with_backtraces,
        )?;
        let broken = broken.into_values().collect();
        let failure = Failure { cause, at, broken, is_due_to_a_promise: false };
        Ok(TestResult { failure: Some(failure), ..end.into() })
    }

    /// Only while no other test runs that is not hermetic.
    fn run_again(&self, worker: &mut Worker, job: TestJob<'_>) -> Result<End> {
        let end = worker.run(job)?.end;
        if !job.is_hermetic && matches!(end, End::Stopped | End::OutOfSteps) {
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
        let end = worker.run(self.plain_job(plain, test)?)?.end;
        self.expect_a_pass(worker, test, end)
    }

    fn expect_a_pass(&self, worker: &Worker, test: usize, end: End) -> Result<()> {
        let id = &self.baseline.tests[test].id;
        let has_passed = matches!(end, End::Passed | End::NotHermetic);
        ensure!(has_passed, Flaky { test: id.clone(), output: worker.output()? });
        Ok(())
    }

    fn job<'t>(
        &'t self,
        subject: Subject<'t>,
        test: usize,
        is_hermetic: bool,
    ) -> Result<TestJob<'t>> {
        let limits = if subject.is_known_to_run_away { Cost::short_limits } else { Cost::limits };
        Ok(TestJob {
            setting: subject.setting.unwrap_or_default(),
            limits: limits(self.baseline.tests[test].cost),
            is_hermetic,
            mode: self.baseline.tests[test].mode,
            ..self.plain_job(subject.binaries, test)?
        })
    }

    fn plain_job<'t>(&'t self, binaries: &'t [TestBinary], test: usize) -> Result<TestJob<'t>> {
        let profile = &self.baseline.tests[test];
        Ok(TestJob {
            binary: binary_of(binaries, &profile.id)?,
            test: &profile.id.name,
            setting: Setting::default(),
            limits: profile.cost.limits(),
            is_hermetic: false,
            guard: profile.guard,
            mode: Mode::default(),
            is_a_control: false,
        })
    }

    fn control<'t>(&self, job: TestJob<'t>, test: usize) -> TestJob<'t> {
        let limits = Cost { steps: 0, ..self.baseline.tests[test].cost.limits() };
        TestJob { setting: Setting::default(), limits, is_a_control: true, ..job }
    }
}
