//! Invariants that a loop may have, and that speak of whole sequences.
//!
//! The chief ones come from the root's `ensures`: if the loop ended now, each would hold of the part
//! of the input that has been seen. Like any guess, one is kept only if it is proved.

mod choosing;
mod ending;

use std::cmp::Ordering;

pub(super) use ending::Conjecturing;
use impish_mir::clause::Clause;
use impish_mir::range::Range;

use super::guesser::Guesser;
use super::state::State;
use super::widening::{Key, numbers};
use super::{Indices, ReadingMode, SymbolicExecutor};
use crate::smt::term::{Term, any, int, truth};
use crate::symex::value::address::{Cell, Step};
use crate::symex::value::{Cursor, Sequence, Supported, Value};

type Horizon = fn(Term) -> Term;

/// How much of the input an `ensures` is held against.
#[derive(Clone)]
pub(super) enum Seen {
    Whole,
    /// All of it, once this counter has moved.
    AfterARound(Key),
    /// All of it, once this counter has come to its end.
    AtTheEnd(Key),
    /// Each sequence ends at a horizon that follows from a counter's rounds.
    Within(Key, Horizon),
    /// Each sequence ends where this counter stands.
    Before(Key),
    /// In these cells, which the loop leaves alone, the counter stands in for the end that it runs to, and
    /// for whatever that has been compared with.
    UpTo {
        counter: Key,
        ends: Vec<Term>,
        cells: Vec<Cell>,
    },
}

pub(super) enum Conjecture {
    Ensures(Clause, Seen),
    /// A number has moved by at most, or at least, this stride for each step of a counter.
    KeepsPace {
        number: Key,
        stride: Term,
        counter: Key,
        is_ahead: bool,
    },
    /// A sequence's sum has grown by as much as a number has, or by as much as that has fallen.
    SumFollows {
        sequence: Cell,
        number: Key,
        is_opposite: bool,
    },
    /// As in a binary search: no item on one side of an index compares to a value in these ways.
    Divides {
        items: Sequence,
        index: Key,
        is_before: bool,
        value: Term,
        never: &'static [Ordering],
    },
    /// The items from a counter's rounds on are as they were.
    RestIsUnchanged(Cell, Key),
    /// Each item, or each key of a map, is one of these that the loop has passed.
    ItemsWereSeen {
        sequence: Cell,
        of: Cursor,
        position: Key,
    },
    /// The last number in each item is at most this one.
    ItemsAtMost(Cell, Key),
}

impl<'a> SymbolicExecutor<'a> {
    /// Where an iterator that passes over some items finds its next one.
    fn next_position(&mut self, state: &State, position: &Key) -> Option<Term> {
        let Value::Cursor(cursor) = state.memory.get(&position.0)? else { return None };
        let indices = Indices { first: cursor.front, count: cursor.rest().length, most: None };
        let find = |executor: &mut Self, state: &mut State| {
            executor.find_index(state, indices, false, &|at| cursor.keeps(at))
        };
        Some(
            cursor
                .layout
                .is_sparse
                .then(|| self.purely(ReadingMode::Exact, state, find))?
                .ok()?
                .1
                .index,
        )
    }

