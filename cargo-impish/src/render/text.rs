//! For people, on a terminal or in a log.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use crate::check::Checked;
use crate::coverage;
use crate::finding::{Finding, Level, counted};
use crate::mutate::run::{Run, Status};
use crate::report::{Body, Exit, Report};

pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(super) const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();

/// Another program's output is cut to this many lines from each end.
const SHOWN_LINES: usize = 40;

pub(super) fn result(report: &Report) -> String {
    match &report.body {
        Body::Check(checked) => check(checked),
        Body::Mutate(run) => super::matrix::run(run),
        Body::Stopped => String::new(),
    }
}

pub(super) fn conclusion(report: &Report) -> String {
    let holds = |count: usize, primitives: usize| {
        let (obligations, primitives) =
            (counted(count, "obligation"), counted(primitives, "primitive"));
        styled(GOOD, format!("The Contract holds: {obligations} across {primitives}."))
    };
    let line = match (report.exit(), &report.body) {
        (Exit::Holds, Body::Check(Checked { contract, .. })) => {
            holds(contract.active().count(), contract.primitives.len())
        }
        (Exit::Holds, Body::Mutate(Run { shard: Some(shard), .. })) => format!(
            "Shard {}/{} is done. `cargo impish report` joins the shards and gives the verdict.",
            shard.index, shard.count
        ),
        (Exit::Holds, Body::Mutate(run)) => {
            let judged = run.primitives.values().filter(|found| found.status == Status::Judged);
            holds(judged.clone().map(|found| found.obligations.len()).sum(), judged.count())
        }
        (Exit::NotMet, _) => styled(BAD, "The Contract is not met."),
        _ => styled(BAD, "Can't tell whether the Contract holds."),
    };
    line + "\n"
}

pub(super) fn findings(findings: &[Finding]) -> String {
    let mut lines = Vec::new();
    for Finding { id, message, location, help, output } in findings {
        lines.push(match id.level() {
            Level::Note => plain(format!("note: {message}")),
            Level::Warning => styled(DOUBTFUL, format!("warning: {message}")),
            Level::Problem | Level::Error => styled(BAD, message),
        });
        lines.extend(location.iter().map(|location| plain(format!("  --> {location}"))));
        let mut output: Vec<_> = output.iter().flat_map(|output| output.lines()).collect();
        if output.len() > 2 * SHOWN_LINES + 1 {
            output.splice(SHOWN_LINES..output.len() - SHOWN_LINES, ["…"]);
        }
        lines.extend(output.iter().map(|line| plain(format!("  | {line}").trim_end())));
        lines.extend(help.iter().map(|help| plain(format!("  help: {help}"))));
    }
    joined(lines)
}

fn check(checked: &Checked) -> String {
    let mut lines = Vec::new();
    if let Some(surface) = checked.surface.as_ref().filter(|s| !s.unclaimed.is_empty()) {
        lines.push("Surface that no primitive claims:".to_owned());
        lines.extend(surface.unclaimed.iter().map(|line| plain(format!("  - {line}"))));
    }
    lines.extend(checked.wrote_coverage.then(|| format!("Wrote {}.", coverage::FILE)));
    joined(lines)
}

pub(super) fn joined(lines: Vec<String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}

pub(super) fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", plain(text))
}

/// Users' text can't move the cursor, start a line, turn the line around or command a CI runner.
pub(crate) fn plain(text: impl Display) -> String {
    let mut shown = String::new();
    for c in text.to_string().chars() {
        let turns = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() && c != '\t' || turns {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    let shown = shown.replace("##[", "##\\[");
    if shown.trim_start().starts_with("::") { shown.replacen("::", "\\::", 1) } else { shown }
}
