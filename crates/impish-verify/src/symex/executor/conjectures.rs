//! Invariants that a loop may have, and that speak of whole sequences.
//!
//! The chief ones come from the root's `ensures`: if the loop ended now, each would hold of the part
//! of the input that has been seen. Like any guess, one is kept only if it is proved.

use impish_mir::clause::Clause;
use impish_mir::mir::Terminator;
use impish_mir::range::Range;

use super::blocks::{RETURN, Region};
use super::resumption::Resumption;
use super::state::State;
use super::widening::numbers;
use super::{Aim, Frame, Indices, ReadingMode, Role, SymbolicExecutor};
use crate::smt::term::{Term, int, truth};
use crate::symex::value::address::Cell;
use crate::symex::value::{Sequence, Supported, Value, unsupported};

/// The most sequences, and the most counters, that conjectures are made about.
const MAX_SUBJECTS: usize = 2;

/// Where a number is in the memory.
type Key = (Cell, Vec<usize>);

type Horizon = fn(Term) -> Term;

/// A loop may have looked at the first item beforehand, or start at the second.
const HORIZONS: [Horizon; 3] =
    [|rounds| rounds, |rounds| rounds.greater(int(1)), |rounds| rounds + int(1)];

#[derive(Default)]
pub(super) struct Conjecturing<'a> {
    /// Where the root's clauses go on once it has a result.
    pub(super) exit: Option<Resumption<'a>>,
    /// Where the root goes on after the call that it is making.
    pub(super) after_the_call: Option<Resumption<'a>>,
    /// While a clause is tried as an invariant, how many items of each sequence it sees.
    horizon: Option<Term>,
    /// That clause, and once it has been met, its value.
    wanted: Option<(Clause, Supported<Term>)>,
}

enum Conjecture {
    /// With no horizon, or with one that follows from a counter's rounds.
    Ensures(Clause, Option<(Key, Horizon)>),
    /// The items from a counter's rounds on are as they were.
    RestIsUnchanged(Cell, Key),
    /// The last number in each item is at most this one.
    ItemsAtMost(Cell, Key),
}

impl<'a> SymbolicExecutor<'a> {
    pub(super) fn is_in_the_root(&self) -> bool {
        self.stack == [self.root]
    }

    pub(super) fn with_resumption<T>(
        &mut self,
        after: Option<Resumption<'a>>,
        call: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let after = after.filter(|_| self.is_in_the_root());
        let outer = std::mem::replace(&mut self.conjecturing.after_the_call, after);
        let result = call(self);
        self.conjecturing.after_the_call = outer;
        result
    }

    /// How many of so many items the clause that is being read may see.
    pub(crate) fn in_sight(&self, count: Term) -> Term {
        self.conjecturing.horizon.map_or(count, |horizon| count.lesser(horizon))
    }

    pub(crate) fn has_a_horizon(&self) -> bool {
        self.conjecturing.horizon.is_some()
    }

