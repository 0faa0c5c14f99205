//! An audit as a list of sections, which every format shows in its own way.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::matrix;
use super::style::{BAD, DOUBTFUL, GOOD, joined, styled};
use crate::contract::test_name::TestName;
use crate::model::audit::{Audit, AuditedTest, UntaggedKiller};
use crate::model::mutant::{MutantResult, Verdict};
use crate::model::run::Run;
use crate::project::escape::plain;
use crate::project::finding::{Location, counted};

/// Of a longer section, the text shows only the first few entries.
const ALWAYS_LISTED: usize = 15;
const FIRST_FEW: usize = 5;
const SHOWN_LINES: usize = 6;
const SHOWN_KILLS: usize = 3;

#[derive(Serialize)]
pub(super) struct Section {
    pub(super) title: String,
    pub(super) meaning: String,
    /// Whether it is about a weakness, and not only for information.
    pub(super) is_a_gap: bool,
    pub(super) entries: Vec<Entry>,
}

#[derive(Serialize)]
pub(super) struct Entry {
    pub(super) location: Option<Location>,
    pub(super) text: String,
    /// Such as the line before and after a change.
    pub(super) details: Vec<String>,
}

/// Those that have entries, the gravest first.
pub(super) fn sections(run: &Run, audit: &Audit) -> Vec<Section> {
    let by_name = HashMap::<_, _>::from_iter(run.mutants().map(|mutant| (&mutant.name, mutant)));
    let named =
        |names: &[String]| Vec::from_iter(names.iter().filter_map(|it| by_name.get(it).copied()));
    let sources = HashMap::<_, _>::from_iter(
        run.files.iter().map(|(file, text)| (file, Vec::from_iter(text.lines()))),
    );
    let survivor = |mutant: &MutantResult| {
        let change =
            sources.get(&mutant.file).map(|source| matrix::before_and_after(mutant, source));
        let details = [change.unwrap_or_default(), matrix::explanation(mutant)].concat();
        Entry { location: Some(place_of(mutant)), text: mutant.change().to_owned(), details }
    };
    let name = |test: &TestName| match audit.tests.first().zip(audit.tests.last()) {
        Some((first, last)) if first.test.package != last.test.package => {
            format!("{test} ({})", test.package)
        }
        _ => test.to_string(),
    };
    let test = |it: &AuditedTest, text: String| Entry {
        location: it.location.clone(),
        text,
        details: Vec::new(),
    };
    let idle = audit.tests.iter().filter(|it| it.checks_nothing).map(|it| {
        let crashes = if it.killed > 0 {
            format!(", and only crashes on {}", it.killed)
        } else {
            String::new()
        };
        test(it, format!("{} runs {}{crashes}", name(&it.test), counted(it.reached, "mutant")))
    });
    let subsumed = audit.tests.iter().filter_map(|it| {
        Some(test(
            it,
            format!("{} kills no more than {}", name(&it.test), name(it.subsumed_by.as_ref()?)),
        ))
    });
    let places = BTreeMap::from_iter(audit.tests.iter().map(|it| (&it.test, &it.location)));
    let untagged =
        audit.untagged_killers.iter().map(|UntaggedKiller { primitive, test, mutants }| Entry {
            location: places.get(test).and_then(|&it| it.clone()),
            text: format!(
                "{} kills {} of {primitive}",
                name(test),
                counted(mutants.len(), "survivor")
            ),
            details: mutants.iter().take(SHOWN_KILLS).cloned().collect(),
        });
    let is_partial = run.since.is_some() || !audit.paths.is_empty();
    let (scope, code) = if is_partial { (" in this code", "this code") } else { ("", "the code") };
    let section = |title: &str, meaning: &str, is_a_gap, entries| Section {
        title: title.to_owned(),
        meaning: meaning.to_owned(),
        is_a_gap,
        entries,
    };
    let mut sections = vec![
        section(
            &format!("Tests that check nothing{scope}"),
            &format!("They run {code}, and no mutant makes an assertion of theirs fail."),
            !is_partial,
            idle.collect(),
        ),
        section(
            "Functions whose whole body can be replaced",
            "Tests run them, and none notices.",
            true,
            bodies(named(&audit.replaceable_bodies)),
        ),
        section(
            "Code that no test reaches",
            "No test runs these lines.",
            true,
            unreached(run, named(&audit.unreached)),
        ),
        section(
            "Other survivors",
            "Every test passes with each of these changes.",
            true,
            named(&audit.other_survivors).into_iter().map(survivor).collect(),
        ),
        section(
            &format!("Tests whose every kill{scope} another test also makes"),
            "They may still catch a bug that no mutant stands for.",
            false,
            subsumed.collect(),
        ),
        section(
            "Untagged tests that kill survivors of the Contract",
            "Give each a tag of that primitive, or name it in a `tests` field.",
            false,
            untagged.collect(),
        ),
    ];
    sections.retain(|section| !section.entries.is_empty());
    sections
}

fn place_of(mutant: &MutantResult) -> Location {
    Location { file: mutant.file.clone(), line: Some(mutant.line) }
}

fn by_function(mutants: Vec<&MutantResult>) -> Vec<Vec<&MutantResult>> {
    let mut functions = BTreeMap::<_, Vec<_>>::new();
    for mutant in mutants {
        functions.entry((&mutant.file, mutant.function_line)).or_default().push(mutant);
    }
    functions.into_values().collect()
}

