//! A run of `mutate` as text.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use impish_mutate::run::Cause;
use impish_verify::equivalence::Explanation;

use super::style::{BAD, DOUBTFUL, GOOD, joined, not_checked, styled};
use crate::model::mutant::{MutantResult, Verdict};
use crate::model::obligation::{EvidenceLevel, ObligationResult};
use crate::model::run::{Lines, PrimitiveResult, Run, Status};
use crate::project::escape::plain;
use crate::project::finding::counted;

/// The JSON names them all.
const SHOWN_KILLERS: usize = 8;
/// In a larger primitive, the mutants that need no decision are only counted.
const ALWAYS_LISTED: usize = 25;
const SHOWN_COLUMNS: usize = 160;

const EQUIVALENT: &str = "equivalent: proved, so no test can kill it";
pub(super) const PROVED: &str = "proved, not mutated";

pub(super) fn who_judges(run: &Run) -> &'static str {
    if run.since.is_some() {
        "Only tagged tests judge a mutant. Of the others, only new and edited ones are tried on survivors."
    } else {
        "Only tagged tests judge a mutant: untagged tests were not run."
    }
}

pub(super) fn run(run: &Run, is_verbose: bool) -> String {
    let judged = run.primitives.iter().filter(|(_, primitive)| {
        primitive.status == Status::Judged || !primitive.mutants.is_empty()
    });
    let sections: Vec<_> =
        judged.map(|(name, primitive)| joined(section(run, name, primitive, is_verbose))).collect();
    let mut lines: Vec<_> =
        run.exempt.iter().map(|(key, why)| plain(format!("{key} is exempt: {why}"))).collect();
    lines.extend(accepted_losses(run).into_iter().map(plain));
    let unchecked =
        run.primitives.values().flat_map(PrimitiveResult::ordered).filter(|(_, it)| !it.checked);
    lines.extend(unchecked.filter_map(|(tag, it)| Some(not_checked(tag, it.when.as_ref()?))));
    let passed_over = run.primitives.values().filter(|it| it.status == Status::PassedOver);
    let proved =
        passed_over.flat_map(PrimitiveResult::ordered).filter(|(_, it)| it.rests_on_a_proof());
    lines.extend(proved.map(|(tag, _)| plain(format!("{tag} is {PROVED}"))));
    if !sections.is_empty() {
        lines.push(who_judges(run).into());
    }
    sections.join("\n") + &joined(lines)
}

/// What needs a decision comes last, where a terminal leaves it.
fn section(run: &Run, name: &str, primitive: &PrimitiveResult, is_verbose: bool) -> Vec<String> {
    let mut lines = vec![plain(headline(run, name, primitive))];
    let lists_all = is_verbose || primitive.mutants.len() <= ALWAYS_LISTED;
    for mutant in primitive.mutants.iter().filter(|mutant| !mutant.is_a_gap()) {
        if lists_all || mutant.verdict == Verdict::TimedOut {
            lines.push(format!("  {}  {}", plain(&mutant.name), verdict(mutant)));
        }
    }
    lines.extend(primitive.not_judged.iter().map(|Lines { file, first, last }| {
        let end = if first == last { String::new() } else { format!("-{last}") };
        plain(format!("  {file}:{first}{end}  changed, but not judged"))
    }));
    lines.extend(survivors(run, primitive));
    lines.push(counts(primitive.mutants.iter()));
    if primitive.status == Status::Judged && run.shard.is_none() {
        lines.push(String::new());
        lines.extend(table(primitive, run));
    }
    lines
}

/// By function, each with its line before and after.
fn survivors(run: &Run, primitive: &PrimitiveResult) -> Vec<String> {
    let mut by_function = BTreeMap::<_, Vec<_>>::new();
    for mutant in primitive.mutants.iter().filter(|mutant| mutant.is_a_gap()) {
        by_function.entry((&mutant.file, mutant.function_line)).or_default().push(mutant);
    }
    let (mut lines, mut sources) = (Vec::new(), HashMap::new());
    for ((file, _), mutants) in by_function {
        let text =
            || run.files.get(file).map(|text| Vec::from_iter(text.lines())).unwrap_or_default();
        let source = sources.entry(file).or_insert_with(text);
        let heading =
            mutants[0].function.as_ref().map_or(file.to_string(), |it| format!("{it} ({file})"));
        lines.extend([String::new(), plain(format!("Survivors in {heading}:"))]);
        for mutant in mutants {
            let id = if mutant.id.is_empty() { String::new() } else { format!("{}  ", mutant.id) };
            lines.push(format!("  {}  {}", plain(id + &mutant.name), verdict(mutant)));
            let below = before_and_after(mutant, source).into_iter().chain(explanation(mutant));
            lines.extend(below.map(|line| plain(format!("    {line}").trim_end())));
        }
    }
    lines.extend((!lines.is_empty()).then(String::new));
    lines
}

