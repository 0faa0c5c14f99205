//! What a first round of a loop shows, for the guesses at its invariant.

use std::collections::{BTreeSet, HashMap};

use impish_mir::range::Range;

use super::resumption::Resumption;
use super::state::State;
use super::widening::{Key, numbers};
use crate::smt::term::{Term, int};

/// A next value of more terms than this is no simple step.
const MAX_STEP_TERMS: usize = 14;

/// What the guesses about one loop draw on.
pub(super) struct Guesser<'a> {
    pub(super) literals: Vec<Term>,
    /// For each number, what one round can add to it.
    pub(super) steps: HashMap<Key, Range>,
    /// Numbers that change, each with one that doesn't and that goes into its next value.
    pub(super) strides: Vec<(Key, Term)>,
    /// Where the root goes on after the loop.
    pub(super) after: Option<Resumption<'a>>,
}

impl<'a> Guesser<'a> {
    pub(super) fn new(literals: Vec<Term>, after: Option<Resumption<'a>>) -> Self {
        Self { literals, steps: HashMap::new(), strides: Vec::new(), after }
    }

    /// From the first round that changes each number.
    pub(super) fn learn(&mut self, start: &State, back: &State) {
        let (before, after) = (numbers(start), numbers(back));
        let stable = before.iter().filter(|(key, it)| after.get(key) == Some(it));
        let stable =
            BTreeSet::from_iter(stable.map(|it| *it.1).filter(|it| it.constant().is_none()));
        for (key, before) in before {
            let Some(&after) = after.get(&key).filter(|&&after| after != before) else { continue };
            let inside = Term::inside([after]);
            if inside.len() <= MAX_STEP_TERMS && !self.steps.contains_key(&key) {
                let stride = inside.into_iter().rfind(|it| *it != before && stable.contains(it));
                self.strides.extend(stride.map(|it| (key.clone(), it)));
            }
            let step = match before.constant() {
                Some(_) => after - before,
                None => after.replacing(&[(before, int(0))].into()),
            };
            self.steps.entry(key).or_insert(step.range());
        }
    }
}
