//! Runs single tests, and finds those that reach a hole.

use std::time::Duration;

use anyhow::{Context, Result};
use impish_verify::harness::probe::{self, Messages};
use impish_verify::prove::workers;
use impish_workspace::cargo::libtest::Ran;
use impish_workspace::cargo::{TestBinary, TestId};
use impish_workspace::process::Ending;

/// A test's process exits with this at a hole that isn't the one being filled.
pub(super) const BLOCKED: i32 = 86;
/// For a test whose time isn't known.
pub(super) const LIMIT: Duration = Duration::from_secs(900);

/// Among them is each that reaches a hole. Few do, so they all run in one process, and the hole panics.
/// Where that run doesn't end well, all are suspects.
pub(super) fn suspects(
    binaries: &[TestBinary],
    jobs: usize,
    limit: Duration,
) -> Result<Vec<TestId>> {
    let each = workers::map(jobs, binaries, &|binary| {
        let mut tests = probe::tests_of(binary)?;
        let (ran, told) = probe::run(&binary.unchanged(), None, "scouting\n", limit)?;
        let threads = Vec::from_iter(told.iter().filter(|it| it.0 == "thread").map(|it| &it.1));
        // A test that expects a panic doesn't fail, and is known only by its thread.
        if let Some(failures) =
            ran.failures().filter(|_| threads.iter().all(|it| tests.contains(it)))
        {
            tests.retain(|name| failures.contains(&name.as_str()) || threads.contains(&name));
        }
        Ok(Vec::from_iter(tests.into_iter().map(|name| binary.test(name))))
    })?;
    Ok(each.concat())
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
) -> Result<(Ran, Messages)> {
    let found = binaries.iter().find(|it| it.package == test.package && it.target == test.target);
    let binary = found.with_context(|| format!("{} wasn't built", test.name))?;
    probe::run(binary, Some(&test.name), script, limit)
}

pub(super) fn is_blocked(ran: &Ran) -> bool {
    matches!(ran.ending, Ending::Exited(status) if status.code() == Some(BLOCKED))
}