/// Of several lines, only the first is shown.
pub(super) fn before_and_after(mutant: &MutantResult, source: &[&str]) -> Vec<String> {
    let Range { start, end } = mutant.span;
    let line = |number: usize| source.get(number.checked_sub(1)?);
    let (Some(first), Some(last)) = (line(start.line), line(end.line)) else { return Vec::new() };
    let before = String::from_iter(first.chars().take(start.column.saturating_sub(1)));
    let after = String::from_iter(last.chars().skip(end.column.saturating_sub(1)));
    let more = if end.line > start.line { " …" } else { "" };
    // A generated file may be one long line.
    let skipped = before.chars().count().saturating_sub(SHOWN_COLUMNS / 2);
    let skipped = if first.chars().count() > SHOWN_COLUMNS { skipped } else { 0 };
    let cut = |text: &str| {
        let shown = String::from_iter(text.chars().skip(skipped).take(SHOWN_COLUMNS));
        let is_cut = text.chars().nth(skipped + SHOWN_COLUMNS).is_some();
        let [start, end] = [skipped > 0, is_cut].map(|is_cut| if is_cut { "…" } else { "" });
        format!("{start}{}{end}", shown.trim())
    };
    let mutated = format!("{before}{}{after}", mutant.replacement.replace('\n', " "));
    vec![format!("- {}{more}", cut(first)), format!("+ {}", cut(&mutated))]
}

pub(super) fn headline(run: &Run, name: &str, primitive: &PrimitiveResult) -> String {
    let functions = primitive.mutants.iter().filter_map(|m| Some((&m.file, m.function_line?)));
    let scope = scope(run);
    format!(
        "{name}: {} of {}, {}{scope}",
        counted(primitive.mutants.len(), "mutant"),
        counted(functions.collect::<HashSet<_>>().len(), "function"),
        counted(primitive.tests, "test"),
    )
}

/// What part of the whole matrix a run is.
pub(super) fn scope(run: &Run) -> String {
    match (&run.since, run.shard) {
        (Some(reference), _) => format!(" (changed since {reference})"),
        (_, Some(shard)) => format!(" (shard {}/{})", shard.index, shard.count),
        _ if run.unfinished.is_some() => " (so far)".into(),
        _ => String::new(),
    }
}

pub(super) fn counts<'m>(mutants: impl Iterator<Item = &'m MutantResult> + Clone) -> String {
    let count = |verdict| mutants.clone().filter(|it| it.counts_as(verdict)).count();
    let counts = [
        (Verdict::Killed, "killed"),
        (Verdict::Survived, "survived"),
        (Verdict::TimedOut, "timed out"),
        (Verdict::Unviable, "unviable"),
        (Verdict::NotBuilt, "not built"),
    ];
    let shown =
        counts.iter().filter(|(verdict, _)| *verdict != Verdict::NotBuilt || count(*verdict) > 0);
    let mut shown = Vec::from_iter(shown.map(|(v, word)| format!("{} {word}", count(*v))));
    let apart = [
        (mutants.clone().filter(|it| it.accepted.is_some()).count(), "accepted"),
        (mutants.clone().filter(|it| it.is_equivalent()).count(), "equivalent"),
    ];
    for (count, word) in apart.into_iter().filter(|&(count, _)| count > 0) {
        shown.insert(2, format!("{count} {word}"));
    }
    shown.join(", ")
}

/// A line for each obligation and reason.
pub(super) fn accepted_losses(run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    for (tag, obligation) in run.primitives.values().flat_map(PrimitiveResult::ordered) {
        let mut by_reason = BTreeMap::<_, usize>::new();
        for reason in obligation.losses.iter().filter_map(|loss| loss.accepted.as_ref()) {
            *by_reason.entry(reason).or_default() += 1;
        }
        lines.extend(by_reason.into_iter().map(|(reason, count)| {
            format!("{tag} has lost {}, which is accepted: {reason}", counted(count, "kill"))
        }));
    }
    lines
}

