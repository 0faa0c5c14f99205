//! Finds what a loop changes, by comparing the memory before and after a round. So it needn't know
//! which borrow or closure did the writing.

use std::collections::{BTreeMap, HashSet};

use impish_mir::range::Range;
use impish_mir::ty::Ty;

use super::SymbolicExecutor;
use super::state::State;
use crate::smt::term::Term;
use crate::symex::value::address::Cell;
use crate::symex::value::float::Float;
use crate::symex::value::shape::ranks;
use crate::symex::value::{Cursor, Items, Sequence, Value};

/// The unknowns that stand for what has been seen to change.
#[derive(Default)]
pub(super) struct Widening {
    terms: HashSet<Term>,
    items: Vec<Items>,
    values: Vec<Value>,
}

/// Where a number is in the memory: its cell, and the way to it.
pub(super) type Key = (Cell, Vec<usize>);

/// Each integer and length in the memory.
pub(super) type Numbers = BTreeMap<Key, Term>;

impl SymbolicExecutor<'_> {
    /// Makes `any` cover `back`. Returns whether it had to change.
    pub(super) fn widen(&mut self, widening: &mut Widening, any: &mut State, back: &State) -> bool {
        let mut has_changed = false;
        for (&cell, after) in &back.memory {
            let Some(before) = any.memory.get(&cell).cloned() else {
                // It is written before it is read, or else only dropped.
                any.memory.insert(cell, Value::Lost);
                continue;
            };
            let wider = self.wider(widening, &before, after, &self.cells[cell].clone());
            has_changed |= wider != before;
            any.memory.insert(cell, wider);
        }
        has_changed
    }

    fn wider(&mut self, widening: &mut Widening, before: &Value, after: &Value, ty: &Ty) -> Value {
        let ty = ty.unshared();
        let mut unknown = || self.unknown(&mut State::at(Default::default()), ty);
        match (before, after) {
            _ if before == after => before.clone(),
            (_, Value::Moot) | (Value::Lost, _) => before.clone(),
            _ if widening.values.contains(before) && !after.may_point() && !after.has_code() => {
                before.clone()
            }
            (&Value::Int(a, ty), &Value::Int(b, _)) => {
                Value::Int(widening.number(a, b, ty.range()), ty)
            }
            (&Value::Ranked(a), &Value::Ranked(b)) => Value::Ranked(widening.number(a, b, ranks())),
            (Value::Float(a), Value::Float(b)) => {
                Value::Float(a.with_key(widening.number(a.key, b.key, Float::keys(a.is_narrow))))
            }
            (&Value::Bool(a), Value::Bool(_)) if widening.terms.contains(&a) => before.clone(),
            (Value::Bool(_), Value::Bool(_)) => Value::Bool(widening.own(Term::unknown_bool())),
            (Value::Fields(a), Value::Fields(b)) if a.len() == b.len() => {
                let types = self.program.items.fields(ty).and_then(|mut all| all.pop());
                Value::Fields(self.each_wider(widening, a, b, &types.unwrap_or_default()))
            }
            (Value::Closure(id, generics, a), Value::Closure(other, _, b)) if id == other => {
                let types = Vec::from_iter(
                    self.program.bodies[*id].captures.iter().map(|it| it.with(generics)),
                );
                Value::Closure(*id, generics.clone(), self.each_wider(widening, a, b, &types))
            }
            (Value::Cursor(a), Value::Cursor(b)) if a.items == b.items => {
                let range = [a.back, b.front, b.back]
                    .iter()
                    .fold(a.front.range(), |all, it| all.joined(&it.range()));
                let front = widening.number(a.front, b.front, range.clone());
                let back = widening.number(a.back, b.back, range);
                Value::Cursor(Cursor { front, back, ..a.clone() })
            }
            _ if [before, after].iter().any(|it| it.may_point() || it.has_code()) => Value::Lost,
            (Value::Opaque, _) => Value::Opaque,

            (Value::Variants(tag, _), Value::Variants(..)) if widening.terms.contains(tag) => {
                before.clone()
            }
            (Value::Sequence(a), Value::Sequence(b)) => {
                let Value::Sequence(new) = unknown() else { return Value::Opaque };
                let length = widening.number(
                    a.length,
                    b.length,
                    new.length.range().joined(&a.length.range()),
                );
                if (&a.items, a.offset) == (&b.items, b.offset) || widening.items.contains(&a.items)
                {
                    return Value::Sequence(Sequence { length, ..a.clone() });
                }
                widening.items.push(new.items.clone());
                Value::Sequence(Sequence { length, ..new })
            }
            _ => {
                let new = unknown();
                if let Value::Variants(tag, _) = new {
                    widening.own(tag);
                }
                widening.values.push(new.clone());
                new
            }
        }
    }

    fn each_wider(
        &mut self,
        widening: &mut Widening,
        a: &[Value],
        b: &[Value],
        types: &[Ty],
    ) -> Vec<Value> {
        let types = types.iter().cloned().chain(std::iter::repeat_with(Ty::unknown));
        a.iter().zip(b).zip(types).map(|((a, b), ty)| self.wider(widening, a, b, &ty)).collect()
    }
}

impl Widening {
    fn own(&mut self, term: Term) -> Term {
        // An enum with one variant has a constant for its tag.
        if term.constant().is_none() {
            self.terms.insert(term);
        }
        term
    }

    /// `range` holds every value that the number can have.
    fn number(&mut self, before: Term, after: Term, range: Range) -> Term {
        let is_covered =
            before == after || self.terms.contains(&before) && before.range().holds(&range);
        if is_covered { before } else { self.own(Term::unknown(range)) }
    }
}

pub(super) fn numbers(state: &State) -> Numbers {
    fn add(value: &Value, cell: Cell, way: &[usize], numbers: &mut Numbers) {
        let further = |step: usize| [way, &[step]].concat();
        match value {
            Value::Int(term, _) | Value::Sequence(Sequence { length: term, .. }) => {
                _ = numbers.insert((cell, way.to_vec()), *term)
            }
            Value::Float(float) => _ = numbers.insert((cell, way.to_vec()), float.key),
            Value::Cursor(cursor) => numbers
                .extend([((cell, further(0)), cursor.front), ((cell, further(1)), cursor.back)]),
            Value::Fields(parts) | Value::Closure(.., parts) => parts
                .iter()
                .enumerate()
                .for_each(|(step, part)| add(part, cell, &further(step), numbers)),
            _ => {}
        }
    }
    let mut numbers = Numbers::new();
    for (&cell, value) in state.memory.iter() {
        add(value, cell, &[], &mut numbers);
    }
    numbers
}

/// Whether a round has halved the range of some number, as a loop over digits does.
pub(super) fn narrows(before: &State, after: &State) -> bool {
    let after = numbers(after);
    let is_halved = |(key, old): (_, Term)| {
        after.get(&key).is_some_and(|new| {
            new.range().size() * 2 <= old.range().size() + 1 && old.constant().is_none()
        })
    };
    numbers(before).into_iter().any(is_halved)
}
