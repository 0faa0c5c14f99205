//! Loops: written out round by round, or cut so that one round stands for all.

use impish_mir::clause::{Clause, Kind};
use impish_mir::mir::{Block, Operand, Terminator};

use super::blocks::{Edges, Region};
use super::guesser::Guesser;
use super::resumption::Resumption;
use super::state::State;
use super::widening::Widening;
use super::{Aim, Frame, Role, SymbolicExecutor};
use crate::smt::term::{int, truth};
use crate::symex::goal::Claim;
use crate::symex::value::{Supported, Unsupported, unsupported};

/// A proof writes out a loop that ends within this many rounds, and this many steps.
const MAX_ROUNDS: usize = 130;
const MAX_UNROLLED_STEPS: usize = 6000;
/// A witness or a constant may take this many rounds that don't depend on the input.
const MAX_FIXED_ROUNDS: usize = 1100;
/// Each trial finds more that the loop changes.
pub(super) const MAX_TRIALS: usize = 20;

/// The lengths of the executor's lists, to go back to.
pub(super) struct Mark(pub(super) [usize; 6]);

#[derive(Clone, Copy)]
struct Loop<'f, 'a> {
    frame: &'f Frame<'a>,
    head: usize,
    /// The block that follows its clauses, and whether they name a `for` loop's item.
    round: Option<(usize, bool)>,
    /// The first block that may leave it.
    test: Option<usize>,
}

impl<'a> SymbolicExecutor<'a> {
    pub(super) fn run_loop(
        &mut self,
        frame: &Frame<'a>,
        head: usize,
        mut state: State,
    ) -> Supported<Edges> {
        let body = frame.body;
        let frame = &Frame { role: Role::Body, ..frame.clone() };
        let own = Vec::from_iter(
            body.flow.loops[&head]
                .iter()
                .copied()
                .filter(|&it| body.flow.loop_of(it) == Some(head)),
        );
        let rounds = own.iter().filter_map(|&index| match body.blocks[index].call()? {
            (callee, [Operand::Bool(names_the_item)]) if callee.marker() == Some("round") => {
                Some((index, *names_the_item))
            }
            _ => None,
        });
        let rounds = Vec::from_iter(rounds);
        let clauses = own.iter().filter_map(|&it| Clause::of(&body.blocks[it]));
        let has_invariant = clauses.into_iter().any(|clause| clause.kind == Kind::Invariant);
        let of_clauses =
            own.iter().map(|&it| &body.blocks[it]).filter(|it| it.marker() == Some("clause"));
        let of_clauses = Vec::from_iter(of_clauses.flat_map(Block::successors));
        let leaves = |block: &usize| {
            body.blocks[*block]
                .successors()
                .iter()
                .any(|next| !body.flow.loops[&head].contains(next))
        };
        let test = own
            .iter()
            .copied()
            .filter(|it| leaves(it) && !of_clauses.contains(it))
            .min_by_key(|&it| body.flow.rank[it]);
        let this = Loop { frame, head, round: rounds.first().copied(), test };
        let forget_measures = |executor: &mut Self| {
            for &block in &own {
                executor.rounds.remove(&(frame.base, block));
            }
        };
        forget_measures(self);
        let mark = self.mark();
        if (self.aim != Aim::Proof || self.is_pure() || !has_invariant)
            && let Some(exits) = self.unroll(this, state.clone())?
        {
            return Ok(exits);
        }
        self.go_back(&mark);
        forget_measures(self);
        self.found.may_not_end = true;
        let cut = if self.is_pure() {
            return unsupported("a loop that a clause runs");
        } else if rounds.len() > 1 {
            unsupported("a loop with clauses that never repeats, inside another")
        } else {
            self.cut(this, &state)
        };
        cut.or_else(|construct: Unsupported| {
            self.give_up(&mut state, construct);
            Ok(Edges::default())
        })
    }

    pub(super) fn mark(&self) -> Mark {
        let found = &self.found;
        Mark([
            found.goals.len(),
            found.guesses.len(),
            found.conjectures.len(),
            found.facts.len(),
            found.rounds.len(),
            found.recursions.len(),
        ])
    }

    pub(super) fn go_back(
        &mut self,
        &Mark([goals, guesses, conjectures, facts, rounds, recursions]): &Mark,
    ) {
        self.found.goals.truncate(goals);
        self.found.guesses.truncate(guesses);
        self.found.conjectures.truncate(conjectures);
        self.found.facts.truncate(facts);
        self.found.rounds.truncate(rounds);
        self.found.recursions.truncate(recursions);
    }

    /// `None` if a proof finds no end to it.
    fn unroll(&mut self, this: Loop<'_, 'a>, mut state: State) -> Supported<Option<Edges>> {
        let mut exits = Edges::default();
        let mut open_rounds = 0;
        let start = self.steps;
        for round in 0.. {
            let before = state.clone();
            let is_fixed = self.is_first_test_decided(this, &before);
            let mut edges = self.run(
                this.frame,
                this.head,
                state,
                Region { round_of: Some(this.head), before: None },
            )?;
            let back = edges.0.remove(&this.head);
            exits.extend(edges);
            let Some(back) = back else { break };
            state = back;
            open_rounds += usize::from(!is_fixed);
            let is_promising = match self.aim {
                Aim::Witness(limit) => open_rounds <= limit && round < MAX_FIXED_ROUNDS,
                Aim::Proof if self.is_pure() && is_fixed => round < MAX_FIXED_ROUNDS,
                Aim::Proof => {
                    round < MAX_ROUNDS
                        && self.steps - start < MAX_UNROLLED_STEPS
                        && (is_fixed
                            || self.most_rounds.is_some_and(|most| open_rounds <= most)
                            || super::widening::narrows(&before, &state))
                }
            };
            match (is_promising, self.aim) {
                (true, _) => {}
                (false, Aim::Proof) if self.most_rounds.is_some() && !self.is_pure() => {
                    self.give_up(&mut state, Unsupported("a loop of so many rounds".to_owned()));
                    break;
                }
                (false, Aim::Proof) => return Ok(None),
                (false, Aim::Witness(_)) => {
                    self.restrict(&mut state, truth(false));
                    break;
                }
            }
        }
        Ok(Some(exits))
    }

