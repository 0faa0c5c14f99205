//! A function's clauses, at its own entry and exit and where it is called.

use std::rc::Rc;

use impish_mir::clause::{Clause, Kind};
use impish_mir::mir::Terminator;
use impish_mir::program::BodyId;
use impish_mir::ty::{Generics, Ty};

use super::blocks::{RETURN, Region};
use super::conditions::may_make_values;
use super::resumption::Resumption;
use super::state::State;
use super::{Aim, Frame, ReadingMode, Role, SymbolicExecutor};
use crate::smt::term::{Term, int, truth};
use crate::symex::goal::{Assumption, Claim};
use crate::symex::value::{Supported, Value, unsupported};

/// The value of a `decreases`, with the body that states it.
#[derive(Clone)]
pub(super) struct Measure {
    body: BodyId,
    pub(super) clause: Clause,
    value: Term,
}

impl<'a> SymbolicExecutor<'a> {
    /// Handles a call that steers the prover. Returns the block that follows, if one does.
    pub(super) fn marker(
        &mut self,
        frame: &Frame<'a>,
        index: usize,
        state: &mut State,
    ) -> Supported<Option<Option<usize>>> {
        let block = &frame.body.blocks[index];
        let (Some(marker), Terminator::Call { result, arguments, next, .. }) =
            (block.marker(), &block.terminator)
        else {
            return Ok(None);
        };
        let value = match (marker, &frame.role, &arguments[..]) {
            ("contract", role, _) => {
                Value::Bool(truth(matches!(role, Role::Own | Role::Callee(_))))
            }
            ("clause", ..) => {
                let clause = Clause::of(block)
                    .map_or_else(|| unsupported("a clause from another version of impish"), Ok)?;
                self.meet(frame, index, state, clause)?;
                Value::Bool(truth(false))
            }
            ("keeps", role, _) => {
                let place = block.texts().pop().filter(|_| matches!(role, Role::Own));
                self.keeps.extend(place.map(str::to_owned));
                Value::UNIT
            }
            ("evaluates_to", _, [value]) => {
                let value = self.operand(frame, state, value)?;
                state.memory.insert(frame.base, value);
                return Ok(Some(Some(RETURN)));
            }
            ("body" | "done", ..) => return Ok(Some(Some(RETURN))),
            ("beyond", ..) => return unsupported(block.texts().pop().unwrap_or_default()),
            ("round" | "ghost_was_called" | "lemma" | "fuzzed", ..) => Value::UNIT,
            _ => return Ok(None),
        };
        self.assign(frame, state, result, value)?;
        Ok(Some(*next))
    }

    /// Where the clause at this block doesn't panic, and its value there.
    pub(super) fn evaluate(
        &mut self,
        frame: &Frame<'a>,
        block: usize,
        state: &State,
        mode: ReadingMode,
    ) -> Supported<(Term, Value)> {
        let Terminator::Call { result, next: Some(next), .. } =
            &frame.body.blocks[block].terminator
        else {
            return unsupported("a clause");
        };
        let (is_safe, value, _) = self.purely(mode, state, |executor, state| {
            executor.assign(frame, state, result, Value::Bool(truth(true)))?;
            let frame = Frame { role: Role::Body, ..frame.clone() };
            executor
                .run(&frame, *next, state.clone(), Region::default())?
                .continue_at(RETURN, state);
            Ok(executor.close(state, &frame))
        })?;
        Ok((is_safe, value))
    }

    pub(super) fn holds(
        &mut self,
        frame: &Frame<'a>,
        block: usize,
        state: &State,
        mode: ReadingMode,
    ) -> Supported<Term> {
        let (is_safe, value) = self.evaluate(frame, block, state, mode)?;
        Ok(is_safe & value.truth()?)
    }

