//! Counts each obligation's kills in a run, and words the findings that follow from its verdict.

use std::collections::{HashMap, HashSet};

use impish_mutate::run::Cause;

use super::mutant::{MutantResult, Verdict};
use super::obligation::{Loss, Miss, Search};
use super::run::{PrimitiveResult, Run, Status, Unfinished};
use crate::contract::accepted::{Accepted, Candidate};
use crate::contract::evidence;
use crate::project::finding::{Finding, Findings, Id, Level, Location, counted};

pub(crate) const NEVER_MUTATED: &str = "no mutant is made in an `unsafe fn`, a macro, or what #[mutants::skip] and \
    .cargo/mutants.toml leave out; methods named `new` and `impl Default` need the extended operators";

#[derive(Clone, Copy, Default)]
struct Tally {
    killed: usize,
    by_assertion: usize,
    /// Its kills whose cause isn't known.
    unknown: usize,
    unique: usize,
    reached: usize,
    /// Its kills that most other obligations make too.
    common: usize,
}

/// Gives each accepted survivor and loss its reason. `accepted` has a list for each primitive.
pub(crate) fn apply(run: &mut Run, accepted: &[Accepted]) {
    for (primitive, accepted) in run.primitives.values_mut().zip(accepted) {
        let candidates = Vec::from_iter(primitive.mutants.iter().map(Candidate::from));
        let entries = accepted.entries_for(None, &candidates);
        for (mutant, entry) in primitive.mutants.iter_mut().zip(entries) {
            let entry = entry.filter(|_| mutant.verdict == Verdict::Survived);
            mutant.accepted = entry.map(|place| accepted.entries[place].reason.clone());
        }
        for (tag, obligation) in &mut primitive.obligations {
            let candidates = Vec::from_iter(obligation.losses.iter().map(Candidate::from));
            let entries = accepted.entries_for(Some(tag), &candidates);
            for (loss, entry) in obligation.losses.iter_mut().zip(entries) {
                let Some(entry) = entry.map(|place| &accepted.entries[place]) else { continue };
                let reason =
                    if entry.is_in_the_base { &mut loss.spent_reason } else { &mut loss.accepted };
                *reason = Some(entry.reason.clone());
            }
        }
    }
}

/// Fills in each obligation's counts, and reports what follows from them.
pub(crate) fn judge(run: &mut Run, findings: &mut Findings) {
    if let Some(mut audit) = run.audit.take() {
        audit
            .judge(&Vec::from_iter(run.mutants()), run.shard.is_none() && run.unfinished.is_none());
        run.audit = Some(audit);
        findings.extend(
            run.mutants().filter(|_| run.shard.is_none()).filter_map(MutantResult::refusal),
        );
        findings.extend(run.unfinished.as_ref().map(|left| unfinished(run, left, findings)));
        return;
    }
    let is_full = run.since.is_none() && run.unfinished.is_none();
    let undecided = HashSet::<_>::from_iter(run.unfinished.iter().flat_map(|it| &it.undecided));
    for (name, primitive) in &mut run.primitives {
        for obligation in primitive.obligations.values_mut() {
            let open = obligation.losses.iter().filter(|loss| loss.accepted.is_none());
            obligation.lost = open.map(|loss| loss.name.clone()).collect();
            obligation.weakened = !obligation.lost.is_empty();
            obligation.assertion_kills = run.has_causes.then_some(0);
        }
        findings.extend(weakened(primitive));
        if primitive.status != Status::Judged {
            continue;
        }
        let mut tallies = tally(primitive);
        // In an unfinished run, a search that had no kill to go on has tried the reported mutants too.
        tallies.retain(|tag, tally| {
            let searched = primitive
                .obligations
                .get(tag)
                .filter(|it| it.search.is_some() && run.unfinished.is_some());
            searched.is_none_or(|it| {
                tally.by_assertion > 0 || tally.killed > 0 && it.counts(Cause::Crash)
            })
        });
        for (tag, obligation) in &mut primitive.obligations {
            let Tally { killed, by_assertion, unknown, unique, .. } =
                tallies.get(tag).copied().unwrap_or_default();
            let search = obligation.search.clone().unwrap_or_default();
            let found_by_assertion = usize::from(search.cause == Some(Cause::Assertion));
            obligation.killed = killed + search.killed.map_or(search.passed_over, |_| 1);
            obligation.assertion_kills =
                run.has_causes.then_some(by_assertion + found_by_assertion);
            obligation.unknown_kills = unknown + search.unknown;
            obligation.unique = is_full.then_some(unique);
        }
        // The other shards may hold the kills.
        if run.shard.is_some() {
            continue;
        }
        findings.extend(primitive.mutants.iter().filter_map(MutantResult::refusal));
        let searches = primitive.obligations.values().filter_map(|o| o.search.as_ref());
        let is_viable = primitive.mutants.iter().any(|mutant| mutant.verdict.is_viable())
            || searches.clone().any(|search| search.viable > 0);
        let is_open = primitive.obligations.keys().any(|tag| undecided.contains(tag));
        if !is_viable && !is_open && (is_full || searches.count() > 0) {
            primitive.status = Status::NotJudged;
            findings.push(nothing_viable(name, primitive, is_full));
            continue;
        }
        for (tag, obligation) in &mut primitive.obligations {
            // With `--since`, nobody looks for the kills of an exempt obligation.
            let was_tried = is_full || obligation.search.is_some() && !undecided.contains(tag);
            obligation.hollow = obligation.checked && was_tried && obligation.verdict().is_hollow();
        }
        findings.extend(of_obligations(primitive, &tallies, is_full, &undecided));
        findings.extend(super::untagged::killers(name, primitive));
        findings.extend(survivors(name, primitive).filter(|_| run.fail_on_survivors));
    }
    findings.extend(run.unfinished.as_ref().map(|left| unfinished(run, left, findings)));
}

