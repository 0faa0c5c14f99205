//! The paths that lead to one point, and the memory there.

use std::collections::BTreeMap;

use impish_mir::mir::Span;

use crate::smt::term::{Term, all, truth};
use crate::symex::value::address::{Address, Cell, Pointer};
use crate::symex::value::{Supported, Value};

#[derive(Clone)]
pub(crate) struct State {
    /// All of these hold. Two states that meet exclude each other.
    pub(super) path: Vec<Term>,
    /// Their conjunction.
    condition: Term,
    pub(super) memory: BTreeMap<Cell, Value>,
    /// The last place in the user's own sources.
    pub(super) at: Span,
}

impl State {
    pub(super) fn at(at: Span) -> Self {
        Self { path: Vec::new(), condition: truth(true), memory: BTreeMap::new(), at }
    }

    pub(crate) fn condition(&self) -> Term {
        self.condition
    }

    pub(crate) fn assume(&mut self, holds: Term) {
        if !holds.is(true) {
            self.path.push(holds);
            self.condition = self.condition & holds;
        }
    }

    pub(crate) fn end(&mut self) {
        self.assume(truth(false));
    }

    pub(crate) fn is_dead(&self) -> bool {
        self.condition.is(false)
    }

    pub(super) fn visit(&mut self, span: &Span) {
        if span.is_the_users() {
            self.at = span.clone();
        }
    }

    pub(super) fn merge(mut a: Self, mut b: Self) -> Self {
        if a.is_dead() || b.is_dead() {
            return if a.is_dead() { b } else { a };
        }
        let shared = a.path.iter().zip(&b.path).take_while(|(a, b)| a == b).count();
        let (own, other) = (a.path.split_off(shared), b.path.split_off(shared));
        let is_first = match (own.first(), other.first()) {
            (Some(&first), Some(&second)) if first == !second => first,
            _ => all(own.iter().copied()),
        };
        for (cell, second) in b.memory {
            let first = a.memory.entry(cell).or_insert(Value::Moot);
            *first = Value::merge(is_first, first, &second);
        }
        a.condition = all(a.path.iter().copied());
        a.assume(all(own) | all(other));
        a
    }

    pub(crate) fn read(&self, pointer: &Pointer) -> Supported<Value> {
        let mut targets = pointer.0.iter().filter(|(guard, _)| !guard.is(false));
        targets.try_fold(Value::Moot, |others, (guard, address)| {
            let value = self.read_at(address)?;
            Ok(if others == Value::Moot { value } else { Value::merge(*guard, &value, &others) })
        })
    }

    pub(super) fn read_at(&self, address: &Address) -> Supported<Value> {
        let whole = self.memory.get(&address.cell).unwrap_or(&Value::Moot);
        let Some((&first, rest)) = address.steps.split_first() else {
            return Ok(whole.clone().unfolded());
        };
        rest.iter().try_fold(whole.part(first)?, |value, &step| value.part(step))
    }

    pub(crate) fn write(&mut self, pointer: &Pointer, value: Value) -> Supported<()> {
        for (guard, address) in &pointer.0 {
            let guard = if pointer.0.len() == 1 { truth(true) } else { *guard };
            self.write_at(address, guard, &value)?;
        }
        Ok(())
    }

    pub(super) fn write_at(
        &mut self,
        address: &Address,
        guard: Term,
        value: &Value,
    ) -> Supported<()> {
        let whole = self.memory.entry(address.cell).or_insert(Value::Moot);
        if *whole == Value::Moot && !address.steps.is_empty() {
            return whole.unseen();
        }
        *whole = whole.written(&address.steps, guard, value)?;
        Ok(())
    }

    /// Whether a path that goes on from `earlier` has changed its memory.
    pub(super) fn has_written_since(&self, earlier: &Self) -> bool {
        !self.is_dead()
            && earlier.memory.iter().any(|(cell, value)| self.memory.get(cell) != Some(value))
    }

    /// What a reference of any kind and depth points at.
    pub(crate) fn follow(&self, value: &Value) -> Supported<Value> {
        if let Value::Pointer(pointer) = value {
            self.follow(&self.read(pointer)?)
        } else {
            Ok(value.clone())
        }
    }

    /// The value with each pointer replaced by what it points at.
    pub(super) fn snapshot(&self, value: &Value) -> Value {
        let each = |parts: &[Value]| parts.iter().map(|part| self.snapshot(part)).collect();
        match self.follow(value).unwrap_or(Value::Lost) {
            Value::Fields(fields) => Value::Fields(each(&fields)),
            Value::Variants(tag, possible) => Value::Variants(
                tag,
                possible.iter().map(|(&index, it)| (index, each(it))).collect(),
            ),
            other => other,
        }
    }
}
