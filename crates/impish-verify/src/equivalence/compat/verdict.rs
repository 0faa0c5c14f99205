//! The verdict on one pair of functions: from runs, from a proof, or from the proofs of its callees.

use anyhow::Result;
use impish_mir::program::{BodyId, Program};
use impish_mir::ty::Ty;

use super::{Pair, Versions};
use crate::equivalence::changes::{SignatureMatch, likeness};
use crate::equivalence::proof::{Proof, Question, looks_closer};
use crate::equivalence::trial::{Baseline, Found, Trial, Tried, Witness};
use crate::equivalence::{Comparison, Compatibility, Thoroughness};
use crate::harness::draw::{Access, BATCHES, Draw};
use crate::harness::naming::Namer;
use crate::harness::seen::Seen;
use crate::harness::{Callable, Harness, Input, Outcome, Run, Runner};
use crate::smt::solver::SolverProcess;
use crate::symex::executor::comparing::Version;

/// What a verdict leaves for a proof from the callees' proofs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ProofStatus {
    /// It is proved for every input, so its callers can assume it.
    Total,
    /// Nothing speaks for or against it.
    Open,
    Closed,
}

type Settled = (Comparison, ProofStatus);

impl Versions {
    /// Whether both versions have this function, with all that it runs.
    fn is_shared(&self, program: &Program, id: BodyId) -> bool {
        let key = program.key(id);
        let own = usize::from(std::ptr::eq(program, &self.programs[1]));
        let other = &self.programs[1 - own];
        let twin = other.ids().find(|&it| {
            other.bodies[it].digest == program.bodies[id].digest && other.key(it) == key
        });
        twin.is_some_and(|twin| {
            !self.has_changed(if own == 0 { [id, twin] } else { [twin, id] }, &|_, _| false)
        })
    }

    pub(super) fn settle(
        &self,
        pair: &Pair,
        harnesses: &[Harness],
        session: &mut SolverProcess<'_>,
    ) -> Result<Settled> {
        let [old, new] = &self.programs;
        session.turn_to(&new.title(pair.ids[1]));
        let (verdict, standing) = self.verdict(pair, harnesses, session)?;
        let name = new.title(pair.ids[1]);
        let old_name = old.title(pair.ids[0]);
        let at = new.span_of(pair.ids[1]);
        Ok((Comparison { name, old_name, at, verdict, queries: session.logged.clone() }, standing))
    }

    fn verdict(
        &self,
        pair: &Pair,
        harnesses: &[Harness],
        session: &mut SolverProcess<'_>,
    ) -> Result<(Compatibility, ProofStatus)> {
        let programs = self.programs.each_ref();
        let is_shared = |program: &Program, id: BodyId| self.is_shared(program, id);
        let versions =
            [0, 1].map(|side| Version { program: programs[side], id: pair.ids[side], mutant: 0 });
        let question = Question { versions, is_for_any_test: false, is_shared: &is_shared };
        let [old, new] = versions.map(|it| Callable::all(it.program, it.id));
        let runnable = self.runnable(pair, harnesses, old.iter().zip(&new));
        let baseline = runnable.as_ref().ok().map(|&(old, _)| {
            let bodies = versions
                .iter()
                .flat_map(|it| it.program.run_by(it.id).into_iter().map(|id| (it.program, id)));
            let runner = Runner { harness: &harnesses[0], case: &old.name, mutant: 0 };
            let draw = Draw::new(programs[0], Access::Private, bodies).with_examples_of(old.id);
            Baseline::new(programs[0], old, runner, draw)
        });
        // Where a constructor has changed, the two weren't given the same.
        let is_telling =
            |old: &Outcome, new: &Outcome| Seen::read(&old.given) == Seen::read(&new.given);
        let trial = baseline.as_ref().zip(runnable.as_ref().ok()).map(|(old, (_, new))| Trial {
            old,
            new: Runner { harness: &harnesses[1], case: &new.name, mutant: 0 },
            is_telling: &is_telling,
            thoroughness: Thoroughness::Full,
        });
        let mut tried =
            trial.as_ref().map_or(Ok(Tried::default()), |it| it.search(BATCHES.len()))?;
        let unproved = match (&tried.found, likeness(programs, pair.ids)) {
            (Some(_), _) => String::new(),
            (_, SignatureMatch::ByName(ty) | SignatureMatch::Other(ty)) => {
                format!("`{ty}` isn't defined as it was, which puts a proof out of reach")
            }
            (None, SignatureMatch::Same) => match question.prove(session)? {
                Ok(Proof { lemmas, is_total }) => {
                    let standing = if is_total { ProofStatus::Total } else { ProofStatus::Closed };
                    return Ok((Compatibility::Proved { lemmas, relies_on: Vec::new() }, standing));
                }
                Err(unproved) => {
                    if let Some(trial) = trial.as_ref().filter(|it| *it.old.callable == old[0])
                        && let Some(arguments) = question.suspect(Thoroughness::Full, session)?
                    {
                        trial.attempt(arguments, &mut tried)?;
                    }
                    unproved.reason()
                }
            },
        };
        let is_open = tried.found.is_none() && tried.unanswered.is_none();
        let verdict = match runnable {
            Ok((callable, _)) => self.of_runs(callable, tried, unproved),
            Err(why) => Compatibility::Inconclusive {
                agreed: 0,
                reason: format!("{unproved}. It wasn't run: {why}"),
            },
        };
        Ok((verdict, if is_open { ProofStatus::Open } else { ProofStatus::Closed }))
    }

