//! A run of `mutate` as text.

use std::collections::HashSet;

use impish_prove::compare::Explanation;

use super::text::{BAD, DOUBTFUL, GOOD, joined, not_checked, plain, styled};
use crate::finding::counted;
use crate::mutate::run::{Lines, Mutant, Obligation, Primitive, Run, Status, Verdict};
use crate::mutate::rungs::Rung;

/// The JSON names them all.
const SHOWN_KILLERS: usize = 8;

const EQUIVALENT: &str = "equivalent: proved, so no test can kill it";
pub(super) const PROVED: &str = "proved, not mutated";
pub(super) const ONLY_TAGGED: &str =
    "Only tagged tests judge a mutant: untagged tests were not run.";

pub(super) fn run(run: &Run) -> String {
    let judged = run.primitives.iter().filter(|(_, primitive)| {
        primitive.status == Status::Judged || !primitive.mutants.is_empty()
    });
    let sections: Vec<_> =
        judged.map(|(name, primitive)| joined(section(run, name, primitive))).collect();
    let mut lines: Vec<_> =
        run.exempt.iter().map(|(key, why)| plain(format!("{key} is exempt: {why}"))).collect();
    let unchecked =
        run.primitives.values().flat_map(Primitive::ordered).filter(|(_, it)| !it.checked);
    lines.extend(unchecked.filter_map(|(tag, it)| Some(not_checked(tag, it.when.as_ref()?))));
    let passed_over = run
        .primitives
        .values()
        .filter(|it| it.status == Status::PassedOver)
        .flat_map(Primitive::ordered);
    lines.extend(
        passed_over
            .filter(|(_, it)| it.rests_on_a_proof())
            .map(|(tag, _)| plain(format!("{tag} is {PROVED}"))),
    );
    lines.extend((!sections.is_empty()).then(|| ONLY_TAGGED.into()));
    sections.join("\n") + &joined(lines)
}

fn section(run: &Run, name: &str, primitive: &Primitive) -> Vec<String> {
    let mut lines = vec![plain(headline(run, name, primitive))];
    for mutant in &primitive.mutants {
        lines.push(format!("  {}  {}", plain(&mutant.name), verdict(mutant)));
        lines.extend(
            explanation(mutant)
                .iter()
                .filter(|_| mutant.is_a_gap())
                .map(|it| plain(format!("    {it}"))),
        );
    }
    lines.extend(primitive.not_judged.iter().map(|Lines { file, first, last }| {
        let end = if first == last { String::new() } else { format!("-{last}") };
        plain(format!("  {file}:{first}{end}  changed, but not judged"))
    }));
    lines.push(counts(primitive));
    if primitive.status == Status::Judged && run.shard.is_none() {
        lines.push(String::new());
        lines.extend(table(primitive, run.since.is_none()));
    }
    lines
}

pub(super) fn headline(run: &Run, name: &str, primitive: &Primitive) -> String {
    let functions = primitive.mutants.iter().filter_map(|m| Some((&m.file, m.function_line?)));
    let scope = match (&run.since, run.shard) {
        (Some(reference), _) => format!(" (changed since {reference})"),
        (_, Some(shard)) => format!(" (shard {}/{})", shard.index, shard.count),
        _ => String::new(),
    };
    format!(
        "{name}: {} of {}, {}{scope}",
        counted(primitive.mutants.len(), "mutant"),
        counted(functions.collect::<HashSet<_>>().len(), "function"),
        counted(primitive.tests, "test"),
    )
}

pub(super) fn counts(primitive: &Primitive) -> String {
    let counts = [
        (Verdict::Killed, "killed"),
        (Verdict::Survived, "survived"),
        (Verdict::TimedOut, "timed out"),
        (Verdict::Unviable, "unviable"),
        (Verdict::NotBuilt, "not built"),
    ];
    let shown = counts
        .iter()
        .filter(|(verdict, _)| *verdict != Verdict::NotBuilt || primitive.count(*verdict) > 0);
    let mut shown =
        Vec::from_iter(shown.map(|(v, word)| format!("{} {word}", primitive.count(*v))));
    match primitive.mutants.iter().filter(|it| it.is_equivalent()).count() {
        0 => {}
        count => shown.insert(2, format!("{count} equivalent")),
    }
    shown.join(", ")
}

/// What `--explain` has found.
pub(super) fn explanation(mutant: &Mutant) -> Vec<String> {
    match &mutant.explanation {
        Some(Explanation::Assertion { code, inside }) => {
            let place = inside
                .as_ref()
                .map_or(String::new(), |it| format!(", in a test inside {}", it.file));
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

fn verdict(mutant: &Mutant) -> String {
    match mutant.verdict {
        Verdict::Killed if mutant.killed_by.is_empty() => {
            styled(GOOD, "killed by a clause, which credits none of these obligations")
        }
        Verdict::Killed => {
            let (shown, rest) =
                mutant.killed_by.split_at(mutant.killed_by.len().min(SHOWN_KILLERS));
            let more =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            styled(GOOD, format!("killed by {}{more}", shown.join(", ")))
        }
        Verdict::Survived if mutant.is_equivalent() => styled(GOOD, EQUIVALENT),
        Verdict::Survived if mutant.is_unreached() => styled(BAD, "SURVIVED (no test reaches it)"),
        Verdict::Survived => styled(BAD, "SURVIVED"),
        Verdict::TimedOut => styled(DOUBTFUL, "timed out"),
        Verdict::Unviable => "unviable".into(),
        Verdict::NotBuilt => "not built".into(),
    }
}

/// Those that the count of its kills doesn't show.
pub(super) fn higher_rungs(obligation: &Obligation) -> Option<String> {
    let higher = obligation.rungs.iter().filter(|it| **it > Rung::Sharp).map(|it| it.name());
    Some(Vec::from_iter(higher).join(", ")).filter(|it| !it.is_empty())
}

fn table(primitive: &Primitive, is_full: bool) -> Vec<String> {
    let width = primitive
        .obligations
        .keys()
        .map(|tag| tag.chars().count())
        .fold("obligation".len(), usize::max);
    let mut lines =
        vec![format!("  {:width$}  killed{}", "obligation", if is_full { "  unique" } else { "" })];
    for (tag, obligation) in primitive.ordered() {
        let unique = obligation.unique.map(|unique| format!("  {unique:6}")).unwrap_or_default();
        let exempt = if obligation.exempt.is_some() { "  exempt" } else { "" };
        let higher = higher_rungs(obligation).map_or(String::new(), |it| format!("  {it}"));
        lines.push(plain(match obligation.rests_on_a_proof() {
            true => format!("  {tag:width$}  {PROVED}"),
            false => format!("  {tag:width$}  {:6}{unique}{exempt}{higher}", obligation.killed),
        }));
    }
    lines.push(match is_full {
        true => "  unique: caught by no other obligation's tests.".into(),
        false => "  killed: in the changed lines; outside them, the search stops at one.".into(),
    });
    lines
}
