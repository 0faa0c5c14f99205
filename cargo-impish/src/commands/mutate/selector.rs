//! Tells the runner which tests to try on which mutant, and turns outcomes into credit.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use impish_format::{EvidenceRule, PrimitiveName, Tag};
use impish_mutate::run::{Cause, Failure, Outcome, TestSelector};

use super::losses::KillsAtRisk;
use super::record;
use super::selection::CoveredMutant;
use crate::contract::evidence;
use crate::contract::inventory::Test;
use crate::model::mutant::MutantResult;
use crate::model::obligation::Search;
use crate::project::finding::Finding;

#[derive(Default)]
pub(super) struct Outcomes<'a> {
    /// By primitive and place.
    pub(super) verdicts: BTreeMap<(&'a PrimitiveName, usize), MutantResult>,
    /// With `--since`, the obligations that have to show a kill.
    pub(super) searches: BTreeMap<Tag, Search>,
    /// With `--since`, the kills of the base that have to be made again.
    pub(super) risks: KillsAtRisk,
    /// By tag.
    pub(super) killers: BTreeMap<String, FirstKill>,
    /// The obligations that a clause names.
    pub(super) has_clauses: BTreeSet<Tag>,
    /// By tag, the mutants to which a test has objected. Their records may be still to come.
    pub(super) objections: BTreeMap<String, BTreeSet<String>>,
    /// By tag, which kills count.
    pub(super) rules: BTreeMap<String, EvidenceRule>,
    /// By name, the refused writes of mutants that the run doesn't report.
    pub(super) refusals: BTreeMap<String, Finding>,
}

/// A mutant whose kill counts for an obligation.
pub(super) struct FirstKill {
    id: String,
    is_switched: bool,
}

pub(super) struct ObligationSelector<'a, 'c> {
    pub(super) cases: &'a [&'a CoveredMutant<'c>],
    pub(super) tests: &'a [Test],
    /// The primitives that can be judged.
    pub(super) judged: &'a BTreeSet<&'c PrimitiveName>,
    /// The ids of the mutants that have been killed before.
    pub(super) promising: &'a HashSet<String>,
    /// Whether the reported mutants get their verdicts. If not, they are searched like any other.
    pub(super) gives_verdicts: bool,
    pub(super) outcomes: Mutex<&'a mut Outcomes<'c>>,
}

impl<'c> Outcomes<'c> {
    pub(super) fn with_the_same_rules(&self) -> Self {
        Self { rules: self.rules.clone(), has_clauses: self.has_clauses.clone(), ..Self::default() }
    }

    fn lacks_kill(&self, tag: &Tag) -> bool {
        self.searches.contains_key(tag) && !self.killers.contains_key(&tag.to_string())
    }

    pub(super) fn killers_to_store(&self) -> Vec<(String, String)> {
        self.killers.iter().map(|(tag, kill)| (tag.clone(), kill.id.clone())).collect()
    }

    /// The obligations that a test with this tag can kill for. Any test may break another's clause.
    fn served_by<'t>(&'t self, tag: &'t Tag) -> impl Iterator<Item = &'t Tag> {
        let others = self.has_clauses.iter().filter(|other| other.primitive == tag.primitive);
        [tag].into_iter().chain(others)
    }

    /// Whether a search can gain by this obligation's tests.
    fn needs_tests_of(&self, tag: &Tag) -> bool {
        let has_objected = |tag: &Tag| self.objections.contains_key(&tag.to_string());
        self.served_by(tag).any(|served| self.lacks_kill(served) && !has_objected(served))
    }

    /// Whether this obligation's tests can show that a kill of this mutant isn't lost.
    pub(super) fn can_restore(&self, case: &CoveredMutant<'_>, tag: &Tag) -> bool {
        let name = &case.mutant.name;
        let has_objected =
            |tag: &Tag| self.objections.get(&tag.to_string()).is_some_and(|to| to.contains(name));
        self.served_by(tag).any(|served| self.risks.is_open(name, served) && !has_objected(served))
    }

    fn add(&mut self, primitive: &'c PrimitiveName, verdict: MutantResult) {
        self.credit(primitive, &verdict);
        self.verdicts.insert((primitive, verdict.index), verdict);
    }

