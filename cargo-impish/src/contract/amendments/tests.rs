//! The tests that each obligation has lost and gained since the base.
//!
//! The sources show tagged functions. Only a build shows what a glob matches or a macro makes, so
//! the base is built where one of those may have changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use impish_format::{Obligation, Tag};
use serde::{Deserialize, Serialize};

use super::witnesses::{self, Witness, Witnesses};
use super::{Amendment, Change};
use crate::contract::Contract;
use crate::contract::affected::Affected;
use crate::contract::pattern::Pattern;
use crate::contract::test_name::TestName;
use crate::project::Project;
use crate::project::git::Base;

/// By tag, the tests that a build runs. An obligation that the build doesn't check is absent.
pub(crate) type Built = BTreeMap<String, Vec<TestName>>;

/// What a build of the base lists.
#[derive(Serialize, Deserialize)]
pub(crate) struct BaseTests {
    pub(crate) by_tag: Built,
    /// Those of no obligation too.
    pub(crate) all: BTreeSet<TestName>,
}

pub(crate) struct Comparison<'a> {
    before: &'a Contract,
    now: &'a Contract,
    witnesses: [Witnesses; 2],
    built: &'a Built,
}

/// What one version says of one obligation.
struct Side<'a> {
    witnesses: &'a [Witness],
    /// The names of the tagged functions.
    functions: HashSet<&'a str>,
    patterns: Vec<Pattern<'a>>,
}

impl<'a> Comparison<'a> {
    pub(crate) fn new(
        project: &Project,
        before: &'a Contract,
        now: &'a Contract,
        base: &Base<'_>,
        built: &'a Built,
    ) -> Self {
        Self { before, now, witnesses: witnesses::read(project, base), built }
    }

    /// Whether only a build of the base can tell what has changed.
    pub(crate) fn needs_a_build(&self, affected: &Affected) -> bool {
        self.has_dropped_a_glob()
            || affected.may_list_other_tests() && self.has_unnamed_tests()
            || self.may_have_a_move()
    }

    /// The same, before it is known what the change affects.
    pub(crate) fn may_need_a_build(&self) -> bool {
        self.has_unnamed_tests() || self.may_have_a_move()
    }

    /// Whether an entry has given way to one of the same name, which may be another test.
    fn may_have_a_move(&self) -> bool {
        self.built_obligations().any(|([old, new], tests)| {
            let [before, now] = listed_tests(&old, &new, tests);
            without_moves(&before, &now, &BTreeSet::new()).0.len() < before.difference(&now).count()
        })
    }

    fn has_dropped_a_glob(&self) -> bool {
        self.built_obligations().any(|([old, new], _)| {
            let is_dropped =
                |it: &Pattern<'_>| new.patterns.iter().all(|new| new.entry != it.entry);
            old.patterns.iter().any(|pattern| !pattern.is_exact() && is_dropped(pattern))
        })
    }

    /// Whether some obligation may have had tests that neither the sources nor the README name.
    fn has_unnamed_tests(&self) -> bool {
        self.built_obligations().any(|([old, new], tests)| {
            old.patterns.iter().any(|pattern| !pattern.is_exact())
                || !new.has_clauses() && tests.iter().any(|test| !new.accounts_for(test))
        })
    }

    /// `at_the_base` is given where the base has been built.
    pub(crate) fn changes(
        &self,
        project: &Project,
        at_the_base: Option<&BaseTests>,
    ) -> Vec<Amendment> {
        let mut found = Vec::new();
        for (tag, obligation) in self.now.active() {
            let [old, new] = &self.sides(&tag);
            let [lost, gained] = match self.built.get(&tag.to_string()) {
                Some(tests) => {
                    let earlier = at_the_base
                        .and_then(|it| Some((it.by_tag.get(&tag.to_string())?, &it.all)));
                    of_built_tests(old, new, earlier, tests)
                }
                None => [old.lacking_in_the_text(new), new.lacking_in_the_text(old)],
            };
            let amend = |change| {
                let at = project.locate(tag.primitive.readme_path(), obligation.line);
                Amendment::new(&tag, change, at)
            };
            found.extend(lost.iter().map(|name| amend(Change::LostTest).old(name)));
            found.extend(gained.iter().map(|name| amend(Change::GainedTest).now(name)));
        }
        found
    }

