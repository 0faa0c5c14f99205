//! How many mutants each claim would catch.

use std::time::Duration;

use anyhow::Result;
use impish_mir::program::{BodyId, Program};
use impish_mutate::discover::Mutant;
use impish_verify::harness::{Harness, Run, Runner};

use super::claims::{Claim, Runs};
use super::observe::Observed;
use super::terms::{Case, Terms};

/// A function is tried with this many mutants, and each of them on this many inputs.
const MAX_MUTANTS: usize = 60;
const MAX_INPUTS: usize = 150;
/// Many mutants never end.
const LIMIT: Duration = Duration::from_millis(40);

/// The indices of a function's own mutants, and then of those in what it calls.
pub(super) fn nearest(program: &Program, id: BodyId, mutants: &[&Mutant]) -> Vec<usize> {
    let others = program.run_by(id).into_iter().filter(|&it| it != id && program.is_written(it));
    let each = [id].into_iter().chain(others).flat_map(|id| {
        let at = program.span_of(id);
        let is_inside = move |it: &Mutant| {
            let lines = it.function.as_ref().map(|it| it.span.start.line..=it.span.end.line);
            it.file == *at.file && lines.is_some_and(|lines| lines.contains(&at.line))
        };
        (0..mutants.len()).filter(move |&it| is_inside(mutants[it]))
    });
    each.take(MAX_MUTANTS).collect()
}

/// For each claim, how many of the mutants with these numbers break it; and how many return anything else.
pub(super) fn count(
    program: &Program,
    (observed, harness, numbers): (&Observed, &Harness, &[usize]),
    terms: &Terms<'_>,
    admitted: &[Case],
    claims: &[Claim],
) -> Result<(Vec<usize>, usize)> {
    let tried = Vec::from_iter(admitted.iter().take(MAX_INPUTS).map(|it| it.call));
    let calls = Vec::from_iter(tried.iter().map(|&it| &observed.calls[it].0[..]));
    let (mut kills, mut differing) = (vec![0; claims.len()], 0);
    for &mutant in numbers.iter().filter(|_| !claims.is_empty()) {
        let outcomes =
            Runner { harness, case: &observed.callable.name, mutant }.run(&calls, LIMIT)?;
        let others = tried.iter().zip(&outcomes).filter(|(call, it)| {
            matches!(it.run, Run::Returned(_)) && it.run != observed.calls[**call].1.run
        });
        let cases = Vec::from_iter(
            others.filter_map(|(&call, it)| terms.sides.case(program, observed, call, it)),
        );
        let runs = Runs::of(cases.iter());
        differing += usize::from(!cases.is_empty());
        for (kills, it) in kills.iter_mut().zip(claims) {
            *kills += usize::from(it.is_broken_by(terms, &runs));
        }
    }
    Ok((kills, differing))
}
