//! For reviewers: the verdict, what they have to decide, and the rest folded away.

mod decisions;
mod page;

use anstream::adapter::strip_str;
use impish_format::{Obligation, Tag};
use page::{Page, fenced, header, row, text as escaped};

use super::audit::{self, Entry, Section};
use super::{comparisons, matrix, text};
use crate::contract::amendments::Amendments;
use crate::contract::clauses::Clause;
use crate::model::audit::Audit;
use crate::model::results::{Checked, ComparedFunction, Compatible};
use crate::model::run::{Lines, Run, Status};
use crate::model::verdict::describe_loss;
use crate::model::{Body, Report};
use crate::project::finding::Finding;

/// GitHub refuses a larger job summary.
pub(super) const MAX_BYTES: usize = 1 << 20;

/// An active obligation, as either command knows it.
struct Promise<'a> {
    tag: String,
    title: &'a str,
    must: &'a str,
    kind: &'a str,
    tests: usize,
    clauses: &'a [Clause],
    /// Its `when`, if that is false.
    unless: Option<&'a str>,
}

pub(super) fn summary(report: &Report, max_bytes: usize) -> String {
    let mut page = Page::new(max_bytes);
    page.paragraph(&format!("## {}", escaped(strip_str(text::conclusion(report).trim_end()))));
    decisions::list(&mut page, report);
    if let Some(found) = report.amendments() {
        amendments(&mut page, found);
    }
    findings(&mut page, &report.findings);
    match &report.body {
        Body::Check(checked) => check(&mut page, checked),
        Body::Mutate(run @ Run { audit: Some(found), .. }) => audit(&mut page, run, found),
        Body::Mutate(run) => mutate(&mut page, run),
        Body::Compat(all) => compat(&mut page, all),
        Body::Stopped => {}
        _ => page.paragraph(&fenced(
            strip_str(&text::result(report, text::Reader::Person)).to_string().lines(),
        )),
    }
    page.finish()
}

fn amendments(page: &mut Page, Amendments { base, changes }: &Amendments) {
    if changes.is_empty() {
        return page.paragraph(&format!("No promise has changed since {}.", escaped(base)));
    }
    let rows = changes.iter().map(|found| {
        let [old, new] = [&found.old, &found.new].map(|side| side.as_deref().unwrap_or_default());
        row([&found.subject, &found.label(), &old, &new, &found.caution().unwrap_or_default()])
    });
    let columns = header(&["Promise", "Change", "Before", "After", "Note"]);
    let head = format!("Since {}:\n\n{columns}", escaped(base));
    page.fold(&format!("Changes to promises: {}", changes.len()), |page| {
        page.list("changed promise", &head, rows)
    });
}

fn findings(page: &mut Page, findings: &[Finding]) {
    let mut findings = Vec::from_iter(findings);
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.id.level()));
    let item = |Finding { id, message, location, help, output, .. }: &Finding| {
        let at = location.as_ref().map_or(String::new(), |at| format!(" ({})", escaped(at)));
        let help =
            String::from_iter(help.iter().map(|help| format!("\n  - Help: {}", escaped(help))));
        let output =
            output.iter().map(|it| format!("\n{}", fenced(text::abridged(it).into_iter())));
        let level = id.level();
        let output = String::from_iter(output);
        format!("- **{level:?}:** {}{at}{help}\n{output}", escaped(message))
    };
    page.fold(&format!("Findings: {}", findings.len()), |page| {
        page.list("finding", "", findings.into_iter().map(item))
    });
}

fn check<'a>(page: &mut Page, Checked { contract, inventory, surface, .. }: &'a Checked) {
    let promise = |tag: Tag, obligation: &'a Obligation| {
        let when = obligation.when.as_ref().filter(|_| inventory.unchecked.contains(&tag));
        Promise {
            tag: tag.to_string(),
            title: &obligation.title,
            must: &obligation.must,
            kind: obligation.kind.name(),
            tests: inventory.tests_of(&tag).count(),
            clauses: inventory.clauses_of(&tag),
            unless: when.map(|when| when.value.as_str()),
        }
    };
    page.fold(&format!("Obligations: {}", contract.active().count()), |page| {
        for (name, readme) in &contract.primitives {
            let active = readme.active().map(|it| promise(name.tag(it.number), it));
            promises(page, name.as_str(), active);
        }
    });
    let unclaimed = surface.iter().flat_map(|found| &found.unclaimed).map(|line| row([line]));
    table(page, "Surface that no primitive claims", "surface line", &["Surface"], unclaimed);
}

fn compat(page: &mut Page, all: &Compatible) {
    let rows =
        all.functions.iter().map(|ComparedFunction { comparison: it, obligations, .. }| {
            let word = comparisons::word(&it.verdict);
            let details = comparisons::details(&it.verdict).join("; ");
            row([&it.name, &it.at, &word, &details, &obligations.join(", ")])
        });
    let head = header(&["Function", "Where", "Verdict", "Details", "Covered by"]);
    page.list("function", &head, rows);
}

fn audit(page: &mut Page, run: &Run, found: &Audit) {
    if run.primitives.is_empty() {
        return;
    }
    page.paragraph(&format!("**{}**", escaped(audit::headline(run, found))));
    audit::closing(run, found).iter().for_each(|line| page.paragraph(&escaped(line)));
    for Section { title, meaning, entries, .. } in audit::sections(run, found) {
        let rows = entries.iter().map(|Entry { location, text, details }| {
            let place = location.as_ref().map(ToString::to_string).unwrap_or_default();
            row([&place, text, &details.join(" ")])
        });
        let head = format!("{meaning}\n\n{}", header(&["Where", "What", "Details"]));
        page.fold(&format!("{title}: {}", entries.len()), |page| {
            page.list("audit row", &head, rows)
        });
    }
}

