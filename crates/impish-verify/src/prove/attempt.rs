//! One try at proving one function's goals.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use impish_mir::items::Laws;
use impish_mir::program::{BodyId, Program};

use crate::smt::solver::{Answer, Effort, SolverProcess};
use crate::smt::term::{self, Node, Operator, Term, all, any, truth};
use crate::symex::executor::{Aim, Found, Guess, SymbolicExecutor};
use crate::symex::goal::{Assumption, Claim, Goal};

/// After this many questions about a function's guessed invariants, none is kept.
const MAX_SIFTINGS: usize = 100;
/// Nor after this many terms in all of them.
const MAX_SIFTED_TERMS: usize = 150_000;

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
    /// Whether it takes the writer behind a `Formatter` never to panic.
    pub(crate) trusts_the_writer: bool,
    pub(crate) has_loops: bool,
    /// No input meets its `requires`.
    pub(crate) is_vacuous: bool,
}

impl Attempt {
    pub(crate) fn make(
        program: &Program,
        id: BodyId,
        banned: &BTreeSet<Assumption>,
        session: &mut SolverProcess<'_>,
    ) -> Result<Self> {
        term::apart(|| {
            let found = SymbolicExecutor::explore(program, id, Aim::Proof, banned);
            let facts = all(found.facts.iter().copied());
            let is_vacuous =
                found.admitted.map_or(Ok(false), |it| session.rules_out(facts & it))?;
            let statuses = decide(&found, facts, session)?;
            let Found { assumptions, missed, lawful, trusts_the_writer, guesses, .. } = found;
            let has_loops = !guesses.is_empty();
            Ok(Self {
                statuses,
                assumptions,
                missed,
                lawful,
                trusts_the_writer,
                has_loops,
                is_vacuous,
            })
        })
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
        self.unproved().any(|it| !matches!(it, Claim::TypeInvariant(_)))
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
            format!("`{name}` obeys the laws of `{laws:?}`, and never panics in a comparison")
        });
        let writer = "the writer behind the `Formatter` never panics";
        laws.chain(self.trusts_the_writer.then(|| writer.to_owned())).collect()
    }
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
        let failures = Vec::from_iter(goals.iter().map(|goal| facts & goal.failure));
        let failures = Term::all_replacing(&failures, &flags);
        let stated = failures.iter().zip(goals).filter(|(_, goal)| is_stated(goal));
        let all_hold = session.rules_out(any(stated.map(|(&failure, _)| failure)))?;
        anyhow::Ok((failures, all_hold))
    };
    let (mut failures, mut all_hold) =
        with_flags(without(guesses).into_iter().chain(without(conjectures)).collect(), session)?;
    // Where code that can't be read may run, nothing can be proved, so little is spent on trying.
    let unread =
        failures.iter().zip(goals).filter(|it| matches!(it.1.claim, Claim::Unsupported(..)));
    let is_read = session.rules_out(any(unread.map(|it| *it.0)))?;
    if is_read && !all_hold && !guesses.is_empty() {
        let mut flags = without(conjectures);
        flags.extend(sift(&with_values(guesses, &flags), session)?);
        (failures, all_hold) = with_flags(flags.clone(), session)?;
        if !all_hold && !conjectures.is_empty() {
            (failures, all_hold) =
                with_flags(sift_each(conjectures, facts, flags, session)?, session)?;
        }
    }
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
        let status = match (session.solve(failure, &[], effort)?, unsupported) {
            (Answer::Never, _) => continue,
            (_, Some(construct)) => Status::Unsupported(construct.clone()),
            (Answer::Unknown(why), None) if is_stated => Status::Open(why),
            _ => Status::Fails,
        };
        statuses.insert(claim.clone(), status);
    }
    Ok(statuses)
}

fn with_values(guesses: &[Guess], flags: &HashMap<Term, Term>) -> Vec<Guess> {
    let failures = Term::all_replacing(&Vec::from_iter(guesses.iter().map(|it| it.failure)), flags);
    guesses.iter().zip(failures).map(|(it, failure)| Guess { flag: it.flag, failure }).collect()
}

/// Drops each conjecture that isn't proved from the rest. With quantifiers, a solver often has no
/// model to show which one fails, so it is asked about each. Returns `flags`, with theirs.
fn sift_each(
    conjectures: &[Guess],
    facts: Term,
    mut flags: HashMap<Term, Term>,
    session: &mut SolverProcess<'_>,
) -> Result<HashMap<Term, Term>> {
    flags.extend(conjectures.iter().map(|it| (it.flag, truth(true))));
    let mut has_dropped = true;
    while std::mem::take(&mut has_dropped) {
        for Guess { flag, failure } in conjectures {
            if flags[flag].is(true) && !session.rules_out((facts & *failure).replacing(&flags))? {
                flags.insert(*flag, truth(false));
                has_dropped = true;
            }
        }
    }
    Ok(flags)
}

/// Drops the guesses that can fail, until the rest hold together.
pub(crate) fn sift(
    guesses: &[Guess],
    session: &mut SolverProcess<'_>,
) -> Result<HashMap<Term, Term>> {
    let failures = Vec::from_iter(guesses.iter().map(|guess| guess.failure));
    // To forget what is hard for the solver can only lose guesses.
    let inside = Term::inside(failures.iter().copied());
    let simpler = inside.into_iter().filter_map(|term| match term.entry().node {
        Node::ForAll(..) if term.is_closed() => Some((term, Term::unknown_bool())),
        Node::Binary(Operator::Multiply | Operator::Bits(_) | Operator::ShiftLeft, _, b)
            if b.constant().is_none() && term.is_closed() =>
        {
            Some((term, Term::unknown(term.range())))
        }
        _ => None,
    });
    let failures = Term::all_replacing(&failures, &simpler.collect());
    let simpler =
        guesses.iter().zip(failures).map(|(it, failure)| Guess { flag: it.flag, failure });
    sift_exactly(&Vec::from_iter(simpler), session)
}

/// Returns the value of each flag.
pub(crate) fn sift_exactly(
    guesses: &[Guess],
    session: &mut SolverProcess<'_>,
) -> Result<HashMap<Term, Term>> {
    let mut flags = HashMap::from_iter(guesses.iter().map(|guess| (guess.flag, truth(true))));
    let size = Term::inside(guesses.iter().map(|guess| guess.failure)).len();
    for _ in 0..MAX_SIFTINGS.min(MAX_SIFTED_TERMS / size.max(1)) {
        let alive = Vec::from_iter(guesses.iter().filter(|guess| flags[&guess.flag].is(true)));
        let open = Term::all_replacing(&Vec::from_iter(alive.iter().map(|it| it.failure)), &flags);
        match session.solve(any(open.iter().copied()), &open, Effort::Whole)? {
            Answer::Never => return Ok(flags),
            Answer::Possible(fails) => {
                let holds = fails.into_iter().map(|fails| truth(fails == 0.into()));
                flags.extend(alive.iter().map(|guess| guess.flag).zip(holds));
            }
            Answer::Unknown(_) => break,
        }
    }
    Ok(without(guesses))
}

pub(crate) fn without(guesses: &[Guess]) -> HashMap<Term, Term> {
    guesses.iter().map(|guess| (guess.flag, truth(false))).collect()
}