    /// Its value in the second state. The facts that it needs count only where its `flag` is set.
    pub(super) fn value_of(
        &mut self,
        conjecture: &Conjecture,
        guesser: &Guesser<'a>,
        [entry, state]: [&State; 2],
        flag: Term,
    ) -> Option<Term> {
        let (first, now) = (numbers(entry), numbers(state));
        let growth = |key: &Key| Some(*now.get(key)? - *first.get(key)?);
        let rounds = |key: &Key| Some(growth(key)?.greater(int(0)));
        let mut flagged = state.clone();
        flagged.assume(flag);
        let sequence =
            |state: &State, cell: Cell| state.memory.get(&cell)?.sequence().ok().cloned();
        let all = |items: &Sequence| Indices { first: int(0), count: items.length, most: None };
        match conjecture {
            Conjecture::Ensures(clause, seen) => {
                let (mut horizon, mut applies) = (None, truth(true));
                match seen {
                    Seen::Whole => {}
                    Seen::AfterARound(key) => applies = int(0).below(growth(key)?),
                    Seen::AtTheEnd(key) => {
                        applies = now.get(&(key.0, vec![1]))?.at_most(*now.get(key)?)
                    }
                    Seen::Within(key, of_rounds) => horizon = Some(of_rounds(rounds(key)?)),
                    Seen::Before(key) => horizon = Some(now.get(key)?.greater(int(0))),
                    Seen::UpTo { counter, ends, cells } => {
                        let so_far =
                            self.next_position(&flagged, counter).or(now.get(counter).copied())?;
                        for cell in cells {
                            flagged
                                .memory
                                .entry(*cell)
                                .and_modify(|it| *it = cut(it, ends, so_far));
                        }
                    }
                }
                self.conjecturing.flag = Some(flag);
                self.conjecturing.is_partial =
                    matches!(seen, Seen::Within(..) | Seen::Before(_) | Seen::UpTo { .. });
                let holds =
                    self.if_it_ended(guesser.after.as_ref(), &flagged, clause.clone(), horizon);
                (self.conjecturing.flag, self.conjecturing.is_partial) = (None, false);
                Some(applies.implies(holds.ok()?))
            }
            Conjecture::KeepsPace { number, stride, counter, is_ahead } => {
                let (own, paced) = (growth(number)?, *stride * growth(counter)?);
                Some(if *is_ahead { paced.at_most(own) } else { own.at_most(paced) })
            }
            Conjecture::SumFollows { sequence: cell, number, is_opposite } => {
                let both = [sequence(entry, *cell)?, sequence(state, *cell)?];
                let summed = self.purely(ReadingMode::Exact, &flagged, |executor, state| {
                    let [old, new] = both.map(|items| {
                        let indices = executor.indices(state, int(0), items.length);
                        executor.summed(state, indices, &|at| items.at(at).number().or(Ok(int(0))))
                    });
                    Ok(new? - old?)
                });
                Some(summed.ok()?.1.equals(if *is_opposite {
                    -growth(number)?
                } else {
                    growth(number)?
                }))
            }
            Conjecture::Divides { items, index, is_before, value, never } => {
                let item = |at: Term| match items.at(at) {
                    Value::Ranked(rank) => Ok(rank),
                    other => other.number(),
                };
                let (index, indices) = (*now.get(index)?, all(items));
                let rises = |a: Term, b: Term| Ok(item(a)?.at_most(item(b)?));
                let is_sorted = indices
                    .all(&|at| Ok(indices.has(at + int(1)).implies(rises(at, at + int(1))?)));
                // A solver does no induction.
                let fact = is_sorted.ok()?.implies(indices.all_pairs(&rises).ok()?);
                self.found.facts.push(flagged.condition().implies(fact));
                let compares = |at: Term| {
                    let Value::Variants(order, _) = Value::ordering(item(at)?, *value) else {
                        return Ok(truth(true));
                    };
                    Ok(any(never.iter().map(|&it| order.equals(int(it as i8 + 1)))))
                };
                indices
                    .all(&|at| {
                        Ok(at.below(index).equals(truth(*is_before)).implies(!compares(at)?))
                    })
                    .ok()
            }
            Conjecture::RestIsUnchanged(cell, counter) => {
                let (old, new, rounds) =
                    (sequence(entry, *cell)?, sequence(state, *cell)?, rounds(counter)?);
                let is_unchanged = |at: Term| {
                    Ok(rounds.at_most(at).implies(old.at(at).is_identical_to(&new.at(at))?))
                };
                all(&old).all(&is_unchanged).ok().filter(|_| old.length != int(0))
            }
            Conjecture::ItemsWereSeen { sequence: cell, of, position } => {
                let (items, seen) = (
                    sequence(state, *cell)?,
                    Indices { first: of.front, count: rounds(position)?, most: None },
                );
                let is_a_map = self.cells[*cell].path().ends_with("Map");
                let was_seen = |at: Term| {
                    let own =
                        if is_a_map { items.at(at).part(Step::Field(0))? } else { items.at(at) };
                    seen.any(&|other| Ok(of.keeps(other)? & own.is_identical_to(&of.item(other))?))
                };
                all(&items).all(&was_seen).ok()
            }
            Conjecture::ItemsAtMost(cell, key) => {
                let (items, most) = (sequence(state, *cell)?, *now.get(key)?);
                all(&items).all(&|at| Ok(last_number(&items.at(at))?.at_most(most))).ok()
            }
        }
    }
}

/// With each integer and each length that is among `ends` made no greater than `most`.
fn cut(value: &Value, ends: &[Term], most: Term) -> Value {
    let is_an_end = |term: Term| ends.iter().any(|end| end.bare() == term.bare());
    let lowered = |term: Term| most.greater(int(term.range().least)).lesser(term);
    match value {
        &Value::Int(number, ty) if is_an_end(number) => Value::Int(lowered(number), ty),
        Value::Sequence(items) if is_an_end(items.length) => {
            Value::Sequence(Sequence { length: lowered(items.length), ..items.clone() })
        }
        Value::Fields(parts) => Value::Fields(parts.iter().map(|it| cut(it, ends, most)).collect()),
        _ => value.clone(),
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
