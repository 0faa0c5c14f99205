//! `contract/coverage.json`, whose keys users' scripts read.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;

use anyhow::Result;
use impish_workspace::os::files::write_atomically;
use serde_json::{Value, json};

use super::Contract;
use super::surface::Printed;
use crate::project::Project;
use crate::project::finding::{Finding, Id};

pub(crate) const FILE: &str = "contract/coverage.json";

pub(crate) struct Coverage(Value);

impl Coverage {
    pub(crate) fn of(contract: &Contract, printed: Option<&Printed>) -> Self {
        let mut kinds = BTreeMap::<_, usize>::new();
        for (_, obligation) in contract.active() {
            *kinds.entry(obligation.kind.name()).or_default() += 1;
        }
        let primitives = contract.primitives.iter().map(|(name, readme)| {
            let surface: BTreeSet<_> = readme.surface.iter().map(|s| s.value.to_string()).collect();
            let obligations = readme.active().count();
            (name.to_string(), json!({ "obligations": obligations, "surface": surface }))
        });
        let mut document = json!({
            "kinds": kinds,
            "obligations": contract.active().count(),
            "primitives": Value::Object(primitives.collect()),
        });
        if let Some(Printed { total, unclaimed }) = printed {
            let covered = total - unclaimed.len();
            let share = if *total == 0 { 1.0 } else { covered as f64 / *total as f64 };
            let percent = (share * 1000.0).round() / 10.0;
            document["surface"] = json!({ "covered": covered, "percent": percent, "total": total });
            document["uncovered"] = unclaimed.iter().map(ToString::to_string).collect();
        }
        Self(document)
    }

    pub(crate) fn write(&self, project: &Project) -> Result<()> {
        write_atomically(&project.root.join(FILE), format!("{:#}\n", self.0).as_bytes())
    }

    /// What is wrong with the stored file. A project needn't have one.
    pub(crate) fn compare(&self, project: &Project) -> Option<Finding> {
        let (what, line) = match std::fs::read_to_string(project.root.join(FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            Err(error) => (format!("can't be read: {error}"), None),
            Ok(text) => match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
                Ok(stored) if same(&stored, &self.0) => return None,
                Ok(_) => ("is out of date".to_owned(), None),
                Err(error) => (format!("can't be read: {error}"), Some(error.line().max(1))),
            },
        };
        let finding = Finding::new(Id::StaleCoverage, format!("{FILE} {what}"));
        let help = "run `cargo impish check --write`, and commit the file";
        Some(finding.at(project.locate(FILE, line)).help(help))
    }
}

/// jq and other tools write `50.0` back as `50`.
fn same(stored: &Value, fresh: &Value) -> bool {
    match (stored, fresh) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => stored == fresh,
    }
}
