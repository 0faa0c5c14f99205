//! Runs two versions of a function on the same generated arguments, until they differ.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use impish_mir::program::Program;

use super::Thoroughness;
use crate::harness::draw::{BATCHES, Draw};
use crate::harness::seen::Seen;
use crate::harness::{Callable, Input, Outcome, Run, Runner};

/// A call that takes longer has no answer.
const SEARCH_LIMIT: Duration = Duration::from_millis(200);
pub(super) const CONFIRM_LIMIT: Duration = Duration::from_secs(5);
/// The new version gets this long for a call, and so many times what the old one took on average.
const LEAST_PATIENCE: Duration = Duration::from_millis(25);
const PATIENCE: u32 = 50;
/// A search ends after this many calls that only the old version answers.
const MAX_HANGS: usize = 4;
/// A batch ends after this many that it doesn't answer either.
const MAX_OLD_HANGS: usize = 12;
/// A witness is shrunk this often at most, each time by the best of this many simpler ones.
const MAX_SHRINKS: usize = 40;
const SIMPLER: usize = 100;
const EAGER_ROUNDS: usize = 4;
const MAX_SHRINKING_VALUES: usize = 1500;
/// A witness is run this often in each of this many processes, on each version.
const REPEATS: usize = 8;
const PROCESSES: usize = 3;

/// The old version's outcomes, which are kept for each version that is held against it.
pub(super) struct Baseline<'a> {
    pub(super) program: &'a Program,
    pub(super) callable: &'a Callable,
    runner: Runner<'a>,
    batches: Mutex<(Draw<'a>, Vec<Arc<Batch>>)>,
}

/// The calls that were answered.
#[derive(Default)]
struct Batch {
    calls: Vec<(Vec<Input>, Outcome)>,
    has_hung: bool,
    patience: Duration,
}

#[derive(Clone)]
pub(super) struct Witness {
    pub(super) arguments: Vec<Input>,
    pub(super) runs: [Run; 2],
}

pub(super) enum Found {
    Witness(Witness),
    /// A version gave two answers to these arguments.
    Unsteady(Vec<Input>),
}

#[derive(Default)]
pub(super) struct Tried {
    pub(super) found: Option<Found>,
    pub(super) agreed: usize,
    /// The calls whose result has a part that can't be shown.
    pub(super) unseen: usize,
    /// Arguments to which only the old version gave an answer, and what the new one did.
    pub(super) unanswered: Option<(Vec<Input>, String)>,
}

pub(super) struct Trial<'a, 'b> {
    pub(super) old: &'a Baseline<'b>,
    pub(super) new: Runner<'a>,
    /// Whether two outcomes that aren't alike will do for a witness.
    pub(super) is_telling: &'a dyn Fn(&Outcome, &Outcome) -> bool,
    pub(super) thoroughness: Thoroughness,
}

impl<'a> Baseline<'a> {
    pub(super) fn new(
        program: &'a Program,
        callable: &'a Callable,
        runner: Runner<'a>,
        draw: Draw<'a>,
    ) -> Self {
        Self { program, callable, runner, batches: Mutex::new((draw, Vec::new())) }
    }

    fn batch(&self, index: usize) -> Result<Arc<Batch>> {
        let (draw, batches) = &mut *self.batches.lock().unwrap_or_else(PoisonError::into_inner);
        while batches.len() <= index {
            let (count, is_gentle) = BATCHES[batches.len()];
            // What has hung once on such arguments would do so again.
            let is_hopeless = batches.iter().zip(BATCHES).any(|(it, (_, was_gentle))| {
                it.has_hung && (was_gentle || !is_gentle) && it.calls.len() < 30
            });
            let mut calls =
                draw.calls(&self.callable.parameters, batches.len() as u64, count, is_gentle);
            calls.retain(|_| !is_hopeless);
            let start = Instant::now();
            let outcomes = self.runner.run_on(&calls, SEARCH_LIMIT, MAX_OLD_HANGS)?;
            let has_hung = outcomes.iter().any(|it| matches!(it.run, Run::Unanswered(_)));
            let spent = if has_hung { Duration::ZERO } else { start.elapsed() };
            batches.push(Arc::new(Batch {
                patience: (LEAST_PATIENCE + spent * PATIENCE / calls.len().max(1) as u32)
                    .min(SEARCH_LIMIT),
                calls: calls.into_iter().zip(outcomes).filter(|it| it.1.run.counts()).collect(),
                has_hung,
            }));
        }
        Ok(batches[index].clone())
    }
}

/// `None` if the new version gave no answer.
fn are_alike(old: &Run, new: &Run) -> Option<bool> {
    Some(match (old, new) {
        (_, Run::Unanswered(_) | Run::Impossible(_)) => return None,
        (Run::Returned(old), Run::Returned(new)) => {
            old == new || Seen::read(old) == Seen::read(new)
        }
        (Run::Panicked { .. }, Run::Panicked { .. }) => !new.is_refused(),
        _ => false,
    })
}