fn mutate(page: &mut Page, run: &Run) {
    losses(page, run);
    survivors(page, run);
    let unjudged = run.primitives.values().flat_map(|primitive| &primitive.not_judged);
    let unjudged =
        unjudged.map(|Lines { file, first, last }| row([&format!("{file}:{first}-{last}")]));
    table(page, "Changed, but not judged", "unjudged change", &["Lines"], unjudged);
    page.fold("Matrix", |page| kills(page, run));
    let count: usize = run.primitives.values().map(|it| it.obligations.len()).sum();
    page.fold(&format!("Obligations: {count}"), |page| obligations(page, run));
}

fn kills(page: &mut Page, run: &Run) {
    for (name, primitive) in run.primitives.iter().filter(|(_, it)| it.status == Status::Judged) {
        let [scope, counts] =
            [matrix::headline(run, name, primitive), matrix::counts(primitive.mutants.iter())]
                .map(escaped);
        let rows = primitive.ordered().into_iter().map(|(tag, found)| {
            let unique = found.unique.map_or("–".to_owned(), |unique| unique.to_string());
            let asserted = found.assertion_kills.map_or("–".to_owned(), |it| it.to_string());
            let marks = matrix::marks(found).join(", ");
            let note = if !found.checked {
                "not checked in this build"
            } else if found.rests_on_a_proof() && found.exempt.is_none() {
                matrix::PROVED
            } else {
                &marks
            };
            row([tag, &found.title, &found.killed, &asserted, &unique, &note])
        });
        let head = header(&["Obligation", "Title", "Killed", "By assertion", "Unique", "Note"]);
        page.list("matrix row", &format!("**{scope}:** {counts}\n\n{head}"), rows);
    }
    page.paragraph(matrix::who_judges(run));
    let exempt = run.exempt.iter().map(|(key, why)| row([key, why]));
    page.list("exemption", &header(&["Exempt", "Reason"]), exempt);
}

fn survivors(page: &mut Page, run: &Run) {
    let mutants =
        run.primitives.iter().flat_map(|(name, it)| it.mutants.iter().map(move |it| (name, it)));
    let survivors = mutants.clone().filter(|(_, it)| it.is_a_gap()).map(|(name, it)| {
        let is_plain = !it.is_unreached() && it.untagged_killers.is_empty();
        let why = (!is_plain).then(|| it.why_it_survives("test") + ".");
        let note = Vec::from_iter(why.into_iter().chain(matrix::explanation(it))).join(" ");
        row([name, &it.name, &note.trim_end_matches('.'), &it.id])
    });
    table(page, "Survivors", "survivor", &["Primitive", "Mutant", "Note", "Id"], survivors);
    let accepted =
        mutants.filter_map(|(name, it)| Some(row([name, &it.name, it.accepted.as_ref()?])));
    let columns = ["Primitive", "Mutant", "Reason"];
    table(page, "Accepted survivors", "accepted survivor", &columns, accepted);
}

fn obligations(page: &mut Page, run: &Run) {
    for (name, primitive) in &run.primitives {
        let active = primitive.ordered().into_iter().map(|(tag, found)| Promise {
            tag: tag.clone(),
            title: &found.title,
            must: &found.must,
            kind: &found.kind,
            tests: found.tests.len(),
            clauses: &found.clauses,
            unless: found.when.as_deref().filter(|_| !found.checked),
        });
        promises(page, name, active);
    }
}

/// Accepted ones too: accepting them is what a reviewer is asked to agree to.
fn losses(page: &mut Page, run: &Run) {
    let obligations = run.primitives.values().flat_map(|primitive| primitive.ordered());
    let losses = obligations.flat_map(|(tag, it)| it.losses.iter().map(move |loss| (tag, loss)));
    let mut losses = Vec::from_iter(losses);
    losses.sort_by_key(|(_, loss)| loss.accepted.is_some());
    let rows = losses.into_iter().map(|(tag, loss)| {
        let accepted = loss.accepted.as_ref().map_or("no".to_owned(), |it| format!("yes: {it}"));
        row([tag, &loss.name, &describe_loss(loss), &accepted])
    });
    table(
        page,
        "Lost kills",
        "lost kill",
        &["Obligation", "Mutant", "At the base", "Accepted"],
        rows,
    );
}

fn promises<'a>(page: &mut Page, primitive: &str, active: impl Iterator<Item = Promise<'a>>) {
    let active = Vec::from_iter(active);
    let rows = active.iter().map(|Promise { tag, title, must, kind, tests, unless, .. }| {
        let tests =
            unless.map_or(tests.to_string(), |when| format!("not checked in this build ({when})"));
        row([&tag, &title, &must, &kind, &tests])
    });
    let columns = header(&["Tag", "Title", "Must", "Kind", "Tests"]);
    let head = format!("#### {}\n\n{columns}", escaped(primitive));
    page.list("obligation", &head, rows);
    let clauses = active.iter().flat_map(|Promise { tag, clauses, .. }| {
        clauses.iter().map(move |clause| row([tag, &clause.summary(), &clause.location]))
    });
    page.list("clause", &header(&["Tag", "Clause", "Where"]), clauses);
}

/// Folded, with its rows counted in the label.
fn table(
    page: &mut Page,
    label: &str,
    noun: &'static str,
    columns: &[&str],
    rows: impl Iterator<Item = String>,
) {
    let rows = Vec::from_iter(rows);
    page.fold(&format!("{label}: {}", rows.len()), |page| {
        page.list(noun, &header(columns), rows.into_iter())
    });
}
