//! The record of a run. It is also `mutate`'s JSON, which `report` reads back: keys may be added,
//! and none may change.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use camino::Utf8PathBuf;
use impish_engine::lab::{Cause, Place};
use impish_engine::source::Position;
use impish_engine::{Fingerprint, TestId, change_of};
use impish_format::Evidence;
use impish_prove::compare::Explanation;
use serde::{Deserialize, Serialize};

use super::rungs::Rung;
use super::targets::Target;
use crate::amendments::Amendments;
use crate::args;
use crate::clauses::Clause;
use crate::finding::{Finding, Location};
use crate::project::Project;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Run {
    /// Equal in the shards of one run.
    pub(crate) sources: String,
    pub(crate) since: Option<String>,
    pub(crate) shard: Option<Shard>,
    pub(crate) fail_on_survivors: bool,
    /// False in a run from before causes were recorded, where any kill counts.
    #[serde(default)]
    pub(crate) has_causes: bool,
    /// Each tag or primitive, with the reason.
    pub(crate) exempt: BTreeMap<String, String>,
    pub(crate) primitives: BTreeMap<String, Primitive>,
    /// With `--since`, how the promises have changed.
    pub(crate) amendments: Option<Amendments>,
    /// The workspace's root, from the repository's.
    pub(crate) workspace: Utf8PathBuf,
    /// The text of each file that holds a mutant, so that a report needs no project.
    pub(crate) files: BTreeMap<Utf8PathBuf, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shard {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Primitive {
    pub(crate) readme: Utf8PathBuf,
    pub(crate) status: Status,
    pub(crate) covers: Vec<String>,
    /// How many tests carry its tags.
    pub(crate) tests: usize,
    /// How many mutants its code has, in this run or not.
    pub(crate) total_mutants: usize,
    pub(crate) mutants: Vec<Mutant>,
    pub(crate) obligations: BTreeMap<String, Obligation>,
    /// With `--since`, changed lines that no viable mutant touches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) not_judged: Vec<Lines>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Judged,
    /// All that it promises is exempt, retired or not checked in this build.
    PassedOver,
    /// A finding says why.
    NotJudged,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Mutant {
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

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Test {
    pub(crate) package: String,
    pub(crate) target: String,
    pub(crate) name: String,
}

/// The record of one test that failed on one mutant. Every judgement of an obligation reads these.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FailedTest {
    #[serde(flatten)]
    pub(crate) test: Test,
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
    pub(crate) test: Test,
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

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Obligation {
    pub(crate) title: String,
    pub(crate) must: String,
    pub(crate) why: Option<String>,
    pub(crate) when: Option<String>,
    pub(crate) kind: String,
    pub(crate) line: usize,
    /// False where `when` is.
    pub(crate) checked: bool,
    pub(crate) tests: Vec<Test>,
    #[serde(default)]
    pub(crate) clauses: Vec<Clause>,
    pub(crate) exempt: Option<String>,
    /// The README's word, where it isn't the default.
    pub(crate) evidence: Option<String>,
    pub(crate) killed: usize,
    /// `None` in a run from before causes were recorded.
    pub(crate) assertion_kills: Option<usize>,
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
    pub(crate) rungs: Vec<Rung>,
    /// With `--since`, the search of the unchanged code for one kill.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) search: Option<Search>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Search {
    /// The mutant that ended it.
    pub(crate) killed: Option<String>,
    /// How that one was killed.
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

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Lines {
    pub(crate) file: Utf8PathBuf,
    pub(crate) first: usize,
    pub(crate) last: usize,
}

/// Whether a kill with this cause shows that an obligation's tests check it.
pub(super) fn counts(cause: Cause, is_about_not_crashing: bool) -> bool {
    cause == Cause::Assertion || is_about_not_crashing
}

/// An obligation's `evidence`, where it isn't the default.
pub(crate) fn stated_evidence(obligation: &impish_format::Obligation) -> Option<&'static str> {
    (obligation.evidence != Evidence::Assertion).then(|| obligation.evidence.name())
}

impl Run {
    /// The record before anything has run.
    pub(super) fn blank(
        project: &Project,
        targets: &[Target<'_>],
        fingerprint: &Fingerprint,
        options: &args::Mutate,
    ) -> Self {
        let config = &project.config.mutate;
        let primitive = |Target { name, readme, is_passed_over, .. }: &Target<'_>| {
            let obligations = readme.active().map(|obligation| {
                let tag = name.tag(obligation.number);
                let blank = Obligation {
                    title: obligation.title.clone(),
                    must: obligation.must.clone(),
                    why: obligation.why.clone(),
                    when: obligation.when.as_ref().map(|when| when.value.clone()),
                    kind: obligation.kind.name().to_owned(),
                    evidence: stated_evidence(obligation).map(str::to_owned),
                    line: obligation.line,
                    checked: true,
                    exempt: config.exemption(&tag).map(str::to_owned),
                    ..Obligation::default()
                };
                (tag.to_string(), blank)
            });
            let blank = Primitive {
                readme: project.locate(name.readme_path(), None).file,
                status: if *is_passed_over { Status::PassedOver } else { Status::Judged },
                covers: readme.covers.iter().map(|line| line.value.to_string()).collect(),
                tests: 0,
                total_mutants: 0,
                mutants: Vec::new(),
                obligations: obligations.collect(),
                not_judged: Vec::new(),
            };
            (name.to_string(), blank)
        };
        Self {
            sources: fingerprint.sources.clone(),
            since: options.since.clone(),
            shard: options.shard,
            fail_on_survivors: config.fail_on_survivors,
            has_causes: true,
            exempt: config
                .exempt
                .iter()
                .map(|(key, why)| (key.clone(), why.get_ref().clone()))
                .collect(),
            primitives: targets.iter().map(primitive).collect(),
            amendments: None,
            workspace: project.place_in_repository().to_owned(),
            files: BTreeMap::new(),
        }
    }

    pub(crate) fn obligation(&self, tag: &str) -> Option<&Obligation> {
        self.primitives.get(tag.split('/').next()?)?.obligations.get(tag)
    }

    pub(super) fn tests_of(&self, tag: &str) -> Vec<Test> {
        self.obligation(tag).map(|obligation| obligation.tests.clone()).unwrap_or_default()
    }
}

impl Primitive {
    /// By number, where the map has A10 before A2.
    pub(crate) fn ordered(&self) -> Vec<(&String, &Obligation)> {
        let mut obligations: Vec<_> = self.obligations.iter().collect();
        obligations.sort_by_key(|(tag, _)| tag.len());
        obligations
    }

    /// Equivalent and accepted mutants are counted apart.
    pub(crate) fn count(&self, verdict: Verdict) -> usize {
        let is_counted = |it: &&Mutant| it.verdict != Verdict::Survived || it.is_a_gap();
        self.mutants.iter().filter(|it| it.verdict == verdict).filter(is_counted).count()
    }
}

impl Mutant {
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
    pub(super) fn refusal(&self) -> Option<Finding> {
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

impl FailedTest {
    /// The obligations that get this kill. A broken clause is an objection, whatever the test then did.
    pub(crate) fn credits(&self) -> impl Iterator<Item = (&str, Cause)> {
        let own = self.tags.iter().filter_map(|tag| Some((tag.as_str(), self.cause?)));
        own.chain(self.clause_tags.iter().map(|tag| (tag.as_str(), Cause::Assertion)))
    }
}

impl Obligation {
    /// Whether a kill with this cause shows that its tests check it.
    pub(crate) fn counts(&self, cause: Cause) -> bool {
        counts(cause, self.evidence.as_deref() == Some(Evidence::NoPanic.name()))
    }

    /// Whether any of its kills counts.
    pub(crate) fn is_sharp(&self) -> bool {
        let asserts = self.assertion_kills.is_none_or(|kills| kills > 0);
        self.killed > 0 && (asserts || self.counts(Cause::Crash))
    }

    /// Whether it fails the run by killing nothing. One that has no test fails for that.
    pub(crate) fn must_kill(&self) -> bool {
        self.checked && self.exempt.is_none() && !self.tests.is_empty()
    }

    /// Whether it has a proof, and no test to run on a mutant.
    pub(crate) fn rests_on_a_proof(&self) -> bool {
        self.tests.is_empty() && self.clauses.iter().any(Clause::is_proved)
    }
}

impl Search {
    /// Counts a mutant that doesn't end it. `cause` is that of the obligation's kill, if it makes one.
    pub(super) fn pass_over(&mut self, tag: &String, mutant: &Mutant, cause: Option<Cause>) {
        if mutant.verdict.is_viable() {
            self.viable += 1;
            self.traced += usize::from(mutant.reached_by.is_some());
            self.reached += usize::from(mutant.reached_by.iter().any(|by| by.contains(tag)));
            self.passed_over += usize::from(cause.is_some());
            self.unknown += usize::from(cause == Some(Cause::Unknown));
        }
    }
}

impl Verdict {
    pub(crate) fn is_viable(self) -> bool {
        !matches!(self, Self::Unviable | Self::NotBuilt)
    }
}

impl From<&TestId> for Test {
    fn from(id: &TestId) -> Self {
        Self { package: id.package.clone(), target: id.target.to_string(), name: id.name.clone() }
    }
}

/// A test at the top of its own target is known by that target too.
impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = self.name.contains("::")
            || self.target.contains(':')
            || ["lib", "contract"].contains(&&*self.target);
        if is_plain { f.write_str(&self.name) } else { write!(f, "{}::{}", self.target, self.name) }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let (index, count) = text.split_once('/')?;
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        let shard = read().filter(|shard| shard.index < shard.count);
        shard.ok_or("write K/N with K from 0 to N-1, such as 0/4")
    }
}
