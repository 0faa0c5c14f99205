//! Where a `&mut` points.

use std::collections::HashMap;

use super::{Supported, Value};
use crate::smt::term::{Term, truth};

/// A local, or what a `&mut` from outside points at.
pub(crate) type Cell = usize;

/// Each address, with the condition on which it is the one.
#[derive(Clone, PartialEq)]
pub(crate) struct Pointer(pub(crate) Vec<(Term, Address)>);

#[derive(Clone, PartialEq)]
pub(crate) struct Address {
    pub(crate) cell: Cell,
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    Field(usize),
    /// A variant, and its field.
    Payload(usize, usize),
    Index(Term),
    /// A start and a length.
    Part(Term, Term),
}

impl Pointer {
    pub(crate) fn to(cell: Cell) -> Self {
        Self(vec![(truth(true), Address { cell, steps: Vec::new() })])
    }

    pub(crate) fn then(&self, step: Step) -> Self {
        let mut further = self.clone();
        for (_, address) in further.0.iter_mut() {
            address.steps.push(step);
        }
        further
    }

    pub(super) fn replacing(&self, with: &HashMap<Term, Term>) -> Self {
        let mut new = self.clone();
        for (guard, address) in &mut new.0 {
            *guard = guard.replacing(with);
            for step in &mut address.steps {
                *step = match *step {
                    Step::Index(at) => Step::Index(at.replacing(with)),
                    Step::Part(start, length) => {
                        Step::Part(start.replacing(with), length.replacing(with))
                    }
                    other => other,
                };
            }
        }
        new
    }

    pub(super) fn merge(condition: Term, a: &Self, b: &Self) -> Self {
        let mut targets = Vec::from_iter(
            a.0.iter().map(|(guard, address)| (condition & *guard, address.clone())),
        );
        for (guard, address) in &b.0 {
            let guard = !condition & *guard;
            let alike = targets
                .iter_mut()
                .find_map(|own| Some((Address::merge(condition, &own.1, address)?, own)));
            match alike {
                Some((both, own)) => *own = (own.0 | guard, both),
                None => targets.push((guard, address.clone())),
            }
        }
        Self(targets)
    }
}

impl Address {
    /// `None` unless they differ only in indices.
    fn merge(condition: Term, a: &Self, b: &Self) -> Option<Self> {
        let steps = a.steps.iter().zip(&b.steps).map(|pair| match pair {
            (&Step::Index(a), &Step::Index(b)) => Some(Step::Index(condition.choose(a, b))),
            (&Step::Part(a, m), &Step::Part(b, n)) => {
                Some(Step::Part(condition.choose(a, b), condition.choose(m, n)))
            }
            (a, b) => (a == b).then_some(*a),
        });
        let is_alike = (a.cell, a.steps.len()) == (b.cell, b.steps.len());
        is_alike.then(|| Some(Self { cell: a.cell, steps: steps.collect::<Option<_>>()? }))?
    }
}

impl Value {
    /// What a `Box` holds.
    pub(crate) fn unboxed(&self) -> Supported<Self> {
        self.part(Step::Field(0))?.part(Step::Field(0))
    }

    pub(crate) fn part(&self, step: Step) -> Supported<Self> {
        let part = match (self, step) {
            (Self::Moot, _) => Some(Self::Moot),
            (Self::Folded(id, ty), _) => return ty.at(*id).part(step),
            (Self::Fields(fields) | Self::Closure(.., fields), Step::Field(index)) => {
                fields.get(index).cloned()
            }
            (Self::Variants(_, possible), Step::Payload(variant, index)) => {
                possible.get(&variant).map_or(Some(Self::Moot), |fields| fields.get(index).cloned())
            }
            (Self::Sequence(items), Step::Index(at)) => Some(items.at(at)),
            (Self::Sequence(items), Step::Part(start, length)) => {
                Some(Self::Sequence(items.part(start, length)))
            }
            _ => None,
        };
        part.map_or_else(|| self.unseen(), |it| Ok(it.unfolded()))
    }

    /// With `new` at the end of `steps`, wherever `guard` holds.
    pub(crate) fn written(&self, steps: &[Step], guard: Term, new: &Self) -> Supported<Self> {
        let Some((&step, rest)) = steps.split_first() else {
            return Ok(Self::merge(guard, new, self));
        };
        let part = self.part(step)?.written(rest, guard, new)?;
        let mut whole = self.clone().unfolded();
        match (&mut whole, step) {
            (Self::Fields(fields) | Self::Closure(.., fields), Step::Field(index)) => {
                fields[index] = part
            }
            (Self::Variants(_, possible), Step::Payload(variant, index)) => {
                _ = possible.entry(variant).and_modify(|fields| fields[index] = part)
            }
            (Self::Sequence(items), Step::Index(at)) => *items = items.stored(at, part),
            (Self::Sequence(items), Step::Part(start, _)) => {
                *items = items.overwritten(start, part.sequence()?.clone())
            }
            _ => {}
        }
        Ok(whole)
    }
}
