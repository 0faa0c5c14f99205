//! What each command other than `mutate` has found.

use std::collections::BTreeMap;

use impish_format::{Obligation, Tag};
use impish_mir::mir::Span;
use impish_synth::fill::{Filling, Hole};
use impish_synth::suggest::Suggestion;
use impish_verify::equivalence::Comparison;
use impish_verify::prove::{Subject, Verdict};
use serde::Serialize;

use super::obligation::Loss;
use crate::contract::Contract;
use crate::contract::amendments::Amendments;
use crate::contract::clauses::Clause;
use crate::contract::inventory::{Inventory, Test};
use crate::contract::surface::Printed;
use crate::contract::test_name::TestName;
use crate::project::edits::Edited;
use crate::project::finding::{Location, counted};

pub(crate) struct Checked {
    pub(crate) contract: Contract,
    pub(crate) inventory: Inventory,
    pub(crate) amendments: Option<Amendments>,
    pub(crate) surface: Option<Printed>,
    pub(crate) wrote_coverage: bool,
}

pub(crate) struct Shown {
    pub(crate) tag: Tag,
    pub(crate) obligation: Obligation,
    pub(crate) location: Location,
    pub(crate) is_checked: bool,
    pub(crate) tests: Vec<Test>,
    pub(crate) clauses: Vec<Clause>,
    pub(crate) covers: Vec<String>,
    /// `None` if the last run of `mutate` didn't judge it.
    pub(crate) kills: Option<ShownKills>,
}

#[derive(Serialize)]
pub(crate) struct ShownKills {
    pub(crate) mutants: Vec<String>,
    /// Those of them that its tests only crash on.
    pub(crate) crashes: Vec<String>,
    pub(crate) losses: Vec<Loss>,
    /// The accepted survivors that its tests reach, each with its reason.
    pub(crate) accepted: BTreeMap<String, String>,
    /// The reference, if that run tried only what had changed.
    pub(crate) since: Option<String>,
    /// Whether the sources are still those of that run.
    #[serde(rename = "current")]
    pub(crate) is_current: bool,
}

#[derive(Serialize)]
pub(crate) struct Fuzzed {
    pub(crate) seed: u64,
    pub(crate) functions: Vec<FuzzedFunction>,
}

#[derive(Serialize)]
pub(crate) struct FuzzedFunction {
    /// With its module's path.
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) location: Location,
    pub(crate) test: TestName,
    pub(crate) cases: u64,
    pub(crate) discards: u64,
    pub(crate) passed: bool,
    /// The call that fails, where one is to blame.
    pub(crate) input: Option<String>,
    pub(crate) proves: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Verified {
    pub(crate) solver: String,
    pub(crate) packages: Vec<(String, Vec<Subject>)>,
    pub(crate) wrote: Vec<Location>,
}

#[derive(Default, Serialize)]
pub(crate) struct Tally {
    pub(crate) proved: usize,
    pub(crate) counterexamples: usize,
    pub(crate) unknown: usize,
}

impl Verified {
    pub(crate) fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.packages.iter().flat_map(|(_, subjects)| subjects)
    }

    pub(crate) fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        for goal in self.subjects().flat_map(|subject| &subject.goals) {
            *match goal.verdict {
                Verdict::Proved => &mut tally.proved,
                Verdict::Unknown { .. } | Verdict::Refused { .. } => &mut tally.unknown,
                Verdict::Counterexample { .. } | Verdict::Unsatisfiable => {
                    &mut tally.counterexamples
                }
            } += 1;
        }
        tally
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let counterexamples = counted(self.counterexamples, "counterexample");
        write!(f, "{} proved, {counterexamples}, {} unknown", self.proved, self.unknown)
    }
}

#[derive(Default)]
pub(crate) struct Compatible {
    /// The reference or the folder.
    pub(crate) old: String,
    pub(crate) solver: String,
    pub(crate) crates: Vec<Sources>,
    pub(crate) functions: Vec<ComparedFunction>,
    pub(crate) unchanged: Vec<(String, Span)>,
}

#[derive(Serialize)]
pub(crate) struct Sources {
    pub(crate) package: String,
    pub(crate) target: String,
    pub(crate) old_hash: String,
    pub(crate) new_hash: String,
}

pub(crate) struct ComparedFunction {
    pub(crate) package: String,
    pub(crate) comparison: Comparison,
    /// The tags of the primitives that cover it.
    pub(crate) obligations: Vec<String>,
}

pub(crate) struct Suggested {
    /// Each with its package.
    pub(crate) functions: Vec<(String, Suggestion)>,
    /// With `--apply`.
    pub(crate) edited: Option<Edited>,
}

pub(crate) struct Filled {
    pub(crate) holes: Vec<(Hole, Filling)>,
    /// With `--apply`.
    pub(crate) edited: Option<Edited>,
}

impl From<&Hole> for Location {
    fn from(hole: &Hole) -> Self {
        Self { file: hole.file.clone(), line: Some(hole.span.start.line) }
    }
}
