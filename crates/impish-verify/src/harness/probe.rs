//! Runs the user's tests, in a copy whose added code reads a script and tells what it sees.

use std::time::Duration;

use anyhow::Result;
use impish_workspace::cargo::TestBinary;
use impish_workspace::cargo::libtest::{self, Ran};
use impish_workspace::process::InteractiveProcess;

use super::input::Input;
use super::{Run, read};

/// Its path, from the user's code.
pub const PROBE: &str = "crate::__impish_harness::probe";
const SERVER: &str = "__impish_harness::serve";
/// A batch of calls that takes longer has no answer.
const PATIENCE: Duration = Duration::from_millis(400);

/// Each thing that the added code has told: its kind, and its text.
pub type Messages = Vec<(String, String)>;

/// Runs one test, or else all of the binary's.
pub fn run(
    binary: &TestBinary,
    test: Option<&str>,
    script: &str,
    limit: Duration,
) -> Result<(Ran, Messages)> {
    let file = tempfile::NamedTempFile::new_in(binary.temporary_folder())?;
    fs_err::write(&file, script)?;
    let ran =
        libtest::run(binary, test, &[("IMPISH_PROBE", file.path().display().to_string())], limit)?;
    let text = String::from_utf8_lossy(&fs_err::read(&file)?).into_owned();
    let told = text.lines().filter_map(|line| line.strip_prefix('\u{1e}')?.split_once('\u{1d}'));
    Ok((ran, told.map(|(what, text)| (what.to_owned(), text.to_owned())).collect()))
}

/// The tests that `cargo test` runs, without ours.
pub fn tests_of(binary: &TestBinary) -> Result<Vec<String>> {
    let listed = libtest::list(binary)?.into_iter();
    Ok(listed.filter(|it| !it.is_ignored && it.name != SERVER).map(|it| it.name).collect())
}

/// Runs a harness's cases inside the binary of a crate's unit tests.
pub struct Server<'a> {
    binary: &'a TestBinary,
    process: Option<InteractiveProcess>,
}

impl<'a> Server<'a> {
    pub fn new(binary: &'a TestBinary) -> Self {
        Self { binary, process: None }
    }

    /// `None` if a call hangs, or ends the process.
    pub fn run(&mut self, case: usize, calls: &[Vec<Input>]) -> Option<Vec<Run>> {
        let mut process =
            self.process.take().or_else(|| libtest::converse(self.binary, SERVER).ok())?;
        let lines = calls
            .iter()
            .zip(0..)
            .map(|(it, line)| format!("{line} {case} {}\n", Input::words_of(it)));
        let question = String::from_iter(lines) + "\n";
        let said = process.exchange(question, |line| line == "\u{1c}\n", PATIENCE).ok()?.ok()?;
        self.process = Some(process);
        Some(read(&said, "", calls.len()).into_iter().map(|it| it.run).collect())
    }
}
