//! A count of a tree's nodes or levels can't overflow, since each node takes memory.
//!
//! So a recursive root is guessed to return no more than the number of `Box`es in its arguments.

use impish_mir::program::BodyId;
use impish_mir::ty::{BOX, Ty};

use super::state::State;
use super::{Aim, Guess, SymbolicExecutor};
use crate::smt::term::{Term, any, int, truth};
use crate::symex::goal::Claim;
use crate::symex::value::Value;

/// A guess that the result is at most the size and this much more.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    flag: Term,
    more: Term,
}

impl SymbolicExecutor<'_> {
    /// Returns the size of the root's arguments, if there is anything to guess.
    pub(super) fn guess_bounds(&mut self, state: &mut State, arguments: &[Value]) -> Option<Term> {
        let locals = &self.program.bodies[self.root].locals;
        let is_wide = matches!(locals[0], Ty::Int(it) if it.bits >= self.program.pointer_bits());
        let is_generic = locals[1..=arguments.len()].iter().any(|it| it.has(&Ty::is_open));
        if !is_wide || is_generic || self.aim != Aim::Proof || !self.is_recursive(self.root) {
            return None;
        }
        let mut outermost = Vec::new();
        let size = self.size_of_all(arguments, &locals[1..], &mut outermost)?;
        for (own, value, ty) in outermost.clone() {
            state.assume(own.equals(self.size_of_parts(&value, &ty, &mut Vec::new())?));
        }
        outermost.first()?;
        self.bounds =
            [0, 1].map(|more| Bound { flag: Term::unknown_bool(), more: int(more) }).into();
        Some(size)
    }

    /// For a call that has returned.
    pub(super) fn assume_bounds(
        &self,
        state: &mut State,
        id: BodyId,
        arguments: &[Value],
        result: &Value,
    ) {
        let types = &self.program.bodies[id].locals[1..];
        if id == self.root
            && let Ok(result) = result.number()
            && let Some(size) = self.size_of_all(arguments, types, &mut Vec::new())
        {
            for Bound { flag, more } in &self.bounds {
                state.assume(flag.implies(result.at_most(size + *more)));
            }
        }
    }

    pub(super) fn hold_bounds(&mut self, state: &State, result: &Value, size: Term) {
        // A run that isn't read to its end may return anything.
        let unread =
            self.found.goals.iter().filter(|it| matches!(it.claim, Claim::Unsupported(..)));
        let is_unread = any(unread.map(|it| it.failure));
        for &Bound { flag, more } in &self.bounds {
            let holds = result.number().map_or(truth(false), |it| it.at_most(size + more));
            self.found
                .conjectures
                .push(Guess { flag, failure: is_unread | state.condition() & !holds });
        }
    }

    /// `folded` gets each value whose size is an unknown, with that and its type.
    fn size_of_all(
        &self,
        values: &[Value],
        types: &[Ty],
        folded: &mut Vec<(Term, Value, Ty)>,
    ) -> Option<Term> {
        values.iter().zip(types).try_fold(int(0), |sum, (value, ty)| {
            let ty = ty.unshared();
            let number =
                self.number_of(value).filter(|it| self.recursions.types.get(ty) == Some(&it.1));
            let Some((id, recursive)) = number else {
                return Some(sum + self.size_of_parts(value, ty, folded)?);
            };
            let size = recursive.size.as_ref()?.at(&[id]);
            folded.push((size, recursive.at(id), ty.clone()));
            Some(sum + size)
        })
    }

    /// What a collection holds isn't counted.
    fn size_of_parts(
        &self,
        value: &Value,
        ty: &Ty,
        folded: &mut Vec<(Term, Value, Ty)>,
    ) -> Option<Term> {
        let items = &self.program.items;
        if ty.member().is_some()
            || !items.contains(ty, &|it| self.recursions.types.contains_key(it))
        {
            return Some(int(0));
        } else if ty.path() == BOX {
            return Some(
                int(1) + self.size_of_all(&[value.unboxed().ok()?], &[ty.inner()], folded)?,
            );
        }
        let types = items.fields(ty)?;
        match value {
            Value::Fields(parts) => self.size_of_all(parts, types.first()?, folded),
            Value::Variants(tag, possible) => {
                possible.iter().try_fold(int(0), |others, (&index, parts)| {
                    let own = self.size_of_all(parts, types.get(index)?, folded)?;
                    Some(tag.equals(int(index)).choose(own, others))
                })
            }
            _ => None,
        }
    }
}
