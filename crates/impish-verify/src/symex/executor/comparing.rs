//! Runs two versions of a function on the same unknown inputs, and notes what it takes to relate them.
//!
//! Every callee is read through, and a broken `requires` is a panic. An `ensures` plays no part.

use std::rc::Rc;

use impish_format::protocol::SWITCH;
use impish_mir::mir::Variable;
use impish_mir::program::{BodyId, Program};
use impish_mir::ty::{Generics, Integer, Ty};

use super::blocks::Edges;
use super::loops::Mark;
use super::state::State;
use super::{Aim, Call, Found, Frame, ReadingMode, SymbolicExecutor, Task};
use crate::smt::term::{Term, any, truth};
use crate::symex::goal::Claim;
use crate::symex::value::{Supported, Value, unsupported};

#[derive(Clone, Copy)]
pub(crate) struct Version<'a> {
    pub(crate) program: &'a Program,
    pub(crate) id: BodyId,
    /// The number of the mutant that is switched on, or 0.
    pub(crate) mutant: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Comparing<'a> {
    mutant: usize,

    /// Whether the other version has this very function, with all that it calls.
    is_shared: &'a dyn Fn(&Program, BodyId) -> bool,
}

pub(crate) struct Behaviour {
    pub(crate) found: Found,
    /// Where it returns.
    pub(crate) returns: Term,
    /// Its result, and what its `&mut` arguments then point at.
    pub(crate) results: Vec<Value>,
}

/// A value that a loop changes: at the start of any round, of the first, and of the next.
#[derive(Clone)]
pub(crate) struct Changing {
    pub(crate) now: Value,
    pub(crate) first: Value,
    pub(crate) next: Value,
}

/// The round that stands for all of a loop's.
pub(crate) struct Round {
    pub(crate) is_entered: Term,
    pub(crate) repeats: Term,
    /// Where the round leaves the loop, or panics.
    pub(crate) leaves: Term,
    pub(crate) changing: Vec<Changing>,
    /// Each variable that is in scope, whether it changes or not.
    pub(crate) variables: Vec<(String, Changing)>,
    /// The index of the first round inside it, or else its own.
    pub(crate) first_inside: usize,
    /// Whether the code after the loop sees the values of its last round.
    pub(crate) ends_in_this_round: bool,
}

/// A call that stands for whatever the function does.
pub(crate) struct Recursion {
    pub(crate) callee: String,
    pub(crate) is_made: Term,
    pub(crate) arguments: Vec<Value>,
    pub(crate) panics: Term,
    pub(crate) results: Vec<Value>,
}

/// `assumes_invariants` says whether only inputs count that meet their types' conditions.
pub(crate) fn behaviours(
    versions: [Version<'_>; 2],
    aim: Aim,
    assumes_invariants: bool,
    is_shared: &dyn Fn(&Program, BodyId) -> bool,
) -> [Behaviour; 2] {
    let [mut old, mut new] = versions.map(|it| SymbolicExecutor::comparing(it, aim, is_shared));
    let mut state = State::at(old.program.span_of(old.root));
    let (generics, types, arguments) = old.enter(&mut state);
    let lent = old.cells.len();
    // A recursive call isn't checked for them.
    let is_recursive = versions.iter().any(|it| it.program.reached_from(it.id).contains(&it.id));
    if assumes_invariants && (aim != Aim::Proof || !is_recursive) {
        old.expect_conditions(&mut state, old.root, &arguments, &types[1..]);
    }
    new.cells = old.cells.clone();
    new.constants.extend(
        generics.keys().filter_map(|name| Some((name.clone(), old.constants.get(name)?.clone()))),
    );
    [old, new].map(|mut executor| {
        let mut state = state.clone();
        executor.watched = (0..lent).collect();
        let ran = aim.within_its_limit(|| {
            executor.run_own(&mut state, executor.root, generics.clone().into(), arguments.clone())
        });
        let result = ran.unwrap_or_else(|unsupported| {
            executor.give_up(&mut state, unsupported);
            Value::Moot
        });
        let results = [result].into_iter().chain(executor.lent(&state)).collect();
        Behaviour { found: executor.found, returns: state.condition(), results }
    })
}

/// Whether a lemma holds of each list of arguments, and what that takes for granted.
pub(crate) fn lemma_on(
    program: &Program,
    id: BodyId,
    cases: [Vec<Value>; 3],
) -> Option<([Term; 3], Vec<Term>)> {
    let mut executor = SymbolicExecutor::new(program, Task::new(id, Aim::Proof));
    let state = State::at(program.span_of(id));
    let [now, first, next] = cases.map(|arguments| {
        let run = |executor: &mut SymbolicExecutor<'_>, state: &mut State| {
            executor.run_body(state, id, Rc::default(), arguments)?.truth()
        };
        executor
            .purely(ReadingMode::Exact, &state, run)
            .ok()
            .map(|(is_safe, holds, _)| is_safe & holds)
    });
    Some(([now?, first?, next?], executor.found.facts))
}

