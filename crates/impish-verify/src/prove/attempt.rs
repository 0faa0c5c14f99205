//! One try at proving one function's goals.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use impish_mir::clause::Kind;
use impish_mir::items::Laws;
use impish_mir::program::{BodyId, Program};
use impish_mir::ty::Generics;

use super::sifting::{sift, sift_apart, sift_together, with_values, without};
use crate::smt::solver::{Answer, Effort, SolverProcess};
use crate::smt::term::{self, Node, Term, all, any, truth};
use crate::symex::executor::{Aim, Found, SymbolicExecutor, Task};
use crate::symex::goal::{Assumption, Claim, Goal};

/// Where no invariant is found, a proof tries to show that no loop has more rounds than one of these.
const MOST_ROUNDS: [usize; 2] = [4, 20];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Status {
    Holds,
    /// The solver has a state in which it fails, which no run may reach.
    Fails,
    Unsupported(String),
    /// Why the solver gave no answer.
    Open(String),
}

#[derive(Clone, Default)]
pub(crate) struct Attempt {
    pub(crate) statuses: BTreeMap<Claim, Status>,
    pub(crate) assumptions: BTreeSet<Assumption>,
    pub(crate) missed: BTreeSet<Assumption>,
    /// The type parameters that it takes to obey these laws. No other proof may rest on such a one.
    pub(crate) lawful: BTreeMap<String, Laws>,
    /// Those of them whose clones and drops it takes on trust too.
    tame: Vec<String>,
    /// Whether it takes the writer behind a `Formatter` never to panic.
    pub(crate) trusts_the_writer: bool,
    pub(crate) has_loops: bool,
    /// Whether it has a loop or a recursion that isn't known to end.
    pub(crate) may_not_end: bool,
    /// No input meets its `requires`.
    pub(crate) is_vacuous: bool,
    /// The types at which the crate uses a private function, if it speaks only of those.
    pub(crate) instances: Vec<Generics>,
    /// The one of them at which a counterexample is looked for.
    pub(crate) tried: Generics,
}

impl Attempt {
    pub(crate) fn make(
        program: &Program,
        id: BodyId,
        banned: &BTreeSet<Assumption>,
        session: &mut SolverProcess<'_>,
    ) -> Result<Self> {
        let task = Task { banned, ..Task::new(id, Aim::Proof) };
        let (mut instances, mut all) = (program.instances(id), Self::default());
        if instances.is_empty()
            || term::apart(|| is_all_read(&SymbolicExecutor::explore(program, task)))
        {
            return Self::of(program, task, session);
        }
        all.is_vacuous = true;
        instances.sort_by_key(|it| format!("{it:?}"));
        for types in &instances {
            let one = Self::of(program, Task { types, ..task }, session)?;
            if !all.has_an_open_goal() {
                all.tried = types.clone();
            }
            all.absorb(one);
        }
        Ok(Self { instances, ..all })
    }

    fn of(program: &Program, task: Task<'_>, session: &mut SolverProcess<'_>) -> Result<Self> {
        let mut tame = Vec::new();
        let first = term::apart(|| {
            let mut found = SymbolicExecutor::explore(program, task);
            // A proof that assumes a parameter's laws anyway may as well assume those of `Clone`.
            if !is_all_read(&found) && !found.lawful.is_empty() {
                let names = Vec::from_iter(found.lawful.keys().cloned());
                let again = SymbolicExecutor::explore(program, Task { tame: &names, ..task });
                if is_all_read(&again) {
                    (found, tame) = (
                        Found {
                            lawful: found.lawful.into_iter().chain(again.lawful.clone()).collect(),
                            ..again
                        },
                        names,
                    );
                }
            }
            Ok::<_, anyhow::Error>(Self { tame: tame.clone(), ..Self::decided(found, session)? })
        })?;
        if !first.has_loops
            || session.is_late()
            || !tame.is_empty()
            || !first.has_an_open_goal()
            || first.unproved().any(Claim::is_unread)
        {
            return Ok(first);
        }
        // Only a `requires` is likely to allow many rounds and still put an end to them.
        let has_requires = program.clauses(task.root).any(|it| it.kind == Kind::Requires);
        for &most in &MOST_ROUNDS[..1 + usize::from(has_requires)] {
            let unrolled = term::apart(|| {
                let found =
                    SymbolicExecutor::explore(program, Task { most_rounds: Some(most), ..task });
                let beyond =
                    found.goals.iter().filter(|it| matches!(it.claim, Claim::Unsupported(..)));
                let is_enough = session.rules_out(any(beyond.map(|it| it.failure)))?;
                is_enough.then(|| Self::decided(found, session)).transpose()
            })?;
            if let Some(unrolled) = unrolled {
                return Ok(if unrolled.has_an_open_goal() { first } else { unrolled });
            }
        }
        Ok(first)
    }

