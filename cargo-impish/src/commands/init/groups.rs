//! Sorts tests into groups that read as one promise each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use impish_workspace::cargo::{TargetName, TestId};
use impish_workspace::source::written::Written;

use super::words::{is_telling, words};

/// More tests than this are split by the phrases in their names.
const LARGE: usize = 12;
const LONGEST_PHRASE: usize = 3;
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
    /// Their names share a phrase.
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
        let rest = if functions_in(&rest) > LARGE || scope.path.is_empty() {
            split(rest, &mut found)
        } else {
            rest
        };
        if scope.path.is_empty() {
            let by_name = sorted_by(rest, Candidate::words).into_iter();
            found.extend(by_name.map(|(name, tests)| (Topic::Words(name), tests)));
        } else if !rest.is_empty() {
            found.push((Topic::Scope, rest));
        }
        for (_, tests) in found.iter_mut() {
            tests.sort_by_key(Candidate::place);
        }
        found.sort_by_key(|(_, tests)| tests[0].place());
        let group = |(topic, tests)| Group { scope: scope.clone(), topic, tests };
        groups.extend(found.into_iter().map(group));
    }
    groups
}

/// Moves the tests whose names share a phrase into `found`, the most telling phrase first.
/// Returns the others.
fn split(tests: Vec<Candidate>, found: &mut Vec<(Topic, Vec<Candidate>)>) -> Vec<Candidate> {
    let functions = sorted_by(tests, |test| test.path().to_owned()).into_values();
    let mut functions: Vec<_> = functions.map(Some).collect();
    let mut holders = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (function, tests) in functions.iter().flatten().enumerate() {
        let words = tests[0].words();
        for (at, phrase) in (1..=LONGEST_PHRASE).flat_map(|len| words.windows(len).enumerate()) {
            // The first word is often a verb that says little.
            let weight = phrase.len().pow(2) * if at == 0 { 1 } else { 2 };
            if is_telling(&phrase[0]) && is_telling(&phrase[phrase.len() - 1]) {
                holders.entry(phrase.to_vec()).or_default().insert(function, weight);
            }
        }
    }
    // What most of a large scope's names hold is about the scope.
    holders.retain(|_, holders| functions.len() <= LARGE || 2 * holders.len() <= functions.len());
    let smallest = if functions.len() > 3 * LARGE { 4 } else { 2 };
    let mut queue = BinaryHeap::from_iter(holders.into_iter().map(|it| (usize::MAX, Reverse(it))));
    while let Some((last_score, Reverse((phrase, mut holders)))) = queue.pop() {
        holders.retain(|&function, _| functions[function].is_some());
        let score = holders.values().sum();
        if holders.len() >= smallest && score < last_score {
            queue.push((score, Reverse((phrase, holders))));
        } else if holders.len() >= smallest {
            let tests = holders.into_keys().filter_map(|function| functions[function].take());
            found.push((Topic::Words(phrase), tests.flatten().collect()));
        }
    }
    functions.into_iter().flatten().flatten().collect()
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
    for test in tests {
        sorted.entry(key(&test)).or_default().push(test);
    }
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

    /// The reached functions that it calls itself, or that its module is named after.
    pub(super) fn subjects(&self) -> BTreeSet<&str> {
        let mentioned = self.written.first().map(Written::identifiers).unwrap_or_default();
        let modules = self.scope().path;
        let names = self.functions.iter().filter_map(|function| function.rsplit("::").next());
        names
            .filter(|name| mentioned.contains(*name) || modules.last() == Some(&words(name)))
            .collect()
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
            (at == 0 || theirs.len() > 1).then_some((theirs.len(), Reverse(at), name))
        });
        named.max().map(|(.., name)| name.to_owned())
    }
}