impl<'a> SymbolicExecutor<'a> {
    pub(super) fn comparing(
        Version { program, id, mutant }: Version<'a>,
        aim: Aim,
        is_shared: &'a dyn Fn(&Program, BodyId) -> bool,
    ) -> Self {
        Self {
            comparing: Some(Comparing { mutant, is_shared }),
            ..Self::new(program, Task::new(id, aim))
        }
    }

    pub(super) fn switch_on(&mut self, mutant: usize) {
        self.comparing = self.comparing.map(|it| Comparing { mutant, ..it });
    }

    /// In a comparison, what the `&mut` arguments now point at.
    pub(super) fn lent(&self, state: &State) -> Vec<Value> {
        self.watched
            .iter()
            .map(|cell| state.memory.get(cell).cloned().unwrap_or(Value::Lost))
            .collect()
    }

    pub(crate) fn is_comparing(&self) -> bool {
        self.comparing.is_some()
    }

    /// In a comparison, the arguments that may go into the message if this call panics.
    pub(super) fn shown_by(&self, state: &State, call: &Call) -> Vec<Value> {
        let prints_items =
            call.path.name.contains("panic") || call.path.name.starts_with("assert_");
        let shown = |(value, ty): (&Value, &Ty)| {
            let ty = ty.behind_references();
            match state.snapshot(value) {
                // Which assertion it is follows from its place.
                _ if ty.path().ends_with("AssertKind") => Value::UNIT,
                Value::Sequence(items) if !prints_items && !ty.is_text() && ty.item().is_some() => {
                    Value::Int(items.length, Integer::U8)
                }
                value => value,
            }
        };
        call.arguments.iter().zip(&call.types).filter(|_| self.is_comparing()).map(shown).collect()
    }

    /// A value for formatting. In a comparison it keeps the values, since a panic may print them.
    pub(crate) fn formatting(&self, state: &State, values: &[Value]) -> Value {
        if !self.is_comparing() {
            return Value::Opaque;
        }
        Value::Fields(values.iter().map(|value| state.snapshot(value)).collect())
    }

    pub(super) fn switch_position(&self, call: &Call) -> Option<bool> {
        let [Value::Int(number, _)] = call.arguments[..] else { return None };
        (call.path.name == SWITCH).then(|| number.as_usize() == self.comparing.map(|it| it.mutant))
    }

    /// A run that checks no `ensures` takes no `old` values, so their panics would be none of its own.
    pub(super) fn leave_out_old_values(&mut self, first_goal: usize) {
        for goal in self.found.goals[first_goal..].iter_mut().filter(|_| self.comparing.is_some()) {
            if let Claim::NoPanic(at, _) = &goal.claim {
                goal.claim = Claim::Unsupported(at.clone(), "a panic in an `old`".to_owned());
            }
        }
    }

