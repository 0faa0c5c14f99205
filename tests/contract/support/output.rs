//! What a command printed.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;

pub(crate) struct Output {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Output {
    pub(crate) fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// Asserts the exit code, and that stdout and then stderr hold `parts` in this order.
    #[track_caller]
    pub(crate) fn expect(&self, code: i32, parts: &[&str]) -> &Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.code, Some(code), "{all}");
        parts.iter().fold(all.as_str(), |rest, part| {
            rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in its place in:\n{all}")).1
        });
        self
    }

    #[track_caller]
    pub(crate) fn lacks(&self, part: &str) -> &Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(!all.contains(part), "`{part}` is in:\n{all}");
        self
    }

    /// From cargo, about the fixture's crates. Under `mutate`, impish's own crates warn on purpose.
    #[track_caller]
    pub(crate) fn lacks_own_warnings(&self) -> &Self {
        self.lacks("warning: `calc`").lacks("warning: `bare`")
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|e| panic!("{e}: {}", self.stderr))
    }

    /// For each mutant of each primitive, its verdict and the names of the tests that failed.
    #[track_caller]
    pub(crate) fn matrix(&self) -> BTreeMap<String, String> {
        let (document, mut matrix) = (self.json(), BTreeMap::new());
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        for primitive in document["primitives"].as_object().unwrap().values() {
            for mutant in primitive["mutants"].as_array().unwrap() {
                let tests =
                    mutant["failed_tests"].as_array().unwrap().iter().map(|t| text(&t["name"]));
                let words: Vec<_> = [text(&mutant["verdict"])].into_iter().chain(tests).collect();
                matrix.insert(text(&mutant["name"]), words.join(" "));
            }
        }
        assert!(!matrix.is_empty(), "{}", self.stderr);
        matrix
    }

    /// For each killed mutant, the cause of each test that failed.
    #[track_caller]
    pub(crate) fn causes(&self) -> BTreeMap<String, BTreeMap<String, String>> {
        let (document, mut causes) = (self.json(), BTreeMap::<_, BTreeMap<_, _>>::new());
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        for primitive in document["primitives"].as_object().unwrap().values() {
            for mutant in primitive["mutants"].as_array().unwrap() {
                for test in mutant["failed_tests"].as_array().unwrap() {
                    let of_mutant = causes.entry(text(&mutant["name"])).or_default();
                    of_mutant.insert(text(&test["name"]), text(&test["cause"]));
                }
            }
        }
        causes
    }

    /// Asserts the matrix's entry for every mutant whose name holds the first of each pair.
    #[track_caller]
    pub(crate) fn verdicts(&self, expected: &[(&str, &str)]) -> &Self {
        let matrix = self.matrix();
        for (part, verdict) in expected {
            let mut found = matrix.iter().filter(|(name, _)| name.contains(part)).peekable();
            let is_right = found.peek().is_some() && found.all(|(_, found)| found == verdict);
            assert!(is_right, "`{part}` should be `{verdict}`: {matrix:#?}\n{}", self.stderr);
        }
        self
    }
}
