//! Takes a body's blocks in order, and joins the paths that meet.

use std::collections::BTreeMap;
use std::rc::Rc;

use impish_mir::mir::{Operand, STATICS, Statement, Terminator, UNRECOGNISED};
use impish_mir::program::BodyId;
use impish_mir::ty::Generics;

use super::resumption::Resumption;
use super::state::State;
use super::{Aim, Frame, MAX_STEPS, Role, SymbolicExecutor};
use crate::smt::term::{Term, all, int, truth};
use crate::symex::value::{Supported, Value, unsupported};

/// Calls nest no deeper.
const MAX_CALLS: usize = 100;
/// Stands for a block, as the end of the body.
pub(super) const RETURN: usize = usize::MAX;

/// The states that leave a region, by the block that each goes to.
#[derive(Default)]
pub(super) struct Edges(pub(super) BTreeMap<usize, State>);

/// A run ends where it leaves its region.
#[derive(Clone, Copy, Default)]
pub(super) struct Region {
    /// One round of the loop that starts here.
    pub(super) round_of: Option<usize>,
    pub(super) before: Option<usize>,
}

impl Edges {
    pub(super) fn add(&mut self, block: usize, state: State) {
        if !state.is_dead() {
            let joined = match self.0.remove(&block) {
                Some(earlier) => State::merge(earlier, state),
                None => state,
            };
            self.0.insert(block, joined);
        }
    }

    pub(super) fn extend(&mut self, other: Self) {
        for (block, state) in other.0 {
            self.add(block, state);
        }
    }

    /// Makes `state` the one that goes to `block`.
    pub(super) fn continue_at(mut self, block: usize, state: &mut State) {
        match self.0.remove(&block) {
            Some(there) => *state = there,
            None => state.end(),
        }
    }
}

