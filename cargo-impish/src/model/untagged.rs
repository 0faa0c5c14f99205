//! Names the untagged tests that kill survivors, each with the tag that fits it best.

use std::collections::{BTreeMap, HashSet};

use super::mutant::MutantResult;
use super::run::PrimitiveResult;
use crate::project::finding::{Finding, Findings, Id, counted};

pub(super) fn killers(name: &str, primitive: &PrimitiveResult) -> Findings {
    let mut kills = BTreeMap::<_, (_, Vec<_>)>::new();
    for mutant in primitive.mutants.iter().filter(|mutant| mutant.is_a_gap()) {
        for killer in &mutant.untagged_killers {
            kills.entry(&killer.test).or_insert((&killer.location, Vec::new())).1.push(mutant);
        }
    }
    let mut kills = Vec::from_iter(kills);
    kills.sort_by_key(|(_, (_, mutants))| usize::MAX - mutants.len());
    // One tag does for all the cases of a function.
    let mut places = HashSet::new();
    kills.retain(|(test, (location, _))| {
        !test.name.contains("::case_") || places.insert(format!("{location:?}"))
    });
    let findings = kills.into_iter().map(|(test, (location, mutants))| {
        let (tag, help) = match nearest_obligation(primitive, &mutants) {
            Some(tag) => (
                tag.clone(),
                format!("{tag} is the promise that is nearest to this code; if the test checks another, give it that tag"),
            ),
            None => (
                format!("{name}/A<n>"),
                format!("choose the promise that the test checks, or make one with `cargo impish add {name}`"),
            ),
        };
        let message = format!(
            "{test} kills {}, but has no tag: add #[impish::contract(\"{tag}\")]",
            counted(mutants.len(), "survivor")
        );
        Finding::new(Id::UntaggedKiller, message).at(location.clone()).help(help)
    });
    findings.collect()
}

/// The one whose tests kill most in the functions of these mutants, or else reach most there.
fn nearest_obligation<'p>(
    primitive: &'p PrimitiveResult,
    mutants: &[&MutantResult],
) -> Option<&'p String> {
    let functions = HashSet::<_>::from_iter(mutants.iter().map(|it| (&it.file, it.function_line)));
    let near =
        primitive.mutants.iter().filter(|it| functions.contains(&(&it.file, it.function_line)));
    let mut scores = BTreeMap::<_, (usize, usize)>::new();
    for mutant in near {
        mutant.killed_by.iter().for_each(|tag| scores.entry(tag).or_default().0 += 1);
        mutant.reached_by.iter().flatten().for_each(|tag| scores.entry(tag).or_default().1 += 1);
    }
    let only = primitive.obligations.keys().next().filter(|_| primitive.obligations.len() == 1);
    scores.into_iter().rev().max_by_key(|&(_, score)| score).map(|(tag, _)| tag).or(only)
}
