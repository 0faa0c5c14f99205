//! A test executable, and how cargo would start it.

use std::env;
use std::ffi::OsString;
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Artifact;
use serde::{Deserialize, Serialize};

use super::launch::Launch;
use super::target::{TargetName, TestId};
use crate::process::sandbox::{Guard, Sandbox, WritePolicy};

/// The name of the file that a doctest's own panics are reported in.
pub const FILE: &str = "impish-doctest.rs";

/// A test executable that runs under libtest, or answers as that does.
#[derive(Clone, Debug)]
pub struct TestBinary {
    pub package: String,
    pub target: TargetName,
    /// The name that its `module_path!()` starts with.
    pub crate_name: String,
    pub source: Utf8PathBuf,
    pub path: Utf8PathBuf,
    pub(super) configuration: Configuration,
    pub(super) runner: Vec<OsString>,
    pub(super) launch: Launch,
    /// Where it may write, and how it is held to that. `None` for the user's own tests.
    pub(super) confinement: Option<(WritePolicy, Guard)>,
    /// Given if it holds doctests.
    pub(super) program: Option<Arc<Program>>,
}

impl TestBinary {
    pub fn test(&self, name: String) -> TestId {
        TestId { package: self.package.clone(), target: self.target.clone(), name }
    }

    /// The same for a run in which none of our changes is active. Later runs may write where it does.
    pub fn unchanged(&self) -> Self {
        let confinement = self.confinement.clone().map(|(policy, _)| (policy, Guard::Learning));
        Self { confinement, ..self.clone() }
    }

    /// A folder that its tests may write to.
    pub fn temporary_folder(&self) -> std::path::PathBuf {
        self.confinement.as_ref().map_or_else(env::temp_dir, |it| it.0.temporary_folder().into())
    }

    pub(crate) fn confine(&mut self, policy: &WritePolicy) {
        self.confinement = Some((policy.clone(), Guard::Watched));
    }

    /// For one run.
    pub(crate) fn sandbox(&self) -> Result<Option<Sandbox>> {
        self.confinement.as_ref().map(|(policy, guard)| Sandbox::new(policy, *guard)).transpose()
    }

    /// Has what cargo gives it lead to a copy of the workspace, where that has the same path.
    pub(crate) fn move_to(&mut self, workspace: &Utf8Path, copy: &Utf8Path) {
        let moved = |path: &std::path::Path| {
            let place = copy.as_std_path().join(path.strip_prefix(workspace).ok()?);
            place.exists().then_some(place)
        };
        self.launch.folder = moved(&self.launch.folder).unwrap_or_else(|| copy.into());
        for value in self.launch.variables.values_mut() {
            if let Some(place) = moved(value.as_ref()) {
                *value = place.display().to_string();
            }
        }
    }

    pub fn has_runner(&self) -> bool {
        !self.runner.is_empty()
    }

    /// A command that starts it as cargo would.
    pub(crate) fn command(&self) -> Command {
        let mut words = self.runner.iter().map(AsRef::as_ref).chain([self.path.as_os_str()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(&self.launch.folder).envs(&self.launch.variables);
        command
    }
}

/// The compiler's flags that cargo chose for one target.
#[derive(Clone, Debug, Default)]
pub(super) struct Configuration {
    pub(super) options: Vec<String>,
    pub(super) has_debug_assertions: bool,
}

impl Configuration {
    /// `others` are the features of the tested packages' plain builds, which may be their only ones.
    pub(super) fn of(
        artifact: &Artifact,
        others: &[String],
        from_script: Option<&Vec<String>>,
    ) -> Self {
        let features =
            artifact.features.iter().chain(others).map(|name| format!("feature={name:?}"));
        Self {
            options: features.chain(from_script.into_iter().flatten().cloned()).collect(),
            has_debug_assertions: artifact.profile.debug_assertions,
        }
    }
}

/// An example that `cargo test` runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Doctest {
    /// The path of its item, or `crate`. Where the item has several, `#1`, `#2` and so on follow.
    pub name: String,
    /// From the workspace's root.
    pub file: Utf8PathBuf,
    pub line: usize,
}

/// The doctests of one binary.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Program {
    pub(super) path: Utf8PathBuf,
    /// In the order of their names.
    pub(super) doctests: Vec<Doctest>,
    pub(super) source: String,
}

impl TestBinary {
    pub fn doctest(&self, name: &str) -> Option<&Doctest> {
        let doctests = &self.program.as_ref()?.doctests;
        doctests.binary_search_by(|it| it.name.as_str().cmp(name)).ok().map(|at| &doctests[at])
    }

    /// What it was compiled from, if it holds doctests.
    pub fn doctest_source(&self) -> Option<&str> {
        self.program.as_ref().map(|program| program.source.as_str())
    }

    /// The text of a line that a panic names, if that is in its doctests.
    pub fn doctest_line(&self, file: &Utf8Path, line: usize) -> Option<&str> {
        let mut lines = self.doctest_source().filter(|_| file.ends_with(FILE))?.lines();
        Some(lines.nth(line.saturating_sub(1)).unwrap_or_default())
    }
}
