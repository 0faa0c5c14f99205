//! Runs chosen tests on chosen mutants, and hands back what happened.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use impish_mutate::discover::Mutant;
use impish_mutate::run::{self, Baseline, MutationRunner, Outcome, SharedBuild};
use impish_workspace::os::interrupt::OutOfTime;

use crate::args::Shard;
use crate::project::finding::{Finding, Id};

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
    outcomes: Mutex<&'a mut Outcomes>,
}

/// By mutant.
pub(super) type Outcomes = BTreeMap<usize, Outcome>;

impl Selection<'_> {
    pub(super) fn run(
        &self,
        runner: &mut MutationRunner<'_>,
        shared: &SharedBuild<'_>,
        baseline: &Baseline,
    ) -> Result<Outcomes> {
        let mut outcomes = Outcomes::new();
        runner.run_mutants(
            shared,
            baseline,
            &Collector { selection: self, outcomes: Mutex::new(&mut outcomes) },
        )?;
        Ok(outcomes)
    }

    /// A test that turns out to be flaky is left out as a failing one is. If the time runs out,
    /// `outcomes` has those that are known.
    pub(super) fn run_without_flakes(
        &self,
        runner: &mut MutationRunner<'_>,
        shared: &SharedBuild<'_>,
        baseline: &mut Baseline,
        outcomes: &mut Outcomes,
    ) -> Result<()> {
        loop {
            outcomes.clear();
            let collector = Collector { selection: self, outcomes: Mutex::new(outcomes) };
            match runner.run_mutants(shared, baseline, &collector) {
                Err(error) => baseline.leave_out(error.downcast()?),
                done => return done,
            }
        }
    }
}

/// `None` if the time has run out.
pub(super) fn in_time<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is::<OutOfTime>() => Ok(None),
        result => result.map(Some),
    }
}

/// For an error from before the first mutant was tried.
pub(super) fn too_early(error: anyhow::Error) -> anyhow::Error {
    if !error.is::<OutOfTime>() {
        return error;
    }
    let finding =
        Finding::new(Id::OutOfTime, "the time ran out before any mutant of this version was tried");
    finding.help("run it again, and it goes on from here; if it gets no further, give it longer with --time").into()
}

/// For each mutant, whether it is the shard's. They are dealt out like cards, the costly ones first.
/// Neighbours cost much the same, so each shard gets a fair part of every function.
pub(super) fn in_shard(
    runner: &mut MutationRunner<'_>,
    mutants: &[Mutant],
    shard: Shard,
) -> Result<Vec<bool>> {
    let is_costly = runner.needs_own_build(mutants)?;
    let mut deck = Vec::from_iter(0..mutants.len());
    deck.sort_by_key(|&mutant| !is_costly[mutant]);
    let mut is_own = vec![false; mutants.len()];
    for (place, mutant) in deck.into_iter().enumerate() {
        // Each round starts one seat on, or one shard would get every `+` and another every `*`.
        is_own[mutant] = (place + place / shard.count) % shard.count == shard.index;
    }
    Ok(is_own)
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
