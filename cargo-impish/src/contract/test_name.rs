//! How a test is named in reports.

use std::fmt;

use impish_workspace::cargo::{TargetName, TestId};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct TestName {
    pub(crate) package: String,
    pub(crate) target: String,
    pub(crate) name: String,
}

impl TestName {
    pub(crate) fn is_a_doctest(&self) -> bool {
        self.target == TargetName::Doc.to_string()
    }
}

impl From<&TestId> for TestName {
    fn from(id: &TestId) -> Self {
        Self { package: id.package.clone(), target: id.target.to_string(), name: id.name.clone() }
    }
}

/// A test at the top of its own target is known by that target too.
impl fmt::Display for TestName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_a_doctest() {
            return write!(f, "doc {}", self.name);
        }
        let is_plain = self.name.contains("::")
            || self.target.contains(':')
            || ["lib", "contract"].contains(&&*self.target);
        if is_plain { f.write_str(&self.name) } else { write!(f, "{}::{}", self.target, self.name) }
    }
}
