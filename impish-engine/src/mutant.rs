//! The mutants of a workspace, as cargo-mutants defines them.

mod id;
mod sites;

use std::collections::HashSet;
use std::ops::Range;
use std::process::Command;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use crate::process::{self, Finished};
use crate::source::Position;
use crate::{Refusal, cargo};
pub(crate) use id::identify;
pub use id::{ID_DIGITS, Identity, sites_in};

const INSTALL: &str = "install it with `cargo install --locked cargo-mutants@27.1.0`";

/// One small change to one file.
#[derive(Clone, Debug, Deserialize)]
pub struct Mutant {
    /// cargo-mutants' name for it.
    pub name: String,
    /// The package whose source it changes.
    pub package: String,
    /// From the workspace's root.
    pub file: Utf8PathBuf,
    /// The text that it replaces.
    pub span: Range<Position>,
    /// What it puts there.
    pub replacement: String,
    /// `None` outside functions.
    pub function: Option<Function>,
    /// What it is known by while the code around it changes.
    #[serde(skip)]
    pub identity: Identity,
    pub(crate) genre: Genre,
}

/// The function that a mutant is in.
#[derive(Clone, Debug, Deserialize)]
pub struct Function {
    /// Such as `Lex<'a>::next`, without the file's own module path.
    #[serde(rename = "function_name")]
    pub name: String,
    /// Where it stands.
    pub span: Range<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub(crate) enum Genre {
    FnValue,
    BinaryOperator,
    UnaryOperator,
    MatchArm,
    MatchArmGuard,
    StructField,
    /// From a later cargo-mutants. It gets a build of its own.
    #[serde(other)]
    Unknown,
}

impl Mutant {
    /// Its name without its place.
    pub fn change(&self) -> &str {
        self.name.split_once(": ").map_or(&self.name, |(_, change)| change)
    }

    /// Whether it replaces a function's whole body, which is the easiest kind to notice.
    pub fn replaces_a_body(&self) -> bool {
        self.genre == Genre::FnValue
    }
}

/// The mutants of `packages`, each once.
pub(crate) fn list(root: &Utf8Path, packages: &[String]) -> Result<Vec<Mutant>> {
    let mut mutants = list_as_given(root, packages)?;
    // A module that two targets declare is listed for each.
    let mut seen = HashSet::new();
    mutants.retain(|mutant| seen.insert(mutant.name.clone()));
    Ok(mutants)
}

pub(crate) fn list_as_given(root: &Utf8Path, packages: &[String]) -> Result<Vec<Mutant>> {
    let finished = process::run(command(root, packages).args(["--list", "--json"]), None)?;
    ensure!(finished.succeeded(), failure(&finished));
    if finished.stdout.trim().is_empty() {
        return Ok(Vec::new());
    }
    serde_json::from_str(&finished.stdout).map_err(|error| {
        Refusal::new(format!("the list of this cargo-mutants can't be read: {error}"), INSTALL)
            .into()
    })
}

pub(crate) fn command(root: &Utf8Path, packages: &[String]) -> Command {
    let mut command = cargo::command();
    command.args(["mutants", "--no-shuffle", "--colors=never", "--dir"]).arg(root);
    command.args(packages.iter().map(|package| format!("--package={package}")));
    command.env_remove("CARGO_MUTANTS_JOBS").env_remove("CARGO_MUTANTS_OUTPUT");
    command.env("CARGO_TERM_COLOR", "never");
    command
}

pub(crate) fn failure(finished: &Finished) -> Refusal {
    if finished.stderr.contains("no such command") {
        return Refusal::new("cargo-mutants is not installed", INSTALL);
    }
    let help = format!("mend what it names; if it is not version 27, {INSTALL}");
    Refusal::new(format!("cargo-mutants {}", finished.ending), help)
        .showing(&finished.stderr)
        .blaming_the_project()
}
