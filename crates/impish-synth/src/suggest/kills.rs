//! How many mutants each claim would catch.

use std::time::Duration;

use anyhow::Result;
use impish_mir::program::{BodyId, Program};
use impish_mir::ty::Ty;
use impish_mutate::discover::Mutant;
use impish_verify::harness::{Harness, Run, Runner};

use super::claims::{Claim, Runs};
use super::observe::Observed;
use super::terms::{Case, Terms};

/// A function is tried with this many mutants, and each of them on this many inputs.
const MAX_MUTANTS: usize = 40;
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
        let is_viable = move |it: &Mutant| is_viable(program, &program.bodies[id].locals[0], it);
        (0..mutants.len()).filter(move |&it| is_inside(mutants[it]) && is_viable(mutants[it]))
    });
    each.take(MAX_MUTANTS).collect()
}

/// cargo-mutants asks for the default of any type that it doesn't know. One that has none costs a build.
fn is_viable(program: &Program, result: &Ty, mutant: &Mutant) -> bool {
    let items = &program.items;
    let has_a_default = |ty: &Ty| {
        let mut own = items.impls.iter().filter(|it| it.own.path() == ty.path());
        own.any(|it| it.of_trait.as_ref().is_some_and(|it| it.path() == "std::default::Default"))
    };
    match (&*mutant.replacement, result) {
        ("Default::default()", Ty::Named(..)) => has_a_default(result),
        ("Ok(Default::default())" | "Some(Default::default())", Ty::Named(_, parts)) => {
            parts.first().is_none_or(|it| !items.is_local(it) || has_a_default(it))
        }
        _ => true,
    }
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
