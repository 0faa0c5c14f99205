//! Reads one of the root's `ensures` as if a loop ended now.

use impish_mir::clause::Clause;
use impish_mir::mir::Terminator;

use crate::smt::term::{Term, truth};
use crate::symex::executor::blocks::{RETURN, Region};
use crate::symex::executor::resumption::Resumption;
use crate::symex::executor::{Frame, ReadingMode, Role, State, SymbolicExecutor};
use crate::symex::value::{Supported, Value, unsupported};

#[derive(Default)]
pub(in crate::symex::executor) struct Conjecturing<'a> {
    /// Where the root's clauses go on once it has a result.
    pub(in crate::symex::executor) exit: Option<Resumption<'a>>,
    /// Where the root goes on after the call that it is making.
    pub(in crate::symex::executor) after_the_call: Option<Resumption<'a>>,
    /// While a clause is tried as an invariant, how many items of each sequence it sees.
    horizon: Option<Term>,
    /// Whether that clause sees only the start of a sequence, by a horizon or otherwise.
    pub(super) is_partial: bool,
    /// The flag of the conjecture that is being read.
    pub(in crate::symex::executor) flag: Option<Term>,
    /// That clause, and once it has been met, its value.
    wanted: Option<(Clause, Supported<Term>)>,
}

impl<'a> SymbolicExecutor<'a> {
    pub(in crate::symex::executor) fn is_in_the_root(&self) -> bool {
        self.stack == [self.root]
    }

    pub(in crate::symex::executor) fn with_resumption<T>(
        &mut self,
        after: Option<Resumption<'a>>,
        call: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let after = after.filter(|_| self.is_in_the_root());
        let outer = std::mem::replace(&mut self.conjecturing.after_the_call, after);
        let result = call(self);
        self.conjecturing.after_the_call = outer;
        result
    }

    /// How many of so many items the clause that is being read may see.
    pub(crate) fn in_sight(&self, count: Term) -> Term {
        self.conjecturing.horizon.map_or(count, |horizon| count.lesser(horizon))
    }

    pub(crate) fn may_see_a_part(&self) -> bool {
        self.conjecturing.is_partial
    }

    pub(in crate::symex::executor) fn without_horizon<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let horizon = self.conjecturing.horizon.take();
        let result = work(self);
        self.conjecturing.horizon = horizon;
        result
    }

    /// Whether the clause holds if the root goes on from `after`, or else one of the two panics.
    pub(super) fn if_it_ended(
        &mut self,
        after: Option<&Resumption<'a>>,
        state: &State,
        clause: Clause,
        horizon: Option<Term>,
    ) -> Supported<Term> {
        let Some((after, exit)) = after.zip(self.conjecturing.exit.clone()) else {
            return unsupported("no clauses");
        };
        self.conjecturing.wanted = Some((clause, Ok(truth(true))));
        let ended = self.purely(ReadingMode::Exact, state, |executor, state| {
            let so_far = after.result.and_then(|cell| state.memory.get(&cell).cloned());
            let result = executor.resume(after, Role::Body, state, so_far)?;
            executor.conjecturing.horizon = horizon;
            executor.resume(&exit, Role::Conjecture, state, Some(result))
        });
        self.conjecturing.horizon = None;
        let holds = self.conjecturing.wanted.take().map_or(Ok(truth(true)), |(_, holds)| holds);
        Ok(ended?.0.implies(holds?))
    }

    /// Returns the body's result.
    fn resume(
        &mut self,
        from: &Resumption<'a>,
        role: Role,
        state: &mut State,
        value: Option<Value>,
    ) -> Supported<Value> {
        let frame = Frame { role, ..from.frame.clone() };
        if state.is_dead() {
            return Ok(Value::Moot);
        } else if let Some(Terminator::Call { result, .. }) =
            from.call.map(|it| &frame.body.blocks[it].terminator)
        {
            self.assign(&frame, state, result, value.unwrap_or(Value::UNIT))?;
        }
        self.run(&frame, from.block, state.clone(), Region::default())?.continue_at(RETURN, state);
        Ok(state.memory.get(&frame.base).cloned().unwrap_or(Value::UNIT))
    }

    /// Meets a clause in a frame whose role is [`Role::Conjecture`].
    pub(in crate::symex::executor) fn note_clause(
        &mut self,
        frame: &Frame<'a>,
        block: usize,
        state: &State,
        clause: Clause,
    ) {
        if self.conjecturing.wanted.as_ref().is_some_and(|(wanted, _)| *wanted == clause) {
            let holds = self.holds(frame, block, state, ReadingMode::Exact);
            self.conjecturing.wanted = Some((clause, holds));
        }
    }
}
