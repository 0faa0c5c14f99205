//! Doctests, as binaries that run one test at a time.
//!
//! rustdoc builds each doctest only to run it at once. So impish stands in for it in `cargo test --doc`,
//! has the real one print the examples, and compiles them with the flags that cargo gave.

mod examples;
mod program;
mod stand_in;

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
pub(super) use stand_in::serve;

use super::binary::{Configuration, TestBinary};
use super::launch::{Launch, this_program};
use super::{Build, Cargo, Place, TargetName};
use crate::process;

/// The name of the file that a doctest's own panics are reported in.
pub const FILE: &str = "impish-doctest.rs";
const ORDERS: &str = "IMPISH_DOCTESTS";
const RUSTDOC: &str = "RUSTDOC";

/// An example that `cargo test` runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Doctest {
    /// The path of its item, or `crate`. Where the item has several, `#1`, `#2` and so on follow.
    pub name: String,
    /// From the workspace's root.
    pub file: Utf8PathBuf,
    pub line: usize,
}

/// Where doctests are built to.
#[derive(Serialize, Deserialize)]
pub struct Output {
    pub folder: Utf8PathBuf,
    /// Rust code that each binary's source ends in.
    pub epilogue: String,
}

/// The doctests of one binary.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Program {
    path: Utf8PathBuf,
    /// In the order of their names.
    pub(super) doctests: Vec<Doctest>,
    source: String,
}

#[derive(Serialize, Deserialize)]
struct Orders {
    rustdoc: PathBuf,
    rustc: PathBuf,
    triple: String,
    packages: Vec<String>,
    /// Without it, they are only listed.
    output: Option<Output>,
}

/// The line that the stand-in prints for a package.
#[derive(Serialize, Deserialize)]
pub(super) struct Described {
    root: Utf8PathBuf,
    launch: Launch,
    programs: Vec<Program>,
}

impl Cargo {
    /// The chosen packages that have a library with doctests turned on.
    pub fn packages_with_doctests(&self) -> Vec<String> {
        let documented = self.chosen().filter(|it| it.targets.iter().any(|target| target.doctest));
        documented.map(|package| package.name.to_string()).collect()
    }

    /// For the doctests of `packages`. [`Build::read`] reads what it prints.
    pub fn doctest_command(
        &self,
        at: Place<'_>,
        packages: &[String],
        output: Option<Output>,
    ) -> Result<Command> {
        let build = &self.config.build;
        let orders = Orders {
            rustdoc: build.rustdoc.clone().unwrap_or("rustdoc".into()),
            rustc: build.rustc.clone().unwrap_or("rustc".into()),
            triple: self.triple.clone(),
            packages: packages.to_vec(),
            output,
        };
        // All the chosen packages are named, or else their features would be resolved anew.
        let mut command = self.test_command(at, &[&TargetName::Doc])?;
        command.env(RUSTDOC, this_program()?).env(ORDERS, serde_json::to_string(&orders)?);
        Ok(command)
    }

    /// Binaries that name the doctests of `packages`, and that can't be run.
    pub fn list_doctests(&self, packages: &[String]) -> Result<Vec<TestBinary>> {
        if packages.is_empty() {
            return Ok(Vec::new());
        }
        let finished =
            process::run(&mut self.doctest_command(self.place(), packages, None)?, None)?;
        Build::read(self, &finished, finished.succeeded(), &[])?.into_binaries()
    }
}

impl Described {
    pub(super) fn into_binaries(mut self, cargo: &Cargo, ours: &[String]) -> Vec<TestBinary> {
        let package = self.launch.package();
        self.launch.keep_only_cargos(cargo, &[ours, &[RUSTDOC.into(), ORDERS.into()]].concat());
        let binary = |program: Program| TestBinary {
            package: package.clone(),
            target: TargetName::Doc,
            crate_name: program::CRATE.to_owned(),
            source: self.root.clone(),
            path: program.path.clone(),
            configuration: Configuration::default(),
            runner: cargo.runner.clone(),
            launch: self.launch.clone(),
            confinement: None,
            program: Some(Arc::new(program)),
        };
        self.programs.into_iter().map(binary).collect()
    }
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
