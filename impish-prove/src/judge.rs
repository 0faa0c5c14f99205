//! Proves a crate's functions together, since one proof may lean on another.

mod rulings;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::attempt::Attempt;
use crate::goal::{Claim, Lean};
use crate::program::{BodyId, Program};
use crate::run::Input;
use crate::solver::Session;
use crate::{Prover, Stage, witness};
pub(crate) use rulings::Evidence;

/// For each function, inputs on which its goals seem to fail.
pub(crate) type Witnesses = BTreeMap<BodyId, BTreeMap<Claim, Vec<Input>>>;

pub(crate) struct Judge<'a> {
    prover: &'a Prover<'a>,
    program: &'a Program,
    banned: BTreeSet<Lean>,
    attempts: BTreeMap<BodyId, Attempt>,
    /// The attempts that still leaned on everything.
    hopes: BTreeMap<BodyId, Attempt>,
}

impl<'a> Judge<'a> {
    /// Each proof first takes all that it can lean on. What isn't proved is then taken away, until
    /// the proofs that are left lean only on each other. That is an induction on the depth of calls.
    pub(crate) fn prove(
        prover: &'a Prover<'a>,
        program: &'a Program,
        roots: &[BodyId],
        seals: &[usize],
    ) -> Result<Self> {
        let mut judge = Self {
            prover,
            program,
            banned: BTreeSet::new(),
            attempts: BTreeMap::new(),
            hopes: BTreeMap::new(),
        };
        loop {
            let leans = judge.attempts.values().flat_map(|it| &it.leans).cloned();
            let leans = BTreeSet::from_iter(leans.chain(seals.iter().copied().map(Lean::Seal)));
            let needed =
                roots.iter().copied().chain(leans.iter().flat_map(|lean| judge.providers(lean)));
            let mut pending =
                BTreeSet::from_iter(needed.filter(|id| !judge.attempts.contains_key(id)));
            if pending.is_empty() {
                let broken = leans
                    .into_iter()
                    .filter(|lean| !matches!(lean, Lean::Calm(_)) && judge.breach(lean).is_some());
                judge.banned.extend(Vec::from_iter(broken));
                pending.extend(
                    judge
                        .attempts
                        .iter()
                        .filter(|(_, it)| !it.leans.is_disjoint(&judge.banned))
                        .map(|(&id, _)| id),
                );
            }
            if pending.is_empty() {
                return Ok(judge);
            }
            let attempt = |id: BodyId, session: &mut Session<'_>| {
                Attempt::make(program, id, &judge.banned, session)
            };
            for (id, attempt) in judge.each(Stage::Proving, pending, &attempt)? {
                judge.hopes.entry(id).or_insert_with(|| attempt.clone());
                judge.attempts.insert(id, attempt);
            }
        }
    }

    /// The functions whose proofs it comes from.
    fn providers(&self, lean: &Lean) -> Vec<BodyId> {
        let program = self.program;
        match *lean {
            Lean::Promise(id, _) | Lean::Calm(id) => vec![id],
            Lean::Seal(index) if program.conditions[index].leak.is_some() => Vec::new(),
            Lean::Seal(index) => {
                let is_entered = |&id: &BodyId| {
                    program.is_boundary(id)
                        || program.bodies[id].has_marker("contract") && !program.is_hook(id)
                };
                program.conditions[index].writers.iter().copied().filter(is_entered).collect()
            }
        }
    }

    /// If it isn't proved, the function that falls short, or else `None` inside.
    fn breach(&self, lean: &Lean) -> Option<Option<BodyId>> {
        let claim = match lean {
            Lean::Seal(index) if self.program.conditions[*index].leak.is_some() => {
                return Some(None);
            }
            Lean::Seal(index) => Claim::Seal(*index),
            Lean::Promise(_, clause) => Claim::Promise(clause.clone()),
            Lean::Calm(id) => return self.may_panic(*id).map(Some),
        };
        // A function that the broken condition has pulled down isn't the cause.
        let providers = self.providers(lean);
        let first = |attempts: &BTreeMap<BodyId, Attempt>| {
            providers.iter().copied().find(|id| !attempts[id].proves(&claim))
        };
        first(&self.attempts).map(|id| first(&self.hopes).or(Some(id)))
    }

    /// This function, or one that it calls by its clauses, if that isn't proved never to panic.
    fn may_panic(&self, id: BodyId) -> Option<BodyId> {
        let (mut pending, mut seen) = (vec![id], BTreeSet::from([id]));
        while let Some(id) = pending.pop() {
            let attempt = &self.attempts[&id];
            if attempt.unproved().any(|it| it.is_assumed() || matches!(it, Claim::Doubt(..))) {
                return Some(id);
            }
            let callees = attempt
                .leans
                .iter()
                .filter_map(|lean| if let Lean::Calm(id) = lean { Some(*id) } else { None });
            pending.extend(callees.filter(|&id| seen.insert(id)));
        }
        None
    }

    pub(crate) fn witnesses(
        &self,
        roots: &[BodyId],
        is_doubted: fn(&Attempt) -> bool,
    ) -> Result<Witnesses> {
        let is_open = |id: &BodyId| is_doubted(&self.attempts[id]);
        let (program, attempts) = (self.program, &self.attempts);
        let search = |id: BodyId, session: &mut Session<'_>| {
            witness::search(program, id, &attempts[&id], session)
        };
        self.each(Stage::Searching, roots.iter().copied().filter(is_open).collect(), &search)
    }

    fn each<T: Send>(
        &self,
        stage: Stage,
        functions: BTreeSet<BodyId>,
        work: &(dyn Fn(BodyId, &mut Session<'_>) -> Result<T> + Sync),
    ) -> Result<BTreeMap<BodyId, T>> {
        let functions = Vec::from_iter(functions);
        let done = self.prover.each(stage, &functions, &|&id, session| {
            session.turn_to(&self.program.title(id));
            work(id, session)
        })?;
        Ok(functions.into_iter().zip(done).collect())
    }
}
