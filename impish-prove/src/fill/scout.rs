//! Runs single tests, and finds those that reach a hole.

use std::time::Duration;

use anyhow::{Context, Result};
use impish_engine::libtest::Ran;
use impish_engine::process::Ending;
use impish_engine::{TestBinary, TestId};

use crate::run::probe::{self, Told};
use crate::workers;

/// A test's process exits with these at the hole that is being filled, and at any other.
pub(super) const REACHED: i32 = 1;
pub(super) const BLOCKED: i32 = 86;
/// For a test whose time isn't known.
pub(super) const LIMIT: Duration = Duration::from_secs(900);

pub(super) struct Scouted {
    /// Only these can have reached it, if perhaps in a process that they started.
    pub(super) failing: Vec<TestId>,
    /// Whether a test runs into another hole first.
    pub(super) is_any_blocked: bool,
}

pub(super) fn all(binaries: &[TestBinary], jobs: usize) -> Result<Scouted> {
    let listed = workers::map(jobs, binaries, &|it| {
        Ok(Vec::from_iter(probe::tests_of(it)?.into_iter().map(|name| it.test(name))))
    })?;
    let tests = listed.concat();
    let runs = workers::map(jobs, &tests, &|it| {
        run(binaries, it, "", LIMIT).map(|(ran, _)| (ran.passed, is_blocked(&ran)))
    })?;
    let failing = tests.into_iter().zip(&runs).filter(|it| *it.1 == (false, false));
    Ok(Scouted {
        failing: failing.map(|it| it.0).collect(),
        is_any_blocked: runs.iter().any(|it| it.1),
    })
}

pub(super) fn first_failure<'t>(
    binaries: &[TestBinary],
    tests: impl Iterator<Item = &'t TestId>,
) -> Result<Option<TestId>> {
    for test in tests {
        if !run(binaries, test, "", LIMIT)?.0.passed {
            return Ok(Some(test.clone()));
        }
    }
    Ok(None)
}

pub(super) fn run(
    binaries: &[TestBinary],
    test: &TestId,
    script: &str,
    limit: Duration,
) -> Result<(Ran, Told)> {
    let found = binaries.iter().find(|it| it.package == test.package && it.target == test.target);
    let binary = found.with_context(|| format!("{} wasn't built", test.name))?;
    probe::run(binary, Some(&test.name), script, limit)
}

pub(super) fn is_blocked(ran: &Ran) -> bool {
    matches!(ran.ending, Ending::Exited(status) if status.code() == Some(BLOCKED))
}