/// One assertion often kills several.
fn explanations(mutants: &[&MutantResult]) -> Vec<String> {
    let distinct = BTreeSet::from_iter(mutants.iter().map(|mutant| matrix::explanation(mutant)));
    distinct.into_iter().flatten().collect()
}

fn bodies(mutants: Vec<&MutantResult>) -> Vec<Entry> {
    let entry = |mutants: Vec<&MutantResult>| {
        let more = (mutants.len() > 1)
            .then(|| format!(", or {}", counted(mutants.len() - 1, "other value")));
        Entry {
            location: Some(place_of(mutants[0])),
            text: mutants[0].change().to_owned() + &more.unwrap_or_default(),
            details: explanations(&mutants),
        }
    };
    by_function(mutants).into_iter().map(entry).collect()
}

/// An entry for each function, those with the most mutants first.
fn unreached(run: &Run, mutants: Vec<&MutantResult>) -> Vec<Entry> {
    let running = run.mutants().filter(|it| it.verdict.is_viable() && !it.is_unreached());
    let running = BTreeSet::from_iter(running.map(|it| (&it.file, it.function_line)));
    let mut functions = by_function(mutants);
    functions.sort_by_key(|mutants| usize::MAX - mutants.len());
    let entry = |mutants: Vec<&MutantResult>| {
        let (first, lines) = (mutants[0], BTreeSet::from_iter(mutants.iter().map(|it| it.line)));
        let function = first.function.as_deref().unwrap_or("the file");
        let is_whole = !running.contains(&(&first.file, first.function_line))
            && mutants.iter().any(|it| it.replaces_a_body());
        let shown = Vec::from_iter(lines.iter().take(SHOWN_LINES).map(usize::to_string)).join(", ");
        let part = match lines.len() {
            _ if is_whole => "all".to_owned(),
            1 => format!("line {shown}"),
            ..=SHOWN_LINES => format!("lines {shown}"),
            _ => format!("lines {shown} and more"),
        };
        Entry {
            location: Some(Location { file: first.file.clone(), line: lines.first().copied() }),
            text: format!("{part} of {function}, with {}", counted(mutants.len(), "mutant")),
            details: explanations(&mutants),
        }
    };
    functions.into_iter().map(entry).collect()
}

pub(super) fn headline(run: &Run, audit: &Audit) -> String {
    let functions =
        BTreeSet::from_iter(run.mutants().filter_map(|it| Some((&it.file, it.function_line?))));
    let doctests = audit.tests.iter().filter(|it| it.test.is_a_doctest()).count();
    let doctests =
        (doctests > 0).then(|| (doctests, format!(" and {}", counted(doctests, "doctest"))));
    let (count, doctests) = doctests.unwrap_or_default();
    format!(
        "{}: {} of {}, {}{doctests}{}",
        Vec::from_iter(run.primitives.keys().map(String::as_str)).join(", "),
        counted(run.mutants().count(), "mutant"),
        counted(functions.len(), "function"),
        counted(audit.tests.len() - count, "test"),
        matrix::scope(run),
    )
}

/// The counts, and what the audit can't speak of.
pub(super) fn closing(run: &Run, audit: &Audit) -> Vec<String> {
    let mut lines = vec![matrix::counts(run.mutants())];
    if run.mutants().any(|mutant| mutant.verdict == Verdict::NotBuilt) {
        lines.push(
            "What is not built is behind a feature that is off, or is for another system.".into(),
        );
    }
    if !audit.unjudged_functions.is_empty() {
        lines.push(format!(
            "No mutant compiles in {} of the {} that tests run.",
            audit.unjudged_functions.len(),
            counted(audit.reached_functions.len(), "function")
        ));
    }
    lines
}

pub(super) fn text(run: &Run, audit: &Audit, is_verbose: bool) -> String {
    if run.primitives.is_empty() {
        return String::new();
    }
    let mut lines = vec![plain(headline(run, audit))];
    for Section { title, meaning, is_a_gap, entries } in sections(run, audit) {
        let heading =
            styled(if is_a_gap { BAD } else { DOUBTFUL }, format!("{title}: {}", entries.len()));
        lines.extend([String::new(), heading, format!("  {meaning}")]);
        let shown =
            if is_verbose || entries.len() <= ALWAYS_LISTED { entries.len() } else { FIRST_FEW };
        for Entry { location, text, details } in &entries[..shown] {
            let place = location.as_ref().map_or(String::new(), |it| format!("{it}: "));
            lines.push(plain(format!("  {place}{text}")));
            lines.extend(details.iter().map(|line| plain(format!("    {line}").trim_end())));
        }
        let more = entries.len() - shown;
        lines.extend((more > 0).then(|| format!("  and {more} more, which --verbose lists")));
    }
    lines.push(String::new());
    lines.extend(closing(run, audit));
    joined(lines)
}

pub(super) fn conclusion(run: &Run) -> String {
    let count =
        |verdict| run.mutants().filter(|it| it.verdict == verdict && !it.is_equivalent()).count();
    let caught = count(Verdict::Killed) + count(Verdict::TimedOut);
    let all = caught + count(Verdict::Survived);
    let so_far = if run.unfinished.is_some() { " so far" } else { "" };
    match &run.since {
        Some(base) if all == 0 => {
            plain(format!("No viable mutant stands in the lines changed since {base}."))
        }
        _ => styled(
            if caught == all { GOOD } else { DOUBTFUL },
            format!("The tests notice {caught} of {}{so_far}.", counted(all, "mutant")),
        ),
    }
}
