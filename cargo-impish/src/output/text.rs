//! For people, on a terminal or in a log.

use super::style::{BAD, DOUBTFUL, GOOD, joined, not_checked, styled};
use crate::contract::amendments::Amendments;
use crate::contract::coverage;
use crate::model::results::{Checked, Fuzzed, FuzzedFunction};
use crate::model::run::{Run, Status};
use crate::model::{Body, Exit, Report};
use crate::project::edits::Edited;
use crate::project::escape::{plain, printable};
use crate::project::finding::{Finding, Level, counted};

/// Another program's output is cut to this many lines from each end.
const SHOWN_LINES: usize = 40;
const SHOWN_DETAILS: usize = 25;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reader {
    Person,
    /// It obeys commands in the text, and keeps a log that should be whole.
    Runner,
}

pub(super) fn result(report: &Report, reader: Reader) -> String {
    let body = match &report.body {
        Body::Check(checked) => check(checked),
        Body::Mutate(_) if !report.written.is_empty() && reader == Reader::Person => String::new(),
        Body::Mutate(run @ Run { audit: Some(audit), .. }) => {
            super::audit::text(run, audit, report.is_verbose)
        }
        Body::Mutate(run) => super::matrix::run(run, report.is_verbose),
        Body::Fuzz(fuzzed) => functions(fuzzed),
        Body::Verify(verified) => super::proofs::text(verified),
        Body::Compat(all) => super::comparisons::text(all),
        Body::Suggest(all) => super::proposals::suggestions(all),
        Body::Fill(all) => super::proposals::fillings(all),
        Body::Show(shown) => super::obligation::shown(shown),
        Body::Edited(edited) => files(edited, reader),
        Body::Script(script) => script.clone(),
        Body::Stopped => String::new(),
    };
    let written = report.written.iter().map(|file| plain(format!("Wrote {file}."))).collect();
    report.amendments().map_or(String::new(), amendments) + &body + &joined(written)
}

pub(super) fn conclusion(report: &Report) -> String {
    let holds = |count: usize, primitives: usize, survivors: usize| {
        let obligations = counted(count, "obligation");
        let primitives = counted(primitives, "primitive");
        let (style, but) = match survivors {
            0 => (GOOD, String::new()),
            1 => (DOUBTFUL, ", but 1 new mutant survives".to_owned()),
            _ => (DOUBTFUL, format!(", but {survivors} new mutants survive")),
        };
        styled(style, format!("The Contract holds: {obligations} across {primitives}{but}."))
    };
    let line = match (report.exit(), &report.body) {
        (Exit::Holds, Body::Check(Checked { contract, .. })) => {
            holds(contract.active().count(), contract.primitives.len(), 0)
        }
        (Exit::Holds, Body::Mutate(Run { shard: Some(shard), .. })) => format!(
            "Shard {}/{} is done. `cargo impish report` joins the shards and gives the verdict.",
            shard.index, shard.count
        ),
        (Exit::Holds, Body::Mutate(run @ Run { audit: Some(_), .. })) => {
            super::audit::conclusion(run)
        }
        (Exit::Holds, Body::Mutate(run)) => {
            let met = run.primitives.values().filter_map(|found| match found.status {
                Status::Judged => Some(found.obligations.len()),
                _ => Some(found.obligations.values().filter(|it| it.rests_on_a_proof()).count())
                    .filter(|&count| count > 0),
            });
            holds(met.clone().sum(), met.count(), run.new_survivors())
        }
        (Exit::Holds, Body::Fuzz(Fuzzed { functions, seed })) => {
            let functions = counted(functions.len(), "function");
            styled(GOOD, format!("The clauses hold on every case: {functions}, seed {seed}."))
        }
        (Exit::Holds, Body::Verify(verified)) => match verified.tally() {
            tally if tally.unknown == 0 => {
                styled(GOOD, format!("Every goal is proved: {}.", counted(tally.proved, "goal")))
            }
            tally => styled(DOUBTFUL, format!("Not every goal is settled: {tally}.")),
        },
        (Exit::Holds | Exit::NotMet, Body::Compat(all)) => super::comparisons::conclusion(all),
        (_, Body::Suggest(all)) => super::proposals::suggested(all),
        (_, Body::Fill(all)) => super::proposals::filled(all),
        (Exit::NotMet, Body::Verify(verified)) => {
            styled(BAD, format!("The Contract is not met: {}.", verified.tally()))
        }
        (Exit::Holds, Body::Edited(Edited { summary, diff: Some(_), .. })) => {
            plain(format!("{summary} This was a dry run: nothing was changed."))
        }
        (Exit::Holds, Body::Edited(edited)) => styled(GOOD, &edited.summary),
        (Exit::Holds, _) => return String::new(),
        (Exit::NotMet, _) => styled(BAD, "The Contract is not met."),
        _ if report.is_an_audit => styled(BAD, "Can't tell how good the tests are."),
        _ => styled(BAD, "Can't tell whether the Contract holds."),
    };
    line + "\n"
}