/// What `--explain` has found.
pub(super) fn explanation(mutant: &MutantResult) -> Vec<String> {
    match &mutant.explanation {
        Some(Explanation::Assertion { code, inside }) => {
            let place = inside.iter().map(|it| format!(", in a test inside {}", it.file));
            let place = String::from_iter(place);
            vec![
                format!("This kills it{place}. It records what the code does today:"),
                code.clone(),
            ]
        }
        Some(Explanation::Equivalent { .. }) => vec![EQUIVALENT.to_owned()],
        Some(Explanation::Unknown { reason }) => {
            vec![format!("No assertion and no proof: {reason}.")]
        }
        None => Vec::new(),
    }
}

fn verdict(mutant: &MutantResult) -> String {
    match mutant.verdict {
        Verdict::Killed if mutant.killed_by.is_empty() => {
            styled(GOOD, "killed by a clause, which credits none of these obligations")
        }
        Verdict::Killed => {
            let (shown, rest) =
                mutant.killed_by.split_at(mutant.killed_by.len().min(SHOWN_KILLERS));
            let more =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            let causes = mutant.causes();
            let shown = Vec::from_iter(shown.iter().map(|tag| match causes.get(tag.as_str()) {
                Some(Cause::Crash) => format!("{tag} (crash)"),
                _ => tag.clone(),
            }));
            styled(GOOD, format!("killed by {}{more}", shown.join(", ")))
        }
        Verdict::Survived if mutant.accepted.is_some() => {
            plain(format!("accepted: {}", mutant.accepted.as_deref().unwrap_or_default()))
        }
        Verdict::Survived if mutant.is_equivalent() => styled(GOOD, EQUIVALENT),
        Verdict::Survived if !mutant.untagged_killers.is_empty() => {
            styled(BAD, format!("SURVIVED ({})", mutant.why_it_survives("test")))
        }
        Verdict::Survived if mutant.is_unreached() => {
            styled(BAD, "SURVIVED (no tagged test reaches it)")
        }
        Verdict::Survived => styled(BAD, "SURVIVED"),
        Verdict::TimedOut => styled(DOUBTFUL, "timed out"),
        Verdict::Unviable => "unviable".into(),
        Verdict::NotBuilt => "not built".into(),
    }
}

/// Those that the count of its kills doesn't show.
fn higher_levels(obligation: &ObligationResult) -> Option<String> {
    let higher =
        obligation.rungs.iter().filter(|it| **it > EvidenceLevel::Sharp).map(|it| it.name());
    Some(Vec::from_iter(higher).join(", ")).filter(|it| !it.is_empty())
}

/// What a reviewer should know of an obligation, beside its counts.
pub(super) fn marks(obligation: &ObligationResult) -> Vec<String> {
    let is_exempt = obligation.exempt.is_some();
    let words = [
        ("exempt", is_exempt),
        ("hollow", obligation.hollow && !is_exempt),
        ("weakened", obligation.weakened),
    ];
    let words = words.into_iter().filter(|&(_, applies)| applies).map(|(word, _)| word.to_owned());
    words.chain(obligation.evidence.clone()).chain(higher_levels(obligation)).collect()
}

fn table(primitive: &PrimitiveResult, run: &Run) -> Vec<String> {
    let widths = primitive.obligations.keys().map(|tag| tag.chars().count());
    let width = widths.fold("obligation".len(), usize::max);
    let is_full = run.since.is_none() && run.unfinished.is_none();
    let asserted = if run.has_causes { "  by assertion" } else { "" };
    let unique = if is_full { "  unique" } else { "" };
    let mut lines = vec![format!("  {:width$}  killed{asserted}{unique}", "obligation")];
    for (tag, obligation) in primitive.ordered() {
        let asserted =
            obligation.assertion_kills.map(|it| format!("  {it:12}")).unwrap_or_default();
        let unique = obligation.unique.map(|unique| format!("  {unique:6}")).unwrap_or_default();
        let killed = obligation.killed;
        let marks = marks(obligation).join(", ");
        lines.push(plain(if obligation.rests_on_a_proof() {
            format!("  {tag:width$}  {PROVED}")
        } else {
            format!("  {tag:width$}  {killed:6}{asserted}{unique}  {marks}").trim_end().into()
        }));
    }
    if run.has_causes {
        lines.push("  by assertion: a test objected; in the other kills, the code crashed.".into());
    }
    lines.push(if is_full {
        "  unique: caught by no other obligation's tests.".into()
    } else if run.unfinished.is_some() {
        "  killed: so far, since the time ran out.".into()
    } else {
        "  killed: in the changed lines; outside them, the search stops at one.".into()
    });
    lines
}
