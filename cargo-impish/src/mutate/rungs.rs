//! How far each obligation's evidence has climbed.

use serde::{Deserialize, Serialize};

use super::run::{Obligation, Run, Status};
use crate::clauses::Clause;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rung {
    Tested,
    Sharp,
    Fuzzed,
    Proved,
    Compatible,
}

/// `compatible` has the tags whose covered code `compat` has found to behave as it did.
pub(super) fn assign(run: &mut Run, compatible: &[String]) {
    for primitive in run.primitives.values_mut() {
        // Only then have its tests been run, and passed.
        let is_judged = primitive.status == Status::Judged;
        for (tag, obligation) in &mut primitive.obligations {
            let rungs = [
                (Rung::Tested, !obligation.tests.is_empty()),
                (Rung::Sharp, is_judged && obligation.is_sharp()),
                (Rung::Fuzzed, is_judged && all_clauses(obligation, Clause::is_fuzzed)),
                (Rung::Proved, all_clauses(obligation, Clause::is_proved)),
                (Rung::Compatible, compatible.contains(tag)),
            ];
            let reached = rungs.into_iter().filter(|it| it.1 && obligation.checked);
            obligation.rungs = reached.map(|it| it.0).collect();
        }
    }
}

/// The tags that have that rung.
pub(super) fn compatible_in(run: &Run) -> Vec<String> {
    let all = run.primitives.values().flat_map(|primitive| &primitive.obligations);
    all.filter(|(_, it)| it.rungs.contains(&Rung::Compatible)).map(|(tag, _)| tag.clone()).collect()
}

/// An example speaks of one input, so it neither helps nor hinders.
fn all_clauses(obligation: &Obligation, holds: fn(&Clause) -> bool) -> bool {
    let mut general = obligation.clauses.iter().filter(|it| it.kind() != "example").peekable();
    general.peek().is_some() && general.all(holds)
}

impl Rung {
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