    pub(super) fn without_horizon<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let horizon = self.conjecturing.horizon.take();
        let result = work(self);
        self.conjecturing.horizon = horizon;
        result
    }

    /// The numbers that count a loop's rounds: its iterator's position, or else its indices.
    pub(super) fn counters(&self, entry: &State, any: &State) -> Vec<Key> {
        let (first, now) = (numbers(entry), numbers(any));
        let changing =
            now.iter().rev().filter(|(key, now)| first.get(key).is_some_and(|it| it != *now));
        let changing = changing.map(|(key, _)| key.clone());
        let is_a_position = |(cell, way): &Key| {
            way[..] == [0]
                && (matches!(any.memory[cell], Value::Cursor(_))
                    || self.cells[*cell].path() == "std::ops::Range")
        };
        match changing.clone().find(is_a_position) {
            Some(position) => vec![position],
            None => {
                let is_an_index = |(cell, _): &Key| matches!(any.memory[cell], Value::Int(_, ty) if ty == self.usize());
                changing.filter(is_an_index).take(MAX_SUBJECTS).collect()
            }
        }
    }

    fn conjectures(
        &self,
        after: Option<&Resumption<'a>>,
        entry: &State,
        any: &State,
    ) -> Vec<Conjecture> {
        let is_changing =
            |cell: &Cell| entry.memory.get(cell).is_some_and(|it| *it != any.memory[cell]);
        if self.aim != Aim::Proof || self.is_comparing() || !any.memory.keys().any(is_changing) {
            return Vec::new();
        }
        let (counters, mut all) = (self.counters(entry, any), Vec::new());
        let ensures = self.program.clauses(self.root).filter(Clause::is_ensures);
        for clause in ensures.filter(|_| after.is_some() && self.conjecturing.exit.is_some()) {
            let horizons =
                counters.iter().flat_map(|key| HORIZONS.map(|it| Some((key.clone(), it))));
            all.extend(
                horizons.chain([None]).map(|horizon| Conjecture::Ensures(clause.clone(), horizon)),
            );
        }
        let is_a_sequence = |cell: &Cell| matches!(any.memory[cell], Value::Sequence(_));
        let integers = any
            .memory
            .iter()
            .rev()
            .filter(|(cell, it)| matches!(it, Value::Int(..)) && is_changing(cell));
        let integers =
            Vec::from_iter(integers.take(MAX_SUBJECTS).map(|(&cell, _)| (cell, Vec::new())));
        for cell in
            any.memory.keys().copied().filter(is_changing).filter(is_a_sequence).take(MAX_SUBJECTS)
        {
            all.extend(counters.iter().map(|key| Conjecture::RestIsUnchanged(cell, key.clone())));
            all.extend(
                counters
                    .iter()
                    .chain(&integers)
                    .map(|key| Conjecture::ItemsAtMost(cell, key.clone())),
            );
        }
        all
    }

    pub(super) fn conjecture_count(
        &self,
        after: Option<&Resumption<'a>>,
        entry: &State,
        any: &State,
    ) -> usize {
        self.conjectures(after, entry, any).len()
    }

    /// The value, in the last of the states, of the conjecture at this place in the list. The facts
    /// that it needs count only where its `flag` is set.
    pub(super) fn conjecture(
        &mut self,
        after: Option<&Resumption<'a>>,
        [entry, any, state]: [&State; 3],
        place: usize,
        flag: Term,
    ) -> Option<Term> {
        let (first, now) = (numbers(entry), numbers(state));
        let rounds = |key: &Key| Some((*now.get(key)? - *first.get(key)?).greater(int(0)));
        let sequence =
            |state: &State, cell: Cell| state.memory.get(&cell)?.sequence().ok().cloned();
        let all = |items: &Sequence| Indices { first: int(0), count: items.length, most: None };
        match self.conjectures(after, entry, any).into_iter().nth(place)? {
            Conjecture::Ensures(clause, horizon) => {
                let horizon = match horizon {
                    Some((key, horizon)) => Some(horizon(rounds(&key)?)),
                    None => None,
                };
                let mut flagged = state.clone();
                flagged.assume(flag);
                self.if_it_ended(after?, &flagged, clause, horizon).ok()
            }
            Conjecture::RestIsUnchanged(cell, counter) => {
                let (old, new, rounds) =
                    (sequence(entry, cell)?, sequence(state, cell)?, rounds(&counter)?);
                let is_unchanged = |at: Term| {
                    Ok(rounds.at_most(at).implies(old.at(at).is_identical_to(&new.at(at))?))
                };
                all(&old).all(&is_unchanged).ok().filter(|_| old.length != int(0))
            }
            Conjecture::ItemsAtMost(cell, key) => {
                let (items, most) = (sequence(state, cell)?, *now.get(&key)?);
                all(&items).all(&|at| Ok(last_number(&items.at(at))?.at_most(most))).ok()
            }
        }
    }

    /// Whether the clause holds if the root goes on from `after`, or else one of the two panics.
    fn if_it_ended(
        &mut self,
        after: &Resumption<'a>,
        state: &State,
        clause: Clause,
        horizon: Option<Term>,
    ) -> Supported<Term> {
        let Some(exit) = self.conjecturing.exit.clone() else { return unsupported("no clauses") };
        self.conjecturing.wanted = Some((clause, Ok(truth(true))));
        let ended = self.purely(ReadingMode::Exact, state, |executor, state| {
            let so_far = after.result.and_then(|cell| state.memory.get(&cell).cloned());
            let result = executor.resume(after, Role::Body, state, so_far)?;
            executor.conjecturing.horizon = horizon;
            executor.resume(&exit, Role::Conjecture, state, Some(result))
        });
        self.conjecturing.horizon = None;
        let holds = self.conjecturing.wanted.take().map_or(Ok(truth(true)), |(_, holds)| holds);
        Ok(ended?.0.implies(holds?))
    }

    /// Returns the body's result.
    fn resume(
        &mut self,
        from: &Resumption<'a>,
        role: Role,
        state: &mut State,
        value: Option<Value>,
    ) -> Supported<Value> {
        let frame = Frame { role, ..from.frame.clone() };
        if state.is_dead() {
            return Ok(Value::Moot);
        } else if let Some(Terminator::Call { result, .. }) =
            from.call.map(|it| &frame.body.blocks[it].terminator)
        {
            self.assign(&frame, state, result, value.unwrap_or(Value::UNIT))?;
        }
        self.run(&frame, from.block, state.clone(), Region::default())?.continue_at(RETURN, state);
        Ok(state.memory.get(&frame.base).cloned().unwrap_or(Value::UNIT))
    }

    /// Meets a clause in a frame whose role is [`Role::Conjecture`].
    pub(super) fn note_clause(
        &mut self,
        frame: &Frame<'a>,
        block: usize,
        state: &State,
        clause: Clause,
    ) {
        if self.conjecturing.wanted.as_ref().is_some_and(|(wanted, _)| *wanted == clause) {
            let holds = self.holds(frame, block, state, ReadingMode::Exact);
            self.conjecturing.wanted = Some((clause, holds));
        }
    }
}

/// Such as the count in a map's member.
fn last_number(item: &Value) -> Supported<Term> {
    match item {
        Value::Moot => Ok(int(Range::of_bits(true, 129).least)),
        Value::Fields(fields) => fields.last().map_or_else(|| item.unseen(), last_number),
        _ => item.number(),
    }
}
