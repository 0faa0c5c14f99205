//! Speaks to the harness of a test binary.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::{Refusal, TestBinary, process};

const LISTING_DEADLINE: Duration = Duration::from_secs(120);

/// A test that a binary holds.
#[derive(Clone, Debug)]
pub struct Listed {
    /// Its name, without the crate's.
    pub name: String,
    /// Whether `cargo test` passes it by.
    pub is_ignored: bool,
}

/// The tests of a binary, by name. One that is registered twice is listed twice.
pub fn list(binary: &TestBinary) -> Result<Vec<Listed>> {
    let ignored: BTreeSet<_> = names(binary, &["--ignored"])?.into_iter().collect();
    let mut names = names(binary, &[])?;
    names.sort();
    Ok(names.into_iter().map(|name| Listed { is_ignored: ignored.contains(&name), name }).collect())
}

fn names(binary: &TestBinary, flags: &[&str]) -> Result<Vec<String>> {
    let mut command = binary.command();
    command.args(["--list", "--format=terse"]).args(flags);
    let finished = process::run(&mut command, Some(LISTING_DEADLINE))?;
    let TestBinary { package, target, .. } = binary;
    let message =
        format!("the tests of {package}/{target} can't be listed: it {}", finished.ending);
    let help = "see that `cargo test -- --list` works; another --target may need a runner";
    ensure!(finished.succeeded(), Refusal::new(message, help).showing(finished.stderr));
    let names = finished.stdout.lines().filter_map(|line| line.strip_suffix(": test"));
    Ok(names.map(str::to_owned).collect())
}

/// Runs one test, and returns whether it passed and what it printed. Only memory is limited.
pub fn run(
    binary: &TestBinary,
    test: &str,
    variables: &[(&str, String)],
) -> Result<(bool, String)> {
    let mut command = binary.command();
    command.arg(test).args(RUN_ONE).arg("--show-output").envs(variables.iter().cloned());
    command.env("RUST_BACKTRACE", "0").env_remove("RUST_TEST_NOCAPTURE");
    let finished = process::run(&mut command, Some(Duration::MAX))?;
    let passed = finished.succeeded() && reports_a_pass(&finished.stdout);
    Ok((passed, format!("{}{}it {}", finished.stdout, finished.stderr, finished.ending)))
}

/// What follows a test's name to run it and no other.
pub(crate) const RUN_ONE: [&str; 3] = ["--exact", "--test-threads=1", "--color=never"];

/// A process can exit 0 in the middle of a test, so only the harness's last word counts.
pub(crate) fn reports_a_pass(output: &str) -> bool {
    let summary = output.rsplit_once("test result: ").map(|(_, summary)| summary);
    summary.is_some_and(|summary| summary.starts_with("ok. "))
}
