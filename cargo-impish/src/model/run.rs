//! The record of a run. It is also `mutate`'s JSON, which `report` reads back: keys may be added,
//! and none may change.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use impish_mutate::discover::Operators;
use serde::{Deserialize, Serialize};

use super::audit::Audit;
use super::mutant::{MutantResult, Verdict};
use super::obligation::ObligationResult;
use crate::args::Shard;
use crate::contract::amendments::Amendments;
use crate::contract::test_name::TestName;
use crate::project::finding::Findings;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Run {
    /// Equal in the shards of one run.
    pub(crate) sources: String,
    pub(crate) since: Option<String>,
    pub(crate) shard: Option<Shard>,
    pub(crate) fail_on_survivors: bool,
    /// False in a run from before causes were recorded, where any kill counts.
    #[serde(default)]
    pub(crate) has_causes: bool,
    #[serde(default)]
    pub(crate) operators: Operators,
    /// Given in a run of `audit`, where each package stands in place of a primitive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) audit: Option<Audit>,
    /// Each tag or primitive, with the reason.
    pub(crate) exempt: BTreeMap<String, String>,
    pub(crate) primitives: BTreeMap<String, PrimitiveResult>,
    /// With `--since`, how the promises have changed.
    pub(crate) amendments: Option<Amendments>,
    /// With `--time`, if that ran out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unfinished: Option<Unfinished>,
    /// The workspace's root, from the repository's.
    pub(crate) workspace: Utf8PathBuf,
    /// The text of each file that holds a mutant, so that a report needs no project.
    pub(crate) files: BTreeMap<Utf8PathBuf, String>,
}

/// What is left for the next run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Unfinished {
    /// How many have no verdict yet.
    pub(crate) mutants: usize,
    /// The obligations that have shown no kill, and haven't been tried on every mutant.
    pub(crate) undecided: Vec<String>,
    /// Whether the comparison with the base is still open.
    pub(crate) may_have_lost_kills: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct PrimitiveResult {
    pub(crate) readme: Utf8PathBuf,
    pub(crate) status: Status,
    pub(crate) covers: Vec<String>,
    /// How many tests carry its tags.
    pub(crate) tests: usize,
    /// How many mutants its code has, in this run or not.
    pub(crate) total_mutants: usize,
    pub(crate) mutants: Vec<MutantResult>,
    pub(crate) obligations: BTreeMap<String, ObligationResult>,
    /// With `--since`, changed lines that no viable mutant touches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) not_judged: Vec<Lines>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    #[default]
    Judged,
    /// All that it promises is exempt, retired or not checked in this build.
    PassedOver,
    /// A finding says why.
    NotJudged,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Lines {
    pub(crate) file: Utf8PathBuf,
    pub(crate) first: usize,
    pub(crate) last: usize,
}

impl Run {
    pub(crate) fn mutants(&self) -> impl Iterator<Item = &MutantResult> + Clone {
        self.primitives.values().flat_map(|primitive| &primitive.mutants)
    }

    pub(crate) fn obligation(&self, tag: &str) -> Option<&ObligationResult> {
        self.primitives.get(tag.split('/').next()?)?.obligations.get(tag)
    }

    /// By tag, the tests of each obligation that the run checks.
    pub(crate) fn tests_by_obligation(&self) -> BTreeMap<String, Vec<TestName>> {
        let obligations = self.primitives.values().flat_map(|primitive| &primitive.obligations);
        let checked = obligations.filter(|(_, obligation)| obligation.checked);
        checked.map(|(tag, obligation)| (tag.clone(), obligation.tests.clone())).collect()
    }

    /// With `--since`, how many mutants in changed lines survive. Two primitives may cover one.
    pub(crate) fn new_survivors(&self) -> usize {
        let gaps = self.mutants().filter(|mutant| mutant.is_a_gap() && self.since.is_some());
        BTreeSet::from_iter(gaps.map(|mutant| &mutant.name)).len()
    }
}

impl PrimitiveResult {
    /// By number, where the map has A10 before A2.
    pub(crate) fn ordered(&self) -> Vec<(&String, &ObligationResult)> {
        let mut obligations: Vec<_> = self.obligations.iter().collect();
        obligations.sort_by_key(|(tag, _)| tag.len());
        obligations
    }

    pub(crate) fn count(&self, verdict: Verdict) -> usize {
        self.mutants.iter().filter(|mutant| mutant.counts_as(verdict)).count()
    }
}

#[derive(Deserialize)]
pub(crate) struct Part {
    #[serde(flatten)]
    pub(crate) run: Run,
    pub(crate) findings: Findings,
    /// In the last run only, the fingerprint of its sources without the flags.
    pub(crate) code: Option<String>,
}
