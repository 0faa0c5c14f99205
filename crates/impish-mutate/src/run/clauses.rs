//! Tells a failure that a clause caused from one that the test's own assertions did.
//!
//! In an observed build, a run can waive the promises: a broken one is printed, and the test goes on.

use std::collections::BTreeMap;

use camino::Utf8Path;
use impish_format::protocol::Violation;

/// A clause that a run broke.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Broken {
    /// Such as `ensures result <= cents in discounted`.
    pub clause: String,
    /// The text of its `proves`.
    pub proves: Option<String>,
}

/// By the place and the tag that each failure names, since one clause may be reported twice.
pub(super) type Violations = BTreeMap<String, Broken>;

pub(super) fn violations(output: &str) -> Violations {
    output.lines().filter_map(violation).collect()
}

fn violation(line: &str) -> Option<(String, Broken)> {
    let Violation { clause, place, proves } = Violation::parse(line)?;
    let key = proves.map_or(place.to_owned(), |tag| format!("{place} ({tag})"));
    // Cargo gives only the workspace's own files relative paths. Other tags are another Contract's.
    let proves = proves.filter(|_| Utf8Path::new(place).is_relative()).map(str::to_owned);
    Some((key, Broken { clause: clause.to_owned(), proves }))
}
