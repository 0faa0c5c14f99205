//! Doctests, as binaries that run one test at a time.
//!
//! rustdoc builds each doctest only to run it at once. So impish stands in for it in `cargo test --doc`,
//! has the real one print the examples, and compiles them with the flags that cargo gave.

mod examples;
mod program;
mod stand_in;

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
pub(super) use stand_in::serve;

pub use super::binary::{Doctest, FILE};
use super::binary::{Program, TestBinary};
use super::described::{Described, ORDERS, RUSTDOC};
use super::launch::this_program;
use super::{Build, Cargo, Place, TargetName};
use crate::process;

/// Where doctests are built to.
#[derive(Serialize, Deserialize)]
pub struct Output {
    pub folder: Utf8PathBuf,
    /// Rust code that each binary's source ends in.
    pub epilogue: String,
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
