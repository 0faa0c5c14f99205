//! The record of one obligation in a run.

use camino::Utf8PathBuf;
use impish_format::EvidenceRule;
use impish_mutate::run::{Cause, Place};
use serde::{Deserialize, Serialize};

use super::mutant::MutantResult;
use crate::contract::clauses::Clause;
use crate::contract::evidence::{self, Evidence, Verdict};
use crate::contract::test_name::TestName;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct ObligationResult {
    pub(crate) title: String,
    pub(crate) must: String,
    pub(crate) why: Option<String>,
    pub(crate) when: Option<String>,
    pub(crate) kind: String,
    pub(crate) line: usize,
    /// False where `when` is.
    pub(crate) checked: bool,
    pub(crate) tests: Vec<TestName>,
    #[serde(default)]
    pub(crate) clauses: Vec<Clause>,
    pub(crate) exempt: Option<String>,
    /// The README's word, where it isn't the default.
    pub(crate) evidence: Option<String>,
    pub(crate) killed: usize,
    /// `None` in a run from before causes were recorded.
    pub(crate) assertion_kills: Option<usize>,
    /// Its kills whose cause isn't known. They are counted afresh whenever a run is judged.
    #[serde(skip)]
    pub(crate) unknown_kills: usize,
    /// `None` with `--since`.
    pub(crate) unique: Option<usize>,
    pub(crate) hollow: bool,
    #[serde(default)]
    pub(crate) weakened: bool,
    /// The names of the `losses` that are not accepted.
    #[serde(default)]
    pub(crate) lost: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) losses: Vec<Loss>,
    #[serde(default)]
    pub(crate) rungs: Vec<EvidenceLevel>,
    /// With `--since`, the search of the unchanged code for one kill.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) search: Option<Search>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Search {
    /// The mutant that ended it.
    pub(crate) killed: Option<String>,
    pub(crate) cause: Option<Cause>,
    /// The kills that didn't end it, and how many of those have no known cause.
    #[serde(default)]
    pub(crate) passed_over: usize,
    #[serde(default)]
    pub(crate) unknown: usize,
    /// Of the viable mutants that were tried, how many there were, how many have a known reach,
    /// and how many its tests reach.
    pub(crate) viable: usize,
    pub(crate) traced: usize,
    pub(crate) reached: usize,
}

/// A kill that an obligation made at the base, and makes no more.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Loss {
    pub(crate) name: String,
    pub(crate) id: String,
    /// An edit to its function may have changed it.
    pub(crate) base_id: String,
    pub(crate) file: Utf8PathBuf,
    pub(crate) line: usize,
    /// The test that made it, how, and where in the base.
    pub(crate) test: TestName,
    pub(crate) cause: Cause,
    pub(crate) at: Option<Place>,
    pub(crate) now: Miss,
    /// The reason in `accepted.toml`.
    pub(crate) accepted: Option<String>,
    /// The reason of an entry that the base has too. It was about an earlier loss, and no reviewer
    /// of this change sees it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) spent_reason: Option<String>,
}

/// What has become of a lost kill.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Miss {
    Missed,
    /// The tests fail, but no longer object.
    Crash,
    NotBuilt,
    NotCovered,
    /// By `#[mutants::skip]` or `.cargo/mutants.toml`.
    Excluded,
    Exempt,
    /// The obligation's `when` has become false.
    NotChecked,
}

impl ObligationResult {
    pub(crate) fn rule(&self) -> EvidenceRule {
        let is_about_not_crashing = self.evidence.as_deref() == Some(EvidenceRule::NoPanic.name());
        if is_about_not_crashing { EvidenceRule::NoPanic } else { EvidenceRule::Assertion }
    }

    pub(crate) fn counts(&self, cause: Cause) -> bool {
        evidence::counts(cause, self.rule())
    }

    pub(crate) fn all_evidence(&self) -> Vec<Evidence> {
        let mut all = evidence::without_mutants(!self.tests.is_empty(), &self.clauses);
        if self.killed > 0 {
            let asserts = self.assertion_kills.is_none_or(|kills| kills > 0);
            all.push(Evidence::Kill(if asserts { Cause::Assertion } else { Cause::Crash }));
        }
        if self.unknown_kills > 0 {
            all.push(Evidence::Kill(Cause::Unknown));
        }
        all
    }

    pub(crate) fn verdict(&self) -> Verdict {
        evidence::verdict(&self.all_evidence(), self.rule())
    }

    /// Whether it fails the run by killing nothing. One that has no test fails for that.
    pub(crate) fn must_kill(&self) -> bool {
        self.checked && self.exempt.is_none() && !self.tests.is_empty()
    }

    /// Whether it has a proof, and no test to run on a mutant.
    pub(crate) fn rests_on_a_proof(&self) -> bool {
        let evidence = evidence::without_mutants(!self.tests.is_empty(), &self.clauses);
        evidence::verdict(&evidence, self.rule()) == Verdict::Proved
    }
}

impl Search {
    /// Counts a mutant that doesn't end it. `cause` is that of the obligation's kill, if it makes one.
    pub(crate) fn pass_over(&mut self, tag: &String, mutant: &MutantResult, cause: Option<Cause>) {
        if mutant.verdict.is_viable() {
            self.viable += 1;
            self.traced += usize::from(mutant.reached_by.is_some());
            self.reached += usize::from(mutant.reached_by.iter().any(|by| by.contains(tag)));
            self.passed_over += usize::from(cause.is_some());
            self.unknown += usize::from(cause == Some(Cause::Unknown));
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EvidenceLevel {
    Tested,
    Sharp,
    Fuzzed,
    Proved,
    Compatible,
}

impl EvidenceLevel {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Tested => "tested",
            Self::Sharp => "sharp",
            Self::Fuzzed => "fuzzed",
            Self::Proved => "proved",
            Self::Compatible => "compatible",
        }
    }
}
