//! Invariants that a loop may have, and that speak of whole sequences.
//!
//! The chief ones come from the root's `ensures`: if the loop ended now, each would hold of the part
//! of the input that has been seen. Like any guess, one is kept only if it is proved.

use std::cmp::Ordering;

use impish_mir::clause::Clause;
use impish_mir::mir::Terminator;
use impish_mir::range::Range;

use super::blocks::{RETURN, Region};
use super::guesses::Guesser;
use super::resumption::Resumption;
use super::state::State;
use super::widening::{Key, numbers};
use super::{Aim, Frame, Indices, ReadingMode, Role, SymbolicExecutor};
use crate::smt::term::{Node, Term, any, int, truth};
use crate::symex::value::address::Cell;
use crate::symex::value::{Sequence, Supported, Value, unsupported};

/// The most sequences, and the most counters, that conjectures are made about.
const MAX_SUBJECTS: usize = 2;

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
    /// Whether that clause sees only the start of a sequence, by a horizon or otherwise.
    is_partial: bool,
    /// The flag of the conjecture that is being read.
    pub(super) flag: Option<Term>,
    /// That clause, and once it has been met, its value.
    wanted: Option<(Clause, Supported<Term>)>,
}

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

    pub(crate) fn may_see_a_part(&self) -> bool {
        self.conjecturing.is_partial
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

    pub(super) fn conjectures(
        &self,
        guesser: &Guesser<'a>,
        entry: &State,
        any: &State,
    ) -> Vec<Conjecture> {
        let is_changing =
            |cell: &Cell| entry.memory.get(cell).is_some_and(|it| *it != any.memory[cell]);
        if self.aim != Aim::Proof || self.is_comparing() || !any.memory.keys().any(is_changing) {
            return Vec::new();
        }
        let (counters, mut all) = (self.counters(entry, any), Vec::new());
        let ensures = Vec::from_iter(self.program.clauses(self.root).filter(Clause::is_ensures));
        if guesser.after.is_some() && self.conjecturing.exit.is_some() {
            let horizons =
                counters.iter().flat_map(|key| HORIZONS.map(|it| Seen::Within(key.clone(), it)));
            let starts = counters.first().and_then(|key| self.start_of_the_input(key, entry, any));
            let position = counters.iter().filter(|key| key.1 == [0]);
            let late = position
                .flat_map(|key| [Seen::AfterARound(key.clone()), Seen::AtTheEnd(key.clone())]);
            for seen in starts.into_iter().chain(horizons).chain([Seen::Whole]).chain(late) {
                all.extend(ensures.iter().map(|it| Conjecture::Ensures(it.clone(), seen.clone())));
            }
        }
        let now = numbers(any);
        let is_a_count = |key: &&Key| guesser.steps.get(key) == Some(&Range::new(1, 1));
        for (number, stride) in guesser.strides.iter().take(MAX_SUBJECTS) {
            let Some(counter) = now.keys().rev().find(is_a_count) else { break };
            for (stride, is_ahead) in
                [*stride, -*stride].into_iter().flat_map(|it| [(it, true), (it, false)])
            {
                let (number, counter) = (number.clone(), counter.clone());
                all.push(Conjecture::KeepsPace { number, stride, counter, is_ahead });
            }
        }
        all.extend(self.divisions(&counters, entry, any));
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
            for number in
                integers.iter().filter(|_| ensures.iter().any(|it| it.text.contains("sum")))
            {
                all.extend([true, false].map(|is_opposite| Conjecture::SumFollows {
                    sequence: cell,
                    number: number.clone(),
                    is_opposite,
                }));
            }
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

    fn start_of_the_input(&self, counter: &Key, entry: &State, any: &State) -> Option<Seen> {
        let first = numbers(entry);
        let inputs = self.found.inputs.iter();
        let end = match first.get(&(counter.0, vec![1])) {
            Some(&end) if counter.1 == [0] => end,
            _ => inputs.clone().find_map(|it| it.1.sequence().ok())?.length,
        };
        let equal =
            Term::inside([entry.condition()]).into_iter().filter_map(|it| match it.entry().node {
                Node::Equal(a, b) if a == end.bare() => Some(b),
                Node::Equal(a, b) if b == end.bare() => Some(a),
                _ => None,
            });
        let ends =
            [end].into_iter().chain(equal).filter(|it| it.is_closed() && it.constant().is_none());
        let ends = Vec::from_iter(ends);
        let stable = any.memory.iter().filter(|(cell, it)| entry.memory.get(cell) == Some(it));
        let cells = stable.filter(|(_, it)| cut(it, &ends, int(0)) != **it).map(|it| *it.0);
        let cells = Vec::from_iter(cells);
        (!cells.is_empty()).then(|| Seen::UpTo { counter: counter.clone(), ends, cells })
    }

    /// For a loop with two indices, and a slice and a value of its items' type that stay as they are.
    fn divisions(&self, counters: &[Key], entry: &State, any: &State) -> Vec<Conjecture> {
        let stable =
            any.memory.iter().rev().filter(|(cell, it)| entry.memory.get(cell) == Some(it));
        let stable = stable.map(|it| it.1);
        let found = stable.clone().filter_map(|it| it.sequence().ok()).find_map(|items| {
            let value = stable.clone().find_map(|it| match (items.items.any(), it) {
                (Value::Int(_, own), &Value::Int(value, ty))
                    if own == ty && value != items.length =>
                {
                    Some(value)
                }
                (Value::Ranked(_), &Value::Ranked(value)) => Some(value),
                _ => None,
            });
            Some((items, value?))
        });
        let (Some((items, value)), [_, _]) = (found, counters) else { return Vec::new() };
        let first = numbers(entry);
        let each = counters.iter().flat_map(|index| {
            let is_before = first[index].constant().is_some();
            let ways: [&[_]; 2] = if is_before {
                [&[Ordering::Greater], &[Ordering::Greater, Ordering::Equal]]
            } else {
                [&[Ordering::Less], &[Ordering::Less, Ordering::Equal]]
            };
            ways.map(|never| Conjecture::Divides {
                items: items.clone(),
                index: index.clone(),
                is_before,
                value,
                never,
            })
        });
        each.collect()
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
                    Seen::UpTo { counter, ends, cells } => {
                        let so_far = *now.get(counter)?;
                        for cell in cells {
                            flagged
                                .memory
                                .entry(*cell)
                                .and_modify(|it| *it = cut(it, ends, so_far));
                        }
                    }
                }
                self.conjecturing.flag = Some(flag);
                self.conjecturing.is_partial = matches!(seen, Seen::Within(..) | Seen::UpTo { .. });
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
            Conjecture::ItemsAtMost(cell, key) => {
                let (items, most) = (sequence(state, *cell)?, *now.get(key)?);
                all(&items).all(&|at| Ok(last_number(&items.at(at))?.at_most(most))).ok()
            }
        }
    }

    /// Whether the clause holds if the root goes on from `after`, or else one of the two panics.
    fn if_it_ended(
        &mut self,
        after: Option<&Resumption<'a>>,
        state: &State,
        clause: Clause,
        horizon: Option<Term>,
    ) -> Supported<Term> {
        let Some((after, exit)) = after.zip(self.conjecturing.exit.clone()) else {
            return unsupported("no clauses");
        };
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
