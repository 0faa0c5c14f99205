//! Tells the engine which tests to try on which mutant, and turns outcomes into credit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use impish_engine::Mutant;
use impish_engine::lab::{self, Outcome, Tested};
use impish_format::{PrimitiveName, Tag};

use super::run::{self, Search, Verdict};
use super::store::Store;
use crate::inventory::Test;

/// A mutant of covered code.
pub(super) struct Case<'a> {
    pub(super) mutant: Mutant,
    /// Its name without its place, and a number among those of that name. It outlasts most edits.
    pub(super) identity: String,
    /// The primitives that cover it, with its place among each one's mutants.
    pub(super) covered_by: BTreeMap<&'a PrimitiveName, usize>,
    /// Whether the run reports it. Any other is tried only in search of a kill.
    pub(super) is_reported: bool,
}

#[derive(Default)]
pub(super) struct Evidence<'a> {
    /// By primitive and place.
    pub(super) verdicts: BTreeMap<(&'a PrimitiveName, usize), run::Mutant>,
    /// With `--since`, the obligations that have to show a kill.
    pub(super) searches: BTreeMap<Tag, Search>,
    /// For each obligation, the identity of a mutant that it kills, and whether it can be switched.
    pub(super) killers: BTreeMap<String, (bool, String)>,
    /// The obligations that a clause names.
    pub(super) has_clauses: BTreeSet<Tag>,
}

pub(super) struct Jury<'a, 'c> {
    pub(super) cases: &'a [&'a Case<'c>],
    pub(super) tests: &'a [Test],
    /// The primitives that can be judged.
    pub(super) judged: &'a BTreeSet<&'c PrimitiveName>,
    pub(super) store: &'a Store,
    pub(super) evidence: Mutex<&'a mut Evidence<'c>>,
}

impl<'c> Evidence<'c> {
    pub(super) fn lacks_kill(&self, tag: &Tag) -> bool {
        self.searches.contains_key(tag) && !self.killers.contains_key(&tag.to_string())
    }

    pub(super) fn killers_to_store(&self) -> Vec<(String, Option<String>)> {
        self.killers
            .iter()
            .map(|(tag, (_, identity))| (tag.clone(), Some(identity.clone())))
            .collect()
    }

    /// Whether a search can gain by this obligation's tests. Any test may break another's clause.
    pub(super) fn needs_tests_of(&self, tag: &Tag) -> bool {
        let mut others = self.has_clauses.iter().filter(|other| other.primitive == tag.primitive);
        self.lacks_kill(tag) || others.any(|other| self.lacks_kill(other))
    }

    pub(super) fn add(
        &mut self,
        case: &Case<'_>,
        primitive: &'c PrimitiveName,
        verdict: run::Mutant,
    ) {
        self.credit(case, &verdict);
        self.verdicts.insert((primitive, verdict.index), verdict);
    }

    fn add_to_searches(
        &mut self,
        case: &Case<'_>,
        primitive: &PrimitiveName,
        verdict: &run::Mutant,
    ) {
        for (tag, search) in self.searches.iter_mut().filter(|(tag, _)| tag.primitive == *primitive)
        {
            let tag = tag.to_string();
            if verdict.verdict.is_viable() && !self.killers.contains_key(&tag) {
                search.viable += 1;
                search.traced += usize::from(verdict.reached_by.is_some());
                search.reached +=
                    usize::from(verdict.reached_by.iter().any(|by| by.contains(&tag)));
                search.killed = verdict.killed_by.contains(&tag).then(|| verdict.name.clone());
            }
        }
        self.credit(case, verdict);
    }

    /// The first killer stays, unless it needs a build of its own and this one doesn't.
    fn credit(&mut self, case: &Case<'_>, verdict: &run::Mutant) {
        let is_cheap = verdict.reached_by.is_some();
        for tag in &verdict.killed_by {
            if self.killers.get(tag).is_none_or(|(was_cheap, _)| is_cheap && !was_cheap) {
                self.killers.insert(tag.clone(), (is_cheap, case.identity.clone()));
            }
        }
    }
}

