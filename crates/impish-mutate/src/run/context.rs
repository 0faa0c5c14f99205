//! Which tests a mutant gets, and where each result comes from: the store, or a run.

use std::time::Duration;

use anyhow::Result;
use impish_workspace::scratch::Scratch;

use super::baseline::Baseline;
use super::builds::SharedBuild;
use super::confirm::{KillConfirmer, Subject};
use super::estimate::Estimate;
use super::job::{End, Trace};
use super::outcome::{Earlier, Failure, Outcome, TestResult, Tested};
use super::reuse::{Pair, Reuse};
use super::worker::Worker;
use crate::schemata::BuildStrategy;

/// What starting a test's process adds to its time.
const START: Duration = Duration::from_micros(500);

/// Says what is to be run, and takes the results. Mutants and tests are named by their indices.
pub trait TestSelector: Sync {
    /// Whether to try this test on this mutant. It is asked just before the run.
    fn wants(&self, mutant: usize, test: usize) -> bool;
    /// Whether the mutant is worth a build even when no wanted test reaches it.
    fn needs_verdict(&self, mutant: usize) -> bool;
    /// Mutants of a lower rank are tried first.
    fn rank(&self, _mutant: usize) -> usize {
        0
    }
    /// Whether earlier results are being confirmed. Each run then gets its full limits, and is stored apart from the first.
    fn is_confirming(&self) -> bool {
        false
    }
    /// How often to run a test that takes this long, at most.
    fn repeats(&self, _: Duration) -> usize {
        1
    }
    /// Hears of a confirmed failure at once, so that it can do without the mutant's other tests.
    fn note_failure(&self, _mutant: usize, _test: usize, _failure: &Failure) {}

    /// Takes one mutant's outcome. It is void if [`super::MutationRunner::run_mutants`] then finds a test [`super::Flaky`].
    fn record(&self, mutant: usize, outcome: Outcome) -> Result<()>;
}

/// What every run of one [`super::MutationRunner::run_mutants`] shares.
pub(super) struct RunContext<'a> {
    pub(super) shared: &'a SharedBuild<'a>,
    pub(super) baseline: &'a Baseline,
    pub(super) selector: &'a dyn TestSelector,
    pub(super) confirmer: KillConfirmer<'a>,
    pub(super) reuse: Option<&'a Reuse>,
    pub(super) estimate: Estimate<'a>,
}

/// What the store has of a mutant's wanted tests.
pub(super) struct Recalled {
    pub(super) tested: Tested,
    /// How long the others take without a mutant. `None` if there are no others.
    pub(super) missing: Option<Duration>,
}

/// Whether a mutant that isn't switched has to be built.
pub(super) enum OwnBuild {
    Known(Outcome),
    Unwanted,
    /// With the time of the tests that are missing.
    Needed(Duration),
}

impl<'a> RunContext<'a> {
    /// The wanted tests that reach `site`. With no site, any test may be affected.
    pub(super) fn tests_for(
        &self,
        mutant: usize,
        site: Option<usize>,
    ) -> impl Iterator<Item = usize> {
        let reaching =
            site.and_then(|site| self.baseline.coverage.get(&site)).into_iter().flatten();
        let all = 0..if site.is_none() { self.baseline.tests.len() } else { 0 };
        let repeated = reaching
            .copied()
            .chain(all)
            .flat_map(|test| std::iter::repeat_n(test, self.selector.repeats(self.time_of(test))));
        repeated.filter(move |&test| self.wants(mutant, test))
    }

    pub(super) fn time_of(&self, test: usize) -> Duration {
        self.baseline.tests[test].cost.resources.time
    }

    pub(super) fn wants(&self, mutant: usize, test: usize) -> bool {
        !self.baseline.failing.contains_key(&test) && self.selector.wants(mutant, test)
    }

