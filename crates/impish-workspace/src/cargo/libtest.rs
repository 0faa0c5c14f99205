//! Speaks to the harness of a test binary.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::binary::TestBinary;
use crate::os::UserError;
use crate::process::{self, Ending, InteractiveProcess};

const LISTING_DEADLINE: Duration = Duration::from_secs(120);

/// A test that a binary holds.
#[derive(Clone, Debug)]
pub struct Listed {
    pub name: String,
    /// Whether `cargo test` passes it by.
    pub is_ignored: bool,
}

/// The tests of a binary, by name. One that is registered twice is listed twice.
pub fn list(binary: &TestBinary) -> Result<Vec<Listed>> {
    if let Some(program) = &binary.program {
        let names = program.doctests.iter().map(|doctest| doctest.name.clone());
        return Ok(names.map(|name| Listed { name, is_ignored: false }).collect());
    }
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
    let listed = finished.stdout_or(UserError::new(message, help))?;
    Ok(listed.lines().filter_map(|line| line.strip_suffix(": test")).map(str::to_owned).collect())
}

/// How a run of tests went.
pub struct Ran {
    /// Whether every test of it passed.
    pub passed: bool,
    pub ending: Ending,
    pub output: String,
    /// The files that it has tried to change in vain. With any, it hasn't passed.
    pub refused: BTreeSet<PathBuf>,
}

impl Ran {
    /// The tests that failed. `None` if the harness didn't get to its end.
    pub fn failures(&self) -> Option<Vec<&str>> {
        let (before, _) =
            self.output.rsplit_once("\ntest result: FAILED").or(self.passed.then_some(("", "")))?;
        let list = before.rsplit_once("\nfailures:\n").map_or("", |it| it.1);
        Some(list.lines().map(str::trim).filter(|it| !it.is_empty()).collect())
    }
}

/// Runs one test, or else all of the binary's.
pub fn run(
    binary: &TestBinary,
    test: Option<&str>,
    variables: &[(&str, String)],
    deadline: Duration,
) -> Result<Ran> {
    let mut command = as_a_judge(binary);
    command.args(test.iter().flat_map(|name| [*name].into_iter().chain(RUN_ONE)));
    command.arg("--show-output").envs(variables.iter().cloned()).env_remove("RUST_TEST_NOCAPTURE");
    let (finished, refused) = match binary.sandbox()? {
        Some(sandbox) => (sandbox.run(&mut command, Some(deadline))?, sandbox.refused()),
        None => (process::run(&mut command, Some(deadline))?, BTreeSet::new()),
    };
    let passed = finished.succeeded() && reports_a_pass(&finished.stdout) && refused.is_empty();
    Ok(Ran { passed, ending: finished.ending, output: finished.stdout + &finished.stderr, refused })
}

/// Starts a test that reads its standard input, and answers on its output.
pub fn converse(binary: &TestBinary, test: &str) -> Result<InteractiveProcess> {
    let mut command = as_a_judge(binary);
    InteractiveProcess::start_in(binary.sandbox()?, command.arg(test).args(RUN_ONE).arg(NO_CAPTURE))
}

/// Backtraces are slow, and a test that rewrites its own snapshot notices nothing.
pub fn as_a_judge(binary: &TestBinary) -> Command {
    let mut command = binary.command();
    command.envs([("RUST_BACKTRACE", "0"), ("INSTA_UPDATE", "no"), ("INSTA_FORCE_PASS", "0")]);
    for name in ["RUST_LIB_BACKTRACE", "UPDATE_EXPECT", "SNAPSHOTS", "TRYBUILD", "TRYCMD"] {
        command.env_remove(name);
    }
    command
}

/// What follows a test's name to run it and no other.
pub const RUN_ONE: [&str; 3] = ["--exact", "--test-threads=1", "--color=never"];

/// What libtest captures is lost when the test passes or aborts, and panics with it.
pub const NO_CAPTURE: &str = "--nocapture";

/// A process can exit 0 in the middle of a test, so only the harness's last word counts. Its counts
/// are written in one piece, which a thread that is still printing can't split.
pub fn reports_a_pass(output: &str) -> bool {
    output.rsplit_once(" passed; ").is_some_and(|(_, rest)| rest.starts_with("0 failed; "))
}

#[cfg(test)]
mod tests {
    use super::reports_a_pass;

    #[test]
    fn only_the_last_summary_counts_whatever_is_printed_into_it() {
        let passed = "\ntest result: tick\nok. 1 passed; 0 failed; 0 ignored";
        assert!(reports_a_pass(passed));
        assert!(!reports_a_pass(&format!("{passed}\ntest result: FAILED. 0 passed; 1 failed; ")));
        assert!(!reports_a_pass("running 1 test\n"));
    }
}