impl<'a, 'c> Jury<'a, 'c> {
    fn evidence(&self) -> MutexGuard<'_, &'a mut Evidence<'c>> {
        self.evidence.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the primitive still lacks its verdict on a reported mutant.
    fn is_open(&self, case: &Case<'c>, primitive: &'c PrimitiveName) -> bool {
        case.is_reported
            && self.judged.contains(primitive)
            && !self.evidence().verdicts.contains_key(&(primitive, case.covered_by[primitive]))
    }

    /// A primitive's mutants are judged by its own tests and by no others.
    fn verdict(
        &self,
        case: &Case<'_>,
        primitive: &PrimitiveName,
        outcome: &Outcome,
    ) -> run::Mutant {
        let nothing = Tested::default();
        let tested = if let Outcome::Tested(tested) = outcome { tested } else { &nothing };
        let own_tags =
            |test: usize| self.tests[test].tags.iter().filter(|tag| tag.primitive == *primitive);
        let tags = |tests: &[usize]| -> Vec<_> {
            let tags: BTreeSet<_> = tests.iter().flat_map(|&test| own_tags(test)).collect();
            tags.into_iter().map(Tag::to_string).collect()
        };
        let failed: BTreeSet<_> =
            tested.failed.iter().filter(|&&t| own_tags(t).next().is_some()).collect();
        let all = [&*tested.passed, &tested.failed, &tested.ran_away].concat();
        let broken = tested.broken.iter().filter(|(test, _)| failed.contains(test));
        let broken = Vec::from_iter(broken.map(|(_, broken)| broken));
        // Or else one `ensures` would make every test that calls its function look sharp.
        let noticed = tested.failed.iter().filter(|test| !tested.failed_by_promise.contains(test));
        let proved = broken.iter().filter_map(|it| it.proves.as_ref()?.parse::<Tag>().ok());
        let credited = noticed.flat_map(|&test| own_tags(test).cloned());
        let credited = credited.chain(proved.filter(|tag| tag.primitive == *primitive));
        run::Mutant {
            name: case.mutant.name.clone(),
            index: case.covered_by[primitive],
            file: case.mutant.file.clone(),
            line: case.mutant.span.start.line,
            span: case.mutant.span.clone(),
            replacement: case.mutant.replacement.clone(),
            function_line: case.mutant.function.as_ref().map(|function| function.span.start.line),
            verdict: match outcome {
                Outcome::NotBuilt => Verdict::NotBuilt,
                Outcome::Unviable => Verdict::Unviable,
                _ if !failed.is_empty() => Verdict::Killed,
                _ if !tags(&tested.ran_away).is_empty() => Verdict::TimedOut,
                _ => Verdict::Survived,
            },
            killed_by: BTreeSet::from_iter(credited).iter().map(Tag::to_string).collect(),
            broken_clauses: broken.iter().map(|it| it.clause.clone()).collect(),
            failed_tests: failed.into_iter().map(|&test| (&self.tests[test].id).into()).collect(),
            explanation: None,
            reached_by: tested.is_traced.then(|| tags(&all)),
        }
    }
}

impl lab::Jury for Jury<'_, '_> {
    fn wants(&self, mutant: usize, test: usize) -> bool {
        let case = self.cases[mutant];
        self.tests[test].tags.iter().any(|tag| {
            match case.covered_by.get_key_value(&tag.primitive) {
                Some((primitive, _)) if case.is_reported => self.is_open(case, primitive),
                Some(_) => self.evidence().needs_tests_of(tag),
                None => false,
            }
        })
    }

    fn needs_verdict(&self, mutant: usize) -> bool {
        let case = self.cases[mutant];
        case.covered_by.keys().any(|primitive| self.is_open(case, primitive))
    }

    fn record(&self, mutant: usize, outcome: Outcome) -> Result<()> {
        let case = self.cases[mutant];
        for &primitive in case.covered_by.keys() {
            let verdict = self.verdict(case, primitive, &outcome);
            if self.is_open(case, primitive) {
                self.store.add(primitive.as_str(), &verdict)?;
                self.evidence().add(case, primitive, verdict);
            } else if !case.is_reported {
                self.evidence().add_to_searches(case, primitive, &verdict);
            }
        }
        Ok(())
    }
}
