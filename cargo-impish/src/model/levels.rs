//! The levels of evidence that each obligation has.

use super::obligation::EvidenceLevel;
use super::run::{Run, Status};
use crate::contract::evidence::{Evidence, Verdict, verdict};

/// `compatible` has the tags whose covered code `compat` has found to behave as it did.
pub(crate) fn assign(run: &mut Run, compatible: &[String]) {
    for primitive in run.primitives.values_mut() {
        // Only then have its tests been run, and passed.
        let is_judged = primitive.status == Status::Judged;
        for (tag, obligation) in &mut primitive.obligations {
            let evidence = obligation.all_evidence();
            let is_sharp = verdict(&evidence, obligation.rule()) == Verdict::Sharp;
            let has = |wanted| evidence.contains(&wanted);
            let levels = [
                (EvidenceLevel::Tested, has(Evidence::Test)),
                (EvidenceLevel::Sharp, is_judged && is_sharp),
                (EvidenceLevel::Fuzzed, is_judged && has(Evidence::GeneratedTests)),
                (EvidenceLevel::Proved, has(Evidence::Proof { covers_every_clause: true })),
                (EvidenceLevel::Compatible, compatible.contains(tag)),
            ];
            let reached = levels.into_iter().filter(|it| it.1 && obligation.checked);
            obligation.rungs = reached.map(|it| it.0).collect();
        }
    }
}

/// The tags that have that level.
pub(crate) fn compatible_in(run: &Run) -> Vec<String> {
    let all = run.primitives.values().flat_map(|primitive| &primitive.obligations);
    all.filter(|(_, it)| it.rungs.contains(&EvidenceLevel::Compatible))
        .map(|(tag, _)| tag.clone())
        .collect()
}
