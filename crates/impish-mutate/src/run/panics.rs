//! Reads the panics of a run from what it printed.

use camino::Utf8PathBuf;
use impish_format::protocol::VIOLATED;
use serde::{Deserialize, Serialize};

const PANICKED: &str = " panicked at ";
/// libtest's notes on a `should_panic` test that has failed.
const NOT_AS_EXPECTED: [&str; 3] = [
    "\nnote: test did not panic as expected",
    "\nnote: panic did not contain expected string",
    "\nnote: expected panic with string value",
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// From the workspace's root.
    pub file: Utf8PathBuf,
    /// From 1.
    pub line: usize,
}

/// What one run of a test says about how it ended.
#[derive(Default)]
pub(super) struct Panics {
    /// In the order in which they were printed.
    pub(super) all: Vec<Panic>,
    /// How often a program of the workspace panicked, printed or not.
    pub(super) in_programs: u32,
    /// Whether libtest got to its summary.
    pub(super) is_finished: bool,
    /// Whether the test returned an `Err`.
    pub(super) returned_an_error: bool,
    /// Whether it was to panic, and didn't do so as expected.
    pub(super) missed_its_panic: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Panic {
    /// As the compiler named it.
    pub(super) file: Utf8PathBuf,
    pub(super) line: usize,
    pub(super) column: usize,
    /// Its first line.
    pub(super) message: String,
    /// The symbols of its backtrace, innermost first, if it has one.
    pub(super) frames: Vec<String>,
}

impl Panics {
    pub(super) fn read(output: &str, in_programs: u32, waives_promises: bool) -> Self {
        // A waived promise is reported once more after its panic, and the test goes on.
        let is_waived = |report: &str| {
            waives_promises && report.lines().skip(2).any(|line| line.starts_with(VIOLATED))
        };
        let reports = output.split(PANICKED).skip(1).filter(|report| !is_waived(report));
        Self {
            all: reports.filter_map(Panic::read).collect(),
            in_programs,
            is_finished: output.contains("\ntest result: "),
            returned_an_error: output.contains("Error: "),
            missed_its_panic: NOT_AS_EXPECTED.iter().any(|note| output.contains(note)),
        }
    }

    /// The first that `expected` didn't have. In a mutant's copy of the code, a panic may stand on
    /// another line or show other values, so either is enough to know it by.
    pub(super) fn first_new(&self, expected: &Self) -> Option<&Panic> {
        let mut left = Vec::from_iter(expected.all.iter().rev());
        for panic in &self.all {
            let is_alike = |old: &&Panic| {
                old.file == panic.file && (old.line == panic.line || old.message == panic.message)
            };
            let Some(old) = left.iter().rposition(is_alike) else { return Some(panic) };
            left.remove(old);
        }
        None
    }
}

impl Panic {
    /// `report` follows "panicked at", up to the next panic.
    fn read(report: &str) -> Option<Self> {
        let mut lines = report.lines();
        let (rest, column) = lines.next()?.strip_suffix(':')?.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        let backtrace = report.split_once("\nstack backtrace:\n").unwrap_or_default().1;
        let frames =
            backtrace.lines().take_while(|line| line.starts_with(' ')).filter_map(|line| {
                let (number, symbol) = line.trim_start().split_once(": ")?;
                number.parse::<usize>().is_ok().then(|| symbol.to_owned())
            });
        Some(Self {
            file: file.into(),
            line: line.parse().ok()?,
            column: column.parse().ok()?,
            message: lines.next().unwrap_or_default().to_owned(),
            frames: frames.collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Panics;

    fn run(panics: &[(&str, &str)]) -> Panics {
        let report =
            |(at, text): &(&str, &str)| format!("\nthread 't' (7) panicked at {at}:\n{text}\n");
        Panics::read(&String::from_iter(panics.iter().map(report)), 0, true)
    }

    #[test]
    fn a_panic_has_its_place_its_message_and_its_frames() {
        let trace = "boom\nmore\nstack backtrace:\n   0: core::panic\n             at ./a.rs:1:2\n  10: <a::B as c::D>::e\nnote: 1: x";
        let panics = run(&[("C:\\a b\\lib.rs:12:5", trace), ("no place", "")]);
        let [panic] = panics.all.as_slice() else { panic!("{:?}", panics.all) };
        assert_eq!((panic.file.as_str(), panic.line, panic.column), ("C:\\a b\\lib.rs", 12, 5));
        assert_eq!(panic.message, "boom");
        assert_eq!(panic.frames, ["core::panic", "<a::B as c::D>::e"]);
    }

    #[test]
    fn a_waived_promise_is_no_panic() {
        let broken = "contract violated: x";
        let waived = "contract violated: x\ncontract violated: x";
        let lines =
            run(&[("a.rs:1:1", waived), ("a.rs:2:1", broken)]).all.into_iter().map(|it| it.line);
        assert_eq!(Vec::from_iter(lines), [2]);
    }

    #[test]
    fn each_panic_of_the_baseline_excuses_one() {
        let expected = run(&[("a.rs:1:1", "empty")]);
        let first_new = |panics| run(panics).first_new(&expected).map(|it| it.line);
        assert_eq!(first_new(&[("a.rs:1:9", "other values")]), None);
        assert_eq!(first_new(&[("a.rs:4:1", "empty"), ("t.rs:9:1", "empty")]), Some(9));
        assert_eq!(first_new(&[("a.rs:1:1", "empty"), ("a.rs:1:1", "empty")]), Some(1));
        assert_eq!(first_new(&[("a.rs:2:1", "full"), ("t.rs:9:1", "join")]), Some(2));
    }
}
