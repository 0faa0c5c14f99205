//! What a reviewer has to look into, in so few lines that it fits one screen however large the change.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::page::{Page, text as escaped};
use crate::contract::amendments::{Change, Group};
use crate::model::run::Run;
use crate::model::{Body, Report};
use crate::output::matrix::accepted_losses;
use crate::output::text::first_few;
use crate::project::finding::{Finding, Level, counted};

/// Of each kind, this many are shown.
const SHOWN: usize = 3;
const MAX_CHARACTERS: usize = 200;

/// One question for the reviewer, and the things that raise it.
struct Decision {
    question: &'static str,
    /// The label of the fold that holds them all.
    fold: &'static str,
    items: Vec<String>,
}

pub(super) fn list(page: &mut Page, report: &Report) {
    let mut findings = Vec::from_iter(&report.findings);
    findings.sort_by_key(|finding| Reverse(finding.id.level()));
    let of_levels = |levels: &[Level]| {
        findings.iter().filter(|it| levels.contains(&it.id.level())).map(|it| finding(it)).collect()
    };
    let changes = report.amendments().into_iter().flat_map(|found| found.groups());
    // The Contract doesn't allow the others, so they are findings.
    let changes = changes.filter(|group| group.first().change >= Change::Retired);
    let run = match &report.body {
        Body::Mutate(run @ Run { audit: None, .. }) => Some(run),
        _ => None,
    };
    let decision = |question, fold, items| Decision { question, fold, items };
    let mut decisions = vec![
        decision("This has to be mended.", "Findings", of_levels(&[Level::Error, Level::Problem])),
        decision("Are these changes meant?", "Changes to promises", changes.map(change).collect()),
        decision(
            "May these promises catch less?",
            "Lost kills",
            run.map(accepted_losses).unwrap_or_default(),
        ),
        decision(
            "May this code break without a test noticing?",
            "Survivors",
            run.map(survivors).unwrap_or_default(),
        ),
        decision("Do these warnings matter?", "Findings", of_levels(&[Level::Warning])),
    ];
    decisions.retain(|decision| !decision.items.is_empty());
    if !decisions.is_empty() {
        page.paragraph("### To decide");
        page.paragraph(String::from_iter(decisions.iter().map(Decision::markdown)).trim_end());
    } else if run.is_some() || matches!(report.body, Body::Check(_)) {
        page.paragraph("Nothing needs a decision.");
    }
}

impl Decision {
    fn markdown(&self) -> String {
        let Self { question, fold, items } = self;
        let (shown, rest) = items.split_at(items.len().min(SHOWN));
        let more = (!rest.is_empty())
            .then(|| format!(" Here are {SHOWN} of {}; “{fold}” has them all.", items.len()));
        let shown = shown.iter().map(|item| format!("  - {}\n", clipped(item)));
        format!("- **{question}**{}\n{}", more.unwrap_or_default(), String::from_iter(shown))
    }
}

/// Users' text may come first, where a dash or a number would start a list.
fn clipped(text: &str) -> String {
    let more = if text.chars().nth(MAX_CHARACTERS).is_some() { "…" } else { "" };
    let text = escaped(String::from_iter(text.trim_start().chars().take(MAX_CHARACTERS))) + more;
    let (digits, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or_default());
    let is_a_marker = ["- ", "+ ", ". ", ") "].iter().any(|marker| rest.starts_with(marker));
    format!("{digits}{}{rest}", if is_a_marker { "\\" } else { "" })
}

fn finding(Finding { message, location, .. }: &Finding) -> String {
    location.as_ref().map_or(message.clone(), |at| format!("{message} ({at})"))
}

fn change(group: Group<'_>) -> String {
    let first = group.first();
    let what = match group.tests() {
        Some(tests) => first_few(&tests, SHOWN),
        None => first.new.as_ref().or(first.old.as_ref()).cloned().unwrap_or_default(),
    };
    let caution = if first.tests_unchanged { ", while its tests stayed the same" } else { "" };
    format!("{} {}{caution}: {what}", first.subject, group.label())
}

/// A line for each function, those with the most first.
fn survivors(run: &Run) -> Vec<String> {
    let mut by_function = BTreeMap::<_, BTreeMap<_, _>>::new();
    for mutant in run.mutants().filter(|mutant| mutant.is_a_gap()) {
        let function = by_function.entry((&mutant.file, mutant.function_line)).or_default();
        function.insert(&mutant.name, mutant);
    }
    let mut functions = Vec::from_iter(by_function.into_values());
    functions.sort_by_key(|mutants| Reverse(mutants.len()));
    let lines = functions.iter().filter_map(|mutants| {
        let first = mutants.values().min_by_key(|mutant| mutant.line)?;
        let why = if mutants.values().all(|it| !it.untagged_killers.is_empty()) {
            ", which only an untagged test notices"
        } else if mutants.values().all(|it| it.is_unreached()) {
            ", which no tagged test reaches"
        } else {
            ""
        };
        let function = first.function.as_deref().unwrap_or("a constant");
        let count = counted(mutants.len(), "survivor");
        Some(format!("{count} in {function} ({}:{}){why}", first.file, first.line))
    });
    lines.collect()
}
