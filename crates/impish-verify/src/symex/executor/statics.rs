//! Reads a `static`. What can change in one is opaque.

use std::rc::Rc;

use impish_mir::mir::{Block, Place, STATICS};
use impish_mir::ty::Ty;

use super::blocks::unknown;
use super::state::State;
use super::{Frame, SymbolicExecutor};
use crate::symex::value::{Supported, Value};

/// A larger table may hold anything, which is easier on the solver.
const MAX_OPERANDS: usize = 300;

impl<'a> SymbolicExecutor<'a> {
    /// Runs a statement such as `_2 = const {alloc1: &u8}`.
    pub(super) fn borrow_a_static(
        &mut self,
        frame: &Frame<'a>,
        state: &mut State,
        text: &str,
    ) -> Supported<()> {
        let parts = text.strip_prefix('_').and_then(|it| it.split_once(" = const "));
        let parts = parts.filter(|it| STATICS.iter().any(|start| it.1.starts_with(start)));
        let borrowed = parts.and_then(|(local, constant)| {
            let local: usize = local.parse().ok()?;
            let Ty::Shared(ty) = frame.body.locals.get(local)? else { return None };
            (!ty.has(&|it| matches!(it, Ty::Unique(_)))).then_some((local, ty, constant))
        });
        let Some((local, ty, constant)) = borrowed else {
            return unknown(text, &self.program.compiler);
        };
        let value = match self.value_of_a_static(state, constant, ty) {
            Some(value) => value,
            None if self.is_comparing() => return unknown(text, &self.program.compiler),
            None => self.unknown(state, &ty.with(&frame.generics)),
        };
        self.assign(frame, state, &Place { local, projections: Vec::new() }, value)
    }

    fn value_of_a_static(&mut self, state: &State, constant: &str, ty: &Ty) -> Option<Value> {
        let id = self.program.initializer(constant)?;
        let (body, key) = (&self.program.bodies[id], format!("static {id}"));
        let is_read = body.locals[0] == *ty
            && body.blocks.iter().flat_map(Block::operands).count() <= MAX_OPERANDS;
        if is_read && !self.constants.contains_key(&key) {
            let value = self.computed(state, id, Rc::default())?;
            self.constants.insert(key.clone(), value);
        }
        self.constants.get(&key).cloned()
    }
}
