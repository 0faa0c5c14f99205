//! The mutants of a workspace, as cargo-mutants defines them.

mod id;
mod settings;
mod sites;

use std::collections::HashSet;
use std::ops::Range;
use std::process::Command;

use anyhow::{Result, ensure};
use camino::Utf8PathBuf;
pub(crate) use id::identify;
pub use id::{ID_DIGITS, Identity, sites_in};
use impish_workspace::cargo::{self, Cargo, Place};
use impish_workspace::os::UserError;
use impish_workspace::process::{self, Finished, TempFolder};
use impish_workspace::scratch::instrumented::Change;
use impish_workspace::source::Position;
use serde::Deserialize;
pub(crate) use settings::Settings;

const SETTINGS: &str = "mutants.toml";
const INSTALL: &str = "install it with `cargo install --locked cargo-mutants@27.1.0`";

/// One small change to one file.
#[derive(Clone, Debug, Deserialize)]
pub struct Mutant {
    pub name: String,
    /// The package whose source it changes.
    pub package: String,
    /// From the workspace's root.
    pub file: Utf8PathBuf,
    pub span: Range<Position>,
    pub replacement: String,
    /// `None` outside functions.
    pub function: Option<Function>,
    /// What it is known by while the code around it changes.
    #[serde(skip)]
    pub identity: Identity,
    #[serde(rename = "genre")]
    pub(crate) operator: Operator,
}

/// The function that a mutant is in.
#[derive(Clone, Debug, Deserialize)]
pub struct Function {
    /// Such as `Lex<'a>::next`, without the file's own module path.
    #[serde(rename = "function_name")]
    pub name: String,
    pub span: Range<Position>,
}

/// A mutation operator: the kind of change. cargo-mutants calls it a genre.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub(crate) enum Operator {
    FnValue,
    #[serde(rename = "BinaryOperator")]
    Binary,
    #[serde(rename = "UnaryOperator")]
    Unary,
    MatchArm,
    MatchArmGuard,
    StructField,
    /// From a later cargo-mutants. It gets a build of its own.
    #[serde(other)]
    Unknown,
}

impl Operator {
    /// It goes into the ids that users have stored, so it must never change.
    fn name(self) -> &'static str {
        match self {
            Self::FnValue => "FnValue",
            Self::Binary => "BinaryOperator",
            Self::Unary => "UnaryOperator",
            Self::MatchArm => "MatchArm",
            Self::MatchArmGuard => "MatchArmGuard",
            Self::StructField => "StructField",
            Self::Unknown => "Unknown",
        }
    }
}

/// A mutant's name without its place.
pub fn change_of(name: &str) -> &str {
    name.split_once(": ").map_or(name, |(_, change)| change)
}

impl Mutant {
    /// Its name without its place.
    pub fn change(&self) -> &str {
        change_of(&self.name)
    }

    /// Whether it replaces a function's whole body, which is the easiest kind to notice.
    pub fn replaces_a_body(&self) -> bool {
        self.operator == Operator::FnValue
    }
}

/// cargo-mutants, on a copy of the workspace.
pub(crate) struct Tool<'a> {
    copy: Place<'a>,
    settings: Settings,
    /// It holds the settings as cargo-mutants is to see them, and what that writes.
    pub(crate) folder: TempFolder,
}

/// The version of cargo-mutants, which decides what the mutants are and what they are called.
pub fn mutants_version(cargo: &Cargo) -> Result<String> {
    let finished =
        process::run(cargo::command(&cargo.folder).args(["mutants", "--version"]), None)?;
    ensure!(finished.succeeded(), failure(&finished));
    Ok(finished.stdout)
}

/// The mutants of these packages, in a copy whose sources are still unchanged.
pub fn list_mutants(copy: Place<'_>, packages: &[String]) -> Result<Vec<Mutant>> {
    Tool::on(copy)?.list(packages)
}

impl<'a> Tool<'a> {
    pub(crate) fn on(copy: Place<'a>) -> Result<Self> {
        let settings = Settings::read(copy.root)?;
        let folder = TempFolder::new()?;
        fs_err::write(folder.path().join(SETTINGS), settings.for_listing()?)?;
        Ok(Self { copy, settings, folder })
    }

    /// The mutants of `packages`, each once.
    pub(crate) fn list(&self, packages: &[String]) -> Result<Vec<Mutant>> {
        let mut mutants = self.list_as_given(packages)?;
        let is_wanted = self.settings.name_filter()?;
        // A module that two targets declare is listed for each.
        let mut seen = HashSet::new();
        mutants.retain(|mutant| is_wanted(&mutant.name) && seen.insert(mutant.name.clone()));
        Ok(mutants)
    }

    pub(crate) fn list_as_given(&self, packages: &[String]) -> Result<Vec<Mutant>> {
        let finished = process::run(self.command(packages).args(["--list", "--json"]), None)?;
        ensure!(finished.succeeded(), failure(&finished));
        if finished.stdout.trim().is_empty() {
            return Ok(Vec::new());
        }
        serde_json::from_str(&finished.stdout).map_err(|error| {
            let message = format!("the list of this cargo-mutants can't be read: {error}");
            UserError::new(message, INSTALL).into()
        })
    }

    pub(crate) fn command(&self, packages: &[String]) -> Command {
        let mut command = cargo::command(self.copy.folder);
        command.args(["mutants", "--no-shuffle", "--colors=never", "--dir"]).arg(self.copy.root);
        command.arg("--config").arg(self.folder.path().join(SETTINGS));
        command.args(packages.iter().map(|package| format!("--package={package}")));
        command.env_remove("CARGO_MUTANTS_JOBS").env_remove("CARGO_MUTANTS_OUTPUT");
        command.env("CARGO_TERM_COLOR", "never");
        command
    }
}

fn failure(finished: &Finished) -> UserError {
    if finished.stderr.contains("no such command") {
        return UserError::new("cargo-mutants is not installed", INSTALL);
    }
    let help = format!("mend what it names; if it is not version 27, {INSTALL}");
    UserError::new("cargo-mutants can't list the mutants", help)
        .showing(&finished.stderr)
        .blaming_the_project()
}

impl<'a> From<&'a Mutant> for Change<'a> {
    fn from(Mutant { file, span, replacement, .. }: &'a Mutant) -> Self {
        Self { file, span, replacement }
    }
}
