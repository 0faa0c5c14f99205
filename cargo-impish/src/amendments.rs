//! How the Contract differs from that of a base revision.

mod evidence;
mod promises;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::contract::{Contract, history};
use crate::covers::Resolver;
use crate::finding::{Finding, Id, Location};
use crate::git::Base;
use crate::project::Project;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Amendments {
    pub(crate) base: String,
    pub(crate) changes: Vec<Amendment>,
}

/// It is part of the JSON: keys may be added, and none may change.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Amendment {
    /// A tag or a primitive.
    pub(crate) subject: String,
    pub(crate) change: Change,
    /// The field that was reworded.
    pub(crate) field: Option<String>,
    pub(crate) old: Option<String>,
    pub(crate) new: Option<String>,
    #[serde(flatten)]
    pub(crate) location: Location,
}

/// In the order of a reviewer's concern.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    Deleted,
    Renumbered,
    Reused,
    Revived,
    Retired,
    Reworded,
    LostTest,
    LostCode,
    Added,
}

impl Amendments {
    pub(crate) fn since(
        project: &Project,
        contract: &Contract,
        base: &Base<'_>,
        resolver: &mut Resolver<'_>,
    ) -> Result<Self> {
        let before = history::at(project, base)?;
        let mut changes = promises::compare(project, &before, contract, base)?;
        changes.extend(evidence::lost_code(project, &before, contract, resolver));
        changes.extend(evidence::lost_tests(project, &before, contract, base));
        changes.sort_by_key(|amendment| amendment.change);
        Ok(Self { base: base.reference.to_owned(), changes })
    }

    /// A problem for each change that a Contract doesn't allow.
    pub(crate) fn breaches(&self) -> impl Iterator<Item = Finding> {
        self.changes.iter().filter_map(|Amendment { subject, change, new, location, .. }| {
            let (what, help) = match change {
                Change::Deleted if subject.contains('/') => {
                    ("was deleted".into(), "put it back, and set its status to retired")
                }
                Change::Deleted => {
                    ("was deleted".into(), "put its README back, and retire its obligations")
                }
                Change::Renumbered => (
                    format!("was renumbered to {}", new.as_deref()?),
                    "give it back its number, which tests and reviews refer to",
                ),
                Change::Reused => (
                    "reuses the number of an earlier promise".into(),
                    "leave that number retired, and give this promise one that has never been used",
                ),
                Change::Revived => (
                    "was retired, and can't be revived".into(),
                    "leave it retired, and make the promise again under a new number",
                ),
                _ => return None,
            };
            let finding = Finding::new(Id::NotAppendOnly, format!("{subject} {what}"));
            Some(finding.at(location.clone()).help(help))
        })
    }
}

impl Amendment {
    fn new(subject: impl ToString, change: Change, location: Location) -> Self {
        Self { subject: subject.to_string(), change, field: None, old: None, new: None, location }
    }

    fn old(self, old: impl ToString) -> Self {
        Self { old: Some(old.to_string()), ..self }
    }

    fn now(self, new: impl ToString) -> Self {
        Self { new: Some(new.to_string()), ..self }
    }

    /// What happened, in a word or three.
    pub(crate) fn label(&self) -> String {
        let word = match self.change {
            Change::Deleted => "deleted",
            Change::Renumbered => "renumbered",
            Change::Reused => "number reused",
            Change::Revived => "revived",
            Change::Retired => "retired",
            Change::Reworded => "reworded",
            Change::LostTest => "lost a test",
            Change::LostCode => "lost covered code",
            Change::Added => "added",
        };
        self.field.as_ref().map_or(word.into(), |field| format!("{word} ({field})"))
    }
}
