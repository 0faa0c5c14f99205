//! For programs. These shapes are public: keys may be added, and none may change.

use impish_format::Obligation;
use serde_json::{Map, Value, json};

use crate::check::Checked;
use crate::clauses::Clause;
use crate::edits::Edited;
use crate::finding::Finding;
use crate::inventory;
use crate::mutate::run::{Test, stated_evidence};
use crate::report::{Body, Report};
use crate::show::Shown;

pub(super) fn document(report: &Report) -> Value {
    let mut document = match &report.body {
        Body::Check(checked) => check(checked),
        Body::Mutate(run) => json!(run),
        Body::Fuzz(fuzzed) => json!(fuzzed),
        Body::Verify(verified) => super::rulings::json(verified),
        Body::Compat(all) => super::comparisons::json(all),
        Body::Suggest(all) => super::proposals::suggestions_json(all),
        Body::Fill(all) => super::proposals::fillings_json(all),
        Body::Show(shown) => show(shown),
        Body::Edited(edited) => files(edited),
        Body::Script(script) => json!({ "script": script }),
        Body::Stopped => json!({ "primitives": {} }),
    };
    document["version"] = json!(super::JSON_VERSION);
    document["result"] = json!(report.exit());
    document["findings"] = report.findings.iter().map(finding).collect();
    document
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
        "tests": Vec::from_iter(tests.map(|test| Test::from(&test.id))),
        "clauses": clauses,
    })
}
