//! Compares two versions of a function: by proof where the prover reaches, and by running both.

mod assertion;
mod changes;
mod compat;
mod explain;
mod lockstep;
mod proof;
mod trial;

use camino::Utf8PathBuf;
use impish_mir::mir::Span;
use serde::{Deserialize, Serialize};

/// There are many survivors, and each of their assertions is run once more in the end.
#[derive(Clone, Copy, PartialEq)]
enum Thoroughness {
    Quick,
    Full,
}

/// The context of an error that is the old version's.
#[derive(Debug)]
pub struct OfTheOldVersion;

impl std::fmt::Display for OfTheOldVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the old version can't be read")
    }
}

pub struct Scope<'a> {
    /// The ends of their paths. They are called even if they may do I/O.
    pub named: &'a [String],
    /// The end of an old path, and of the new one.
    pub renames: &'a [(String, String)],
    /// With none named, it picks them by their place in the new version. One that is gone has line 0.
    pub is_wanted: &'a dyn Fn(&Span) -> bool,
}

/// What was found in one crate.
#[derive(Default)]
pub struct Compared {
    /// Of the functions that have changed, in the order of the source.
    pub comparisons: Vec<Comparison>,
    /// The paths and places of those that haven't.
    pub unchanged: Vec<(String, Span)>,
    /// The names in the scope that fit a function.
    pub matched: Vec<String>,
    /// Of the old sources, and of the new.
    pub hashes: [String; 2],
}

/// One function, against its old version.
pub struct Comparison {
    /// Its path in its crate.
    pub name: String,
    /// Its path in the old version.
    pub old_name: String,
    /// Where it is, or was.
    pub at: Span,
    /// Whether it behaves as it did.
    pub verdict: Compatibility,
    /// The files that hold what the solver was asked.
    pub queries: Vec<Utf8PathBuf>,
}

/// Whether a function behaves as it did.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Compatibility {
    /// On every input that the old version admits.
    #[serde(rename = "proved_compatible")]
    Proved {
        /// The lemmas that were proved on the way.
        lemmas: Vec<String>,
        /// Its own code is unchanged, and these are the changed functions that it calls.
        #[serde(rename = "leans_on")]
        relies_on: Vec<String>,
    },
    /// This call was run on both.
    Differs { input: String, old: String, new: String },
    /// There is no proof, and no witness.
    Inconclusive {
        /// On how many inputs the two agreed.
        agreed: usize,
        reason: String,
    },
    Unsupported {
        reason: String,
        /// Whether a public function is gone or has another signature.
        breaks_callers: bool,
    },
}

/// What tells a surviving mutant from the original.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Explanation {
    /// It has passed on the original.
    Assertion {
        /// Statements for a test's body.
        code: String,
        /// Where it names private items, a place in the module that can.
        inside: Option<Place>,
    },
    /// No input does.
    Equivalent {
        solver: String,
        /// The files that hold what it was asked.
        queries: Vec<Utf8PathBuf>,
    },
    /// Neither was found.
    Unknown { reason: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    /// From the workspace's root.
    pub file: Utf8PathBuf,
    /// Counted from 1.
    pub line: usize,
}
