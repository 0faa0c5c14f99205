//! Runs one piece of a body with and without a mutant, from any state that may lead there.
//!
//! If the two runs come together again, so do the two programs, whatever the rest of their code is.

use std::collections::BTreeSet;
use std::rc::Rc;

use impish_mir::mir::Body;
use impish_mir::ty::{Generics, Ty};

use super::blocks::{Edges, RETURN};
use super::comparing::{Behaviour, Version};
use super::state::State;
use super::{Aim, Found, Frame, SymbolicExecutor};
use crate::smt::term::{Term, any, truth};
use crate::symex::goal::{Claim, Goal};
use crate::symex::value::Value;
use crate::symex::value::address::Cell;
use crate::symex::value::shape::ranks;

/// The runs are compared at this many places at most.
const MAX_JOINS: usize = 5;

/// Where the runs start.
#[derive(Clone, Copy)]
pub(crate) enum Start {
    /// At the top of the loop around the switch, or else of the body.
    Early,
    /// At the switch, with nothing known.
    Late,
}

/// One of the two runs.
struct Run {
    mutant: usize,
    edges: Edges,
    goals: Vec<Goal>,
}

/// What the original and the mutant have done at each place where their paths join, the nearest
/// first. `switch` is the block that asks for the mutant.
pub(crate) fn joins(version: Version<'_>, switch: usize, start: Start) -> Vec<[Behaviour; 2]> {
    Aim::Proof.within_its_limit(|| fork(version, switch, start))
}

fn fork(version: Version<'_>, switch: usize, start: Start) -> Vec<[Behaviour; 2]> {
    let mut executor =
        SymbolicExecutor::comparing(Version { mutant: 0, ..version }, Aim::Proof, &|_, _| false);
    executor.stack.push(version.id);
    let Some((frame, mut state)) = executor.arrive(switch, start) else { return Vec::new() };
    state.memory.values_mut().for_each(identify);
    let locals = frame.base..frame.base + frame.body.locals.len();
    executor.watched = state.memory.keys().copied().filter(|it| !locals.contains(it)).collect();
    let mut runs = [0, version.mutant].map(|mutant| Run {
        mutant,
        edges: Edges([(switch, state.clone())].into()),
        goals: Vec::new(),
    });
    let (flow, mut passed, mut joins) = (&frame.body.flow, BTreeSet::new(), Vec::new());
    while joins.len() < MAX_JOINS {
        let is_open = |block: &usize| {
            *block != RETURN && (passed.is_empty() || !flow.loops.contains_key(block))
        };
        let open = BTreeSet::from_iter(
            runs.iter().flat_map(|it| it.edges.0.keys().copied()).filter(is_open),
        );
        let next = open.iter().copied().min_by_key(|&it| flow.rank[it]);
        if next.is_none_or(|it| !passed.is_empty() && open.len() == 1 && is_a_join(frame.body, it))
        {
            joins.push(executor.behaviours_at(&frame, &runs, &passed));
        }
        let Some(next) = next.filter(|&it| executor.advance_both(&frame, &mut runs, it)) else {
            break;
        };
        passed.insert(next);
    }
    joins
}

fn is_a_join(body: &Body, block: usize) -> bool {
    body.blocks.iter().flat_map(|it| it.successors()).filter(|&it| it == block).count() > 1
}

/// Gives each part that isn't modelled a number, by which it is known wherever it is moved.
fn identify(value: &mut Value) {
    match value {
        Value::Opaque | Value::Lost | Value::Function(_) => {
            *value = Value::Ranked(Term::unknown(ranks()))
        }
        Value::Fields(parts) | Value::Closure(.., parts) => parts.iter_mut().for_each(identify),
        Value::Variants(_, possible) => possible.values_mut().flatten().for_each(identify),
        _ => {}
    }
}

/// Both runs are of one program, so a closure is known by its body and what it captures.
fn as_data(value: &Value) -> Value {
    let Value::Closure(id, _, captures) = value else { return value.clone() };
    Value::variant(*id, captures.iter().map(as_data).collect())
}

impl<'a> SymbolicExecutor<'a> {
    /// A state that covers every run which comes to the switch.
    fn arrive(&mut self, switch: usize, start: Start) -> Option<(Frame<'a>, State)> {
        let flow = &self.program.bodies[self.root].flow;
        let first = match start {
            Start::Early => flow.loop_of(switch).unwrap_or(0),
            Start::Late => switch,
        };
        let (frame, state) = self.any_state(first)?;
        let leading = leading_to(frame.body, switch, first);
        let mut pending = Edges([(first, state)].into());
        loop {
            let block = pending.0.keys().copied().min_by_key(|&it| flow.rank[it])?;
            let state = pending.0.remove(&block)?;
            if block == switch {
                // A panic before it, or what a call that isn't read does, is the same in both programs.
                let is_a_gap = |it: &Goal| {
                    matches!(it.claim, Claim::Unsupported(..) | Claim::Invariant(_))
                        || it.unsupported.is_some() && it.claim.is_assumed()
                };
                let has_a_gap = std::mem::take(&mut self.found.goals).iter().any(is_a_gap);
                return (!has_a_gap).then_some((frame, state));
            }
            let is_a_loop = block != first && flow.loops.contains_key(&block);
            let mut edges = if is_a_loop {
                self.run_loop(&frame, block, state)
            } else {
                self.run_block(&frame, block, state)
            }
            .ok()?;
            edges.0.retain(|next, _| leading.contains(next));
            pending.extend(edges);
        }
    }

