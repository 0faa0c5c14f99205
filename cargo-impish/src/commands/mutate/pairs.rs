//! Runs chosen tests on chosen mutants, and hands back what happened.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use impish_mutate::run::{self, Baseline, MutationRunner, Outcome, SharedBuild};

/// A test is repeated for about this long, within the bounds of its [`Repeats`].
const REPEAT_FOR: Duration = Duration::from_millis(500);

/// Mutants and tests are named by their indices.
pub(super) struct Selection<'a> {
    pub(super) wants: &'a (dyn Fn(usize, usize) -> bool + Sync),
    /// Whether a mutant is worth a build of its own even when no wanted test reaches it.
    pub(super) builds: &'a (dyn Fn(usize) -> bool + Sync),
    pub(super) repeats: Repeats,
}

#[derive(Clone, Copy)]
pub(super) enum Repeats {
    Once,
    Few,
    Many,
}

struct Collector<'a> {
    selection: &'a Selection<'a>,
    outcomes: Mutex<BTreeMap<usize, Outcome>>,
}

impl Selection<'_> {
    pub(super) fn run(
        &self,
        runner: &mut MutationRunner<'_>,
        shared: &SharedBuild<'_>,
        baseline: &Baseline,
    ) -> Result<BTreeMap<usize, Outcome>> {
        let collector = Collector { selection: self, outcomes: Mutex::default() };
        runner.run_mutants(shared, baseline, &collector)?;
        Ok(collector.outcomes.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

impl run::TestSelector for Collector<'_> {
    fn wants(&self, mutant: usize, test: usize) -> bool {
        (self.selection.wants)(mutant, test)
    }

    fn needs_verdict(&self, mutant: usize) -> bool {
        (self.selection.builds)(mutant)
    }

    fn is_confirming(&self) -> bool {
        !matches!(self.selection.repeats, Repeats::Once)
    }

    fn repeats(&self, time: Duration) -> usize {
        let affordable = REPEAT_FOR.div_duration_f64(time) as usize;
        match self.selection.repeats {
            Repeats::Once => 1,
            Repeats::Few => affordable.clamp(1, 3),
            Repeats::Many => affordable.clamp(4, 12),
        }
    }

    fn record(&self, mutant: usize, outcome: Outcome) -> Result<()> {
        self.outcomes.lock().unwrap_or_else(PoisonError::into_inner).insert(mutant, outcome);
        Ok(())
    }
}
