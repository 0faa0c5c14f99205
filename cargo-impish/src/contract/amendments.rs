//! How the Contract differs from that of a base revision.

mod code;
mod promises;
pub(crate) mod tests;
mod witnesses;

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Contract;
use super::affected::Affected;
use super::covers::Resolver;
use crate::project::Project;
use crate::project::finding::{Finding, Id, Location, counted};
use crate::project::git::Base;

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
    pub(crate) field: Option<String>,
    pub(crate) old: Option<String>,
    pub(crate) new: Option<String>,
    /// Whether a `must` was reworded while its tests stayed as they were.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) tests_unchanged: bool,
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
    /// The reference has given the number to another promise, since the two parted.
    Taken,
    Revived,
    Retired,
    Reworded,
    LostTest,
    LostCode,
    Added,
    GainedTest,
}

/// Amendments that a reader takes in as one. It is never empty.
pub(crate) struct Group<'a>(&'a [Amendment]);

impl Amendments {
    /// Without the tests, which a [`tests::Comparison`] gives once they are built.
    pub(crate) fn since(
        project: &Project,
        contract: &Contract,
        before: &Contract,
        base: &Base<'_>,
        resolver: &mut Resolver<'_>,
    ) -> Result<Self> {
        let mut changes = promises::compare(project, before, contract, base)?;
        changes.extend(code::lost(project, before, contract, base, resolver));
        changes.sort_by_key(|amendment| amendment.change);
        Ok(Self { base: base.reference.to_owned(), changes })
    }

    pub(crate) fn add(&mut self, more: Vec<Amendment>) {
        self.changes.extend(more);
        self.changes.sort_by_key(|amendment| amendment.change);
    }

    /// The tests that one obligation has lost stand together, and so do those that it has gained.
    pub(crate) fn groups(&self) -> impl Iterator<Item = Group<'_>> {
        let belong_together = |a: &Amendment, b: &Amendment| {
            a.is_about_a_test() && (a.change, &a.subject) == (b.change, &b.subject)
        };
        self.changes.chunk_by(belong_together).map(Group)
    }

    pub(crate) fn rewords_a_must(&self) -> bool {
        self.changes.iter().any(Amendment::rewords_a_must)
    }

    /// Marks each promise that says something new, while its tests check what they did.
    pub(crate) fn note_unchanged_tests(&mut self, affected: &Affected, built: &tests::Built) {
        let retested = self.changes.iter().filter(|it| it.is_about_a_test());
        let retested: HashSet<_> = retested.map(|it| it.subject.clone()).collect();
        for amendment in self.changes.iter_mut().filter(|it| it.rewords_a_must()) {
            let tests = built.get(&amendment.subject).map_or(&[][..], Vec::as_slice);
            amendment.tests_unchanged = !tests.is_empty()
                && !retested.contains(&amendment.subject)
                && !affected.has_edited(&amendment.subject, tests);
        }
    }

    /// A problem for each change that a Contract doesn't allow.
    pub(crate) fn violations(&self) -> impl Iterator<Item = Finding> {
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
                Change::Taken => (
                    format!("is the number of another promise on {}", self.base),
                    "merge that branch, keep its promise, and give this one the next free number",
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
        let subject = subject.to_string();
        let (field, old, new) = Default::default();
        Self { subject, change, field, old, new, tests_unchanged: false, location }
    }

    fn rewords_a_must(&self) -> bool {
        self.change == Change::Reworded && self.field.as_deref() == Some("must")
    }

    fn is_about_a_test(&self) -> bool {
        matches!(self.change, Change::LostTest | Change::GainedTest)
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
            Change::Taken => "number taken",
            Change::Revived => "revived",
            Change::Retired => "retired",
            Change::Reworded => "reworded",
            Change::LostTest => "lost a test",
            Change::LostCode => "lost covered code",
            Change::Added => "added",
            Change::GainedTest => "gained a test",
        };
        self.field.as_ref().map_or(word.into(), |field| format!("{word} ({field})"))
    }

    /// What a reviewer should look into.
    pub(crate) fn caution(&self) -> Option<String> {
        let subject = &self.subject;
        self.tests_unchanged.then(|| {
            format!("The wording of {subject} changed, but its tests didn't: see that they check what it says now.")
        })
    }
}

impl<'a> Group<'a> {
    pub(crate) fn first(&self) -> &'a Amendment {
        &self.0[0]
    }

    pub(crate) fn label(&self) -> String {
        let label = self.first().label();
        if self.0.len() == 1 {
            label
        } else {
            label.replace("a test", &counted(self.0.len(), "test"))
        }
    }

    /// The names, where it is about several tests.
    pub(crate) fn tests(&self) -> Option<Vec<&'a str>> {
        let names = self.0.iter().filter_map(|it| it.old.as_deref().or(it.new.as_deref()));
        (self.0.len() > 1).then(|| names.collect())
    }
}