    pub(super) fn pair(
        &self,
        mutant: usize,
        test: usize,
        is_hermetic: bool,
        earlier: Earlier,
    ) -> Pair<'a> {
        let is_confirming = self.selector.is_confirming();
        Pair {
            mutant,
            test: &self.baseline.tests[test],
            is_hermetic,
            has_short_limits: earlier.has_run_away && !is_confirming,
            repeat: is_confirming.then_some(earlier.runs),
        }
    }

    /// Goes through a mutant's tests in the order in which they would run, and starts none.
    pub(super) fn recall(&self, mutant: usize, site: Option<usize>) -> Recalled {
        let mut recalled = Recalled {
            tested: Tested { is_traced: site.is_some(), ..Tested::default() },
            missing: None,
        };
        let mut recall = |test: usize, is_hermetic| {
            let pair = self.pair(mutant, test, is_hermetic, recalled.tested.before(test));
            let Some(result) = self.known(pair) else {
                *recalled.missing.get_or_insert_default() += self.time_of(test) + START;
                return false;
            };
            recalled.tested.add(test, result)
        };
        let mut left =
            Vec::from_iter(self.tests_for(mutant, site).filter(|&test| recall(test, true)));
        self.sort_later_tests(mutant, &mut left);
        for test in left {
            recall(test, false);
        }
        recalled
    }

    /// A kill counts only if the whole build is known to compile.
    pub(super) fn recall_separate(&self, mutant: usize, site: Option<usize>) -> OwnBuild {
        let Recalled { tested, missing } = self.recall(mutant, site);
        let must_compile =
            self.selector.needs_verdict(mutant) || tested.failures().next().is_some();
        match (self.reuse.and_then(|reuse| reuse.is_viable(mutant)), missing) {
            (Some(false), _) => OwnBuild::Known(Outcome::Unviable),
            (Some(true), None) => OwnBuild::Known(Outcome::Tested(tested)),
            (None, None) if !must_compile && tested.runs.is_empty() => OwnBuild::Unwanted,
            (None, None) if !must_compile => OwnBuild::Known(Outcome::Tested(tested)),
            _ => OwnBuild::Needed(missing.unwrap_or_default()),
        }
    }

    /// Of those that aren't hermetic, each failure is confirmed by a whole run, and the first may be
    /// enough. Where all are wanted, their order must not hang on the clock, since it decides their limits.
    pub(super) fn sort_later_tests(&self, mutant: usize, tests: &mut [usize]) {
        if !self.selector.needs_verdict(mutant) {
            tests.sort_by_key(|&test| self.time_of(test));
        }
    }

    fn known(&self, pair: Pair<'_>) -> Option<TestResult> {
        if pair.is_hermetic && !pair.test.is_hermetic {
            return Some(End::NotHermetic.into());
        }
        // In its own build a mutant's tests run side by side, so one may have missed the short limits.
        let is_separate = matches!(self.shared.strategies[pair.mutant], BuildStrategy::Separate(_));
        let other = (is_separate && pair.has_short_limits)
            .then_some(Pair { has_short_limits: false, ..pair });
        [pair].into_iter().chain(other).find_map(|pair| self.reuse?.find(pair))
    }

    /// From the store, or else by running it. Only a run has a trace.
    pub(super) fn result(
        &self,
        worker: &mut Worker,
        scratch: &Scratch,
        subject: Subject<'_>,
        test: usize,
        pair: Pair<'_>,
    ) -> Result<(TestResult, Option<Trace>)> {
        if let Some(known) = self.known(pair) {
            return Ok((known, None));
        }
        worker.trace = Trace::default();
        let subject = Subject { is_known_to_run_away: pair.has_short_limits, ..subject };
        let result = if pair.is_hermetic {
            self.confirmer.hermetic(worker, subject, test)?
        } else {
            self.confirmer.not_hermetic(worker, scratch, subject, test)?
        };
        self.estimate.advance(self.time_of(test) + START);
        Ok((result, Some(std::mem::take(&mut worker.trace))))
    }

    /// Returns whether the test has yet to run without isolation.
    pub(super) fn add(
        &self,
        mutant: usize,
        test: usize,
        result: TestResult,
        tested: &mut Tested,
    ) -> bool {
        if let Some(failure) = &result.failure {
            self.selector.note_failure(mutant, test, failure);
        }
        tested.add(test, result)
    }

    pub(super) fn record(&self, mutant: usize, outcome: Outcome) -> Result<()> {
        self.flush()?;
        self.selector.record(mutant, outcome)
    }

    pub(super) fn flush(&self) -> Result<()> {
        self.reuse.map_or(Ok(()), Reuse::flush)
    }
}