    /// The first types at which both versions can be called.
    fn runnable<'c>(
        &self,
        pair: &Pair,
        harnesses: &[Harness],
        all: impl Iterator<Item = (&'c Callable, &'c Callable)>,
    ) -> Result<(&'c Callable, &'c Callable), String> {
        let mut fault = self
            .risk(pair)
            .map(|call| format!("`{call}` may do I/O. To run it, name the function"));
        for (old, new) in all.filter(|_| pair.is_wanted && self.risk(pair).is_none()) {
            fault = harnesses[0].fault(&old.name).or(harnesses[1].fault(&new.name));
            if fault.is_none() {
                return Ok((old, new));
            }
        }
        Err(fault.unwrap_or_default())
    }

    fn of_runs(
        &self,
        callable: &Callable,
        Tried { found, agreed, unseen, unanswered }: Tried,
        unproved: String,
    ) -> Compatibility {
        let names = Namer::for_a_person(&self.programs[0]);
        let call = |arguments: &[Input]| names.call_with(callable, arguments);
        let reason = match (found, unanswered) {
            (Some(Found::Witness(Witness { arguments, runs })), _) => {
                let [old, new] = runs.map(|run| told(&run, callable, &names));
                return Compatibility::Differs { input: call(&arguments), old, new };
            }
            (Some(Found::Unsteady(arguments)), _) => {
                format!("it gives more than one answer to {}", call(&arguments))
            }
            (None, Some((arguments, how))) => {
                format!("only the old version answered {}; of the new one, {how}", call(&arguments))
            }
            (None, None) if unseen > 0 => format!("{unproved}. Its result can't be looked into"),
            (None, None) if agreed == 0 => {
                format!("{unproved}. No call of it could be made and run")
            }
            (None, None) => unproved,
        };
        Compatibility::Inconclusive { agreed, reason }
    }

    /// A function is compatible if all that has changed for it is in functions that are proved to be.
    pub(super) fn with_callers(&self, pairs: &[Pair], mut settled: Vec<Settled>) -> Vec<Settled> {
        let proved = Vec::from_iter(
            pairs.iter().zip(&settled).filter(|it| it.1.1 == ProofStatus::Total).map(|it| it.0.ids),
        );
        let is_settled = |side: usize, id: BodyId| proved.iter().any(|ids| ids[side] == id);
        for (pair, (comparison, standing)) in pairs.iter().zip(&mut settled) {
            if *standing == ProofStatus::Open
                && !self.has_changed(pair.ids, &is_settled)
                && !looks_closer(&self.programs[1], pair.ids[1])
            {
                let new = &self.programs[1];
                let callees = new.run_until(pair.ids[1], &|id| is_settled(1, id)).into_iter();
                let relies_on =
                    callees.filter(|&id| is_settled(1, id)).map(|id| new.title(id)).collect();
                comparison.verdict = Compatibility::Proved { lemmas: Vec::new(), relies_on };
            }
        }
        settled
    }
}

/// What a call did, for a person.
fn told(run: &Run, callable: &Callable, names: &Namer<'_>) -> String {
    let shown = match run {
        Run::Returned(shown) => Seen::read(shown),
        Run::Panicked { message, .. } if run.is_refused() => {
            let clause = message.rsplit_once(", called from ").map_or(&**message, |it| it.0);
            return format!("refuses it: {clause}");
        }
        Run::Panicked { message, .. } => return format!("panics: {message}"),
        Run::Unanswered(why) | Run::Impossible(why) => return why.clone(),
    };
    let lent = callable.parameters.iter().zip(1..).filter(|it| matches!(it.0, Ty::Unique(_)));
    let left = lent.zip(&shown[1..]).map(|((_, number), it)| {
        format!(", and leaves argument {number} as {}", it.written(names))
    });
    format!("returns {}{}", shown[0].written(names), String::from_iter(left))
}
