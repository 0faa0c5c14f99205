//! Turns an outcome into the record of one mutant, for one primitive.

use std::collections::{BTreeMap, BTreeSet};

use impish_format::{PrimitiveName, Tag};
use impish_mutate::run::{Cause, Failure, Outcome, Place, TestOutcome, Tested};

use super::selection::CoveredMutant;
use crate::contract::inventory::Test;
use crate::model::mutant::{FailedTest, MutantResult, Verdict};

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
    let mutant = &case.mutant;
    MutantResult {
        name: mutant.name.clone(),
        id: mutant.identity.id.clone(),
        index: case.covered_by[primitive],
        file: mutant.file.clone(),
        line: mutant.span.start.line,
        span: mutant.span.clone(),
        replacement: mutant.replacement.clone(),
        function_line: mutant.function.as_ref().map(|function| function.span.start.line),
        function: mutant.function.as_ref().map(|function| function.name.clone()),
        verdict: match outcome {
            Outcome::NotBuilt => Verdict::NotBuilt,
            Outcome::Unviable => Verdict::Unviable,
            _ if !failed_tests.is_empty() => Verdict::Killed,
            _ if has_run_away => Verdict::TimedOut,
            _ => Verdict::Survived,
        },
        killed_by,
        broken_clauses: broken.map(|broken| broken.clause.clone()).collect(),
        failed_tests,
        refused_writes: tested.refused.iter().map(|file| file.display().to_string()).collect(),
        accepted: None,
        explanation: None,
        reached_by: tested.is_traced.then(|| in_order(reaching)),
    }
}

pub(super) fn failed_test(test: &Test, primitive: &PrimitiveName, failure: &Failure) -> FailedTest {
    let is_own = |tag: &Tag| tag.primitive == *primitive;
    // Or else one `ensures` would make every test that calls its function look sharp.
    let tags = test.tags.iter().filter(|tag| is_own(tag) && !failure.is_due_to_a_promise);
    let proved = failure.broken.iter().filter_map(|it| it.proves.as_ref()?.parse::<Tag>().ok());
    // A test that returns an error, or misses its panic, objects as a whole.
    let whole_test = test.location.as_ref().filter(|_| failure.cause == Cause::Assertion);
    let whole_test =
        whole_test.and_then(|it| Some(Place { file: it.file.clone(), line: it.line? }));
    FailedTest {
        test: (&test.id).into(),
        cause: Some(failure.cause),
        at: failure.at.clone().or(whole_test),
        tags: tags.map(Tag::to_string).collect(),
        clause_tags: proved.filter(is_own).map(|tag| tag.to_string()).collect(),
    }
}

fn in_order(tags: impl Iterator<Item = Tag>) -> Vec<String> {
    BTreeSet::from_iter(tags).iter().map(Tag::to_string).collect()
}
