//! Which conjectures are tried for a loop.

use std::cmp::Ordering;

use impish_mir::clause::Clause;
use impish_mir::range::Range;

use super::{Conjecture, Horizon, Seen, cut};
use crate::smt::term::{Node, Term, int};
use crate::symex::executor::guesser::Guesser;
use crate::symex::executor::widening::{Key, numbers};
use crate::symex::executor::{Aim, State, SymbolicExecutor};
use crate::symex::value::Value;
use crate::symex::value::address::Cell;

/// The most sequences, and the most counters, that conjectures are made about.
const MAX_SUBJECTS: usize = 2;

/// A loop may have looked at the first item beforehand, or start at the second.
const HORIZONS: [Horizon; 3] =
    [|rounds| rounds, |rounds| rounds.greater(int(1)), |rounds| rounds + int(1)];

impl<'a> SymbolicExecutor<'a> {
    /// The numbers that count a loop's rounds: its iterator's position, or else its indices.
    pub(in crate::symex::executor) fn counters(&self, entry: &State, any: &State) -> Vec<Key> {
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

    pub(in crate::symex::executor) fn conjectures(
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
            let starts_anywhere = |key: &&Key| numbers(entry)[*key].constant().is_none();
            let absolute =
                counters.iter().take(1).filter(starts_anywhere).cloned().map(Seen::Before);
            for seen in
                starts.into_iter().chain(horizons).chain(absolute).chain([Seen::Whole]).chain(late)
            {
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
            for position in counters
                .iter()
                .filter(|_| self.cells[cell].path().starts_with("std::collections::"))
            {
                if let Some(Value::Cursor(of)) = entry.memory.get(&position.0) {
                    all.push(Conjecture::ItemsWereSeen {
                        sequence: cell,
                        of: of.clone(),
                        position: position.clone(),
                    });
                }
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
}