impl<'a> SymbolicExecutor<'a> {
    pub(super) fn frame(
        &mut self,
        state: &mut State,
        id: BodyId,
        generics: Rc<Generics>,
        arguments: Vec<Value>,
    ) -> Supported<Frame<'a>> {
        let body = &self.program.bodies[id];
        let base = self.cells.len();
        if arguments.len() != body.parameters {
            return unsupported(format!("a call to `{}`", self.program.title(id)));
        }
        self.cells.extend(body.locals.iter().map(|ty| ty.with(&generics)));
        state.memory.extend((base + 1..).zip(arguments));
        Ok(Frame { id, body, generics, base, role: Role::default() })
    }

    pub(super) fn close(&self, state: &mut State, frame: &Frame<'_>) -> Value {
        // A result of no size may never be written.
        let result = state.memory.remove(&frame.base).unwrap_or(Value::UNIT);
        let locals = frame.base..frame.base + frame.body.locals.len();
        state.memory.retain(|cell, _| !locals.contains(cell));
        if state.is_dead() { Value::Moot } else { result }
    }

    /// Runs a body, without its function's clauses.
    pub(super) fn run_body(
        &mut self,
        state: &mut State,
        id: BodyId,
        generics: Rc<Generics>,
        arguments: Vec<Value>,
    ) -> Supported<Value> {
        if self.stack.len() > MAX_CALLS {
            return unsupported(format!("a chain of more than {MAX_CALLS} calls"));
        }
        let at = state.at.clone();
        let frame = self.frame(state, id, generics, arguments)?;
        self.stack.push(id);
        let edges = self.run(&frame, 0, state.clone(), Region::default());
        self.stack.pop();
        edges?.continue_at(RETURN, state);
        state.at = at;
        Ok(self.close(state, &frame))
    }

    pub(super) fn run(
        &mut self,
        frame: &Frame<'a>,
        start: usize,
        state: State,
        region: Region,
    ) -> Supported<Edges> {
        let flow = &frame.body.flow;
        let (mut pending, mut left) = (Edges::default(), Edges::default());
        let mut next = Some((start, state));
        while let Some((block, state)) = next {
            let edges = if flow.loops.contains_key(&block) && region.round_of != Some(block) {
                self.run_loop(frame, block, state)?
            } else {
                self.run_block(frame, block, state)?
            };
            for (block, state) in edges.0 {
                let is_outside = |head: usize| block == head || !flow.loops[&head].contains(&block);
                let leaves = block == RETURN
                    || region.before == Some(block)
                    || region.round_of.is_some_and(is_outside);
                if leaves { &mut left } else { &mut pending }.add(block, state);
            }
            let first = pending.0.keys().copied().min_by_key(|&block| flow.rank[block]);
            next = first.and_then(|block| pending.0.remove_entry(&block));
        }
        Ok(left)
    }

    pub(super) fn run_block(
        &mut self,
        frame: &Frame<'a>,
        block: usize,
        mut state: State,
    ) -> Supported<Edges> {
        self.steps += 1;
        let next = match (self.steps > MAX_STEPS || crate::smt::term::are_too_many(), self.aim) {
            (true, Aim::Proof) => unsupported("this much code"),
            (true, Aim::Witness(_)) => {
                self.found.is_cut_short = true;
                self.restrict(&mut state, truth(false));
                Ok(Vec::new())
            }
            (false, _) => self.successors(frame, block, &mut state),
        };
        let mut edges = Edges::default();
        match next {
            Err(unsupported) if self.is_pure() => return Err(unsupported),
            Err(unsupported) => self.give_up(&mut state, unsupported),
            Ok(next) => match next[..] {
                [(block, holds)] if holds.is(true) => edges.add(block, state),
                _ => next.into_iter().for_each(|(block, holds)| {
                    let mut state = state.clone();
                    state.assume(holds);
                    edges.add(block, state);
                }),
            },
        }
        Ok(edges)
    }

    /// Runs a block. Returns those that follow, each with its condition.
    pub(super) fn successors(
        &mut self,
        frame: &Frame<'a>,
        index: usize,
        state: &mut State,
    ) -> Supported<Vec<(usize, Term)>> {
        let block = &frame.body.blocks[index];
        for (statement, span) in &block.statements {
            state.visit(span);
            match statement {
                Statement::Assign(place, rvalue) => {
                    let value = self.rvalue(frame, state, place, rvalue, &block.terminator)?;
                    self.assign(frame, state, place, value)?;
                }
                Statement::Dead(local) => _ = state.memory.remove(&(frame.base + local)),
                Statement::Unknown(text) => self.borrow_a_static(frame, state, text)?,
            }
        }
        state.visit(&block.span);
        let next = match &block.terminator {
            Terminator::Goto(next) => Some(*next),
            Terminator::Return => Some(RETURN),
            Terminator::Unreachable => None,
            Terminator::Switch { on, cases, otherwise } => {
                return self.switch(frame, state, on, cases, *otherwise);
            }
            Terminator::Assert { condition, expected, message, shown, next } => {
                let holds = self.operand(frame, state, condition)?.truth()?;
                let shown = if self.is_comparing() {
                    self.operands(frame, state, shown)?
                } else {
                    Vec::new()
                };
                let outer = std::mem::replace(&mut self.shown, shown);
                self.require(state, if *expected { holds } else { !holds }, panic_of(message));
                self.shown = outer;
                Some(*next)
            }
            Terminator::Drop(place, next) => {
                self.drop_place(frame, state, place)?;
                Some(*next)
            }
            Terminator::Call { result, callee, arguments, next } => {
                if let Some(next) = self.marker(frame, index, state)? {
                    return Ok(Vec::from_iter(next.map(|next| (next, truth(true)))));
                }
                let after = next.map(|next| Resumption::new(frame, index, next));
                let value = self.with_resumption(after, |executor| {
                    executor.call_operand(frame, state, callee, arguments, result)
                })?;
                if next.is_some() && !state.is_dead() {
                    self.assign(frame, state, result, value)?;
                }
                *next
            }
            Terminator::Unknown(text) => return unknown(text, &self.program.compiler),
        };
        Ok(Vec::from_iter(next.map(|next| (next, truth(true)))))
    }

    fn switch(
        &mut self,
        frame: &Frame<'a>,
        state: &mut State,
        on: &Operand,
        cases: &[(num_bigint::BigInt, usize)],
        otherwise: usize,
    ) -> Supported<Vec<(usize, Term)>> {
        let value = self.operand(frame, state, on)?;
        let number = value.number()?;
        let mut next = Vec::new();
        for (case, block) in cases {
            let case = match value {
                Value::Int(_, ty) => int(case.clone()).wrapped(&ty.range()),
                _ => int(case.clone()),
            };
            next.push((*block, number.equals(case)));
        }
        // The last of a match's arms needs no test.
        let is_whole = matches!(frame.body.blocks[otherwise].terminator, Terminator::Unreachable);
        let last =
            if is_whole { next.pop().map_or(otherwise, |(block, _)| block) } else { otherwise };
        next.push((last, all(next.iter().map(|&(_, holds)| !holds))));
        next.retain(|(_, holds)| !holds.is(false));
        Ok(next)
    }
}

pub(super) fn unknown<T>(text: &str, compiler: &str) -> Supported<T> {
    let kinds = [
        ("{coroutine", "an `async` block or function"),
        (STATICS[0], "a `static`"),
        (STATICS[1], "a `static`"),
        ("tls", "a thread-local"),
        ("&raw", "a raw pointer"),
        ("asm!", "assembly"),
    ];
    match kinds.iter().find(|(sign, _)| text.contains(sign)) {
        Some((_, construct)) => unsupported(*construct),
        None => unsupported(format!(
            "{UNRECOGNISED} (`{}`, from {compiler})",
            String::from_iter(text.chars().take(80))
        )),
    }
}

fn panic_of(message: &str) -> &'static str {
    let kinds = [
        ("index out of bounds", "an index out of bounds"),
        ("{} + {}", "overflow in `+`"),
        ("{} - {}", "overflow in `-`"),
        ("{} * {}", "overflow in `*`"),
        ("{} / {}", "overflow in `/`"),
        ("{} % {}", "overflow in `%`"),
        ("shift", "a shift by too much"),
        ("negate", "overflow in `-`"),
        ("zero", "division by zero"),
    ];
    kinds.iter().find(|(sign, _)| message.contains(sign)).map_or("a panic", |(_, panic)| panic)
}
