//! The variables, names and messages that the command shares with the code that it builds.
//!
//! The `impish` crate has no use for a dependency at run time, so it spells those of them itself.

/// While this variable is set, a wrong tag compiles, so that the command can report it
/// along with every other problem.
pub const RELAX_VARIABLE: &str = "IMPISH_REPORTS_TAGS";

/// The macros read it for a build's level: `all`, `unproved`, `requires`, `none`, or one of these two.
pub const LEVEL_VARIABLE: &str = "IMPISH_CLAUSES";
/// Like `all`, and a run can waive the promises. Only `mutate` sets it.
pub const OBSERVED_LEVEL: &str = "observed";
/// The clauses are written out for the prover, and never run. Only `verify` sets it.
pub const PROVING_LEVEL: &str = "proving";

/// While it is set, an observed build prints a broken promise, and the test goes on.
pub const WAIVER_VARIABLE: &str = "IMPISH_WAIVES_PROMISES";

/// The function at the root of an instrumented crate that says whether a numbered mutant is on.
pub const SWITCH: &str = "__impish_mutant";

/// How the message of a broken clause starts.
pub const VIOLATED: &str = "contract violated: ";

/// A broken clause, as one line of a test's output reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Violation<'a> {
    /// Such as `ensures result <= cents in discounted`.
    pub clause: &'a str,
    /// The file and line of the clause, or of the call that broke a `requires`.
    pub place: &'a str,
    /// The text of its `proves`.
    pub proves: Option<&'a str>,
}

impl<'a> Violation<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let (_, report) = line.split_once(VIOLATED)?;
        let cuts = [", at ", ", called from "].into_iter().filter_map(|by| report.rsplit_once(by));
        let (clause, rest) = cuts.max_by_key(|(clause, _)| clause.len())?;
        let tagged = rest.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
        let (place, proves) = tagged.map_or((rest, None), |(place, tag)| (place, Some(tag)));
        place.rsplit_once(':')?.1.parse::<u32>().ok()?;
        Some(Self { clause, place, proves })
    }
}

#[cfg(test)]
mod tests {
    use super::Violation;

    #[test]
    fn a_violation_is_cut_at_its_last_place() {
        let parts = |line| Violation::parse(line).map(|it| (it.clause, it.place, it.proves));
        assert_eq!(
            parts(
                "contract violated: ensures s == \", at x:1\" in f, at src/a (b).rs:7 (price/A1)"
            ),
            Some(("ensures s == \", at x:1\" in f", "src/a (b).rs:7", Some("price/A1")))
        );
        assert_eq!(
            parts("contract violated: requires n > 0 in f, called from src/lib.rs:3"),
            Some(("requires n > 0 in f", "src/lib.rs:3", None))
        );
        assert_eq!(parts("contract violated: by a test's own message, at noon"), None);
    }
}
