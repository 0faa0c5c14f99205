//! For GitHub Actions: workflow commands that annotate a pull request, and the job summary.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use impish_mutate::discover::change_of;

use super::audit::{self, Entry, Section};
use super::markdown;
use super::text::{first_details, first_few};
use crate::contract::amendments::{Change, Group};
use crate::model::verdict::describe_loss;
use crate::model::{Body, Report};
use crate::project::escape::plain;
use crate::project::finding::{Finding, Id, Level, Location, counted};

/// Of each level, GitHub shows this many for a step and drops the rest without a word.
const SHOWN: usize = 10;
const NAMED_TESTS: usize = 50;

struct Annotation {
    title: &'static str,
    location: Option<Location>,
    lines: Vec<String>,
}

/// What matters most comes first.
pub(super) fn annotations(report: &Report) -> String {
    let of = |level| report.findings.iter().filter(move |it| it.id.level() == level).map(finding);
    let errors: Vec<_> = of(Level::Error).chain(of(Level::Problem)).collect();
    let warned = report.findings.iter().filter(|it| it.id.level() == Level::Warning);
    let (cures, others): (Vec<_>, Vec<_>) = warned.partition(|it| it.id == Id::UntaggedKiller);
    let mut warnings = losses(report);
    warnings.extend(cures.into_iter().map(finding));
    warnings.extend(survivors(report));
    warnings.extend(others.into_iter().map(finding));
    let changes = report.amendments().into_iter().flat_map(|found| found.groups());
    let changes = changes.filter(|it| it.first().change >= Change::Retired).map(amendment);
    let mut notices: Vec<_> = changes.chain(of(Level::Note)).collect();

    let is_cut = [&errors, &warnings, &notices].iter().any(|all| all.len() > SHOWN);
    let over =
        [(errors.len(), "error"), (warnings.len(), "warning"), (notices.len() + 1, "notice")];
    let over = over.into_iter().filter(|&(count, _)| count > SHOWN);
    let over =
        Vec::from_iter(over.map(|(count, noun)| counted(count - SHOWN, &format!("more {noun}"))));
    if is_cut {
        let line =
            format!("Left out of the annotations: {}. The log has them all.", over.join(", "));
        notices.insert(0, Annotation { title: "impish", location: None, lines: vec![line] });
    }
    let levels = [("error", errors), ("warning", warnings), ("notice", notices)];
    let shown =
        levels.iter().flat_map(|(level, all)| all.iter().take(SHOWN).map(move |one| (level, one)));
    shown.map(|(level, annotation)| command(report, level, annotation)).collect()
}

/// Outside GitHub there is no file to write to.
pub(super) fn write_summary(report: &Report) -> Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let append = || {
        let mut file = fs_err::OpenOptions::new().create(true).append(true).open(&path)?;
        // Other commands of the same step share the file and its limit.
        let room = markdown::MAX_BYTES.saturating_sub(file.metadata()?.len() as usize);
        file.write_all(markdown::summary(report, room).as_bytes())
    };
    append().context("the job summary can't be written")
}

fn finding(finding: &Finding) -> Annotation {
    let help = finding.help.iter().map(|help| format!("help: {help}"));
    let lines =
        [finding.message.clone()].into_iter().chain(first_details(finding)).chain(help).collect();
    Annotation { title: "impish", location: finding.location.clone(), lines }
}

fn amendment(group: Group<'_>) -> Annotation {
    let amendment = group.first();
    let sides = [("was", &amendment.old), ("now", &amendment.new)].into_iter();
    let sides = sides.filter_map(|(side, text)| Some(format!("{side}: {}", text.as_ref()?)));
    let details =
        group.tests().map_or_else(|| sides.collect(), |tests| vec![first_few(&tests, NAMED_TESTS)]);
    let lines = [format!("{}: {}", amendment.subject, group.label())].into_iter().chain(details);
    Annotation {
        title: "Changed promise",
        location: Some(amendment.location.clone()),
        lines: lines.chain(amendment.caution()).collect(),
    }
}

fn losses(report: &Report) -> Vec<Annotation> {
    let Body::Mutate(run) = &report.body else { return Vec::new() };
    let mut by_line = BTreeMap::<_, Vec<_>>::new();
    for (tag, obligation) in run.primitives.values().flat_map(|it| it.ordered()) {
        for loss in obligation.losses.iter().filter(|loss| loss.accepted.is_none()) {
            let change = change_of(&loss.name);
            let history = describe_loss(loss);
            let line = format!("{tag} no longer catches this: {change}. It {history}");
            by_line.entry((&loss.file, loss.line)).or_default().push(line);
        }
    }
    for_each_line("Lost kill", by_line)
}

fn survivors(report: &Report) -> Vec<Annotation> {
    let Body::Mutate(run) = &report.body else { return Vec::new() };
    if let Some(found) = &run.audit {
        let gaps = audit::sections(run, found).into_iter().filter(|section| section.is_a_gap);
        let annotations = gaps.flat_map(|Section { title, entries, .. }| {
            entries.into_iter().map(move |Entry { location, text, details }| Annotation {
                title: "impish audit",
                location,
                lines: [vec![format!("{title}: {text}")], details].concat(),
            })
        });
        return annotations.collect();
    }
    let mut by_line = BTreeMap::<_, Vec<_>>::new();
    for (name, primitive) in &run.primitives {
        for mutant in primitive.mutants.iter().filter(|mutant| mutant.is_a_gap()) {
            let line = match mutant.untagged_killers.first() {
                Some(it) => format!("Only an untagged test, {}, notices this", it.test),
                None => format!("No test of {name} notices this"),
            };
            let line = format!("{line}: {}", mutant.change());
            let lines = [line].into_iter().chain(super::matrix::explanation(mutant));
            by_line.entry((&mutant.file, mutant.line)).or_default().extend(lines);
        }
    }
    for_each_line("Surviving mutant", by_line)
}

/// One annotation for each line, so that one weak line doesn't use up the ten.
fn for_each_line(
    title: &'static str,
    by_line: BTreeMap<(&Utf8PathBuf, usize), Vec<String>>,
) -> Vec<Annotation> {
    let annotate = |((file, line), lines): ((&Utf8PathBuf, usize), _)| Annotation {
        title,
        location: Some(Location { file: file.clone(), line: Some(line) }),
        lines,
    };
    by_line.into_iter().map(annotate).collect()
}

fn command(
    report: &Report,
    level: &str,
    Annotation { title, location, lines }: &Annotation,
) -> String {
    let data = |text: &str| plain(text).replace('%', "%25");
    let mut properties = Vec::new();
    if let Some(Location { file, line }) = location {
        let file = data(&report.path_in_repository(file)).replace(':', "%3A").replace(',', "%2C");
        properties.push(format!("file={file}"));
        properties.extend(line.map(|line| format!("line={line}")));
    }
    properties.push(format!("title={title}"));
    let message = Vec::from_iter(lines.iter().map(|line| data(line))).join("%0A");
    format!("::{level} {}::{message}\n", properties.join(","))
}
