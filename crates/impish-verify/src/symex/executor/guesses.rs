//! Simple invariants that a loop may have. Each is assumed behind a flag, and the judge keeps only
//! the flags of those that hold.

use std::collections::{BTreeSet, HashMap};

use impish_mir::range::Range;

use super::SymbolicExecutor;
use super::conjectures::Conjecture;
use super::guesser::Guesser;
use super::state::State;
use super::widening::numbers;
use crate::smt::term::{Term, int, truth};

/// The most numbers, of those that change and those that don't, that are related to each other.
const MAX_CHANGING: usize = 8;
const MAX_STABLE: usize = 12;

pub(crate) struct Guess {
    pub(crate) flag: Term,
    /// Where it is false on entry, or after a round.
    pub(crate) failure: Term,
}

/// Each has a flag, behind which it is assumed.
pub(super) struct Guessed {
    /// With the condition.
    of_numbers: Vec<(Term, Term)>,
    conjectures: Vec<(Term, Conjecture)>,
}

impl<'a> SymbolicExecutor<'a> {
    /// Assumes them in `any`.
    pub(super) fn guess(
        &mut self,
        guesser: &Guesser<'a>,
        entry: &State,
        any: &mut State,
    ) -> Guessed {
        let (first, now) = (numbers(entry), numbers(any));
        // The innermost function's variables come first.
        let both = Vec::from_iter(
            now.iter().rev().filter_map(|(key, &now)| Some((now, *first.get(key)?))),
        );
        let changing = Vec::from_iter(
            both.iter().copied().filter(|(now, first)| now != first).take(MAX_CHANGING),
        );
        let mut seen = BTreeSet::new();
        let stable = both
            .iter()
            .filter(|(now, first)| now == first)
            .map(|it| it.0)
            .filter(|&it| seen.insert(it));
        let literals = BTreeSet::from_iter(guesser.literals.iter().copied().chain([int(0)]));
        let literals = literals.into_iter().take(MAX_STABLE);
        let stable = BTreeSet::from_iter(stable.take(MAX_STABLE).chain(literals));
        let mut conditions = BTreeSet::new();
        for (index, &(x, x0)) in changing.iter().enumerate() {
            conditions.extend([x.at_most(x0), x0.at_most(x)]);
            for &limit in &stable {
                let below = limit - int(1);
                let above = limit + int(1);
                conditions.extend([limit, below].map(|limit| x.at_most(limit) | x.at_most(x0)));
                conditions.extend([limit, above].map(|limit| limit.at_most(x) | x0.at_most(x)));
            }
            for &(y, y0) in &changing[..index] {
                let pairs = [(x, y), (x - x0, y - y0), (x - x0, y0 - y)];
                conditions
                    .extend(pairs.into_iter().flat_map(|(a, b)| [a.at_most(b), b.at_most(a)]));
            }
        }
        for counter in self.counters(entry, any) {
            let rounds = now[&counter] - first[&counter];
            for (key, Range { least, most }) in
                now.keys().filter_map(|key| Some((key, guesser.steps.get(key)?)))
            {
                let Some(growth) = first.get(key).map(|&first| now[key] - first) else { continue };
                let [least, most] = [least, most].map(|step| int(step.clone()) * rounds);
                conditions.extend([least.at_most(growth), growth.at_most(most)]);
            }
        }
        let conditions = conditions.into_iter().filter(|it| it.constant().is_none());
        let of_numbers = Vec::from_iter(conditions.map(|holds| (Term::unknown_bool(), holds)));
        any.assume(crate::smt::term::all(
            of_numbers.iter().map(|&(flag, holds)| flag.implies(holds)),
        ));
        let start = any.clone();
        let mut conjectures = Vec::new();
        for conjecture in self.conjectures(guesser, entry, &start) {
            let flag = Term::unknown_bool();
            if let Some(holds) = self.value_of(&conjecture, guesser, [entry, &start], flag) {
                any.assume(flag.implies(holds));
                conjectures.push((flag, conjecture));
            }
        }
        Guessed { of_numbers, conjectures }
    }

    pub(super) fn hold_guesses(
        &mut self,
        guesser: &Guesser<'a>,
        Guessed { of_numbers: guesses, conjectures }: Guessed,
        entry: &State,
        any: &State,
        back: Option<&State>,
    ) {
        for (flag, conjecture) in conjectures {
            let mut failure = truth(false);
            for state in [Some(entry), back].into_iter().flatten() {
                let holds = self.value_of(&conjecture, guesser, [entry, state], flag);
                failure = failure | state.condition() & !holds.unwrap_or(truth(false));
            }
            self.found.conjectures.push(Guess { flag, failure });
        }
        let (first, now) = (numbers(entry), numbers(any));
        let changing = Vec::from_iter(
            now.iter().filter(|(key, now)| first.get(key).is_some_and(|first| first != *now)),
        );
        let states = Vec::from_iter([Some(entry), back].into_iter().flatten().map(|state| {
            let there = numbers(state);
            let values = changing.iter().map(|&(key, &now)| {
                (now, there.get(key).copied().unwrap_or_else(|| Term::unknown(now.range())))
            });
            (state.condition(), HashMap::from_iter(values))
        }));
        let conditions = Vec::from_iter(guesses.iter().map(|it| it.1));
        let mut failures = vec![truth(false); guesses.len()];
        for (is_reached, values) in states {
            for (failure, holds) in
                failures.iter_mut().zip(Term::all_replacing(&conditions, &values))
            {
                *failure = *failure | is_reached & !holds;
            }
        }
        self.found.guesses.extend(
            guesses.iter().zip(failures).map(|(&(flag, _), failure)| Guess { flag, failure }),
        );
    }
}