pub(super) fn findings(report: &Report) -> String {
    let mut findings = Vec::from_iter(&report.findings);
    let mut lines = Vec::new();
    if let Body::Mutate(_) = report.body {
        // What fails the run stands next to the verdict.
        findings.sort_by_key(|finding| finding.id.level().min(Level::Problem));
    }
    for finding @ Finding { id, message, location, help, output, details } in findings {
        lines.push(match id.level() {
            Level::Note => plain(format!("note: {message}")),
            Level::Warning => styled(DOUBTFUL, format!("warning: {message}")),
            Level::Problem | Level::Error => styled(BAD, message),
        });
        // Each detail has a place of its own.
        let location = location.as_ref().filter(|_| details.is_empty());
        lines.extend(location.map(|location| plain(format!("  --> {location}"))));
        let details = if report.is_verbose { details.clone() } else { first_details(finding) };
        lines.extend(details.iter().map(|line| plain(format!("  {line}"))));
        let output = output.iter().flat_map(|output| abridged(output));
        lines.extend(output.map(|line| plain(format!("  | {line}").trim_end())));
        lines.extend(help.iter().map(|help| plain(format!("  help: {help}"))));
    }
    joined(lines)
}

pub(super) fn first_details(Finding { details, .. }: &Finding) -> Vec<String> {
    let (shown, rest) = details.split_at(details.len().min(SHOWN_DETAILS));
    let more =
        (!rest.is_empty()).then(|| format!("and {} more, which --verbose lists", rest.len()));
    shown.iter().cloned().chain(more).collect()
}

/// On one line, with the rest counted.
pub(super) fn first_few(names: &[&str], count: usize) -> String {
    let (shown, rest) = names.split_at(names.len().min(count));
    let more = (!rest.is_empty()).then(|| format!(" and {} more", rest.len()));
    shown.join(", ") + &more.unwrap_or_default()
}

pub(super) fn abridged(output: &str) -> Vec<&str> {
    let mut lines: Vec<_> = output.lines().collect();
    if lines.len() > 2 * SHOWN_LINES + 1 {
        lines.splice(SHOWN_LINES..lines.len() - SHOWN_LINES, ["…"]);
    }
    lines
}

fn amendments(all @ Amendments { base, changes }: &Amendments) -> String {
    let head = if changes.is_empty() {
        format!("No promise has changed since {base}.")
    } else {
        format!("Changed since {base}:")
    };
    let mut lines = vec![head];
    for group in all.groups() {
        let found = group.first();
        let head = format!("  {} {}", found.subject, group.label());
        if let Some(tests) = group.tests() {
            lines.push(head + ":");
            lines.extend(tests.iter().map(|test| format!("    {test}")));
            continue;
        }
        lines.extend(match (&found.old, &found.new) {
            (Some(old), Some(new)) => {
                vec![head, format!("    was: {old}"), format!("    now: {new}")]
            }
            (Some(old), None) if found.field.is_some() => vec![head, format!("    was: {old}")],
            (Some(only), None) | (None, Some(only)) => vec![format!("{head}: {only}")],
            (None, None) => vec![head],
        });
        lines.extend(found.caution().map(|caution| format!("    {caution}")));
    }
    joined(lines.into_iter().map(plain).collect())
}

fn files(Edited { files, diff, next_steps, .. }: &Edited, reader: Reader) -> String {
    if let Some(diff) = diff {
        // A patch for a file with CRLF needs its carriage returns.
        let line = |line: &str| {
            let text = line.trim_end_matches(['\r', '\n']);
            let shown = if reader == Reader::Runner { plain(text) } else { printable(text) };
            shown + &line[text.len()..]
        };
        return diff.split_inclusive('\n').map(line).collect();
    }
    let files = files
        .iter()
        .map(|(file, is_new)| format!("{} {file}", if *is_new { "Created" } else { "Changed" }));
    let steps = next_steps.iter().zip(1..).map(|(step, number)| format!("  {number}. {step}"));
    let heading = (!next_steps.is_empty()).then(|| "Next:".to_owned());
    joined(files.chain(heading).chain(steps).map(plain).collect())
}

fn functions(Fuzzed { functions, .. }: &Fuzzed) -> String {
    let width = functions.iter().map(|found| found.name.chars().count()).max().unwrap_or_default();
    let line = |FuzzedFunction { name, cases, discards, passed, .. }: &FuzzedFunction| {
        let [cases, discards] =
            [counted(*cases as usize, "case"), counted(*discards as usize, "discard")];
        let verdict = if *passed { styled(GOOD, "ok") } else { styled(BAD, "FAILED") };
        format!("{}  {verdict}", plain(format!("{name:width$}  {cases}, {discards}")))
    };
    joined(functions.iter().map(line).collect())
}

fn check(checked: &Checked) -> String {
    let unchecked = checked.inventory.unchecked.iter();
    let mut lines: Vec<_> = unchecked
        .filter_map(|tag| Some(not_checked(tag, &checked.contract.get(tag)?.when.as_ref()?.value)))
        .collect();
    if let Some(surface) = checked.surface.as_ref().filter(|s| !s.unclaimed.is_empty()) {
        lines.push("Surface that no primitive claims:".to_owned());
        lines.extend(surface.unclaimed.iter().map(|line| plain(format!("  - {line}"))));
    }
    if checked.wrote_coverage {
        lines.push(format!("Wrote {}.", coverage::FILE));
    }
    joined(lines)
}