    fn decided(found: Found, session: &mut SolverProcess<'_>) -> Result<Self> {
        let facts = all(found.facts.iter().copied());
        let is_vacuous = found.admitted.map_or(Ok(false), |it| session.rules_out(facts & it))?;
        let statuses = decide(&found, facts, session)?;
        let Found { assumptions, missed, lawful, trusts_the_writer, guesses, may_not_end, .. } =
            found;
        let has_loops = !guesses.is_empty();
        Ok(Self {
            statuses,
            assumptions,
            missed,
            lawful,
            trusts_the_writer,
            has_loops,
            may_not_end,
            is_vacuous,
            ..Self::default()
        })
    }

    /// Takes in the attempt at another instance.
    fn absorb(&mut self, other: Self) {
        for (claim, status) in other.statuses {
            let own = self.statuses.entry(claim).or_insert(Status::Holds);
            if *own == Status::Holds {
                *own = status;
            }
        }
        self.assumptions.extend(other.assumptions);
        self.missed.extend(other.missed);
        self.lawful.extend(other.lawful);
        self.tame.extend(other.tame);
        self.trusts_the_writer |= other.trusts_the_writer;
        self.has_loops |= other.has_loops;
        self.may_not_end |= other.may_not_end;
        self.is_vacuous &= other.is_vacuous;
    }

    /// A claim that isn't among the goals is on no path, unless code that wasn't read leads to it.
    pub(crate) fn status(&self, claim: &Claim) -> &Status {
        let is_hidden = || {
            matches!(claim, Claim::Promise(_))
                && self.unproved().any(|it| matches!(it, Claim::Doubt(..)))
        };
        self.statuses
            .get(claim)
            .unwrap_or_else(|| if is_hidden() { &Status::Fails } else { &Status::Holds })
    }

    pub(crate) fn has_an_open_goal(&self) -> bool {
        self.unproved().any(|it| !it.is_for_others())
    }

    pub(crate) fn may_break_a_promise(&self) -> bool {
        let is_broken =
            |it: &Claim| matches!(it, Claim::Promise(_)) && *self.status(it) == Status::Fails;
        self.unproved().any(is_broken) && !self.unproved().any(|it| it.is_unread())
    }

    pub(crate) fn unproved(&self) -> impl Iterator<Item = &Claim> {
        self.statuses.iter().filter(|(_, status)| **status != Status::Holds).map(|(claim, _)| claim)
    }

    /// What the other goals took for granted, and isn't proved. Code that wasn't read comes first.
    pub(crate) fn gap(&self) -> Option<&Claim> {
        self.unproved()
            .filter(|it| it.is_assumed())
            .min_by_key(|it| (!matches!(it, Claim::Unsupported(..)), it.span()))
    }

    pub(crate) fn proves(&self, claim: &Claim) -> bool {
        *self.status(claim) == Status::Holds
            && self.gap().is_none()
            && !self.is_vacuous
            && self.axioms().is_empty()
    }

