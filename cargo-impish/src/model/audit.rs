//! What the whole matrix says about a crate's tests. It is part of `audit`'s JSON.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use camino::Utf8PathBuf;
use impish_mutate::run::{Cause, Place};
use serde::{Deserialize, Serialize};

use super::mutant::MutantResult;
use crate::contract::test_name::TestName;
use crate::project::finding::Location;

/// A test that misses fewer, and no whole body, may well check code that has no mutant.
const ENOUGH_MUTANTS: usize = 5;

/// Mutants are named by their `name`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Audit {
    /// The code that was asked for. Empty for all.
    pub(crate) paths: Vec<Utf8PathBuf>,
    /// Those that pass without a mutant.
    pub(crate) tests: Vec<AuditedTest>,
    /// Where the body of each function starts that a test enters.
    pub(crate) reached_functions: Vec<Place>,
    /// Those of them that have no viable mutant.
    pub(crate) unjudged_functions: Vec<Place>,
    pub(crate) replaceable_bodies: Vec<String>,
    pub(crate) unreached: Vec<String>,
    pub(crate) other_survivors: Vec<String>,
    pub(crate) untagged_killers: Vec<UntaggedKiller>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct AuditedTest {
    #[serde(flatten)]
    pub(crate) test: TestName,
    #[serde(flatten)]
    pub(crate) location: Option<Location>,
    /// How many viable mutants it is known to run.
    pub(crate) reached: usize,
    /// How many of those replace a whole body.
    pub(crate) reached_bodies: usize,
    pub(crate) killed: usize,
    /// Whether it runs enough mutants to tell, and objects to none.
    pub(crate) checks_nothing: bool,
    /// A test that makes every kill of this one, and that no other subsumes.
    pub(crate) subsumed_by: Option<TestName>,
}

/// A test that kills what a primitive's own tests miss.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct UntaggedKiller {
    pub(crate) primitive: String,
    pub(crate) test: TestName,
    pub(crate) mutants: Vec<String>,
}

impl Audit {
    /// Takes in another shard. A test that either has left out can't be judged.
    pub(crate) fn join(&mut self, other: Self) {
        let others = BTreeMap::from_iter(other.tests.iter().map(|it| (&it.test, it)));
        self.tests.retain_mut(|own| {
            let Some(other) = others.get(&own.test) else { return false };
            own.reached += other.reached;
            own.reached_bodies += other.reached_bodies;
            true
        });
    }

    /// Fills in all that follows from the mutants. Unless they are all there, nothing is said
    /// against a test, since those that are missing could clear it.
    pub(crate) fn judge(&mut self, mutants: &[&MutantResult], is_whole: bool) {
        (self.replaceable_bodies, self.unreached, self.other_survivors) = Default::default();
        for mutant in mutants.iter().filter(|mutant| mutant.is_a_gap()) {
            let list = match mutant.reaching_tests {
                Some(0) => &mut self.unreached,
                Some(_) if mutant.replaces_a_body() => &mut self.replaceable_bodies,
                _ => &mut self.other_survivors,
            };
            list.push(mutant.name.clone());
        }
        self.untagged_killers = untagged_killers(mutants);
        let places = BTreeMap::from_iter(self.tests.iter().map(|it| it.test.clone()).zip(0..));
        let mut kills = vec![BTreeSet::new(); self.tests.len()];
        let mut objects = vec![false; self.tests.len()];
        for (index, mutant) in mutants.iter().enumerate() {
            for failed in &mutant.failed_tests {
                let Some(&test): Option<&usize> = places.get(&failed.test) else { continue };
                kills[test].insert(index);
                objects[test] |= failed.cause != Some(Cause::Crash);
            }
        }
        for (index, test) in self.tests.iter_mut().enumerate() {
            test.killed = kills[index].len();
            test.checks_nothing = is_whole
                && !objects[index]
                && (test.reached_bodies > 0 || test.reached >= ENOUGH_MUTANTS);
        }
        if is_whole {
            self.find_subsumed(&kills, &objects);
            self.unjudged_functions = without_viable_mutants(&self.reached_functions, mutants);
        }
    }

    /// Of tests with the same kills, the first stays. A doctest is there for readers, so it comes last.
    fn find_subsumed(&mut self, kills: &[BTreeSet<usize>], objects: &[bool]) {
        let mut order = Vec::from_iter((0..kills.len()).filter(|&test| objects[test]));
        order.sort_by_key(|&test| {
            (usize::MAX - kills[test].len(), self.tests[test].test.is_a_doctest())
        });
        // By mutant, the tests that kill it and stay.
        let mut staying = HashMap::<usize, Vec<usize>>::new();
        for test in order {
            let killers =
                kills[test].iter().map(|it| staying.get(it).map_or(&[][..], Vec::as_slice));
            let fewest = killers.min_by_key(|killers| killers.len()).unwrap_or_default();
            match fewest.iter().find(|&&other| kills[test].is_subset(&kills[other])) {
                Some(&other) => self.tests[test].subsumed_by = Some(self.tests[other].test.clone()),
                None => {
                    kills[test].iter().for_each(|&it| staying.entry(it).or_default().push(test))
                }
            }
        }
    }
}

/// The most useful first.
fn untagged_killers(mutants: &[&MutantResult]) -> Vec<UntaggedKiller> {
    let mut kills = BTreeMap::<_, Vec<_>>::new();
    for mutant in mutants {
        for primitive in &mutant.missed_by {
            for failed in &mutant.failed_tests {
                kills.entry((primitive, &failed.test)).or_default().push(mutant.name.clone());
            }
        }
    }
    let mut killers = Vec::from_iter(kills.into_iter().map(|((primitive, test), mutants)| {
        UntaggedKiller { primitive: primitive.clone(), test: test.clone(), mutants }
    }));
    killers.sort_by_key(|killer| usize::MAX - killer.mutants.len());
    killers
}

/// A body starts between its function's first line and each of its mutants.
fn without_viable_mutants(bodies: &[Place], mutants: &[&MutantResult]) -> Vec<Place> {
    let mut left = BTreeSet::from_iter(bodies.iter().cloned());
    for mutant in mutants.iter().filter(|mutant| mutant.verdict.is_viable()) {
        let at = |line| Place { file: mutant.file.clone(), line };
        let Some(first) = mutant.function_line.filter(|&first| first <= mutant.line) else {
            continue;
        };
        if let Some(own) = left.range(at(first)..=at(mutant.line)).next().cloned() {
            left.remove(&own);
        }
    }
    Vec::from_iter(left)
}
