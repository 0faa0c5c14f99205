//! An entry of a `tests` field.

use std::fmt;

use crate::Problem;

/// Tests that can't take a tag, named by their target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestEntry {
    /// Needed only where two packages have such tests.
    pub package: Option<String>,
    /// `lib`, `doc`, `bin:<name>` or a test target's name.
    pub target: String,
    /// libtest's name for the test, or a glob of names.
    pub name: String,
}

impl TestEntry {
    /// Reads a field's value: entries in backticks, with commas or nothing between them.
    pub(crate) fn list(value: &str) -> Result<Vec<Self>, Problem> {
        let refuse = |text: &str| {
            Problem::new(
                format!("`{}` is not an entry of `tests`", text.trim()),
                "write each as `<target> <name or glob>` in backticks, such as `lib parse::case_*`",
            )
        };
        if !value.matches('`').count().is_multiple_of(2) {
            return Err(refuse(value));
        }
        let mut between = value.split('`').step_by(2);
        let is_prose = |text: &&str| !matches!(text.trim_matches([',', ';', '.', ' ']), "" | "and");
        if let Some(prose) = between.find(is_prose) {
            return Err(refuse(prose));
        }
        let entry = |text: &str| {
            let (target, name) = text.trim().split_once(' ').ok_or_else(|| refuse(text))?;
            let (package, target) =
                target.split_once('/').map_or((None, target), |(p, t)| (Some(p), t));
            Ok(Self { package: package.map(Into::into), target: target.into(), name: name.into() })
        };
        value.split('`').skip(1).step_by(2).map(entry).collect()
    }
}

impl fmt::Display for TestEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.package.iter().try_for_each(|package| write!(f, "{package}/"))?;
        write!(f, "{} {}", self.target, self.name)
    }
}
