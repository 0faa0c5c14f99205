//! Sorts tests by the function that each really checks.
//!
//! A test runs much that it only relies on, such as a parser for its inputs. Many other tests kill
//! those mutants too, so each kill weighs less the more tests make it. A function gets the weight
//! of the kills in it and in all that it calls.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use impish_workspace::cargo::{TargetName, TestId};
use impish_workspace::source::written::Written;

use super::functions::{Function, Functions};

/// A function with this part of the greatest weight may be the subject too.
const NEARLY_AS_HEAVY: f64 = 0.6;

/// A test that objects to some mutant, or a case of a function that does.
pub(super) struct Candidate {
    pub(super) id: TestId,
    /// Its function, once for each `cfg` that it is written under. A macro may leave none.
    pub(super) written: Vec<Written>,
    /// The functions that it runs.
    pub(super) reached: BTreeSet<usize>,
    /// By mutant, the function of each that it objects to.
    pub(super) kills: BTreeMap<usize, Option<usize>>,
}

pub(super) struct Group<'f> {
    /// `None` for tests that kill only in constants.
    pub(super) subject: Option<&'f Function>,
    pub(super) tests: Vec<Candidate>,
}

/// In the order of the code. Also returns the tests that object to nothing.
pub(super) fn of(tests: Vec<Candidate>, functions: &Functions) -> (Vec<Group<'_>>, Vec<Candidate>) {
    // The cases of one function share its tag.
    let mut units = BTreeMap::<_, Vec<_>>::new();
    for test in tests {
        let place = test.written.first().map(|it| (it.file.clone(), it.line));
        units
            .entry((place.clone(), place.is_none().then(|| test.id.clone())))
            .or_default()
            .push(test);
    }
    let kills_of =
        |cases: &[Candidate]| BTreeMap::from_iter(cases.iter().flat_map(|it| it.kills.clone()));
    let mut killers = HashMap::<_, f64>::new();
    for mutant in units.values().flat_map(|cases| kills_of(cases).into_keys()) {
        *killers.entry(mutant).or_default() += 1.0;
    }
    let (mut by_subject, mut hollow) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for cases in units.into_values() {
        let (kills, mut weights) = (kills_of(&cases), BTreeMap::<_, f64>::new());
        for (mutant, function) in kills.iter().filter_map(|(mutant, it)| Some((mutant, (*it)?))) {
            *weights.entry(function).or_default() += killers[mutant].recip();
        }
        match kills.is_empty() {
            true => hollow.extend(cases),
            false => {
                by_subject.entry(subject(&cases, &weights, functions)).or_default().extend(cases)
            }
        }
    }
    let group = |(subject, mut tests): (Option<usize>, Vec<Candidate>)| {
        // Naming a doctest makes `check` ask rustdoc, so they only stand in where there is no other test.
        if tests.iter().any(|test| test.id.target != TargetName::Doc) {
            tests.retain(|test| test.id.target != TargetName::Doc);
        }
        Group { subject: subject.map(|index| &functions.all[index]), tests }
    };
    (by_subject.into_iter().map(group).collect(), hollow)
}

/// Among the heaviest functions, one that the test is named after, or else one that users know of,
/// or else the narrowest.
fn subject(
    cases: &[Candidate],
    weights: &BTreeMap<usize, f64>,
    functions: &Functions,
) -> Option<usize> {
    let reached = cases.iter().flat_map(|case| &case.reached).chain(weights.keys());
    let reached = BTreeSet::from_iter(reached.copied());
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for &index in &reached {
        by_name.entry(&functions.all[index].name).or_default().push(index);
    }
    let weigh = |&start: &usize| {
        let (mut called, mut open) = (BTreeSet::from([start]), vec![start]);
        while let Some(caller) = open.pop() {
            let callees =
                functions.all[caller].mentions.iter().filter_map(|it| by_name.get(it)).flatten();
            open.extend(callees.filter(|&&callee| called.insert(callee)));
        }
        (start, called.iter().filter_map(|it| weights.get(it)).sum::<f64>(), called.len())
    };
    let weighed = Vec::from_iter(reached.iter().map(weigh).filter(|&(_, weight, _)| weight > 0.0));
    let greatest = weighed.iter().map(|&(_, weight, _)| weight).fold(0.0, f64::max);
    let test = &cases[0];
    let mentioned = test.written.first().map(Written::identifiers).unwrap_or_default();
    let rank = |&(index, weight, width): &(usize, f64, usize)| {
        let function = &functions.all[index];
        let is_named = function.is_public && test.is_named_after(function);
        let is_called = function.is_public && mentioned.contains(&function.name);
        let is_documented = function.is_public && !function.docs.is_empty();
        let is_heavy = weight >= NEARLY_AS_HEAVY * greatest;
        let named = is_named.then_some(function.name.len()).filter(|_| is_heavy || is_called);
        (named, is_heavy, is_called, is_documented, function.is_public, usize::MAX - width)
    };
    weighed.iter().max_by_key(|it| rank(it)).map(|&(index, ..)| index)
}

impl Candidate {
    /// That of its function, if it is one case of several.
    pub(super) fn name(&self) -> &str {
        match self.id.target {
            TargetName::Doc => &self.id.name,
            _ => self
                .written
                .first()
                .map_or(&self.id.name, |it| &it.path)
                .rsplit("::")
                .next()
                .unwrap_or_default(),
        }
    }

    fn is_named_after(&self, function: &Function) -> bool {
        let name = self.name().rsplit("::").next().unwrap_or_default().replace('#', "_");
        format!("_{name}_").contains(&format!("_{}_", function.name))
    }
}
