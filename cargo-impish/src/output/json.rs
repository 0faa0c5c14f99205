//! For programs. These shapes are public: keys may be added, and none may change.

use impish_format::Obligation;
use impish_synth::fill::{Filling, Fits, Hole};
use impish_synth::suggest::{Proposal, Suggestion};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::proposals::ran;
use crate::contract::clauses::Clause;
use crate::contract::test_name::TestName;
use crate::contract::{inventory, stated_evidence};
use crate::model::results::{Checked, Filled, Shown, Suggested};
use crate::model::run::Run;
use crate::model::{Body, Exit, JSON_VERSION, Report};
use crate::project::edits::Edited;
use crate::project::finding::Finding;

/// A large run would take several times its size as a [`Value`], so it is written from where it is.
#[derive(Serialize)]
pub(super) struct Document<'a> {
    version: u32,
    result: Exit,
    findings: Vec<Value>,
    #[serde(flatten)]
    run: Option<&'a Run>,
    #[serde(flatten)]
    other: Value,
}

pub(super) fn document(report: &Report) -> Document<'_> {
    let other = match &report.body {
        Body::Check(checked) => check(checked),
        Body::Mutate(_) => json!({}),
        Body::Fuzz(fuzzed) => json!(fuzzed),
        Body::Verify(verified) => super::proofs::json(verified),
        Body::Compat(all) => super::comparisons::json(all),
        Body::Suggest(all) => suggestions_json(all),
        Body::Fill(all) => fillings_json(all),
        Body::Show(shown) => show(shown),
        Body::Edited(edited) => files(edited),
        Body::Script(script) => json!({ "script": script }),
        Body::Stopped => json!({ "primitives": {} }),
    };
    Document {
        version: JSON_VERSION,
        result: report.exit(),
        findings: report.findings.iter().map(finding).collect(),
        run: if let Body::Mutate(run) = &report.body { Some(run) } else { None },
        other,
    }
}

fn finding(finding: &Finding) -> Value {
    let mut value = json!(finding);
    value["level"] = json!(finding.id.level());
    value
}

fn check(Checked { contract, inventory, amendments, surface, .. }: &Checked) -> Value {
    let mut primitives = Map::new();
    for (name, readme) in &contract.primitives {
        let obligations = readme.obligations.values().map(|found| {
            let tag = name.tag(found.number);
            let is_checked = !inventory.unchecked.contains(&tag);
            let (tests, clauses) = (inventory.tests_of(&tag), inventory.clauses_of(&tag));
            (tag.to_string(), obligation(found, is_checked, tests, clauses))
        });
        primitives.insert(name.to_string(), json!({ "obligations": Map::from_iter(obligations) }));
    }
    let unclaimed = surface.iter().flat_map(|surface| &surface.unclaimed).map(ToString::to_string);
    json!({ "amendments": amendments, "primitives": primitives, "uncovered": Value::from_iter(unclaimed) })
}

fn show(shown: &Shown) -> Value {
    let mut value =
        obligation(&shown.obligation, shown.is_checked, shown.tests.iter(), &shown.clauses);
    (value["tag"], value["file"]) = (json!(shown.tag.to_string()), json!(shown.location.file));
    (value["covers"], value["kills"]) = (json!(shown.covers), json!(shown.kills));
    value
}

pub(super) fn files(Edited { files, diff, next_steps, .. }: &Edited) -> Value {
    let files = files.iter().map(|(file, is_new)| json!({ "file": file, "created": is_new }));
    json!({ "files": Value::from_iter(files), "diff": diff, "next_steps": next_steps })
}

fn written_files(edited: Option<&Edited>) -> Value {
    edited.map_or(json!([]), |edited| files(edited)["files"].take())
}

fn obligation<'t>(
    found: &Obligation,
    is_checked: bool,
    tests: impl Iterator<Item = &'t inventory::Test>,
    clauses: &[Clause],
) -> Value {
    json!({
        "title": found.title,
        "must": found.must,
        "why": found.why,
        "when": found.when.as_ref().map(|when| &when.value),
        "evidence": stated_evidence(found),
        "kind": found.kind.name(),
        "status": found.status.name(),
        "line": found.line,
        "checked": is_checked,
        "tests": Vec::from_iter(tests.map(|test| TestName::from(&test.id))),
        "clauses": clauses,
    })
}

pub(super) fn suggestions_json(all: &Suggested) -> Value {
    let functions = ran(all).map(|(package, Suggestion { name, at, .. }, it)| {
        let clauses = it.clauses.iter().map(|clause @ Proposal { kind, condition, is_proved, runs, catches, .. }| {
            let count = if *kind == "requires" { "rules_out" } else { "kills" };
            json!({ "kind": kind, "condition": condition, "attribute": clause.attribute(), "proved": is_proved, "runs": runs, count: catches })
        });
        json!({
            "package": package, "name": name, "file": *at.file, "line": at.line, "inputs": it.inputs[0], "from_tests": it.inputs[1],
            "mutants": it.mutants, "clauses": Value::from_iter(clauses), "still_panics": it.still_panics.as_ref().map(|it| &it[0]),
        })
    });
    json!({ "functions": Value::from_iter(functions), "files": written_files(all.edited.as_ref()) })
}

pub(super) fn fillings_json(all: &Filled) -> Value {
    let holes = all.holes.iter().map(|(Hole { file, span, .. }, filling)| {
        let mut hole = json!({ "file": file, "line": span.start.line, "candidates": [] });
        hole["status"] = json!(match filling {
            Filling::Found(_) => "found",
            Filling::Unbuilt | Filling::AtCompileTime => "not_built",
            Filling::Unreached => "unreached",
            Filling::Blocked => "blocked",
            Filling::Missed { is_out_of_time: true, .. } => "out_of_time",
            Filling::Missed { .. } => "nothing_fits",
        });
        if let Filling::Found(Fits { function, ty, tests, candidates, has_more }) = filling {
            let edits = candidates.iter().map(|it| json!({ "file": file, "span": span, "replacement": it.code, "differs_for": it.differs_for }));
            (hole["function"], hole["type"], hole["others_fit"]) = (json!(function), json!(ty), json!(has_more));
            (hole["tests"], hole["candidates"]) = (json!(Vec::from_iter(tests.iter().map(TestName::from))), edits.collect());
        }
        hole
    });
    json!({ "holes": Value::from_iter(holes), "files": written_files(all.edited.as_ref()) })
}
