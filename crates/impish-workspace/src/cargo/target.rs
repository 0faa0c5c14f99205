//! The targets of a package, and the names of their tests.

use std::fmt;

use anyhow::{Context, Result};
use camino::Utf8Path;
use cargo_metadata::{Package, Target};
use serde::Deserialize;

use super::Cargo;

/// A target as users write it: `lib`, `doc`, `bin:<name>` or a test target's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TargetName {
    Lib,
    Bin(String),
    Test(String),
    /// An example with `test = true`.
    Example(String),
    /// A benchmark with `test = true`.
    Bench(String),
    /// The library's doctests.
    Doc,
}

/// Names a test across builds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestId {
    pub package: String,
    pub target: TargetName,
    /// libtest's name for it.
    pub name: String,
}

/// Cargo's metadata leaves `harness` out.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Manifest {
    lib: Option<ManifestTarget>,
    bin: Vec<ManifestTarget>,
    test: Vec<ManifestTarget>,
    example: Vec<ManifestTarget>,
    bench: Vec<ManifestTarget>,
}

#[derive(Deserialize)]
struct ManifestTarget {
    name: Option<String>,
    harness: Option<bool>,
}

impl TargetName {
    /// Of a target of cargo's metadata.
    pub fn of(target: &Target) -> Self {
        let name = target.name.clone();
        if target.is_bin() {
            Self::Bin(name)
        } else if target.is_test() {
            Self::Test(name)
        } else if target.is_example() {
            Self::Example(name)
        } else if target.is_bench() {
            Self::Bench(name)
        } else {
            Self::Lib
        }
    }

    /// What selects it on cargo's command line.
    pub(super) fn flag(&self) -> String {
        match self {
            Self::Lib => "--lib".into(),
            Self::Bin(name) => format!("--bin={name}"),
            Self::Test(name) => format!("--test={name}"),
            Self::Example(name) => format!("--example={name}"),
            Self::Bench(name) => format!("--bench={name}"),
            Self::Doc => "--doc".into(),
        }
    }
}

impl fmt::Display for TargetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lib => write!(f, "lib"),
            Self::Bin(name) => write!(f, "bin:{name}"),
            Self::Test(name) => write!(f, "{name}"),
            Self::Example(name) => write!(f, "example:{name}"),
            Self::Bench(name) => write!(f, "bench:{name}"),
            Self::Doc => write!(f, "doc"),
        }
    }
}

impl Manifest {
    pub(super) fn read(path: &Utf8Path) -> Result<Self> {
        toml::from_str(&fs_err::read_to_string(path)?)
            .with_context(|| format!("{path} can't be read"))
    }

    pub(super) fn has_harness(&self, target: &TargetName) -> bool {
        let (declared, name) = match target {
            TargetName::Lib | TargetName::Doc => (self.lib.as_slice(), None),
            TargetName::Bin(name) => (&*self.bin, Some(name)),
            TargetName::Test(name) => (&*self.test, Some(name)),
            TargetName::Example(name) => (&*self.example, Some(name)),
            TargetName::Bench(name) => (&*self.bench, Some(name)),
        };
        let found = declared.iter().find(|found| name.is_none() || found.name.as_ref() == name);
        found.and_then(|found| found.harness).unwrap_or(true)
    }
}

impl Cargo {
    /// Whether `cargo test` has libtest run the tests of this target, with these flags.
    pub fn runs_tests_of(&self, package: &Package, target: &Target) -> bool {
        let on = self.features_of(package);
        let manifest = Manifest::read(&package.manifest_path);
        target.test
            && target.required_features.iter().all(|name| on.contains(name) || name.contains('/'))
            && manifest.is_ok_and(|manifest| manifest.has_harness(&TargetName::of(target)))
    }
}

/// Whether all that a target holds is test code.
pub fn is_test_target(target: &Target) -> bool {
    target.is_test() || target.is_bench() || target.is_example()
}