    fn add_to_searches(&mut self, primitive: &PrimitiveName, verdict: &MutantResult) {
        self.refusals.extend(verdict.refusal().map(|finding| (verdict.name.clone(), finding)));
        let causes = verdict.causes();
        for (tag, search) in self.searches.iter_mut().filter(|(tag, _)| tag.primitive == *primitive)
        {
            let tag = tag.to_string();
            if self.killers.contains_key(&tag) {
                continue;
            }
            let cause = causes.get(tag.as_str()).copied();
            if cause.is_some_and(|it| evidence::counts(it, rule_of(&self.rules, &tag))) {
                search.pass_over(&tag, verdict, None);
                (search.killed, search.cause) = (Some(verdict.name.clone()), cause);
            } else {
                search.pass_over(&tag, verdict, cause);
            }
        }
        self.credit(primitive, verdict);
    }

    /// The first killer stays, unless it needs a build of its own and this one doesn't.
    fn credit(&mut self, primitive: &PrimitiveName, verdict: &MutantResult) {
        self.risks.learn(primitive, verdict);
        let is_switched = verdict.reached_by.is_some();
        for (tag, cause) in verdict.causes() {
            let counts = evidence::counts(cause, rule_of(&self.rules, tag));
            let is_better = self.killers.get(tag).is_none_or(|old| is_switched && !old.is_switched);
            if counts && is_better {
                self.killers
                    .insert(tag.to_owned(), FirstKill { id: verdict.id.clone(), is_switched });
            }
        }
    }
}

fn rule_of(rules: &BTreeMap<String, EvidenceRule>, tag: &str) -> EvidenceRule {
    rules.get(tag).copied().unwrap_or(EvidenceRule::Assertion)
}

impl<'a, 'c> ObligationSelector<'a, 'c> {
    fn outcomes(&self) -> MutexGuard<'_, &'a mut Outcomes<'c>> {
        self.outcomes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reports(&self, case: &CoveredMutant<'_>) -> bool {
        self.gives_verdicts && case.is_reported
    }

    /// Whether the primitive still lacks its verdict on a reported mutant.
    fn is_open(&self, case: &CoveredMutant<'c>, primitive: &'c PrimitiveName) -> bool {
        self.reports(case)
            && self.judged.contains(primitive)
            && !self.outcomes().verdicts.contains_key(&(primitive, case.covered_by[primitive]))
    }
}

impl TestSelector for ObligationSelector<'_, '_> {
    fn wants(&self, mutant: usize, test: usize) -> bool {
        let case = self.cases[mutant];
        self.tests[test].tags.iter().any(|tag| {
            match case.covered_by.get_key_value(&tag.primitive) {
                Some((primitive, _)) if self.reports(case) => self.is_open(case, primitive),
                Some(_) => {
                    let outcomes = self.outcomes();
                    outcomes.needs_tests_of(tag) || outcomes.can_restore(case, tag)
                }
                None => false,
            }
        })
    }

    fn needs_verdict(&self, mutant: usize) -> bool {
        let case = self.cases[mutant];
        case.covered_by.keys().any(|primitive| self.is_open(case, primitive))
    }

    fn rank(&self, mutant: usize) -> usize {
        let case @ CoveredMutant { mutant, .. } = self.cases[mutant];
        let is_likely = self.promising.contains(&mutant.identity.id)
            || self.outcomes().risks.has_open(&mutant.name);
        [self.reports(case), is_likely, mutant.replaces_a_body()]
            .iter()
            .take_while(|it| !**it)
            .count()
    }

    fn note_failure(&self, mutant: usize, test: usize, failure: &Failure) {
        let case = self.cases[mutant];
        for primitive in case.covered_by.keys().filter(|_| !self.reports(case)) {
            let failed = record::failed_test(&self.tests[test], primitive, failure);
            for (tag, _) in failed.credits().filter(|&(_, cause)| cause == Cause::Assertion) {
                self.outcomes()
                    .objections
                    .entry(tag.to_owned())
                    .or_default()
                    .insert(case.mutant.name.clone());
            }
        }
    }

    fn record(&self, mutant: usize, outcome: Outcome) -> Result<()> {
        let case = self.cases[mutant];
        for &primitive in case.covered_by.keys() {
            let verdict = record::of(case, primitive, self.tests, &outcome);
            if !verdict.killed_by.is_empty() {
                tracing::debug!("`{}` is killed by {:?}", verdict.name, verdict.causes());
            }
            if self.is_open(case, primitive) {
                self.outcomes().add(primitive, verdict);
            } else if !self.reports(case) {
                self.outcomes().add_to_searches(primitive, &verdict);
            }
        }
        Ok(())
    }
}
