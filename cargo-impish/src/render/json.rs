//! For programs. These shapes are public: keys may be added, and none may change.

use serde_json::{Map, Value, json};

use crate::check::Checked;
use crate::finding::Finding;
use crate::mutate::run::Test;
use crate::report::{Body, Report};

pub(super) fn document(report: &Report) -> String {
    let mut document = match &report.body {
        Body::Check(checked) => check(checked),
        Body::Mutate(run) => json!(run),
        Body::Stopped => json!({ "primitives": {} }),
    };
    document["version"] = json!(super::JSON_VERSION);
    document["result"] = json!(report.exit());
    document["findings"] = report.findings.iter().map(finding).collect();
    format!("{document:#}\n")
}

fn finding(finding: &Finding) -> Value {
    let mut value = json!(finding);
    value["level"] = json!(finding.id.level());
    value
}

fn check(Checked { contract, inventory, surface, .. }: &Checked) -> Value {
    let mut primitives = Map::new();
    for (name, readme) in &contract.primitives {
        let obligations = readme.obligations.values().map(|obligation| {
            let tag = name.tag(obligation.number);
            let tests: Vec<_> =
                inventory.tests_of(&tag).map(|found| Test::from(&found.id)).collect();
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
