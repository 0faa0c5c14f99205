//! Calls into other crates.
//!
//! Where the callee may panic or can't be read, the call counts as one that isn't read at all. So to read it
//! never costs the caller a proof.

use impish_mir::program::{BodyId, Program};
use impish_mir::ty::{Generics, Ty};

use super::state::State;
use super::{Call, Found, MAX_STEPS, SymbolicExecutor, Task};
use crate::smt::term::any;
use crate::symex::goal::Claim;
use crate::symex::value::{Supported, Value};

/// The most blocks that one such call may take.
const MAX_FOREIGN_STEPS: usize = 3000;

impl<'a> SymbolicExecutor<'a> {
    /// A call that neither the crate's own code nor a model answers.
    pub(super) fn call_outside(
        &mut self,
        state: &mut State,
        call: &Call,
        callee: Option<(&'a Program, BodyId, Generics)>,
    ) -> Supported<Value> {
        // Whether that crate keeps its types' invariants isn't known here.
        let is_readable = |it: &(&Program, _, _)| {
            it.0.conditions.is_empty() && !call.arguments.iter().any(Value::has_code)
        };
        let Some(callee) = callee.filter(is_readable) else {
            return self.call_unknown(state, call);
        };
        let mut inside = state.clone();
        let read = self.run_foreign(&mut inside, callee, call);
        let Some((value, found)) = read else { return self.call_unknown(state, call) };
        self.found.guesses.extend(found.guesses);
        self.found.conjectures.extend(found.conjectures);
        self.found.facts.extend(found.facts);
        self.found.may_not_end |= found.may_not_end;
        let may_fail = any(found.goals.iter().map(|it| it.failure));
        if may_fail.is(false) {
            *state = inside;
            return Ok(value);
        }
        let (fails, known) = (self.some_bool(), self.found.goals.len());
        state.assume(fails & may_fail);
        let otherwise = self.call_unknown(state, call)?;
        let doubts =
            self.found.goals[known..].iter().filter(|it| matches!(it.claim, Claim::Doubt(..)));
        self.found.avoidable.extend(Vec::from_iter(doubts.map(|it| it.claim.clone())));
        inside.assume(!fails);
        *state = State::merge(inside, state.clone());
        Ok(Value::merge(fails, &otherwise, &value))
    }

    fn run_foreign(
        &mut self,
        state: &mut State,
        (program, id, generics): (&'a Program, BodyId, Generics),
        call: &Call,
    ) -> Option<(Value, Found)> {
        // A type of one crate's may have a namesake in the other.
        let shared = |ty: &Ty| {
            if ty
                .has(&|it| it.is_open() || !it.path().is_empty() && !it.path().starts_with("std::"))
            {
                Ty::unknown()
            } else {
                ty.clone()
            }
        };
        let mut callee = Self {
            mode: self.mode,
            binders: self.binders.clone(),
            cells: self.cells.iter().map(shared).collect(),
            steps: MAX_STEPS - MAX_FOREIGN_STEPS,
            is_foreign: true,
            ..Self::new(program, Task { banned: self.banned, ..Task::new(id, self.aim) })
        };
        let result = program.bodies[id].locals[0].with(&generics);
        let value = callee.call_local(state, id, generics.into(), call.arguments.clone()).ok()?;
        self.steps += callee.steps - (MAX_STEPS - MAX_FOREIGN_STEPS);
        self.cells.extend(callee.cells[self.cells.len()..].iter().map(shared));
        let found = callee.found;
        let is_closed =
            found.assumptions.is_empty() && found.lawful.is_empty() && !value.has_code();
        // The caller knows nothing of the other crate's enums, and couldn't match on one.
        let has_an_enum = |ty: &Ty| {
            program
                .items
                .contains(ty, &|it| program.items.is_local(it) && program.items.is_enum(it))
        };
        let changes_an_enum = program.bodies[id].locals[1..=call.arguments.len()]
            .iter()
            .zip(&call.arguments)
            .any(|(ty, it)| it.may_point() && has_an_enum(ty));
        (is_closed && !changes_an_enum).then_some((without_enums(program, value, &result)?, found))
    }
}

/// With each value of one of this program's enums made opaque.
fn without_enums(program: &Program, value: Value, ty: &Ty) -> Option<Value> {
    let (items, ty) = (&program.items, ty.unshared());
    let is_an_enum = |ty: &Ty| items.is_local(ty) && items.is_enum(ty);
    let each = |parts: Vec<Value>, types: &[Ty]| {
        parts
            .into_iter()
            .zip(types)
            .map(|(it, ty)| without_enums(program, it, ty))
            .collect::<Option<Vec<_>>>()
    };
    match (value, items.fields(ty).filter(|_| !is_an_enum(ty))) {
        (value, _) if !items.contains(ty, &is_an_enum) => Some(value),
        (Value::Fields(parts), Some(types)) => each(parts, types.first()?).map(Value::Fields),
        (Value::Variants(tag, possible), Some(types)) => {
            let possible = possible
                .into_iter()
                .map(|(index, parts)| Some((index, each(parts, types.get(index)?)?)));
            Some(Value::Variants(tag, possible.collect::<Option<_>>()?))
        }
        (value, _) => (!value.may_point()).then_some(Value::Opaque),
    }
}
