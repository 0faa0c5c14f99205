//! One numbered promise.

use crate::{Located, Number, TestEntry};

/// An obligation as its README declares it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obligation {
    pub number: Number,
    /// The line of its heading.
    pub line: usize,
    /// The heading's text after the number.
    pub title: String,
    /// The promise.
    pub must: String,
    pub why: Option<String>,
    /// The `cfg` predicate under which it binds, as written.
    pub when: Option<Located<String>>,
    /// Tests that count as tagged with it.
    pub tests: Vec<Located<TestEntry>>,
    /// Which kills show that its tests check it.
    pub evidence: EvidenceRule,
    /// What sort of promise it is.
    pub kind: Kind,
    pub status: Status,
}

/// What sort of promise an obligation is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// What the code computes.
    Functional,
    /// Speed, size and other qualities.
    NonFunctional,
    /// Data that outlives the program.
    PersistedFormat,
    /// What happens before what.
    Ordering,
    /// What an attacker can't do.
    Security,
}

/// Which kills show that an obligation's tests check it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvidenceRule {
    /// Those where a test objected.
    Assertion,
    /// Crashes too, since the promise is not to crash.
    NoPanic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It needs a test.
    Active,
    /// It only keeps its number from being used again.
    Retired,
}

impl Kind {
    pub const ALL: [Self; 5] = [
        Self::Functional,
        Self::NonFunctional,
        Self::PersistedFormat,
        Self::Ordering,
        Self::Security,
    ];

    /// The word for it in a README.
    pub fn name(self) -> &'static str {
        match self {
            Self::Functional => "functional",
            Self::NonFunctional => "non-functional",
            Self::PersistedFormat => "persisted-format",
            Self::Ordering => "ordering",
            Self::Security => "security",
        }
    }
}

impl EvidenceRule {
    pub(crate) const ALL: [Self; 2] = [Self::Assertion, Self::NoPanic];

    /// The word for it in a README.
    pub fn name(self) -> &'static str {
        match self {
            Self::Assertion => "assertion",
            Self::NoPanic => "no-panic",
        }
    }
}

impl Status {
    pub(crate) const ALL: [Self; 2] = [Self::Active, Self::Retired];

    /// The word for it in a README.
    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Retired => "retired",
        }
    }
}
