//! The size of a recursive root's arguments, which is the number of `Box`es in them.
//!
//! A recursion ends if that falls. And a count of a tree's nodes or levels can't overflow, since each
//! node takes memory: the root is guessed to return no more than the size.

use impish_mir::ty::{BOX, OPTION, Ty};

use super::recursion::Invocation;
use super::state::State;
use super::{Guess, SymbolicExecutor};
use crate::smt::term::{Term, any, int, truth};
use crate::symex::goal::Claim;
use crate::symex::value::{Supported, Value};

/// A value with an opaque part is never found to be a folded one, and so would unfold for ever.
const MAX_DEPTH: usize = 30;

#[derive(Default)]
pub(super) struct Sizes {
    on_entry: Option<Term>,
    /// The flag of each guess, and by how much it lets the result exceed the size.
    bounds: Vec<(Term, Term)>,
}

impl SymbolicExecutor<'_> {
    pub(super) fn take_the_size(&mut self, state: &mut State, arguments: &[Value]) {
        let locals = &self.program.bodies[self.root].locals;
        let is_generic = locals[1..=arguments.len()].iter().any(|it| it.has(&Ty::is_open));
        if is_generic || self.recursions.types.is_empty() || !self.is_recursive(self.root) {
            return;
        }
        let mut outermost = Vec::new();
        self.sizes.on_entry = self.size_of_all(arguments, &locals[1..], &mut outermost, 0);
        for (size, value, ty) in outermost {
            if let Some(of_parts) = self.size_of_parts(&value, &ty, &mut Vec::new(), 0) {
                state.assume(size.equals(of_parts));
            }
        }
        let count = if locals[0].path() == OPTION { locals[0].inner() } else { locals[0].clone() };
        if matches!(count, Ty::Int(it) if it.bits >= self.program.pointer_bits()) {
            self.sizes.bounds.extend([0, 1].map(|more| (Term::unknown_bool(), int(more))));
        }
    }

    /// For a call whose body wasn't run, and that has returned.
    pub(super) fn note_descent(
        &mut self,
        state: &mut State,
        (id, generics, arguments): &Invocation,
        result: &Value,
    ) {
        let types = &self.program.bodies[*id].locals[1..];
        // A generic one may call itself at other types, of which a guess says nothing.
        let is_the_root = *id == self.root && generics.is_empty();
        let size = is_the_root.then(|| self.size_of_all(arguments, types, &mut Vec::new(), 0));
        let Some((size, on_entry)) = size.flatten().zip(self.sizes.on_entry) else {
            self.found.may_not_end = true;
            return;
        };
        if !self.program.has_clauses(*id) {
            self.claim(state, Claim::Descends, Ok(size.below(on_entry)));
        }
        for &(flag, more) in &self.sizes.bounds {
            state.assume(flag.implies(is_at_most(result, size + more).unwrap_or(truth(true))));
        }
    }

    pub(super) fn hold_bounds(&mut self, state: &State, result: &Value) {
        let Some(size) = self.sizes.on_entry else { return };
        // A run that isn't read to its end may return anything.
        let unread =
            self.found.goals.iter().filter(|it| matches!(it.claim, Claim::Unsupported(..)));
        let is_unread = any(unread.map(|it| it.failure));
        for &(flag, more) in &self.sizes.bounds {
            let holds = is_at_most(result, size + more).unwrap_or(truth(false));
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
        depth: usize,
    ) -> Option<Term> {
        values.iter().zip(types).try_fold(int(0), |sum, (value, ty)| {
            let ty = ty.unshared();
            let number =
                self.number_of(value).filter(|it| self.recursions.types.get(ty) == Some(&it.1));
            let Some((id, recursive)) = number else {
                return Some(sum + self.size_of_parts(value, ty, folded, depth + 1)?);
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
        depth: usize,
    ) -> Option<Term> {
        let items = &self.program.items;
        if depth > MAX_DEPTH {
            return None;
        } else if ty.member().is_some()
            || !items.contains(ty, &|it| self.recursions.types.contains_key(it))
        {
            return Some(int(0));
        } else if ty.path() == BOX {
            return Some(
                int(1)
                    + self.size_of_all(&[value.unboxed().ok()?], &[ty.inner()], folded, depth)?,
            );
        }
        let types = items.fields(ty)?;
        match value {
            Value::Fields(parts) => self.size_of_all(parts, types.first()?, folded, depth),
            Value::Variants(tag, possible) => {
                possible.iter().try_fold(int(0), |others, (&index, parts)| {
                    let own = self.size_of_all(parts, types.get(index)?, folded, depth)?;
                    Some(tag.equals(int(index)).choose(own, others))
                })
            }
            _ => None,
        }
    }
}

/// For an integer, or an `Option` of one.
fn is_at_most(result: &Value, limit: Term) -> Supported<Term> {
    match result {
        Value::Moot => Ok(truth(true)),
        Value::Variants(..) => {
            Ok(result.is_variant(1)?.implies(is_at_most(&result.payload(1), limit)?))
        }
        _ => Ok(result.number()?.at_most(limit)),
    }
}
