//! For programs. These shapes are public: keys may be added, and none may change.

use impish_engine::TestId;
use serde_json::{Map, Value, json};

use crate::check::Checked;
use crate::finding::Finding;
use crate::report::{Body, Report};

const VERSION: u32 = 1;

pub(super) fn document(report: &Report) -> String {
    let mut document = match &report.body {
        Body::Check(checked) => check(checked),
        Body::Stopped => json!({ "primitives": {} }),
    };
    document["version"] = json!(VERSION);
    document["result"] = json!(report.exit());
    document["findings"] = report.findings.iter().map(finding).collect();
    format!("{document:#}\n")
}

fn finding(finding: &Finding) -> Value {
    json!({
        "id": finding.id,
        "level": finding.id.level(),
        "message": finding.message,
        "file": finding.location.as_ref().map(|location| &location.file),
        "line": finding.location.as_ref().and_then(|location| location.line),
        "help": finding.help,
        "output": finding.output,
    })
}

fn check(Checked { contract, inventory, surface, .. }: &Checked) -> Value {
    let mut primitives = Map::new();
    for (name, readme) in &contract.primitives {
        let obligations = readme.obligations.values().map(|obligation| {
            let tag = name.tag(obligation.number);
            let tests: Value = inventory.tests_of(&tag).map(|found| test(&found.id)).collect();
            let value = json!({
                "title": obligation.title,
                "must": obligation.must,
                "why": obligation.why,
                "kind": obligation.kind.name(),
                "status": obligation.status.name(),
                "line": obligation.line,
                "tests": tests,
            });
            (tag.to_string(), value)
        });
        primitives.insert(name.to_string(), json!({ "obligations": Map::from_iter(obligations) }));
    }
    let unclaimed = surface.iter().flat_map(|surface| &surface.unclaimed).map(ToString::to_string);
    json!({ "primitives": primitives, "uncovered": Value::from_iter(unclaimed) })
}

fn test(id: &TestId) -> Value {
    json!({ "package": id.package, "target": id.target.to_string(), "name": id.name })
}
