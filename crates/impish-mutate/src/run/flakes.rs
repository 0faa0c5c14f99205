//! The tests that have ever been seen both to fail and to pass without a mutant.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;
use camino::Utf8PathBuf;
use impish_workspace::cargo::{Cargo, TestId};
use impish_workspace::os::files::write_atomically;

/// A test passed its baseline and later failed without a mutant. No result that it had a part in
/// can be trusted.
#[derive(Debug)]
pub struct Flaky {
    pub test: TestId,
    pub output: String,
}

/// A line for each, in a file of the store.
pub(super) struct Flakes {
    file: Utf8PathBuf,
    lines: BTreeSet<String>,
}

impl Flakes {
    pub(super) fn read(cargo: &Cargo) -> Self {
        let file = cargo.own_folder().join("flaky.txt");
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        Self { file, lines: text.lines().map(str::to_owned).collect() }
    }

    pub(super) fn has(&self, test: &TestId) -> bool {
        self.lines.contains(&line(test))
    }

    pub(super) fn add(&mut self, test: &TestId) -> Result<()> {
        self.lines.insert(line(test));
        let text: String = self.lines.iter().flat_map(|line| [line, "\n"]).collect();
        write_atomically(&self.file, text.as_bytes())
    }
}

fn line(TestId { package, target, name }: &TestId) -> String {
    format!("{package} {target} {name}")
}

impl fmt::Display for Flaky {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} sometimes fails without a mutant", self.test.name)
    }
}

impl std::error::Error for Flaky {}