    /// Those that both versions have.
    fn built_obligations(&self) -> impl Iterator<Item = ([Side<'_>; 2], &Vec<TestName>)> {
        let kept = self.now.active().filter(|(tag, _)| self.before.get(tag).is_some());
        kept.filter_map(|(tag, _)| Some((self.sides(&tag), self.built.get(&tag.to_string())?)))
    }

    fn sides(&self, tag: &Tag) -> [Side<'_>; 2] {
        [(self.before, &self.witnesses[0]), (self.now, &self.witnesses[1])].map(
            |(contract, witnesses)| {
                Side::new(contract.get(tag), witnesses.get(tag).map_or(&[], Vec::as_slice))
            },
        )
    }
}

/// The names of the lost tests, and those of the gained ones.
fn of_built_tests(
    old: &Side<'_>,
    new: &Side<'_>,
    at_the_base: Option<(&Vec<TestName>, &BTreeSet<TestName>)>,
    tests: &[TestName],
) -> [Vec<String>; 2] {
    let [before, now] = match at_the_base {
        // A clause stands for the test that is generated from it.
        Some((before, _)) => [(old, &before[..]), (new, tests)].map(|(side, tests)| {
            let own = tests.iter().filter(|test| !side.has_clauses() || side.accounts_for(test));
            own.cloned().collect()
        }),
        None => listed_tests(old, new, tests),
    };
    let (lost, gained) =
        without_moves(&before, &now, at_the_base.map_or(&BTreeSet::new(), |it| it.1));
    let mut written_gains = new.lacking_in(old, &gained, &before);
    let running = parts_of(tests.iter());
    written_gains.retain(|it| it.function.as_deref().is_none_or(|name| running.contains(name)));
    [(old.lacking_in(new, &lost, &now), lost), (written_gains, gained)].map(|(written, built)| {
        let written = written.into_iter().map(|witness| witness.name.clone());
        written.chain(built.into_iter().map(TestName::to_string)).collect()
    })
}

/// The tests that the entries of either version stand for, where no glob can have lost one.
fn listed_tests(old: &Side<'_>, new: &Side<'_>, tests: &[TestName]) -> [BTreeSet<TestName>; 2] {
    let now = tests.iter().filter(|test| old.lists(test) || new.lists(test));
    let now = BTreeSet::from_iter(now.cloned());
    let exact = old.patterns.iter().filter(|pattern| pattern.is_exact());
    let gone = exact.filter(|pattern| !now.iter().any(|test| pattern.matches(test)));
    let gone = gone.map(|Pattern { entry, .. }| TestName {
        package: entry.package.clone().unwrap_or_default(),
        target: entry.target.clone(),
        name: entry.name.clone(),
    });
    let kept = now.iter().filter(|test| old.accounts_for(test)).cloned();
    [kept.chain(gone).collect(), now]
}

/// The lost tests and the gained ones, but for those that have only moved. One that was `there`
/// before hasn't.
fn without_moves<'t>(
    before: &'t BTreeSet<TestName>,
    now: &'t BTreeSet<TestName>,
    there: &BTreeSet<TestName>,
) -> (Vec<&'t TestName>, Vec<&'t TestName>) {
    let mut arrivals = HashMap::<_, Vec<_>>::new();
    for test in now.difference(before) {
        arrivals.entry((!there.contains(test)).then(|| own_name(test))).or_default().push(test);
    }
    let has_left =
        |test: &&'t TestName| arrivals.get_mut(&Some(own_name(test))).and_then(Vec::pop).is_none();
    let lost = before.difference(now).filter(has_left).collect();
    (lost, Vec::from_iter(BTreeSet::from_iter(arrivals.into_values().flatten())))
}

/// Without its modules. A numbered case keeps its function, and a doctest its whole item.
fn own_name(test: &TestName) -> &str {
    let is_a_case = |part: &str| part.starts_with("case_");
    let mut starts = test.name.rmatch_indices("::").map(|(at, _)| &test.name[at + 2..]);
    starts.find(|rest| !is_a_case(rest) && !test.is_a_doctest()).unwrap_or(&test.name)
}

/// A parameterised function is a module in the names of its tests.
fn parts_of<'t>(tests: impl Iterator<Item = &'t TestName>) -> HashSet<&'t str> {
    tests.flat_map(|test| test.name.split("::")).map(|part| part.trim_start_matches("r#")).collect()
}

impl<'a> Side<'a> {
    fn new(obligation: Option<&'a Obligation>, witnesses: &'a [Witness]) -> Self {
        let entries = obligation.into_iter().flat_map(|obligation| &obligation.tests);
        Self {
            witnesses,
            functions: witnesses.iter().filter_map(|it| it.function.as_deref()).collect(),
            patterns: entries.map(|entry| Pattern::new(&entry.value)).collect(),
        }
    }

    fn has_clauses(&self) -> bool {
        self.witnesses.iter().any(|witness| witness.function.is_none())
    }

    fn lists(&self, test: &TestName) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(test))
    }

    fn accounts_for(&self, test: &TestName) -> bool {
        parts_of([test].into_iter()).iter().any(|part| self.functions.contains(part))
            || self.lists(test)
    }

    /// Its witnesses that the `other` side lacks. Left out are those that `reported` holds already,
    /// and those that the other side has by an entry, among its `tests`.
    fn lacking_in(
        &self,
        other: &Self,
        reported: &[&TestName],
        tests: &BTreeSet<TestName>,
    ) -> Vec<&'a Witness> {
        let reported = parts_of(reported.iter().copied());
        let listed = parts_of(tests.iter().filter(|test| other.lists(test)));
        let mut lacking = witnesses::without_match(self.witnesses, other.witnesses);
        lacking.retain(|witness| {
            witness.function.as_deref().is_none_or(|function| {
                !reported.contains(function)
                    && (!listed.contains(function) || other.functions.contains(function))
            })
        });
        lacking
    }

    /// For an obligation whose tests aren't built.
    fn lacking_in_the_text(&self, other: &Self) -> Vec<String> {
        let is_kept = |own: &&Pattern<'_>| {
            other.patterns.iter().any(|it| {
                it.entry.target == own.entry.target && it.matches_name(&own.entry.name)
                    || it.entry == own.entry
            })
        };
        let entries = self.patterns.iter().filter(|own| !is_kept(own));
        let written = witnesses::without_match(self.witnesses, other.witnesses).into_iter();
        written.map(|it| it.name.clone()).chain(entries.map(|it| it.entry.to_string())).collect()
    }
}
