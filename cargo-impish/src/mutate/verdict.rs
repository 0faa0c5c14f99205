//! The one place where kills become a verdict on each obligation.

use std::collections::HashMap;

use super::run::{Primitive, Run, Search, Status, Verdict};
use crate::finding::{Finding, Findings, Id, Location, counted};

pub(crate) const NEVER_MUTATED: &str = "cargo-mutants doesn't mutate methods named `new`, `impl Default`, \
    `unsafe fn`, macro arguments, or what #[mutants::skip] and .cargo/mutants.toml leave out";

#[derive(Clone, Copy, Default)]
struct Tally {
    killed: usize,
    unique: usize,
    reached: usize,
    /// Its kills that most other obligations make too.
    common: usize,
}

/// Fills in each obligation's counts, and reports what follows from them.
pub(super) fn judge(run: &mut Run, findings: &mut Findings) {
    for (name, primitive) in &mut run.primitives {
        if primitive.status != Status::Judged {
            continue;
        }
        let tallies = tally(primitive);
        for (tag, obligation) in &mut primitive.obligations {
            let Tally { killed, unique, .. } = tallies.get(tag).copied().unwrap_or_default();
            let found = obligation.search.as_ref().is_some_and(|search| search.killed.is_some());
            obligation.killed = killed + usize::from(found);
            obligation.unique = run.since.is_none().then_some(unique);
        }
        // The other shards may hold the kills.
        if run.shard.is_some() {
            continue;
        }
        let searches = primitive.obligations.values().filter_map(|o| o.search.as_ref());
        let is_viable = primitive.mutants.iter().any(|mutant| mutant.verdict.is_viable())
            || searches.clone().any(|search| search.viable > 0);
        if !is_viable && (run.since.is_none() || searches.count() > 0) {
            primitive.status = Status::NotJudged;
            findings.push(nothing_viable(name, primitive, run.since.is_none()));
            continue;
        }
        for obligation in primitive.obligations.values_mut() {
            // With `--since`, nobody looks for the kills of an exempt obligation.
            let was_tried = run.since.is_none() || obligation.search.is_some();
            obligation.hollow = obligation.killed == 0
                && obligation.checked
                && was_tried
                && !obligation.rests_on_a_proof();
        }
        findings.extend(of_obligations(primitive, &tallies, run.since.is_none()));
        findings.extend(survivors(name, primitive).filter(|_| run.fail_on_survivors));
    }
}

fn tally(primitive: &Primitive) -> HashMap<String, Tally> {
    let mut tallies = HashMap::<_, Tally>::new();
    let others = primitive.obligations.len().saturating_sub(1);
    for mutant in &primitive.mutants {
        for tag in &mutant.killed_by {
            let tally = tallies.entry(tag.clone()).or_default();
            tally.killed += 1;
            tally.unique += usize::from(mutant.killed_by.len() == 1);
            tally.common += usize::from(others > 1 && 2 * (mutant.killed_by.len() - 1) > others);
        }
        for tag in mutant.reached_by.iter().flatten() {
            tallies.entry(tag.clone()).or_default().reached += 1;
        }
    }
    tallies
}

fn of_obligations(
    primitive: &Primitive,
    tallies: &HashMap<String, Tally>,
    is_full: bool,
) -> Findings {
    let mut findings = Findings::new();
    let any_traced = primitive.mutants.iter().any(|mutant| mutant.reached_by.is_some());
    for (tag, obligation) in primitive.ordered() {
        let at = Location { file: primitive.readme.clone(), line: Some(obligation.line) };
        let tally = tallies.get(tag).copied().unwrap_or_default();
        if obligation.hollow && obligation.must_kill() {
            let Search { traced, reached, .. } = obligation.search.clone().unwrap_or_default();
            let help = match tally.reached + reached {
                _ if !any_traced && traced == 0 => {
                    "its tests noticed no mutant: assert what the obligation promises".to_owned()
                }
                0 => "its tests never reach the covered code: call it from them, or add the code \
                      that they test to `covers`"
                    .to_owned(),
                reached => format!(
                    "its tests reached {} and noticed none: assert what the obligation promises",
                    counted(reached, "mutant")
                ),
            };
            let message = format!("{tag} is hollow: its tests catch none of the mutants");
            findings.push(Finding::new(Id::Hollow, message).at(at).help(help));
        } else if is_full && tally.killed > 0 && tally.common == tally.killed {
            let message = format!("every kill of {tag} is also made by most other obligations");
            let help = "see that its tests assert what its own `must` says";
            findings.push(Finding::new(Id::Indistinct, message).at(at).help(help));
        }
    }
    findings
}

fn nothing_viable(name: &str, primitive: &Primitive, is_full: bool) -> Finding {
    let help = match primitive.count(Verdict::NotBuilt) {
        0 if is_full => format!("cover more code, or exempt it in impish.toml; {NEVER_MUTATED}"),
        // A search doesn't keep the verdicts that would tell the two apart.
        0 => format!(
            "turn on the features that its code needs, cover more code, or exempt it in impish.toml; {NEVER_MUTATED}"
        ),
        _ => "its code is not part of this build: turn on the features that it needs".to_owned(),
    };
    Finding::new(Id::NothingToJudge, format!("{name} can't be judged: it has no viable mutant"))
        .at(Location { file: primitive.readme.clone(), line: None })
        .help(help)
}

fn survivors(name: &str, primitive: &Primitive) -> Option<Finding> {
    let first = primitive.mutants.iter().find(|mutant| mutant.is_a_gap())?;
    let count = counted(primitive.count(Verdict::Survived), "mutant");
    let finding = Finding::new(Id::Survivors, format!("{name}: {count} survived"))
        .at(Location { file: first.file.clone(), line: Some(first.line) })
        .help("impish.toml sets fail-on-survivors: write a tagged test that fails on each");
    Some(finding)
}