    /// What it takes for granted, and nobody has proved.
    pub(crate) fn axioms(&self) -> Vec<String> {
        let laws = self.lawful.iter().map(|(name, laws)| {
            let more = if self.tame.contains(name) {
                ", a clone or a drop; a clone equals its original"
            } else {
                ""
            };
            format!("`{name}` obeys the laws of `{laws:?}`, and never panics in a comparison{more}")
        });
        let writer = "the writer behind the `Formatter` never panics";
        laws.chain(self.trusts_the_writer.then(|| writer.to_owned())).collect()
    }
}

fn is_all_read(found: &Found) -> bool {
    found.goals.iter().all(|it| it.unsupported.is_none() && !it.claim.is_unread())
}

fn decide(
    Found { goals, guesses, conjectures, avoidable, .. }: &Found,
    facts: Term,
    session: &mut SolverProcess<'_>,
) -> Result<BTreeMap<Claim, Status>> {
    let mut statuses =
        BTreeMap::from_iter(goals.iter().map(|goal| (goal.claim.clone(), Status::Holds)));
    let is_stated = |goal: &Goal| {
        goal.unsupported.is_none() && (!goal.claim.is_unread() || avoidable.contains(&goal.claim))
    };
    let with_flags = |flags: HashMap<Term, Term>, session: &mut SolverProcess<'_>| {
        let failures = Vec::from_iter(goals.iter().map(|goal| goal.failure).chain([facts]));
        let mut failures = Term::all_replacing(&failures, &flags);
        let facts = failures.pop().unwrap_or(facts);
        let stated = failures.iter().zip(goals).filter(|(_, goal)| is_stated(goal));
        let all_hold = session.soon_rules_out(facts & any(stated.map(|(&failure, _)| failure)))?;
        anyhow::Ok(((facts, failures), all_hold))
    };
    let (mut failures, mut all_hold) =
        with_flags(without(guesses).into_iter().chain(without(conjectures)).collect(), session)?;
    // Where code that can't be read may run, nothing can be proved, so little is spent on trying.
    let unread = failures
        .1
        .iter()
        .zip(goals)
        .filter(|it| matches!(it.1.claim, Claim::Unsupported(..)) && !is_stated(it.1));
    let is_read = session.rules_out(failures.0 & any(unread.map(|it| *it.0)))?;
    if is_read && !all_hold && guesses.len() + conjectures.len() > 0 {
        let mut flags = without(conjectures);
        flags.extend(sift(&with_values(guesses, &flags), session)?);
        (failures, all_hold) = with_flags(flags.clone(), session)?;
        if !all_hold && !conjectures.is_empty() {
            flags = sift_apart(conjectures, facts, &flags, session)?;
            (failures, all_hold) = with_flags(flags.clone(), session)?;
        }
        if !all_hold && conjectures.len() > 1 {
            (failures, all_hold) =
                with_flags(sift_together(conjectures, facts, flags, session)?, session)?;
        }
    }
    let (facts, failures) = failures;
    let is_a_quantifier = |it: &Term| matches!(it.entry().node, Node::ForAll(..));
    let may_distract = Term::inside([facts]).iter().any(is_a_quantifier);
    let mut grouped = BTreeMap::<_, Term>::new();
    for (goal, failure) in
        goals.iter().zip(failures).filter(|(goal, _)| !(all_hold && is_stated(goal)))
    {
        let earlier = grouped
            .entry((&goal.claim, &goal.unsupported, is_stated(goal)))
            .or_insert(truth(false));
        *earlier = *earlier | failure;
    }
    for ((claim, unsupported, is_stated), failure) in grouped {
        let effort = if is_stated && is_read { Effort::Whole } else { Effort::Glance };
        // Many goals need none of the facts, which only lead the solver astray.
        if may_distract && is_stated && session.rules_out(failure)? {
            continue;
        }
        let status = match (session.solve(facts & failure, &[], effort)?, unsupported) {
            (Answer::Never, _) => continue,
            (_, Some(construct)) => Status::Unsupported(construct.clone()),
            (Answer::Unknown(why), None) if is_stated => Status::Open(why),
            _ => Status::Fails,
        };
        statuses.insert(claim.clone(), status);
    }
    Ok(statuses)
}
