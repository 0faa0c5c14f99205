//! Proves a crate's functions together, since one proof may rely on another.

mod verdicts;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::Result;
use impish_mir::program::{BodyId, Program};
use impish_workspace::process::progress::Stage;
pub(crate) use verdicts::Runs;

use super::attempt::Attempt;
use super::{Doubts, Prover, witness};
use crate::harness::Input;
use crate::smt::solver::SolverProcess;
use crate::symex::goal::{Assumption, Claim};

/// For each function, inputs on which its goals seem to fail.
pub(crate) type Witnesses = BTreeMap<BodyId, BTreeMap<Claim, Vec<Input>>>;

pub(crate) struct Judge<'a> {
    prover: &'a Prover<'a>,
    pub(super) program: &'a Program,
    banned: BTreeSet<Assumption>,
    pub(super) attempts: BTreeMap<BodyId, Attempt>,
    /// The attempts that still assumed everything.
    hopes: BTreeMap<BodyId, Attempt>,
}

impl<'a> Judge<'a> {
    /// Each proof first takes all that it can assume. What isn't proved is then taken away, until
    /// the proofs that are left rely only on each other. That is an induction on the depth of calls.
    pub(crate) fn prove(
        prover: &'a Prover<'a>,
        program: &'a Program,
        roots: &[BodyId],
        invariants: &[usize],
    ) -> Result<Self> {
        let (banned, attempts, hopes) = Default::default();
        let mut judge = Self { prover, program, banned, attempts, hopes };
        loop {
            let mut assumptions =
                BTreeSet::from_iter(invariants.iter().copied().map(Assumption::TypeInvariant));
            assumptions.extend(judge.attempts.values().flat_map(|it| &it.assumptions).cloned());
            let mut pending = BTreeSet::from_iter(roots.iter().copied());
            pending.extend(assumptions.iter().flat_map(|assumption| judge.providers(assumption)));
            pending.retain(|id| !judge.attempts.contains_key(id));
            if pending.is_empty() {
                let broken = assumptions.into_iter().filter(|assumption| {
                    !matches!(assumption, Assumption::NoPanic(_))
                        && judge.breach(assumption).is_some()
                });
                judge.banned.extend(Vec::from_iter(broken));
                let is_hit = |attempt: &Attempt| !attempt.assumptions.is_disjoint(&judge.banned);
                pending
                    .extend(judge.attempts.iter().filter(|(_, it)| is_hit(it)).map(|(&id, _)| id));
            }
            if pending.is_empty() {
                return Ok(judge);
            }
            let attempt = |id: BodyId, session: &mut SolverProcess<'_>| {
                Attempt::make(program, id, &judge.banned, session)
            };
            for (id, attempt) in judge.each(Stage::Proving, pending, &attempt)? {
                judge.hopes.entry(id).or_insert_with(|| attempt.clone());
                judge.attempts.insert(id, attempt);
            }
        }
    }

    /// The functions whose proofs it comes from.
    fn providers(&self, assumption: &Assumption) -> Vec<BodyId> {
        let program = self.program;
        match *assumption {
            Assumption::Promise(id, _) | Assumption::NoPanic(id) | Assumption::Returns(id) => {
                vec![id]
            }
            Assumption::TypeInvariant(index) if program.conditions[index].leak.is_some() => {
                Vec::new()
            }
            Assumption::TypeInvariant(index) => {
                let is_entered = |&id: &BodyId| {
                    program.is_boundary(id)
                        || program.bodies[id].has_marker("contract") && !program.is_hook(id)
                };
                program.conditions[index].writers.iter().copied().filter(is_entered).collect()
            }
        }
    }

    /// If it isn't proved, the function that falls short, or else `None` inside.
    fn breach(&self, assumption: &Assumption) -> Option<Option<BodyId>> {
        let claim = match assumption {
            Assumption::TypeInvariant(index) if self.program.conditions[*index].leak.is_some() => {
                return Some(None);
            }
            Assumption::TypeInvariant(index) => Claim::TypeInvariant(*index),
            Assumption::Promise(_, clause) => Claim::Promise(clause.clone()),
            Assumption::NoPanic(id) => return self.may_panic(*id).map(Some),
            Assumption::Returns(id)
                if self.attempts[id].may_not_end || self.may_panic(*id).is_some() =>
            {
                return Some(Some(*id));
            }
            Assumption::Returns(_) => Claim::Descends,
        };
        // A function that the broken condition has pulled down isn't the cause.
        let providers = self.providers(assumption);
        let first = |attempts: &BTreeMap<BodyId, Attempt>| {
            providers.iter().copied().find(|id| !attempts[id].proves(&claim))
        };
        first(&self.attempts).map(|id| first(&self.hopes).or(Some(id)))
    }

    /// This function, or one that it calls by its clauses, if that isn't proved never to panic.
    fn may_panic(&self, root: BodyId) -> Option<BodyId> {
        let mut pending = vec![root];
        let mut seen = BTreeSet::from([root]);
        while let Some(id) = pending.pop() {
            let attempt = &self.attempts[&id];
            if attempt.unproved().any(|it| it.is_assumed() || matches!(it, Claim::Doubt(..)))
                || id != root && !attempt.axioms().is_empty()
            {
                return Some(id);
            }
            for assumption in &attempt.assumptions {
                if let Assumption::NoPanic(callee) = *assumption
                    && seen.insert(callee)
                {
                    pending.push(callee);
                }
            }
        }
        None
    }

    pub(crate) fn witnesses(&self, roots: &[BodyId], doubts: Doubts) -> Result<Witnesses> {
        let is_open = |id: &BodyId| match doubts {
            Doubts::EveryGoal => {
                self.attempts[id].has_an_open_goal() || self.may_panic(*id).is_some()
            }
            Doubts::Promises => self.attempts[id].may_break_a_promise(),
        };
        let (program, attempts) = (self.program, &self.attempts);
        let search = |id: BodyId, session: &mut SolverProcess<'_>| {
            witness::search(program, id, &attempts[&id], session)
        };
        self.each(Stage::Searching, roots.iter().copied().filter(is_open).collect(), &search)
    }

    fn each<T: Send>(
        &self,
        stage: Stage,
        functions: BTreeSet<BodyId>,
        work: &(dyn Fn(BodyId, &mut SolverProcess<'_>) -> Result<T> + Sync),
    ) -> Result<BTreeMap<BodyId, T>> {
        let mut functions = Vec::from_iter(functions);
        // If the time runs out, it is the hardest that go without.
        functions.sort_by_cached_key(|&id| {
            self.program
                .run_by(id)
                .into_iter()
                .map(|it| self.program.bodies[it].blocks.len())
                .sum::<usize>()
        });
        let done = self.prover.each(stage, &functions, &|&id, session| {
            let (title, start) = (self.program.title(id), Instant::now());
            session.turn_to(&title);
            let done = work(id, session);
            tracing::debug!(
                "{:.3} s on `{title}` at {}",
                start.elapsed().as_secs_f64(),
                self.program.span_of(id)
            );
            done
        })?;
        Ok(functions.into_iter().zip(done).collect())
    }
}
