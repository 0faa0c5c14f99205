//! What speaks for an obligation, and the one function that turns it into a verdict.

use impish_format::EvidenceRule;
use impish_mutate::run::Cause;

use super::clauses::Clause;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Evidence {
    /// A test that carries its tag, written or generated.
    Test,
    /// A mutant on which one of its tests fails, or one of its clauses breaks.
    Kill(Cause),
    /// Generated tests run every one of its clauses.
    GeneratedTests,
    /// A current proof of one of its clauses.
    Proof { covers_every_clause: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// It has a kill that counts.
    Sharp,
    /// It has a proof, and no test to run on a mutant.
    Proved,
    /// Its tests fail on a mutant, and it isn't known why.
    CannotTell,
    OnlyCrashes,
    NoKill,
    NoTest,
}

pub(crate) fn verdict(evidence: &[Evidence], rule: EvidenceRule) -> Verdict {
    let counts = |it: &Evidence| matches!(it, Evidence::Kill(cause) if counts(*cause, rule));
    let has_a_test = evidence.contains(&Evidence::Test);
    let has_a_proof = evidence.iter().any(|it| matches!(it, Evidence::Proof { .. }));
    if evidence.iter().any(counts) {
        Verdict::Sharp
    } else if evidence.contains(&Evidence::Kill(Cause::Unknown)) {
        Verdict::CannotTell
    } else if !has_a_test {
        if has_a_proof { Verdict::Proved } else { Verdict::NoTest }
    } else if evidence.contains(&Evidence::Kill(Cause::Crash)) {
        Verdict::OnlyCrashes
    } else {
        Verdict::NoKill
    }
}

/// Whether a kill with this cause shows that an obligation's tests check it.
pub(crate) fn counts(cause: Cause, rule: EvidenceRule) -> bool {
    cause == Cause::Assertion || rule == EvidenceRule::NoPanic
}

/// The evidence that is known before any mutant has run.
pub(crate) fn without_mutants(has_a_test: bool, clauses: &[Clause]) -> Vec<Evidence> {
    // An example speaks of one input, so it neither helps nor hinders.
    let general = Vec::from_iter(clauses.iter().filter(|clause| clause.kind() != "example"));
    let every =
        |holds: fn(&Clause) -> bool| !general.is_empty() && general.iter().all(|it| holds(it));
    let proof = Evidence::Proof { covers_every_clause: every(Clause::is_proved) };
    let found = [
        has_a_test.then_some(Evidence::Test),
        every(Clause::is_fuzzed).then_some(Evidence::GeneratedTests),
        clauses.iter().any(Clause::is_proved).then_some(proof),
    ];
    found.into_iter().flatten().collect()
}

impl Verdict {
    pub(crate) fn is_hollow(self) -> bool {
        matches!(self, Self::OnlyCrashes | Self::NoKill | Self::NoTest)
    }
}

#[cfg(test)]
mod tests {
    use Cause::{Assertion, Crash, Unknown};
    use Evidence::{GeneratedTests, Kill, Test};

    use super::{Cause, Evidence, EvidenceRule, Verdict, verdict};

    #[test]
    fn only_a_kill_that_counts_or_a_proof_without_tests_passes() {
        let proof = Evidence::Proof { covers_every_clause: true };
        let table: [(&[Evidence], _, _); 8] = [
            (&[], Verdict::NoTest, Verdict::NoTest),
            (&[Test], Verdict::NoKill, Verdict::NoKill),
            (&[Test, GeneratedTests], Verdict::NoKill, Verdict::NoKill),
            (&[Test, Kill(Crash)], Verdict::OnlyCrashes, Verdict::Sharp),
            (&[Test, Kill(Crash), Kill(Unknown)], Verdict::CannotTell, Verdict::Sharp),
            (&[Test, Kill(Unknown), Kill(Assertion)], Verdict::Sharp, Verdict::Sharp),
            (&[proof], Verdict::Proved, Verdict::Proved),
            // A proof doesn't excuse a test that checks nothing.
            (&[proof, Test], Verdict::NoKill, Verdict::NoKill),
        ];
        for (evidence, by_default, with_no_panic) in table {
            assert_eq!(verdict(evidence, EvidenceRule::Assertion), by_default, "{evidence:?}");
            assert_eq!(verdict(evidence, EvidenceRule::NoPanic), with_no_panic, "{evidence:?}");
        }
    }
}
