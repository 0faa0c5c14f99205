//! Turns outcomes into the records of an audit, in which every test judges every mutant.

use impish_mutate::discover::Mutant;
use impish_mutate::run::{Baseline, Outcome, TestOutcome, Tested};

use super::primitives::Primitives;
use crate::commands::pairs::Outcomes;
use crate::contract::inventory::Test;
use crate::model::audit::AuditedTest;
use crate::model::mutant::{FailedTest, MutantResult};

pub(super) fn of(
    mutant: &Mutant,
    index: usize,
    outcome: &Outcome,
    tests: &[Test],
    primitives: &Primitives<'_>,
) -> MutantResult {
    let nothing = Tested::default();
    let tested = if let Outcome::Tested(tested) = outcome { tested } else { &nothing };
    let mut failures = Vec::from_iter(tested.failures());
    failures.sort_by_key(|&(test, _)| test);
    let failed = failures.into_iter().map(|(test, failure)| FailedTest::new(&tests[test], failure));
    let has_run_away = tested.runs.iter().any(|run| run.outcome == TestOutcome::RanAway);
    let noticing = tested.runs.iter().filter(|run| run.outcome != TestOutcome::Passed);
    let tags = noticing.flat_map(|run| &tests[run.test].tags);
    let mut missing = if matches!(outcome, Outcome::Tested(_)) {
        primitives.covering(mutant)
    } else {
        Vec::new()
    };
    missing.retain(|&primitive| tags.clone().all(|tag| tag.primitive != *primitive));
    MutantResult {
        reaching_tests: tested.is_traced.then_some(tested.runs.len()),
        missed_by: missing.into_iter().map(ToString::to_string).collect(),
        ..MutantResult::new(mutant, index, outcome, failed.collect(), has_run_away)
    }
}

/// Those that pass, before they are judged.
pub(super) fn tests(
    tests: &[Test],
    baseline: &Baseline,
    mutants: &[Mutant],
    outcomes: &Outcomes,
) -> Vec<AuditedTest> {
    let (mut reached, mut bodies) = (vec![0; tests.len()], vec![0; tests.len()]);
    for (&mutant, outcome) in outcomes {
        let Outcome::Tested(Tested { is_traced: true, runs, .. }) = outcome else { continue };
        for run in runs {
            reached[run.test] += 1;
            bodies[run.test] += usize::from(mutants[mutant].replaces_a_body());
        }
    }
    let passing =
        tests.iter().enumerate().filter(|(index, _)| !baseline.failing.contains_key(index));
    let blank = |(index, test): (usize, &Test)| AuditedTest {
        test: (&test.id).into(),
        location: test.location.clone(),
        reached: reached[index],
        reached_bodies: bodies[index],
        killed: 0,
        checks_nothing: false,
        subsumed_by: None,
    };
    passing.map(blank).collect()
}
