//! What became of a mutant, and of each test on it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::cause::Cause;
use super::clauses::Broken;
use super::job::End;
use super::panics::Place;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Its code is not part of the build.
    NotBuilt,
    Unviable,
    /// The wanted tests that reach it were run.
    Tested(Tested),
}

/// The tests that were run on a mutant.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tested {
    /// Whether it is known that they reach the mutant. In a constant, it isn't.
    pub is_traced: bool,
    /// One for each test, unless the selector had it repeated.
    pub runs: Vec<TestRun>,
    /// The files that the mutant has tried to change, and wasn't let.
    pub refused: BTreeSet<PathBuf>,
    pub(super) has_run_away: bool,
}

/// What a mutant's earlier runs mean for the next run of one test.
#[derive(Clone, Copy)]
pub(super) struct Earlier {
    /// In any test.
    pub(super) has_run_away: bool,
    /// Of this test.
    pub(super) runs: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestRun {
    /// The test's index.
    pub test: usize,
    pub outcome: TestOutcome,
}

/// How a test ended on a mutant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestOutcome {
    Passed,
    /// It failed or crashed.
    Failed(Failure),
    /// It was stopped at a limit.
    RanAway,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// Whether it objected, or only saw the code fall over.
    pub cause: Cause,
    /// Where it objected or the code panicked, if that is in the workspace.
    pub at: Option<Place>,
    /// The clauses that broke in it.
    pub broken: Vec<Broken>,
    /// Whether it doesn't fail with the clauses' promises waived.
    pub is_due_to_a_promise: bool,
}

impl Tested {
    /// Each test that failed, with the reason.
    pub fn failures(&self) -> impl Iterator<Item = (usize, &Failure)> {
        self.runs.iter().filter_map(|run| match &run.outcome {
            TestOutcome::Failed(failure) => Some((run.test, failure)),
            _ => None,
        })
    }

    /// The repeats of a test follow one another.
    pub(super) fn before(&self, test: usize) -> Earlier {
        let runs = self.runs.iter().rev().take_while(|run| run.test == test).count();
        Earlier { has_run_away: self.has_run_away, runs }
    }

    /// Returns whether the test has yet to run without isolation.
    pub(super) fn add(
        &mut self,
        test: usize,
        TestResult { end, failure, refused }: TestResult,
    ) -> bool {
        self.refused.extend(refused);
        let outcome = match (end, failure) {
            (End::NotHermetic, _) => return true,
            (_, Some(failure)) => TestOutcome::Failed(failure),
            (End::Passed, None) => TestOutcome::Passed,
            (_, None) => TestOutcome::RanAway,
        };
        self.has_run_away |= outcome == TestOutcome::RanAway;
        self.runs.push(TestRun { test, outcome });
        false
    }
}

impl Failure {
    /// The test may have objected only to the refused write, which is our doing.
    pub(super) fn after_a_refused_write() -> Self {
        Self { cause: Cause::Crash, at: None, broken: Vec::new(), is_due_to_a_promise: false }
    }
}

/// How a test ended on a mutant.
#[derive(Clone)]
pub(super) struct TestResult {
    pub(super) end: End,
    pub(super) failure: Option<Failure>,
    /// The files that the mutant has tried to change in vain.
    pub(super) refused: BTreeSet<PathBuf>,
}

impl From<End> for TestResult {
    fn from(end: End) -> Self {
        Self { end, failure: None, refused: BTreeSet::new() }
    }
}
