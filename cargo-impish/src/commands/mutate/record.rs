//! Turns an outcome into the record of one mutant, for one primitive.

use std::collections::{BTreeMap, BTreeSet};

use impish_format::{PrimitiveName, Tag};
use impish_mutate::run::{Failure, Outcome, TestOutcome, Tested};

use super::selection::CoveredMutant;
use crate::contract::inventory::Test;
use crate::model::mutant::{FailedTest, MutantResult};

/// A primitive's mutants are judged by its own tests and by no others. Of a test that ran several
/// times, its strongest failure is kept.
pub(super) fn of(
    case: &CoveredMutant<'_>,
    primitive: &PrimitiveName,
    tests: &[Test],
    outcome: &Outcome,
) -> MutantResult {
    let nothing = Tested::default();
    let tested = if let Outcome::Tested(tested) = outcome { tested } else { &nothing };
    let own_tags = |test: usize| tests[test].tags.iter().filter(|tag| tag.primitive == *primitive);
    let (mut failures, mut has_run_away) = (BTreeMap::<usize, &Failure>::new(), false);
    for run in tested.runs.iter().filter(|run| own_tags(run.test).next().is_some()) {
        match &run.outcome {
            TestOutcome::Failed(failure) => {
                let kept = failures.entry(run.test).or_insert(failure);
                *kept = std::cmp::max_by_key(*kept, failure, |it| it.cause);
            }
            TestOutcome::RanAway => has_run_away = true,
            TestOutcome::Passed => {}
        }
    }
    let failed_tests = Vec::from_iter(
        failures.iter().map(|(&test, failure)| failed_test(&tests[test], primitive, failure)),
    );
    let credited = failed_tests.iter().flat_map(FailedTest::credits);
    let killed_by = in_order(credited.filter_map(|(tag, _)| tag.parse().ok()));
    let reaching = tested.runs.iter().flat_map(|run| own_tags(run.test)).cloned();
    let broken = failures.values().flat_map(|failure| &failure.broken);
    MutantResult {
        killed_by,
        broken_clauses: broken.map(|broken| broken.clause.clone()).collect(),
        reached_by: tested.is_traced.then(|| in_order(reaching)),
        ..MutantResult::new(
            &case.mutant,
            case.covered_by[primitive],
            outcome,
            failed_tests,
            has_run_away,
        )
    }
}

pub(super) fn failed_test(test: &Test, primitive: &PrimitiveName, failure: &Failure) -> FailedTest {
    let is_own = |tag: &Tag| tag.primitive == *primitive;
    // Or else one `ensures` would make every test that calls its function look sharp.
    let tags = test.tags.iter().filter(|tag| is_own(tag) && !failure.is_due_to_a_promise);
    let proved = failure.broken.iter().filter_map(|it| it.proves.as_ref()?.parse::<Tag>().ok());
    FailedTest {
        tags: tags.map(Tag::to_string).collect(),
        clause_tags: proved.filter(is_own).map(|tag| tag.to_string()).collect(),
        ..FailedTest::new(test, failure)
    }
}

fn in_order(tags: impl Iterator<Item = Tag>) -> Vec<String> {
    BTreeSet::from_iter(tags).iter().map(Tag::to_string).collect()
}
