//! The loop inside a library function such as `fold`.

use impish_mir::ty::Ty;

use super::SymbolicExecutor;
use super::guesser::Guesser;
use super::loops::MAX_TRIALS;
use super::state::State;
use super::widening::Widening;
use crate::smt::term::{Term, int};
use crate::symex::value::address::Pointer;
use crate::symex::value::{Cursor, Supported, Value, unsupported};

type Step<'s, 'a> =
    &'s dyn Fn(&mut SymbolicExecutor<'a>, &mut State, Value, Value) -> Supported<Value>;

impl<'a> SymbolicExecutor<'a> {
    /// `step` takes the result so far, which is of type `ty`, and an item. `is_the_calls_result` says
    /// whether the call that is being made returns the last result as it is.
    pub(crate) fn fold(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
        (first, ty): (Value, &Ty),
        is_the_calls_result: bool,
        step: Step<'_, 'a>,
    ) -> Supported<Value> {
        let result = self.allocate(state, ty, first);
        let round = |executor: &mut Self, state: &mut State, index: Term, is_there: Term| {
            let so_far = state.read(&Pointer::to(result))?;
            let next = executor.branch(
                state,
                is_there & cursor.keeps(index)?,
                |executor, state, is_kept| {
                    if is_kept {
                        step(executor, state, so_far.clone(), cursor.item(index))
                    } else {
                        Ok(so_far.clone())
                    }
                },
            )?;
            state.write(&Pointer::to(result), next)
        };
        let indices = self.indices_of(state, cursor);
        if let Some(mut each) = indices.written() {
            each.try_for_each(|(index, is_there)| round(self, state, index, is_there))?;
            return Ok(state.memory.remove(&result).unwrap_or(Value::Moot));
        } else if self.is_pure() || self.is_comparing() {
            return unsupported("a `fold` of any length, in a clause or a comparison");
        }
        let position = self.allocate(state, &Ty::unknown(), Value::Cursor(cursor.clone()));
        let after = self.conjecturing.after_the_call.clone().filter(|_| is_the_calls_result);
        let mut guesser = Guesser::new(Vec::new(), after.map(|it| it.with_result(result)));
        let (mut widening, mut any, mark) = (Widening::default(), state.clone(), self.mark());
        for _ in 0..MAX_TRIALS {
            self.go_back(&mark);
            let mut start = any.clone();
            let guesses = self.guess(&guesser, state, &mut start);
            let Some(Value::Cursor(now)) = start.memory.get(&position).cloned() else { break };
            let (mut back, has_more) = (start.clone(), now.front.below(now.back));
            back.assume(has_more);
            round(self, &mut back, now.front, has_more)?;
            let front = (now.front + int(1)).within(&indices.range());
            back.memory.insert(position, Value::Cursor(Cursor { front, ..now }));
            let back = Some(&back).filter(|back| !back.is_dead());
            back.iter().for_each(|back| guesser.learn(&any, back));
            if !back.is_some_and(|back| self.widen(&mut widening, &mut any, back)) {
                self.hold_guesses(&guesser, guesses, state, &any, back);
                start.assume(!has_more);
                start.memory.remove(&position);
                *state = start;
                return Ok(state.memory.remove(&result).unwrap_or(Value::Moot));
            }
        }
        unsupported("a `fold` that changes this much")
    }
}
