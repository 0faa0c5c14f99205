//! The record of one mutant in a run.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use camino::Utf8PathBuf;
use impish_mutate::discover::{BODY_OPERATOR, Mutant, change_of};
use impish_mutate::run::{Cause, Failure, Outcome, Place};
use impish_verify::equivalence::Explanation;
use impish_workspace::source::Position;
use serde::{Deserialize, Serialize};

use crate::contract::inventory::Test;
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
    /// Empty in a run from before it was recorded.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) operator: String,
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
    /// In an audit, how many tests reach it, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reaching_tests: Option<usize>,
    /// In an audit, the primitives that cover it and whose own tests miss it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) missed_by: Vec<String>,
    /// With `--since`, for a survivor, the new and edited tests that kill it and have no tag.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) untagged_killers: Vec<UntaggedTest>,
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

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct UntaggedTest {
    #[serde(flatten)]
    pub(crate) test: TestName,
    #[serde(flatten)]
    pub(crate) location: Location,
}

impl MutantResult {
    /// With nothing credited to any obligation. The last two arguments are about the tests that judge it.
    pub(crate) fn new(
        mutant: &Mutant,
        index: usize,
        outcome: &Outcome,
        failed_tests: Vec<FailedTest>,
        has_run_away: bool,
    ) -> Self {
        let refused =
            if let Outcome::Tested(tested) = outcome { Some(&tested.refused) } else { None };
        Self {
            name: mutant.name.clone(),
            id: mutant.identity.id.clone(),
            index,
            file: mutant.file.clone(),
            line: mutant.span.start.line,
            span: mutant.span.clone(),
            replacement: mutant.replacement.clone(),
            function_line: mutant.function.as_ref().map(|function| function.span.start.line),
            function: mutant.function.as_ref().map(|function| function.name.clone()),
            operator: mutant.operator().to_owned(),
            verdict: match outcome {
                Outcome::NotBuilt => Verdict::NotBuilt,
                Outcome::Unviable => Verdict::Unviable,
                _ if !failed_tests.is_empty() => Verdict::Killed,
                _ if has_run_away => Verdict::TimedOut,
                _ => Verdict::Survived,
            },
            killed_by: Vec::new(),
            failed_tests,
            accepted: None,
            broken_clauses: BTreeSet::new(),
            refused_writes: refused
                .into_iter()
                .flatten()
                .map(|file| file.display().to_string())
                .collect(),
            reached_by: None,
            reaching_tests: None,
            missed_by: Vec::new(),
            untagged_killers: Vec::new(),
            explanation: None,
        }
    }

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

    /// Equivalent and accepted mutants are counted apart.
    pub(crate) fn counts_as(&self, verdict: Verdict) -> bool {
        self.verdict == verdict && (verdict != Verdict::Survived || self.is_a_gap())
    }

    pub(crate) fn replaces_a_body(&self) -> bool {
        self.operator == BODY_OPERATOR
    }

    /// Why a survivor has survived. `judges` is the kind of test that could have killed it.
    pub(crate) fn why_it_survives(&self, judges: &str) -> String {
        let names = Vec::from_iter(self.untagged_killers.iter().map(|it| it.test.to_string()));
        match names.as_slice() {
            [] if self.is_unreached() => format!("no {judges} reaches it"),
            [] => format!("no {judges} notices it"),
            [only] => format!("only {only} notices it, and that test has no tag"),
            [first, rest @ ..] => {
                format!("only {first} and {} more notice it, and they have no tag", rest.len())
            }
        }
    }

    pub(crate) fn is_unreached(&self) -> bool {
        self.reached_by.as_ref().is_some_and(Vec::is_empty) || self.reaching_tests == Some(0)
    }
}

impl Verdict {
    pub(crate) fn is_viable(self) -> bool {
        !matches!(self, Self::Unviable | Self::NotBuilt)
    }
}

impl FailedTest {
    /// With nothing credited to any obligation.
    pub(crate) fn new(test: &Test, failure: &Failure) -> Self {
        // A test that returns an error, or misses its panic, objects as a whole.
        let whole_test = test.location.as_ref().filter(|_| failure.cause == Cause::Assertion);
        let whole_test =
            whole_test.and_then(|it| Some(Place { file: it.file.clone(), line: it.line? }));
        Self {
            test: (&test.id).into(),
            cause: Some(failure.cause),
            at: failure.at.clone().or(whole_test),
            tags: Vec::new(),
            clause_tags: BTreeSet::new(),
        }
    }

    /// The obligations that get this kill. A broken clause is an objection, whatever the test then did.
    pub(crate) fn credits(&self) -> impl Iterator<Item = (&str, Cause)> {
        let own = self.tags.iter().filter_map(|tag| Some((tag.as_str(), self.cause?)));
        own.chain(self.clause_tags.iter().map(|tag| (tag.as_str(), Cause::Assertion)))
    }
}