    /// Calls a recursive function, which stands `depth` times on the stack.
    pub(super) fn recur(
        &mut self,
        state: &mut State,
        (id, generics, arguments): (BodyId, Rc<Generics>, Vec<Value>),
        result: &Ty,
        depth: usize,
    ) -> Supported<Value> {
        let program = self.program;
        let title = self.program.title(id);
        let is_shared = self.comparing.is_some_and(|it| (it.is_shared)(program, id));
        if depth == 0 && !is_shared {
            return self.run_body(state, id, generics, arguments);
        }
        let is_root = id == self.root && generics.is_empty();
        let is_closed = program.io_call(id).is_none()
            && !program.run_by(id).into_iter().any(|it| program.reads_a_static(it));
        let value = self.unknown(state, result);
        if !is_root && !is_shared
            || !is_closed
            || value.may_point()
            || arguments.iter().any(Value::has_code)
        {
            return unsupported(format!("the recursion of `{title}`"));
        }
        let is_made = state.condition();
        let before = arguments.iter().map(|it| state.snapshot(it)).collect();
        arguments.iter().try_for_each(|it| self.scramble(state, it))?;
        let lent = arguments.iter().filter(|it| it.may_point()).map(|it| state.snapshot(it));
        let results = lent.chain([value.clone()]).collect();
        let panics = Term::unknown_bool();
        self.require(state, !panics, "a recursive call");
        let callee =
            if is_root { String::new() } else { format!("{} {generics:?}", program.key(id)) };
        self.found.recursions.push(Recursion {
            callee,
            is_made,
            arguments: before,
            panics,
            results,
        });
        Ok(value)
    }

    /// The states are those on entry, at the start of any round, and at its end.
    pub(super) fn note_round(
        &mut self,
        frame: &Frame<'_>,
        &Mark([goals, .., first_inside, _]): &Mark,
        [entry, start, back]: [Option<&State>; 3],
        exits: &Edges,
        ends_in_this_round: bool,
    ) {
        let (Some(entry), Some(start), Some(_)) = (entry, start, self.comparing) else { return };
        let states = [start, entry, back.unwrap_or(start)];
        let of = |read: &dyn Fn(&State) -> Option<Value>| {
            let [now, first, next] = states.map(read);
            Some(Changing { now: now?, first: first?, next: next? })
        };
        let mut changing = Vec::new();
        for cell in start.memory.keys().rev() {
            if let Some(it) = of(&|state| state.memory.get(cell).cloned()) {
                it.split(&mut changing);
            }
        }
        let variables =
            frame.body.variables.iter().rev().filter_map(|Variable { name, local, .. }| {
                Some((
                    name.clone(),
                    of(&|state| Some(state.snapshot(state.memory.get(&(frame.base + local))?)))?,
                ))
            });
        let ends = self.found.goals[goals..]
            .iter()
            .filter(|it| !matches!(it.claim, Claim::TypeInvariant(_)));
        let leaves = any(ends.map(|it| it.failure).chain(exits.0.values().map(State::condition)));
        self.found.rounds.push(Round {
            is_entered: entry.condition(),
            repeats: back.map_or(truth(false), State::condition),
            leaves,
            changing,
            variables: variables.collect(),
            first_inside,
            ends_in_this_round,
        });
    }
}

impl Changing {
    pub(crate) fn of_numbers([now, first, next]: [Term; 3]) -> Self {
        let [now, first, next] = [now, first, next].map(|it| Value::Int(it, Integer::U32));
        Self { now, first, next }
    }

    /// Its three values, if it is an integer.
    pub(crate) fn numbers(&self) -> Option<[Term; 3]> {
        let (Value::Int(now, _), Value::Int(first, _), Value::Int(next, _)) =
            (&self.now, &self.first, &self.next)
        else {
            return None;
        };
        Some([*now, *first, *next])
    }

    /// Adds the least parts of it that change.
    fn split(self, parts: &mut Vec<Self>) {
        match (&self.now, &self.first, &self.next) {
            (now, first, _) if now == first => {}
            (Value::Fields(a), Value::Fields(b), Value::Fields(c))
            | (Value::Closure(.., a), Value::Closure(.., b), Value::Closure(.., c)) => {
                for ((now, first), next) in
                    a.iter().cloned().zip(b.iter().cloned()).zip(c.iter().cloned())
                {
                    Self { now, first, next }.split(parts);
                }
            }
            (Value::Cursor(a), Value::Cursor(b), Value::Cursor(c)) => {
                Self::of_numbers([a, b, c].map(|it| it.front)).split(parts);
                Self::of_numbers([a, b, c].map(|it| it.back)).split(parts);
            }
            (Value::Sequence(a), Value::Sequence(b), Value::Sequence(c)) => {
                Self::of_numbers([a, b, c].map(|it| it.length)).split(parts);
                parts.push(self);
            }
            _ => parts.push(self),
        }
    }
}
