//! Runs a function on generated arguments, where the solver has neither a proof nor a counterexample.

use std::time::Duration;

use anyhow::Result;
use impish_format::protocol::{VIOLATED, Violation};
use impish_mir::program::Program;

use super::attempt::Attempt;
use crate::harness::draw::Draw;
use crate::harness::{Callable, Input, Run, Runner};
use crate::symex::goal::Claim;

/// A call that takes longer ends the search.
const CALL_LIMIT: Duration = Duration::from_millis(500);
/// A failing call is made simpler this often at most, each time by the first of this many that fails too.
const MAX_SHRINKS: usize = 60;
const SIMPLER: usize = 200;

#[derive(Default)]
pub(super) struct Searched {
    /// How many calls returned.
    pub(super) passed: usize,
    pub(super) failure: Option<(Claim, Vec<Input>, Run)>,
}

pub(super) struct Search<'a> {
    pub(super) program: &'a Program,
    pub(super) callable: &'a Callable,
    pub(super) attempt: &'a Attempt,
    pub(super) runner: Runner<'a>,
}

impl Search<'_> {
    pub(super) fn run(&self) -> Result<Searched> {
        let mut searched = Searched::default();
        for calls in Draw::batches(self.program, self.callable) {
            for (outcome, arguments) in self.runner.run(&calls, CALL_LIMIT)?.into_iter().zip(calls)
            {
                searched.passed += usize::from(matches!(outcome.run, Run::Returned(_)));
                if let Some(claim) = self.broken_by(&outcome.run) {
                    searched.failure = Some(self.shrunk(claim, arguments, outcome.run)?);
                    return Ok(searched);
                } else if matches!(outcome.run, Run::Unanswered(_)) {
                    return Ok(searched);
                }
            }
        }
        Ok(searched)
    }

    /// A broken clause of another function's is none of this one's claims.
    fn broken_by(&self, run: &Run) -> Option<Claim> {
        let Run::Panicked { at, message } = run else { return None };
        let mut known = self.attempt.statuses.keys().cloned();
        let Some(broken) = message.strip_prefix(VIOLATED) else {
            let is_there = |it: &Claim| matches!(it, Claim::NoPanic(place, _) if (&place.file, place.line) == (&at.file, at.line));
            let mut there = self.attempt.unproved().filter(|it| is_there(it));
            let place =
                if at.is_the_users() { at.clone() } else { self.program.span_of(self.callable.id) };
            let only = there.next().filter(|_| there.next().is_none());
            return Some(only.cloned().unwrap_or(Claim::NoPanic(place, String::new())));
        };
        let violation = message.lines().find_map(Violation::parse)?;
        let is_it = |claim: &Claim| {
            claim.clause().is_some_and(|it| {
                broken.starts_with(&it.text)
                    && format!("{}:", violation.place).contains(&format!("{}:", claim.span()))
            })
        };
        let own =
            self.program.promises(self.callable.id).into_iter().map(|it| Claim::Promise(it.0));
        known.find(is_it).or_else(|| own.into_iter().find(is_it)).filter(|_| !run.is_refused())
    }

    fn shrunk(
        &self,
        claim: Claim,
        mut arguments: Vec<Input>,
        mut run: Run,
    ) -> Result<(Claim, Vec<Input>, Run)> {
        for _ in 0..MAX_SHRINKS {
            let is_fixed = |it: &Input| it.has_conditions(self.program);
            let calls = Vec::from_iter(Input::simpler_calls(&arguments, &is_fixed).take(SIMPLER));
            let mut tried = self.runner.run(&calls, CALL_LIMIT)?.into_iter().zip(calls);
            let Some((outcome, simpler)) =
                tried.find(|it| self.broken_by(&it.0.run).as_ref() == Some(&claim))
            else {
                break;
            };
            (arguments, run) = (simpler, outcome.run);
        }
        Ok((claim, arguments, run))
    }
}
