//! Tells a failure that a clause caused from one that the test's own assertions did.
//!
//! In an observed build, a run can waive the promises: a broken one is printed, and the test goes on.

use std::collections::BTreeMap;

use camino::Utf8Path;

/// The variable, and its value, that make a build observed.
pub(super) const OBSERVED: (&str, &str) = ("IMPISH_CLAUSES", "observed");
/// While it is set, the promises are waived.
pub(super) const WAIVER: &str = "IMPISH_WAIVES_PROMISES";

pub(super) const VIOLATED: &str = "contract violated: ";

/// A clause that a run broke.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Broken {
    /// Such as `ensures result <= cents in discounted`.
    pub clause: String,
    /// The text of its `proves`.
    pub proves: Option<String>,
}

/// By the place and the tag that each failure names, since one clause may be reported twice.
pub(super) type Breaches = BTreeMap<String, Broken>;

pub(super) fn breaches(output: &str) -> Breaches {
    output.lines().filter_map(breach).collect()
}

fn breach(line: &str) -> Option<(String, Broken)> {
    let (_, report) = line.split_once(VIOLATED)?;
    let cuts = [", at ", ", called from "].into_iter().filter_map(|by| report.rsplit_once(by));
    let (clause, key) = cuts.max_by_key(|(clause, _)| clause.len())?;
    let tagged = key.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    let (place, proves) = tagged.map_or((key, None), |(place, tag)| (place, Some(tag)));
    place.rsplit_once(':')?.1.parse::<u32>().ok()?;
    // Cargo gives only the workspace's own files relative paths. Other tags are another Contract's.
    let proves = proves.filter(|_| Utf8Path::new(place).is_relative()).map(str::to_owned);
    Some((key.to_owned(), Broken { clause: clause.to_owned(), proves }))
}
