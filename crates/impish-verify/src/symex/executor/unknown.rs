//! Values of which nothing is known, and code that can't be read.

use std::collections::HashMap;
use std::rc::Rc;

use impish_mir::items::{Items, Laws};
use impish_mir::range::Range;
use impish_mir::ty::{BOX, Ty};

use super::state::State;
use super::{Aim, Call, SymbolicExecutor};
use crate::smt::term::{Term, int, truth};
use crate::symex::goal::Claim;
use crate::symex::value::address::{Address, Cell, Step};
use crate::symex::value::shape::Recursive;
use crate::symex::value::shape::{Shaper, Surroundings};
use crate::symex::value::{Sequence, Supported, Value, unsupported};

/// An executor, and the state that gets the cells of new `&mut`s.
struct Allocating<'m, 'a>(&'m mut SymbolicExecutor<'a>, &'m mut State);

impl Surroundings for Allocating<'_, '_> {
    fn items(&self) -> &Items {
        &self.0.program.items
    }

    fn has_laws(&self, parameter: &str) -> bool {
        !self.0.is_comparing() && self.0.program.laws_of(self.0.root, parameter).is_some()
    }

    fn length(&mut self, length: &Ty) -> Option<Term> {
        self.0.length(length)
    }

    fn allocate(&mut self, ty: &Ty, value: Value) -> Cell {
        self.0.allocate(self.1, ty, value)
    }

    fn recursive_types(&mut self, ty: &Ty) -> Option<&mut HashMap<Ty, Rc<Recursive>>> {
        let executor = &mut *self.0;
        // A type's conditions, a witness and a comparison all have to look at each part.
        let may_fold = executor.aim == Aim::Proof
            && !executor.is_comparing()
            && !executor.is_foreign
            && !executor.has_conditions_in(ty);
        may_fold.then_some(&mut executor.recursions.types)
    }
}

impl SymbolicExecutor<'_> {
    pub(crate) fn allocate(&mut self, state: &mut State, ty: &Ty, value: Value) -> Cell {
        self.cells.push(ty.clone());
        state.memory.insert(self.cells.len() - 1, value);
        self.cells.len() - 1
    }

    /// Whether it is a type parameter with such a bound, which is hereby taken to obey its laws.
    pub(crate) fn takes_for_lawful(&mut self, ty: &Ty, needed: Laws) -> bool {
        let Ty::Parameter(name) = ty else { return false };
        let laws = self
            .program
            .laws_of(self.root, name)
            .filter(|&it| it >= needed && !self.is_comparing());
        self.found.lawful.extend(laws.map(|laws| (name.clone(), laws)));
        laws.is_some()
    }

    /// Whether the writer behind the caller's `Formatter` is hereby taken never to panic. A clause's
    /// proof is evidence, so it doesn't rest on that.
    pub(crate) fn trusts_the_writer(&mut self) -> bool {
        let may = !self.is_pure()
            && !self.is_foreign
            && !self.is_comparing()
            && self.program.promises(self.root).is_empty();
        self.found.trusts_the_writer |= may;
        may
    }

    /// The length that an array's type gives.
    pub(crate) fn length(&mut self, length: &Ty) -> Option<Term> {
        let ty = self.usize();
        match length {
            Ty::Const(length) => Some(int(length.clone())),
            Ty::Parameter(name) => {
                let unknown = || Value::Int(Term::unknown(Range::of_bits(false, ty.bits)), ty);
                self.constants.entry(name.clone()).or_insert_with(unknown).number().ok()
            }
            _ => None,
        }
    }

    pub(crate) fn unknown(&mut self, state: &mut State, ty: &Ty) -> Value {
        let known = self.cells.len();
        let value = self.shape(state, ty).at(&self.binders).unfolded();
        if !self.stack.is_empty() {
            self.lose_sight(state, known);
        }
        value
    }

    /// What a `Box` holds. Of a recursive type that isn't folded, only the outermost value has been made.
    pub(crate) fn contents(&mut self, state: &mut State, inside: Value, ty: &Ty) -> Value {
        if inside == Value::Opaque { self.unknown(state, ty) } else { inside }
    }

    pub(super) fn shape(
        &mut self,
        state: &mut State,
        ty: &Ty,
    ) -> crate::symex::value::shape::Shape {
        Shaper::new(&mut Allocating(self, state)).shape(ty)
    }

    pub(super) fn call_unknown(&mut self, state: &mut State, call: &Call) -> Supported<Value> {
        self.call_unread(
            state,
            format!("a call to `{}`", call.path),
            (&call.arguments, &call.types),
            &call.result,
        )
    }

    /// It may panic, return anything, and write anything through its arguments.
    pub(super) fn call_unread(
        &mut self,
        state: &mut State,
        construct: String,
        (arguments, types): (&[Value], &[Ty]),
        result: &Ty,
    ) -> Supported<Value> {
        let is_raw = |ty: &Ty| matches!(ty.path(), "*" | "std::ptr::NonNull");
        if types.iter().chain([result]).any(|ty| ty.has(&is_raw)) {
            return unsupported("a raw pointer");
        }
        self.doubt(state, construct)?;
        self.release(state, arguments, types)?;
        Ok(self.unknown(state, result))
    }

    pub(crate) fn doubt(&mut self, state: &State, construct: String) -> Supported<()> {
        if self.is_pure() {
            return unsupported(construct);
        }
        self.claim(state, Claim::Doubt(state.at.clone(), construct), Ok(truth(false)));
        Ok(())
    }

    /// Hands values to code that isn't read.
    pub(super) fn release(
        &mut self,
        state: &mut State,
        values: &[Value],
        types: &[Ty],
    ) -> Supported<()> {
        // The model of `drain` takes its destructor as run, and other code may leak it.
        let is_a_drain = |ty: &Ty| ty.path().starts_with("std::") && ty.path().ends_with("::Drain");
        if types.iter().any(|ty| self.program.items.contains(ty, &is_a_drain)) {
            return unsupported("a `drain` that is handed to other code");
        }
        self.keep_invariants(state, values, types);
        if values.iter().any(Value::has_code) {
            self.lose_track_of_recursion(state);
        }
        values.iter().try_for_each(|value| self.scramble(state, value))
    }

    /// From here, the root may be called where no measure is checked.
    pub(super) fn lose_track_of_recursion(&mut self, state: &State) {
        for measure in self.measures.clone() {
            self.claim(
                state,
                Claim::Promise(measure.clause),
                unsupported("recursion by way of another function"),
            );
        }
    }

    /// Forgets all that the value's `&mut`s point at. Once is enough, however long they are kept,
    /// since the owner can't look before they have ended.
    pub(super) fn scramble(&mut self, state: &mut State, value: &Value) -> Supported<()> {
        let Value::Pointer(pointer) = value else {
            return match value {
                Value::Lost => value.unseen(),
                _ => value.parts().iter().try_for_each(|part| self.scramble(state, part)),
            };
        };
        if self.is_pure() {
            return unsupported("a `&mut` that leaves a clause");
        }
        for (guard, address) in &pointer.0 {
            // A pointer to any item is one to the whole sequence.
            let is_closed = |step: &&Step| match **step {
                Step::Index(at) => at.is_closed(),
                Step::Part(start, length) => start.is_closed() && length.is_closed(),
                _ => true,
            };
            let steps = Vec::from_iter(address.steps.iter().take_while(is_closed).copied());
            let is_part =
                steps.len() < address.steps.len() || matches!(steps.last(), Some(Step::Part(..)));
            let address = Address { cell: address.cell, steps };
            let old = state.read_at(&address)?;
            let ty = self.type_at(&address)?;
            self.scramble(state, &old)?;
            let new = match (self.unknown(state, &ty), old) {
                (Value::Sequence(new), Value::Sequence(old))
                    if is_part || matches!(ty, Ty::Array(..) | Ty::Slice(_) | Ty::Str) =>
                {
                    Value::Sequence(Sequence { length: old.length, ..new })
                }
                (_, old) if old.has_code() => Value::Opaque,
                (new, _) => new,
            };
            let guard = if guard.is_closed() && pointer.0.len() > 1 { *guard } else { truth(true) };
            state.write_at(&address, guard, &new)?;
        }
        Ok(())
    }

    pub(super) fn type_at(&self, address: &Address) -> Supported<Ty> {
        let field = |ty: &Ty, variant: usize, index: usize| {
            self.program.items.fields(ty)?.get(variant)?.get(index).cloned()
        };
        let found =
            address.steps.iter().try_fold(
                self.cells[address.cell].clone(),
                |ty, step| match *step {
                    Step::Field(0) if ty.path() == BOX => Some(Ty::Tuple(vec![ty.inner()])),
                    Step::Field(index) => field(&ty, 0, index),
                    Step::Payload(variant, index) => field(&ty, variant, index),
                    Step::Index(_) => ty.member(),
                    Step::Part(..) => ty.item().map(|item| Ty::Slice(item.into())),
                },
            );
        found.map_or_else(|| unsupported("a `&mut` into a closure"), Ok)
    }
}