    /// Whether the input has no say in the loop's own test.
    fn is_first_test_decided(&mut self, this: Loop<'_, 'a>, state: &State) -> bool {
        let Some(test) = this.test else { return false };
        let mark = self.mark();
        let rounds = self.rounds.clone();
        let region = Region { round_of: Some(this.head), before: Some(test) };
        let there = if test == this.head {
            Some(state.clone())
        } else {
            self.run(this.frame, this.head, state.clone(), region)
                .ok()
                .and_then(|mut edges| edges.0.remove(&test))
        };
        let is_decided = there.is_some_and(|mut there| {
            self.successors(this.frame, test, &mut there).is_ok_and(|next| next.len() == 1)
        });
        self.go_back(&mark);
        self.rounds = rounds;
        is_decided
    }

    fn cut(&mut self, this: Loop<'_, 'a>, entry: &State) -> Supported<Edges> {
        let first = self.start_round(this, entry.clone(), Role::Body)?;
        let mut any = entry.clone();
        let names_the_item = this.round.filter(|it| it.1 && !first.0.contains_key(&this.head));
        if let Some((round, _)) = names_the_item {
            // Nothing is known of an item after the last. So each exit is taken from the round before it.
            let Some(started) = first.0.get(&round) else { return Ok(first) };
            for &holds in started.path[entry.path.len()..].iter() {
                any.assume(holds);
            }
        }
        let (mut widening, mut guesser) = (Widening::default(), self.guesser(this));
        let mark = self.mark();
        for _ in 0..MAX_TRIALS {
            self.go_back(&mark);
            let mut start = any.clone();
            let guesses = self.guess(&guesser, entry, &mut start);
            let region = Region { round_of: Some(this.head), before: this.round.map(|it| it.0) };
            let frame = Frame { role: Role::AnyRound, ..this.frame.clone() };
            let frame = if this.round.is_some() { &frame } else { this.frame };
            let mut exits = self.run(frame, this.head, start, region)?;
            let started = this.round.and_then(|(round, _)| exits.0.remove_entry(&round));
            if names_the_item.is_some() {
                exits.0.retain(|&block, _| block == this.head);
            }
            if let Some((round, state)) = started {
                exits.extend(self.run(
                    this.frame,
                    round,
                    state,
                    Region { before: None, ..region },
                )?);
            }
            let back = exits.0.remove(&this.head);
            back.iter().for_each(|back| guesser.learn(&any, back));
            if back.as_ref().is_some_and(|back| self.widen(&mut widening, &mut any, back)) {
                continue;
            }
            self.hold_guesses(&guesser, guesses, entry, &any, back.as_ref());
            let states = [Some(entry), Some(&any), back.as_ref()];
            self.note_round(this.frame, &mark, states, &exits, names_the_item.is_none());
            let next =
                back.map(|back| self.start_round(this, back, Role::NextRound)).transpose()?;
            for mut edges in
                [Some(first), next].into_iter().flatten().filter(|_| names_the_item.is_some())
            {
                edges.0.retain(|&block, _| Some(block) != this.round.map(|it| it.0));
                exits.extend(edges);
            }
            return if exits.0.contains_key(&this.head) {
                unsupported("this loop")
            } else {
                Ok(exits)
            };
        }
        unsupported("a loop that changes this much")
    }

    fn guesser(&self, Loop { frame, head, test, .. }: Loop<'_, 'a>) -> Guesser<'a> {
        let (blocks, inside) = (&frame.body.blocks, &frame.body.flow.loops[&head]);
        let literals = inside.iter().flat_map(|&block| blocks[block].operands());
        let literals = literals.filter_map(|it| {
            if let Operand::Int(value, _) = it { Some(int(value.clone())) } else { None }
        });
        let is_an_exit = |next: &usize| {
            !inside.contains(next) && !matches!(blocks[*next].terminator, Terminator::Unreachable)
        };
        let exit = test.and_then(|test| blocks[test].successors().into_iter().find(is_an_exit));
        let after = exit.filter(|_| self.is_in_the_root()).map(|exit| Resumption::at(frame, exit));
        Guesser::new(literals.collect(), after)
    }

    /// Runs up to the end of the loop's clauses, to check them. Any other goal on the way is also
    /// met in the round that stands for all.
    fn start_round(&mut self, this: Loop<'_, 'a>, state: State, role: Role) -> Supported<Edges> {
        let Some((round, _)) = this.round else { return Ok(Edges::default()) };
        let frame = Frame { role, ..this.frame.clone() };
        let Mark([before, .., rounds, recursions]) = self.mark();
        let edges = self.run(
            &frame,
            this.head,
            state,
            Region { round_of: Some(this.head), before: Some(round) },
        )?;
        self.found.rounds.truncate(rounds);
        self.found.recursions.truncate(recursions);
        let mut new = self.found.goals.split_off(before);
        new.retain(|goal| {
            matches!(goal.claim, Claim::Invariant(_) | Claim::Promise(_) | Claim::Unsupported(..))
        });
        self.found.goals.extend(new);
        Ok(edges)
    }
}
