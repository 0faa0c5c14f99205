//! Looks for small inputs on which a goal fails. Only a run can confirm one.

pub(crate) mod inputs;

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use impish_mir::program::{BodyId, Program};
use impish_mir::range::Range;
use inputs::Inputs;
use num_bigint::BigInt;
use num_traits::Signed;

use super::attempt::{Attempt, Status};
use crate::harness::Input;
use crate::smt::solver::{Answer, Effort, SolverProcess};
use crate::smt::term::{self, Node, Term, all, any, int, truth};
use crate::symex::executor::{Aim, SymbolicExecutor, Task};
use crate::symex::goal::Claim;

/// The most rounds of a loop and the most items of a sequence, for each search in turn.
pub(crate) const LIMITS: [(usize, usize); 4] = [(2, 2), (5, 5), (20, 20), (1, 300)];
/// A shrinking evaluates at most this many terms.
const MAX_SHRINKING: usize = 400_000;
const MAX_GUESSES: usize = 40;

/// No solver finds an input in time for a larger formula.
pub(crate) const MAX_TERMS: usize = 25_000;

#[derive(PartialEq)]
enum Search {
    /// A wider one may find more.
    Open,
    Answered,
    /// A wider one would be too large.
    Over,
}

type Values = HashMap<Term, Term>;

pub(crate) fn search(
    program: &Program,
    id: BodyId,
    attempt: &Attempt,
    session: &mut SolverProcess<'_>,
) -> Result<BTreeMap<Claim, Vec<Input>>> {
    let mut samples = BTreeMap::new();
    if session.is_late() {
        return Ok(samples);
    }
    let is_whole = !attempt.unproved().any(|it| matches!(it, Claim::Unsupported(..)));
    let is_settled =
        |claim: &Claim| is_whole && attempt.statuses.get(claim) == Some(&Status::Holds);
    let mut tried = HashSet::new();
    for (rounds, items) in LIMITS {
        let search = term::apart(|| -> Result<Search> {
            let task = Task { types: &attempt.tried, ..Task::new(id, Aim::Witness(rounds)) };
            let found = SymbolicExecutor::explore(program, task);
            let (mut failures, is_cut_short) = (BTreeMap::<Claim, Term>::new(), found.is_cut_short);
            for goal in found.goals.into_iter().filter(|goal| goal.unsupported.is_none()) {
                if !goal.claim.is_unread()
                    && !is_settled(&goal.claim)
                    && !samples.contains_key(&goal.claim)
                {
                    let earlier = failures.entry(goal.claim).or_insert(truth(false));
                    *earlier = *earlier | goal.failure;
                }
            }
            let inputs = Inputs::new(program, found.inputs, items);
            let given = all(found.facts) & inputs.is_small;
            let whole = given & any(failures.values().copied());
            // With no loop and no sequence, a wider search is the same one.
            let size = Term::inside([whole]).len();
            if size > MAX_TERMS || is_cut_short && rounds != LIMITS[0].0 {
                return Ok(Search::Over);
            }
            let is_new = tried.insert((size, inputs.unknowns.len()));
            if !is_new || session.rules_out(whole)? {
                return Ok(Search::Open);
            }
            let count = samples.len() + failures.len();
            for (claim, failure) in failures {
                let is_likely = is_whole && rounds <= 5 && *attempt.status(&claim) == Status::Fails;
                let effort = if is_likely { Effort::Whole } else { Effort::Glance };
                if let Some(values) = smallest(given & failure, &inputs.unknowns, effort, session)?
                {
                    samples.insert(claim, inputs.sample(&values));
                }
            }
            let has_more = samples.len() < count || rounds == LIMITS[0].0 && attempt.has_loops;
            Ok(if has_more { Search::Open } else { Search::Answered })
        })?;
        let is_answered = |claim: &Claim| {
            samples.contains_key(claim)
                || claim.is_for_others()
                || matches!(claim, Claim::Doubt(..))
        };
        if search == Search::Over
            || session.is_late()
            || search == Search::Answered && attempt.unproved().all(is_answered)
        {
            break;
        }
    }
    Ok(samples)
}

/// Values of the unknowns, each as near to 0 as it was found to go.
pub(crate) fn smallest(
    formula: Term,
    unknowns: &[Term],
    effort: Effort,
    session: &mut SolverProcess<'_>,
) -> Result<Option<Values>> {
    let symbol = |term: &Term| {
        if let Node::Apply(symbol, _) = &term.entry().node { Some(symbol.id) } else { None }
    };
    let own = HashSet::<u32>::from_iter(unknowns.iter().filter_map(symbol));
    let inside = Term::inside([formula]);
    let others = inside
        .iter()
        .filter(|term| term.is_closed() && symbol(term).is_some_and(|id| !own.contains(&id)));
    let wanted = Vec::from_iter(unknowns.iter().chain(others).copied());
    let mut tries = MAX_SHRINKING / inside.len();
    let mut values = guessed(formula, &wanted, MAX_GUESSES.min(tries / 2));
    if values.is_none() {
        values = solved(formula, &wanted, unknowns, effort, session)?;
    }
    let Some(mut values) = values else { return Ok(None) };
    for &unknown in unknowns.iter().chain(unknowns) {
        let mut fails_at = |values: &mut Values, value: &BigInt| {
            let before = values.insert(unknown, int(value.clone()));
            tries = tries.saturating_sub(1);
            let fails = tries > 0 && formula.replacing(values).is(true);
            values.extend(before.filter(|_| !fails).map(|before| (unknown, before)));
            fails
        };
        let mut passing = BigInt::ZERO;
        let mut failing = values[&unknown].constant().unwrap_or_default();
        if failing == passing || fails_at(&mut values, &passing) {
            continue;
        }
        while (&failing - &passing).abs() > 1.into() {
            let middle = (&failing + &passing) / 2;
            *(if fails_at(&mut values, &middle) { &mut failing } else { &mut passing }) =
                middle.clone();
        }
    }
    Ok(Some(values))
}

/// Most goals that fail do so often, and to try a few inputs costs less than to ask.
fn guessed(formula: Term, wanted: &[Term], tries: usize) -> Option<Values> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut guesses = (0..tries).map(|round| {
        let limit = [0, 1, 2, 3, 3, 3, 3, 3, 20, 20, 20, 20].get(round).map_or(255, |&it| it);
        Values::from_iter(wanted.iter().map(|&unknown| {
            let Range { least, most } = unknown.range();
            let within = |end: &BigInt| i64::try_from(end.clamp(&(-limit).into(), &limit.into()));
            let value = random.i64(within(&least).unwrap_or(0)..=within(&most).unwrap_or(0));
            (unknown, int(BigInt::from(value).clamp(least, most)))
        }))
    });
    guesses.find(|values| formula.replacing(values).is(true))
}

/// `wanted` starts with the `unknowns`, which are small if they can be.
fn solved(
    formula: Term,
    wanted: &[Term],
    unknowns: &[Term],
    effort: Effort,
    session: &mut SolverProcess<'_>,
) -> Result<Option<Values>> {
    let Answer::Possible(mut values) = session.solve(formula, wanted, effort)? else {
        return Ok(None);
    };
    for limit in [3, 300] {
        let is_small = all(unknowns.iter().map(|it| it.magnitude().at_most(int(limit))));
        if values[..unknowns.len()].iter().all(|value| value.abs() <= limit.into()) {
            break;
        } else if let Answer::Possible(smaller) =
            session.solve(formula & is_small, wanted, Effort::Glance)?
        {
            values = smaller;
            break;
        }
    }
    Ok(Some(wanted.iter().copied().zip(values.into_iter().map(int)).collect()))
}
