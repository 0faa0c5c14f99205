//! Which tests an entry of a `tests` field stands for.

use globset::{Glob, GlobMatcher};
use impish_format::TestEntry;
use impish_workspace::cargo::TargetName;

use super::test_name::TestName;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

pub(super) struct Pattern<'a> {
    pub(super) entry: &'a TestEntry,
    /// Without `r#`, as the names that it is compared with.
    name: String,
    glob: Option<GlobMatcher>,
}

impl<'a> Pattern<'a> {
    pub(super) fn new(entry: &'a TestEntry) -> Self {
        let name = entry.name.replace("r#", "");
        let glob = name.contains(WILDCARDS).then(|| Glob::new(&name).ok()).flatten();
        Self { entry, name, glob: glob.map(|glob| glob.compile_matcher()) }
    }

    /// What every name that it matches starts with.
    pub(super) fn prefix(&self) -> &str {
        self.name.split(WILDCARDS).next().unwrap_or_default()
    }

    /// Whether it can match only the one name that it spells.
    pub(super) fn is_exact(&self) -> bool {
        self.glob.is_none() && !self.is_for_doctests()
    }

    pub(super) fn is_for_doctests(&self) -> bool {
        self.entry.target == TargetName::Doc.to_string()
    }

    pub(super) fn is_about(&self, package: &str, target: &str) -> bool {
        self.entry.target == target && self.entry.package.as_ref().is_none_or(|it| it == package)
    }

    /// An item's name stands for all of its doctests.
    pub(super) fn matches_name(&self, name: &str) -> bool {
        name == self.name
            || name.split_once('#').is_some_and(|it| it.0 == self.name && self.is_for_doctests())
            || self.glob.as_ref().is_some_and(|glob| glob.is_match(name))
    }

    pub(super) fn matches(&self, test: &TestName) -> bool {
        self.is_about(&test.package, &test.target)
            && self.matches_name(&test.name.replace("r#", ""))
    }
}