    /// Every local may hold anything at this block.
    fn any_state(&mut self, block: usize) -> Option<(Frame<'a>, State)> {
        let (id, body) = (self.root, &self.program.bodies[self.root]);
        let generics = Rc::new(body.generics(|name| Ty::Parameter(name.to_owned())));
        let mut state = State::at(self.program.span_of(id));
        let frame = self
            .frame(&mut state, id, generics.clone(), vec![Value::Lost; body.parameters])
            .ok()?;
        let is_the_entry = block == 0 && !body.flow.loops.contains_key(&0);
        for (local, ty) in body.locals.iter().enumerate() {
            let is_a_parameter = (1..=body.parameters).contains(&local);
            if is_the_entry && !is_a_parameter {
                continue;
            }
            let value = if local == 1 && body.name.ends_with('}') {
                self.any_closure(&mut state, ty, &generics)
            } else {
                self.unknown(&mut state, &ty.with(&generics))
            };
            // Only what the caller has lent is known to be apart from everything else.
            let is_as_given =
                is_a_parameter && (is_the_entry || !body.blocks.iter().any(|it| it.changes(local)));
            state.memory.insert(
                frame.base + local,
                if value.may_point() && !is_as_given { Value::Lost } else { value },
            );
        }
        Some((frame, state))
    }

    /// The root's own closure, which it takes as a `ty`.
    fn any_closure(&mut self, state: &mut State, ty: &Ty, generics: &Rc<Generics>) -> Value {
        let captures = self.program.bodies[self.root]
            .captures
            .iter()
            .map(|it| self.unknown(state, &it.with(generics)))
            .collect();
        let closure = Value::Closure(self.root, generics.clone(), captures);
        if matches!(ty, Ty::Unique(_)) { self.borrowed(state, closure) } else { closure }
    }

    /// Takes both runs through a block. Returns whether all that they did there was read exactly.
    fn advance_both(&mut self, frame: &Frame<'a>, runs: &mut [Run; 2], block: usize) -> bool {
        let counts = |found: &Found| [found.rounds.len(), found.recursions.len()];
        let before = counts(&self.found);
        for run in runs {
            let Some(state) = run.edges.0.remove(&block) else { continue };
            self.switch_on(run.mutant);
            let Ok(edges) = self.run_block(frame, block, state) else { return false };
            let is_exact = |it: &Goal| {
                it.unsupported.is_none()
                    && matches!(
                        it.claim,
                        Claim::NoPanic(..) | Claim::Admitted(..) | Claim::TypeInvariant(_)
                    )
            };
            if !self.found.goals.iter().all(is_exact) {
                return false;
            }
            run.edges.extend(edges);
            run.goals.extend(
                self.found
                    .goals
                    .drain(..)
                    .map(|it| Goal { lent: it.lent.iter().map(as_data).collect(), ..it }),
            );
        }
        counts(&self.found) == before
    }

    /// A run's results say where it stands, and what is in the memory that still matters there.
    fn behaviours_at(
        &self,
        frame: &Frame<'a>,
        runs: &[Run; 2],
        passed: &BTreeSet<usize>,
    ) -> [Behaviour; 2] {
        let blocks = &frame.body.blocks;
        let matters = |&local: &usize| {
            local <= frame.body.parameters
                || blocks.iter().enumerate().any(|(at, it)| {
                    if passed.contains(&at) { it.lends(local) } else { it.names(local) }
                })
        };
        let live = Vec::from_iter((0..frame.body.locals.len()).filter(matters));
        let stops = BTreeSet::from_iter(runs.iter().flat_map(|it| it.edges.0.keys().copied()));
        runs.each_ref().map(|Run { edges, goals, .. }| {
            let at = |stop: &usize| {
                let Some(state) = edges.0.get(stop) else {
                    return Value::option(truth(false), Value::Moot);
                };
                let locals =
                    live.iter().filter(|&&it| *stop != RETURN || it == 0).map(|it| frame.base + it);
                let cells = locals.chain(self.watched.iter().copied());
                let read = |cell: Cell| state.memory.get(&cell).map_or(Value::UNIT, as_data);
                Value::option(state.condition(), Value::Fields(cells.map(read).collect()))
            };
            Behaviour {
                found: Found {
                    goals: goals.clone(),
                    facts: self.found.facts.clone(),
                    ..Found::default()
                },
                returns: any(edges.0.values().map(State::condition)),
                results: stops.iter().map(at).collect(),
            }
        })
    }
}

/// The blocks from which a run can come to `goal` without passing `first`.
fn leading_to(body: &Body, goal: usize, first: usize) -> BTreeSet<usize> {
    let mut sources = vec![Vec::new(); body.blocks.len()];
    for (block, it) in body.blocks.iter().enumerate() {
        it.successors().into_iter().for_each(|next| sources[next].push(block));
    }
    let (mut found, mut pending) = (BTreeSet::new(), vec![goal]);
    while let Some(block) = pending.pop() {
        if block != first && found.insert(block) {
            pending.extend(&sources[block]);
        }
    }
    found
}
