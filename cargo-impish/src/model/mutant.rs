//! The record of one mutant in a run.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use camino::Utf8PathBuf;
use impish_mutate::discover::change_of;
use impish_mutate::run::{Cause, Place};
use impish_verify::equivalence::Explanation;
use impish_workspace::source::Position;
use serde::{Deserialize, Serialize};

use crate::contract::test_name::TestName;
use crate::project::finding::{Finding, Location};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct MutantResult {
    pub(crate) name: String,
    /// Empty in a run from before mutants had ids.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) id: String,
    /// Its place among the primitive's mutants.
    pub(crate) index: usize,
    pub(crate) file: Utf8PathBuf,
    pub(crate) line: usize,
    /// The text that it replaces, and what it puts there.
    pub(crate) span: Range<Position>,
    pub(crate) replacement: String,
    /// Where the function that holds it starts.
    pub(crate) function_line: Option<usize>,
    #[serde(default)]
    pub(crate) function: Option<String>,
    pub(crate) verdict: Verdict,
    pub(crate) killed_by: Vec<String>,
    pub(crate) failed_tests: Vec<FailedTest>,
    /// For a survivor, the reason in `accepted.toml`.
    pub(crate) accepted: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) broken_clauses: BTreeSet<String>,
    /// The files that it has tried to change, and wasn't let.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) refused_writes: BTreeSet<String>,
    /// The obligations whose tests reach it, where that is known.
    pub(crate) reached_by: Option<Vec<String>>,
    /// With `--explain`, for a survivor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) explanation: Option<Explanation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    Killed,
    Survived,
    TimedOut,
    Unviable,
    NotBuilt,
}

/// The record of one test that failed on one mutant. Every judgement of an obligation reads these.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FailedTest {
    #[serde(flatten)]
    pub(crate) test: TestName,
    /// `None` in a run from before causes were recorded.
    pub(crate) cause: Option<Cause>,
    /// Where the test objected, or the code panicked.
    pub(crate) at: Option<Place>,
    /// The test's own obligations, unless only a clause made it fail.
    #[serde(default)]
    pub(crate) tags: Vec<String>,
    /// The obligations of the clauses that broke in it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) clause_tags: BTreeSet<String>,
}

impl MutantResult {
    /// Its name without its place.
    pub(crate) fn change(&self) -> &str {
        change_of(&self.name)
    }

    /// Each obligation that kills it, with the strongest cause among its tests.
    pub(crate) fn causes(&self) -> BTreeMap<&str, Cause> {
        let mut causes = BTreeMap::new();
        for (tag, cause) in self.failed_tests.iter().flat_map(FailedTest::credits) {
            let best = causes.entry(tag).or_insert(cause);
            *best = cause.max(*best);
        }
        causes
    }

    /// A warning, if the sandbox has refused it anything.
    pub(crate) fn refusal(&self) -> Option<Finding> {
        let files = self.refused_writes.iter().map(Into::into).collect();
        let finding = Finding::refused_writes(&format!("the mutant `{}`", self.change()), files)?;
        Some(finding.at(Location { file: self.file.clone(), line: Some(self.line) }))
    }

    pub(crate) fn is_equivalent(&self) -> bool {
        matches!(self.explanation, Some(Explanation::Equivalent { .. }))
    }

    /// Whether it has survived, a test might kill it, and nobody has accepted that.
    pub(crate) fn is_a_gap(&self) -> bool {
        self.verdict == Verdict::Survived && !self.is_equivalent() && self.accepted.is_none()
    }

    pub(crate) fn is_unreached(&self) -> bool {
        self.reached_by.as_ref().is_some_and(Vec::is_empty)
    }
}

impl Verdict {
    pub(crate) fn is_viable(self) -> bool {
        !matches!(self, Self::Unviable | Self::NotBuilt)
    }
}

impl FailedTest {
    /// The obligations that get this kill. A broken clause is an objection, whatever the test then did.
    pub(crate) fn credits(&self) -> impl Iterator<Item = (&str, Cause)> {
        let own = self.tags.iter().filter_map(|tag| Some((tag.as_str(), self.cause?)));
        own.chain(self.clause_tags.iter().map(|tag| (tag.as_str(), Cause::Assertion)))
    }
}
