//! Sorts tests into groups that read as one promise each.

use std::collections::{BTreeMap, BTreeSet};

use impish_engine::{TargetName, TestId};

use super::wording::words;
use crate::written::Written;

/// More tests than this are split by the next word of their names.
const LARGE: usize = 12;
/// Words that start a sentence, and name no topic.
const FILLERS: [&str; 24] = [
    "a", "all", "an", "bad", "basic", "can", "check", "does", "empty", "handles", "has", "invalid",
    "is", "it", "no", "not", "one", "returns", "should", "simple", "the", "valid", "when", "with",
];
/// Modules and targets whose names say only that they hold tests.
const CONTAINERS: [&str; 8] =
    ["all", "contract", "integration", "it", "lib", "main", "suite", "unit"];

/// A test that reaches the code.
pub(super) struct Candidate {
    /// Among the tests of the baseline.
    pub(super) index: usize,
    pub(super) id: TestId,
    /// cargo-mutants' names for the functions that it reaches.
    pub(super) functions: BTreeSet<String>,
    /// Its function, once for each `cfg` that it is written under. A macro may leave none.
    pub(super) written: Vec<Written>,
}

pub(super) struct Group {
    pub(super) scope: Scope,
    pub(super) topic: Topic,
    pub(super) tests: Vec<Candidate>,
}

/// Where a test stands.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Scope {
    pub(super) package: String,
    /// The words of the target and of each module, where they say something.
    pub(super) path: Vec<Vec<String>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    /// The tests are named after a function that they reach.
    Function(String),
    /// Their names start alike.
    Words(Vec<String>),
    /// They share only their scope.
    Scope,
}

pub(super) fn of(tests: Vec<Candidate>) -> Vec<Group> {
    let mut groups = Vec::new();
    for (scope, tests) in sorted_by(tests, Candidate::scope) {
        let (mut found, mut rest) = (Vec::new(), Vec::new());
        for (function, tests) in sorted_by(tests, Candidate::namesake) {
            match function.filter(|_| functions_in(&tests) > 1 || scope.path.is_empty()) {
                Some(function) => found.push((Topic::Function(function), tests)),
                None => rest.extend(tests),
            }
        }
        let rest = match functions_in(&rest) > LARGE || scope.path.is_empty() {
            true => split(rest, 1, &mut found),
            false => rest,
        };
        if scope.path.is_empty() {
            found.extend(
                sorted_by(rest, Candidate::words)
                    .into_iter()
                    .map(|(name, tests)| (Topic::Words(name), tests)),
            );
        } else if !rest.is_empty() {
            found.push((Topic::Scope, rest));
        }
        found.iter_mut().for_each(|(_, tests)| tests.sort_by_key(Candidate::place));
        found.sort_by_key(|(_, tests)| tests[0].place());
        groups.extend(found.into_iter().map(|(topic, tests)| Group {
            scope: scope.clone(),
            topic,
            tests,
        }));
    }
    groups
}

/// Moves the tests whose first `depth` words are alike into `found`, and returns the others.
fn split(
    tests: Vec<Candidate>,
    depth: usize,
    found: &mut Vec<(Topic, Vec<Candidate>)>,
) -> Vec<Candidate> {
    let mut rest = Vec::new();
    for (start, mut tests) in sorted_by(tests, |test| test.words().get(..depth).map(<[_]>::to_vec))
    {
        let Some(start) = start.filter(|_| functions_in(&tests) > depth.min(2)) else {
            rest.extend(tests);
            continue;
        };
        let is_filler = FILLERS.contains(&start[depth - 1].as_str());
        if is_filler || functions_in(&tests) > LARGE {
            tests = split(tests, depth + 1, found);
        }
        if is_filler || tests.is_empty() {
            rest.extend(tests)
        } else {
            found.push((Topic::Words(start), tests))
        }
    }
    rest
}

/// The cases of one function count once.
fn functions_in(tests: &[Candidate]) -> usize {
    BTreeSet::from_iter(tests.iter().map(Candidate::path)).len()
}

fn sorted_by<K: Ord>(
    tests: Vec<Candidate>,
    key: impl Fn(&Candidate) -> K,
) -> BTreeMap<K, Vec<Candidate>> {
    let mut sorted = BTreeMap::<_, Vec<_>>::new();
    tests.into_iter().for_each(|test| sorted.entry(key(&test)).or_default().push(test));
    sorted
}

impl Candidate {
    /// That of its function, if it is one case of several.
    pub(super) fn path(&self) -> &str {
        self.written.first().map_or(&self.id.name, |function| &function.path)
    }

    pub(super) fn words(&self) -> Vec<String> {
        words(self.path().rsplit("::").next().unwrap_or_default())
    }

    fn place(&self) -> impl Ord + use<> {
        (self.written.first().map(|function| (function.file.clone(), function.line)), self.index)
    }

    fn scope(&self) -> Scope {
        let target =
            if let TargetName::Test(name) = &self.id.target { Some(name.as_str()) } else { None };
        let modules = self.path().rsplit_once("::").into_iter().flat_map(|(it, _)| it.split("::"));
        let mut path: Vec<_> = target.into_iter().chain(modules).map(words).collect();
        path.retain(|part| !part.is_empty() && !CONTAINERS.contains(&part.join("_").as_str()));
        path.dedup();
        Scope { package: self.id.package.clone(), path }
    }

    /// The longest name of a reached function that stands in the test's own, the earliest of equals.
    fn namesake(&self) -> Option<String> {
        let own = self.words();
        let named = self.functions.iter().filter_map(|function| {
            let name = function.rsplit("::").next()?;
            let theirs = words(name);
            let at = own.windows(theirs.len().max(1)).position(|part| part == theirs)?;
            // In a sentence, a single word such as `next` is a function only by chance.
            (at == 0 || theirs.len() > 1).then_some((theirs.len(), std::cmp::Reverse(at), name))
        });
        named.max().map(|(.., name)| name.to_owned())
    }
}
