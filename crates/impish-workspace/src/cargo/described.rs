//! What the stand-in for rustdoc says of one package's doctests.

use std::sync::Arc;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::Cargo;
use super::binary::{Configuration, Program, TestBinary};
use super::launch::Launch;
use super::target::TargetName;

/// rustdoc's own name for it.
pub(super) const CRATE: &str = "rust_out";
pub(super) const ORDERS: &str = "IMPISH_DOCTESTS";
pub(super) const RUSTDOC: &str = "RUSTDOC";

/// The line that the stand-in prints for a package.
#[derive(Serialize, Deserialize)]
pub(super) struct Described {
    pub(super) root: Utf8PathBuf,
    pub(super) launch: Launch,
    pub(super) programs: Vec<Program>,
}

impl Described {
    pub(super) fn into_binaries(mut self, cargo: &Cargo, ours: &[String]) -> Vec<TestBinary> {
        let package = self.launch.package();
        self.launch.keep_only_cargos(cargo, &[ours, &[RUSTDOC.into(), ORDERS.into()]].concat());
        let binary = |program: Program| TestBinary {
            package: package.clone(),
            target: TargetName::Doc,
            crate_name: CRATE.to_owned(),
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