    fn meet(
        &mut self,
        frame: &Frame<'a>,
        block: usize,
        state: &mut State,
        clause: Clause,
    ) -> Supported<()> {
        let is_witness = self.aim != Aim::Proof;
        let claim = match (clause.kind, &frame.role) {
            (_, Role::Conjecture) => {
                self.note_clause(frame, block, state, clause);
                return Ok(());
            }
            (Kind::Decreases, _) => {
                self.descend(frame, block, state, clause);
                return Ok(());
            }
            (Kind::Requires, Role::Own) if self.comparing.is_some() => Some(Claim::Entered(clause)),
            (Kind::Invariant, Role::AnyRound) | (Kind::Requires, Role::Own) => None,
            (Kind::Invariant | Kind::Refined, _) => Some(Claim::Invariant(clause)),
            (Kind::Requires, Role::Callee(at)) => {
                Some(Claim::Admitted(at.clone(), clause, self.program.title(frame.id)))
            }
            (_, Role::Own) => Some(Claim::Promise(clause)),
            (Kind::GhostEnsures, _) if self.is_foreign => return Ok(()),
            (_, Role::Callee(at)) if self.is_foreign => {
                Some(Claim::Admitted(at.clone(), clause, self.program.title(frame.id)))
            }
            (Kind::GhostEnsures, _) if is_witness => return Ok(()),
            _ if is_witness || self.rely_on(Assumption::Promise(frame.id, clause)) => None,
            _ => return Ok(()),
        };
        // Inside another clause, a broken one is a panic like any other.
        if self.is_pure() {
            state.assume(self.holds(frame, block, state, self.mode)?);
            return Ok(());
        }
        if let Some(claim) = claim {
            let holds = self.holds(frame, block, state, ReadingMode::Exact);
            let is_ghost = claim.clause().is_some_and(|it| it.kind == Kind::GhostEnsures);
            let stops_the_run = claim.is_assumed() || is_witness && !is_ghost;
            self.claim(state, claim, holds);
            if !stops_the_run {
                return Ok(());
            }
        }
        if let Ok(holds) = self.holds(frame, block, state, ReadingMode::Assumed) {
            state.assume(holds);
        }
        Ok(())
    }

    fn descend(&mut self, frame: &Frame<'a>, block: usize, state: &mut State, clause: Clause) {
        let key = (frame.base, block);
        let before = match frame.role {
            _ if self.is_pure() => return,
            Role::Conjecture => return,
            Role::Callee(_) => {
                match self.measures.iter().find(|it| it.body == frame.id && it.clause == clause) {
                    Some(before) => Some(before.value),
                    None => return,
                }
            }
            Role::Own | Role::AnyRound => None,
            Role::Body | Role::NextRound => self.rounds.get(&key).copied(),
        };
        let measure = self.evaluate(frame, block, state, ReadingMode::Exact);
        let measure = measure.and_then(|(is_safe, value)| {
            Ok((is_safe, if is_safe.is(false) { int(0) } else { value.number()? }))
        });
        let holds = measure.clone().map(|(is_safe, now)| {
            is_safe & !now.is_negative() & before.map_or(truth(true), |before| now.below(before))
        });
        self.claim(state, Claim::Promise(clause.clone()), holds.clone());
        if let (Ok(holds), Aim::Witness(_)) = (holds, self.aim) {
            state.assume(holds);
        }
        match (measure, &frame.role) {
            (Ok((_, now)), Role::Own) => {
                self.measures.push(Measure { body: frame.id, clause, value: now })
            }
            (Ok((_, now)), Role::Body | Role::AnyRound) => _ = self.rounds.insert(key, now),
            _ => {}
        }
    }

    /// Runs a function's clauses around `body`, which gives its result.
    fn around(
        &mut self,
        state: &mut State,
        (id, generics, arguments): (BodyId, Rc<Generics>, Vec<Value>),
        (role, has_exit): (Role, bool),
        body: impl FnOnce(&mut Self, &mut State) -> Supported<Value>,
    ) -> Supported<Value> {
        let middle =
            self.program.bodies[id].blocks.iter().zip(0..).find(|it| it.0.marker() == Some("body"));
        let Some((Terminator::Call { result: place, next, .. }, middle)) =
            middle.map(|(block, index)| (&block.terminator, index))
        else {
            return body(self, state);
        };
        let at = state.at.clone();
        let frame = Frame { role, ..self.frame(state, id, generics, arguments)? };
        let known = self.found.goals.len();
        self.run(&frame, 0, state.clone(), Region::default())?.continue_at(RETURN, state);
        self.leave_out_old_values(known);
        if matches!(frame.role, Role::Own) && id == self.root {
            self.conjecturing.exit = next.map(|next| Resumption::new(&frame, middle, next));
        }
        state.at = at.clone();
        let result = if state.is_dead() { Value::Moot } else { body(self, state)? };
        if let Some(next) =
            next.filter(|_| has_exit && self.comparing.is_none() && !state.is_dead())
        {
            self.assign(&frame, state, place, result.clone())?;
            self.run(&frame, next, state.clone(), Region::default())?.continue_at(RETURN, state);
        }
        self.close(state, &frame);
        state.at = at;
        Ok(result)
    }