/// It is an error only while the answer still hangs on what is left.
fn unfinished(run: &Run, left: &Unfinished, findings: &Findings) -> Finding {
    let mut details =
        Vec::from_iter(left.undecided.iter().map(|tag| format!("{tag} has shown no kill yet")));
    if left.may_have_lost_kills {
        details.push("the kills of the base haven't all been compared".into());
    }
    if run.fail_on_survivors && left.mutants > 0 {
        details.push(
            "any of those mutants may survive, and impish.toml sets fail-on-survivors".into(),
        );
    }
    let has_failed = findings.iter().any(|it| it.id.level() == Level::Problem);
    let is_open = run.shard.is_some() || !details.is_empty() && !has_failed;
    let id = if is_open { Id::OutOfTime } else { Id::Unfinished };
    let finding = Finding::new(
        id,
        format!("the time ran out, with {} left to judge", counted(left.mutants, "mutant")),
    );
    Finding {
        details,
        ..finding
            .help("run it again, and it goes on from here; if it gets no further, give it longer")
    }
}

fn tally(primitive: &PrimitiveResult) -> HashMap<String, Tally> {
    let mut tallies = HashMap::<_, Tally>::new();
    let others = primitive.obligations.len().saturating_sub(1);
    for mutant in &primitive.mutants {
        for tag in &mutant.killed_by {
            let tally = tallies.entry(tag.clone()).or_default();
            tally.killed += 1;
            tally.unique += usize::from(mutant.killed_by.len() == 1);
            tally.common += usize::from(others > 1 && 2 * (mutant.killed_by.len() - 1) > others);
        }
        for (tag, cause) in mutant.causes() {
            let tally = tallies.entry(tag.to_owned()).or_default();
            tally.by_assertion += usize::from(cause == Cause::Assertion);
            tally.unknown += usize::from(cause == Cause::Unknown);
        }
        for tag in mutant.reached_by.iter().flatten() {
            tallies.entry(tag.clone()).or_default().reached += 1;
        }
    }
    tallies
}