/// The lower, the more a reader learns from it.
fn rank([old, new]: &[Run; 2]) -> usize {
    2 * usize::from(!matches!(old, Run::Returned(_)))
        + usize::from(!matches!(new, Run::Returned(_)))
}

impl Trial<'_, '_> {
    fn witness(&self, arguments: &[Input], old: &Outcome, new: &Outcome) -> Option<Witness> {
        let differs = old.run.counts()
            && are_alike(&old.run, &new.run) == Some(false)
            && (self.is_telling)(old, new);
        let runs = || [old.run.clone(), new.run.clone()];
        differs.then(|| Witness { arguments: arguments.to_vec(), runs: runs() })
    }

    /// Goes through the first `batches` of them.
    pub(super) fn search(&self, batches: usize) -> Result<Tried> {
        let mut tried = Tried::default();
        let mut hangs = 0;
        let mut best = None::<Witness>;
        for index in 0..batches.min(BATCHES.len()) {
            let batch = self.old.batch(index)?;
            let calls = Vec::from_iter(batch.calls.iter().map(|(arguments, _)| arguments));
            let outcomes = self.new.run_on(&calls, batch.patience, MAX_HANGS - 1 - hangs)?;
            let had_one = best.is_some();
            for ((arguments, old), new) in batch.calls.iter().zip(outcomes) {
                let is_hidden = matches!(&old.run, Run::Returned(shown) if Seen::hides(shown));
                *(if is_hidden { &mut tried.unseen } else { &mut tried.agreed }) +=
                    usize::from(are_alike(&old.run, &new.run) == Some(true));
                let found = self.witness(arguments, old, &new);
                best = best.into_iter().chain(found).min_by_key(|it| rank(&it.runs));
                if let Run::Unanswered(how) = new.run {
                    tried.unanswered.get_or_insert((arguments.clone(), how));
                    hangs += 1;
                }
            }
            if had_one || best.as_ref().is_some_and(|it| rank(&it.runs) < 2) || hangs >= MAX_HANGS {
                break;
            }
        }
        tried.found = best.map(|it| self.confirm(self.shrunk(it)?.arguments)).transpose()?;
        Ok(tried)
    }

    /// Runs arguments that the solver chose.
    pub(super) fn attempt(&self, arguments: Vec<Input>, tried: &mut Tried) -> Result<()> {
        let arguments = &arguments[..self.old.callable.parameters.len()];
        let old = self.old.runner.run_once(arguments, CONFIRM_LIMIT)?;
        let new = self.new.run_once(arguments, CONFIRM_LIMIT)?;
        if let Some(witness) = self.witness(arguments, &old, &new) {
            tried.found = Some(self.confirm(witness.arguments)?);
        }
        Ok(())
    }

    fn shrunk(&self, mut witness: Witness) -> Result<Witness> {
        let is_fixed = |it: &Input| it.has_conditions(self.old.program);
        let mut skipped = 0;
        for round in 0..MAX_SHRINKS {
            let arguments = &witness.arguments;
            let simpler = Input::simpler_calls(arguments, &is_fixed);
            // At first much can go, and one of the first few will do.
            let most = if round < EAGER_ROUNDS { SIMPLER / 5 } else { SIMPLER };
            let size: usize = arguments.iter().map(Input::size).sum();
            let count = most.min(10 + MAX_SHRINKING_VALUES / size.max(1));
            let calls = Vec::from_iter(simpler.skip(skipped).take(count));
            let patience = self.old.batch(0)?.patience;
            let old = self.old.runner.run(&calls, patience)?;
            let new = self.new.run(&calls, patience)?;
            let has_hung = old.iter().chain(&new).any(|it| matches!(it.run, Run::Unanswered(_)));
            let runs = calls.iter().zip(old.iter().zip(&new));
            let mut found = runs.filter_map(|(call, (old, new))| self.witness(call, old, new));
            match found.find(|it| rank(&it.runs) <= rank(&witness.runs)) {
                Some(simpler) => (witness, skipped) = (simpler, skipped.saturating_sub(count)),
                None if calls.len() < count || has_hung => break,
                None => skipped += count,
            }
        }
        Ok(witness)
    }

    /// The versions take turns, so that the time and the state of a process can't pass for a difference.
    fn confirm(&self, arguments: Vec<Input>) -> Result<Found> {
        let mut outcomes = [Vec::new(), Vec::new()];
        for _ in 0..if self.thoroughness == Thoroughness::Full { PROCESSES } else { 1 } {
            for (runner, outcomes) in [self.old.runner, self.new].iter().zip(&mut outcomes) {
                outcomes.extend(runner.run(&[&*arguments; REPEATS], CONFIRM_LIMIT)?);
            }
        }
        let is_steady = outcomes.iter().all(|all| all.iter().all(|it| it.run == all[0].run));
        let witness =
            self.witness(&arguments, &outcomes[0][0], &outcomes[1][0]).filter(|_| is_steady);
        Ok(witness.map_or(Found::Unsteady(arguments), Found::Witness))
    }
}
