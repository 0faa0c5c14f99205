//! Tells the engine which tests to try on which mutant, and turns outcomes into credit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use impish_engine::Mutant;
use impish_engine::lab::{self, Outcome};
use impish_format::{PrimitiveName, Tag};

use super::losses::Risks;
use super::record;
use super::run::{self, Search};
use super::store::Store;
use crate::finding::Finding;
use crate::inventory::Test;

/// A mutant of covered code.
pub(super) struct Case<'a> {
    pub(super) mutant: Mutant,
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
    /// With `--since`, the kills of the base that have to be made again.
    pub(super) risks: Risks,
    /// For each obligation, the id of a mutant whose kill counts for it, and whether it can be switched.
    pub(super) killers: BTreeMap<String, (bool, String)>,
    /// The obligations that a clause names.
    pub(super) has_clauses: BTreeSet<Tag>,
    /// The obligations for which a crash counts.
    pub(super) counts_crashes: BTreeSet<String>,
    /// By name, the refused writes of mutants that the run doesn't report.
    pub(super) refusals: BTreeMap<String, Finding>,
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
        self.killers.iter().map(|(tag, (_, id))| (tag.clone(), Some(id.clone()))).collect()
    }

    /// The obligations that a test with this tag can kill for. Any test may break another's clause.
    fn served_by<'t>(&'t self, tag: &'t Tag) -> impl Iterator<Item = &'t Tag> {
        let others = self.has_clauses.iter().filter(|other| other.primitive == tag.primitive);
        [tag].into_iter().chain(others)
    }

    /// Whether a search can gain by this obligation's tests.
    pub(super) fn needs_tests_of(&self, tag: &Tag) -> bool {
        self.served_by(tag).any(|served| self.lacks_kill(served))
    }

    /// Whether this obligation's tests can show that a kill of this mutant isn't lost.
    pub(super) fn can_restore(&self, case: &Case<'_>, tag: &Tag) -> bool {
        self.served_by(tag).any(|served| self.risks.is_open(&case.mutant.name, served))
    }

    pub(super) fn add(&mut self, primitive: &'c PrimitiveName, verdict: run::Mutant) {
        self.credit(primitive, &verdict);
        self.verdicts.insert((primitive, verdict.index), verdict);
    }

    fn add_to_searches(&mut self, primitive: &PrimitiveName, verdict: &run::Mutant) {
        self.refusals.extend(verdict.refusal().map(|finding| (verdict.name.clone(), finding)));
        let causes = verdict.causes();
        for (tag, search) in self.searches.iter_mut().filter(|(tag, _)| tag.primitive == *primitive)
        {
            let tag = tag.to_string();
            if self.killers.contains_key(&tag) {
                continue;
            }
            let cause = causes.get(tag.as_str()).copied();
            if cause.is_some_and(|it| run::counts(it, self.counts_crashes.contains(&tag))) {
                search.pass_over(&tag, verdict, None);
                (search.killed, search.cause) = (Some(verdict.name.clone()), cause);
            } else {
                search.pass_over(&tag, verdict, cause);
            }
        }
        self.credit(primitive, verdict);
    }

    /// The first killer stays, unless it needs a build of its own and this one doesn't.
    fn credit(&mut self, primitive: &PrimitiveName, verdict: &run::Mutant) {
        self.risks.learn(primitive, verdict);
        let is_cheap = verdict.reached_by.is_some();
        for (tag, cause) in verdict.causes() {
            let counts = run::counts(cause, self.counts_crashes.contains(tag));
            if counts && self.killers.get(tag).is_none_or(|(was_cheap, _)| is_cheap && !was_cheap) {
                self.killers.insert(tag.to_owned(), (is_cheap, verdict.id.clone()));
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
}

impl lab::Jury for Jury<'_, '_> {
    fn wants(&self, mutant: usize, test: usize) -> bool {
        let case = self.cases[mutant];
        self.tests[test].tags.iter().any(|tag| {
            match case.covered_by.get_key_value(&tag.primitive) {
                Some((primitive, _)) if case.is_reported => self.is_open(case, primitive),
                Some(_) => {
                    let evidence = self.evidence();
                    evidence.needs_tests_of(tag) || evidence.can_restore(case, tag)
                }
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
            let verdict = record::of(case, primitive, self.tests, &outcome);
            if !verdict.killed_by.is_empty() {
                tracing::debug!("`{}` is killed by {:?}", verdict.name, verdict.causes());
            }
            if self.is_open(case, primitive) {
                self.store.add(primitive.as_str(), &verdict)?;
                self.evidence().add(primitive, verdict);
            } else if !case.is_reported {
                self.evidence().add_to_searches(primitive, &verdict);
            }
        }
        Ok(())
    }
}