fn of_obligations(
    primitive: &PrimitiveResult,
    tallies: &HashMap<String, Tally>,
    is_full: bool,
    undecided: &HashSet<&String>,
) -> Findings {
    let mut findings = Findings::new();
    let any_traced = primitive.mutants.iter().any(|mutant| mutant.reached_by.is_some());
    for (tag, obligation) in primitive.ordered() {
        let at = Location { file: primitive.readme.clone(), line: Some(obligation.line) };
        let tally = tallies.get(tag).copied().unwrap_or_default();
        let verdict =
            (obligation.must_kill() && !undecided.contains(tag)).then(|| obligation.verdict());
        if verdict == Some(evidence::Verdict::CannotTell) {
            let message = format!("{tag} can't be judged: its tests fail without saying why");
            let help =
                "a panic hook hides where they panic: have it call the hook that it replaced";
            findings.push(Finding::new(Id::UnknownCause, message).at(at).help(help));
        } else if obligation.hollow && verdict == Some(evidence::Verdict::OnlyCrashes) {
            let message = format!("{tag} is hollow: its tests catch no mutant by an assertion");
            let help = format!(
                "they only crash, on {}: assert what the obligation promises, or, if it promises \
                 not to crash, add `- **evidence:** no-panic` to it",
                counted(obligation.killed, "mutant")
            );
            findings.push(Finding::new(Id::Hollow, message).at(at).help(help));
        } else if obligation.hollow && verdict == Some(evidence::Verdict::NoKill) {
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

fn weakened(primitive: &PrimitiveResult) -> Findings {
    let mut findings = Findings::new();
    for (tag, obligation) in primitive.ordered().into_iter().filter(|(_, it)| it.weakened) {
        let open = Vec::from_iter(obligation.losses.iter().filter(|loss| loss.accepted.is_none()));
        let width = open.iter().map(|loss| loss.name.chars().count()).max().unwrap_or_default();
        let line = |loss: &&Loss| format!("{:width$}    {}", loss.name, describe_loss(loss));
        let is_the_tests_doing = |loss: &&Loss| matches!(loss.now, Miss::Missed | Miss::Crash);
        let what = if open.iter().any(is_the_tests_doing) { "check" } else { "setting" };
        let count = counted(open.len(), "mutant");
        let message = format!("{tag} is weakened: its tests no longer catch {count}");
        let finding = Finding::new(Id::Weakened, message)
            .at(Location { file: primitive.readme.clone(), line: Some(obligation.line) })
            .help(format!("restore the {what}, or run `cargo impish accept {tag} --reason \"…\"`"));
        findings.push(Finding { details: open.iter().map(line).collect(), ..finding });
    }
    findings
}

/// Which test made the kill, and what has become of it.
pub(crate) fn describe_loss(loss: &Loss) -> String {
    let place = loss.at.as_ref().map_or(String::new(), |at| format!(" ({}:{})", at.file, at.line));
    let now = match loss.now {
        Miss::Missed => "",
        Miss::Crash => "; now it only causes a crash",
        Miss::NotBuilt => "; now its code isn't built",
        Miss::NotCovered => "; now `covers` leaves it out",
        Miss::Excluded => "; now it is skipped or excluded",
        Miss::Exempt => "; now the obligation is exempt",
        Miss::NotChecked => "; now the obligation's `when` is false",
    };
    let spent = loss
        .spent_reason
        .as_ref()
        .map_or("", |_| "; its entry in accepted.toml is from an earlier change");
    format!("was caught by {}{place}{now}{spent}", loss.test)
}

fn nothing_viable(name: &str, primitive: &PrimitiveResult, is_full: bool) -> Finding {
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

fn survivors(name: &str, primitive: &PrimitiveResult) -> Option<Finding> {
    let first = primitive.mutants.iter().find(|mutant| mutant.is_a_gap())?;
    let count = counted(primitive.count(Verdict::Survived), "mutant");
    let finding = Finding::new(Id::Survivors, format!("{name}: {count} survived"))
        .at(Location { file: first.file.clone(), line: Some(first.line) })
        .help(
            "impish.toml sets fail-on-survivors: write a tagged test that fails on each, or run \
               `cargo impish accept <id> --reason \"…\"`",
        );
    Some(finding)
}

impl<'a> From<&'a MutantResult> for Candidate<'a> {
    fn from(mutant: &'a MutantResult) -> Self {
        Self { id: &mutant.id, file: &mutant.file }
    }
}

impl<'a> From<&'a Loss> for Candidate<'a> {
    fn from(loss: &'a Loss) -> Self {
        Self { id: &loss.id, file: &loss.file }
    }
}