    /// Runs the root, or one of its hooks.
    pub(super) fn run_own(
        &mut self,
        state: &mut State,
        id: BodyId,
        generics: Rc<Generics>,
        arguments: Vec<Value>,
    ) -> Supported<Value> {
        let has_requires = self.program.clauses(id).any(|it| it.kind == Kind::Requires);
        let mut has_entered = false;
        let result = self.around(
            state,
            (id, generics.clone(), arguments.clone()),
            (Role::Own, true),
            |executor, state| {
                if has_requires {
                    executor.found.admitted = Some(state.condition());
                }
                has_entered = true;
                executor.run_body(state, id, generics, arguments)
            },
        );
        if has_requires
            && !has_entered
            && !self.found.goals.iter().any(|goal| goal.claim.is_assumed())
        {
            self.found.admitted = Some(truth(false));
        }
        result
    }

    pub(super) fn call_local(
        &mut self,
        state: &mut State,
        id: BodyId,
        generics: Rc<Generics>,
        arguments: Vec<Value>,
    ) -> Supported<Value> {
        let program = self.program;
        let depth = self.stack.iter().filter(|&&it| it == id).count();
        let body = &program.bodies[id];
        let own = program.with_hooks(self.root);
        if own.get(self.stack.len()) == Some(&id)
            && own.starts_with(&self.stack)
            && !self.is_pure()
            && !self.is_foreign
            && id != self.root
        {
            return self.run_own(state, id, generics, arguments);
        }
        let types =
            Vec::from_iter(body.locals[..=body.parameters].iter().map(|ty| ty.with(&generics)));
        let has_contract = body.has_marker("contract");
        if has_contract && !self.is_pure() {
            self.admit_conditions(state, id, &arguments, &types[1..]);
        }
        let borrows = program.items.contains(&types[0], &|part| matches!(part, Ty::Unique(_)));
        let is_promising = program.clauses(id).any(|it| it.is_ensures()) && !borrows;
        let is_recursive = depth > 0 || self.is_recursive(id);
        let is_by_clauses = has_contract
            && !self.is_foreign
            && !program.is_hook(id)
            && (is_promising || is_recursive);
        let is_pure = self.is_pure();
        if is_recursive
            && !is_pure
            && let Some(result) =
                self.total_call(state, (id, generics.clone(), arguments.clone()), &types[0])
        {
            return Ok(result);
        }
        let aim = self.aim;
        let at = state.at.clone();
        let role =
            (Role::Callee(at), !is_pure && (is_by_clauses || self.is_foreign || aim != Aim::Proof));
        self.around(state, (id, generics.clone(), arguments.clone()), role, |executor, state| {
            match aim {
                Aim::Witness(limit) if depth > limit => {
                    executor.restrict(state, truth(false));
                    Ok(Value::Moot)
                }
                Aim::Proof if is_pure && is_recursive => {
                    executor.unfold(state, (id, generics, arguments), &types[0])
                }
                Aim::Proof if executor.comparing.is_some() && is_recursive => {
                    executor.recur(state, (id, generics, arguments), &types[0], depth)
                }
                Aim::Proof
                    if executor.comparing.is_none() && !is_pure && (is_by_clauses || depth > 0) =>
                {
                    let result =
                        executor.skip_body(state, id, &arguments, &types, is_by_clauses)?;
                    executor.note_descent(state, &(id, generics, arguments), &result);
                    Ok(result)
                }
                _ => executor.run_body(state, id, generics, arguments),
            }
        })
    }

    /// `types` are those of the result and the arguments.
    fn skip_body(
        &mut self,
        state: &mut State,
        id: BodyId,
        arguments: &[Value],
        types: &[Ty],
        is_judged: bool,
    ) -> Supported<Value> {
        if id != self.root && self.program.reached_from(id).contains(&self.root) {
            self.lose_track_of_recursion(state);
        }
        if is_judged || self.stands_alone(id) {
            self.found.assumptions.insert(Assumption::NoPanic(id));
        } else {
            self.doubt(
                state,
                format!("the recursion of `{}`, which has no clause,", self.program.title(id)),
            )?;
        }
        self.skip_writer(state, id, is_judged);
        // A closure or an iterator may do what the callee's clauses don't speak of.
        let is_bound = is_judged && !arguments.iter().any(|it| may_make_values(state, it));
        if is_bound {
            arguments.iter().try_for_each(|value| self.scramble(state, value))?
        } else {
            self.release(state, arguments, &types[1..])?
        }
        let result = self.unknown(state, &types[0]);
        if is_bound {
            self.expect_conditions(
                state,
                id,
                &[std::slice::from_ref(&result), arguments].concat(),
                types,
            );
        }
        Ok(result)
    }
}
