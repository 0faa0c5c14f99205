//! The mutants of a workspace, as cargo-mutants defines them, and those of our own operators.

mod extended;
mod id;
mod settings;
mod sites;
pub(crate) mod syntax;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::process::Command;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
pub(crate) use id::identify;
pub use id::{ID_DIGITS, Identity, sites_in};
use impish_workspace::cargo::{self, Cargo, Place};
use impish_workspace::os::UserError;
use impish_workspace::process::{self, Finished, TempFolder};
use impish_workspace::scratch::instrumented::Change;
use impish_workspace::source::{Position, Source};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub(crate) use settings::Settings;

/// The name of the operator that replaces a whole body.
pub const BODY_OPERATOR: &str = "FnValue";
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
    /// Whether it is ours, and unknown to cargo-mutants.
    #[serde(skip)]
    pub is_extended: bool,
}

/// Which kinds of mutant there are.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Operators {
    /// Those of cargo-mutants.
    #[default]
    Standard,
    /// Ours too.
    Extended,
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
    /// A deleted statement. This and the rest are ours.
    Statement,
    /// A `?` that passes no error on.
    Try,
    Condition,
    Range,
    Literal,
    /// A method in place of its sibling.
    Method,
    /// A dropped adapter, such as `.rev()`.
    Adapter,
    /// Another value for a field of the struct that a function returns.
    Field,
    /// From a later cargo-mutants. It gets a build of its own.
    #[serde(other)]
    Unknown,
}

impl Operator {
    pub(crate) fn is_ours(self) -> bool {
        use Operator::*;
        matches!(self, Statement | Try | Condition | Range | Literal | Method | Adapter | Field)
    }

    /// It goes into the ids that users have stored, so it must never change.
    fn name(self) -> &'static str {
        match self {
            Self::FnValue => BODY_OPERATOR,
            Self::Binary => "BinaryOperator",
            Self::Unary => "UnaryOperator",
            Self::MatchArm => "MatchArm",
            Self::MatchArmGuard => "MatchArmGuard",
            Self::StructField => "StructField",
            Self::Statement => "Statement",
            Self::Try => "Try",
            Self::Condition => "Condition",
            Self::Range => "Range",
            Self::Literal => "Literal",
            Self::Method => "Method",
            Self::Adapter => "Adapter",
            Self::Field => "Field",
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

    /// The name of the operator that has made it, such as `BinaryOperator`.
    pub fn operator(&self) -> &'static str {
        self.operator.name()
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
pub fn list_mutants(
    copy: Place<'_>,
    packages: &[String],
    operators: Operators,
) -> Result<Vec<Mutant>> {
    Tool::on(copy)?.list(packages, operators)
}

impl<'a> Tool<'a> {
    pub(crate) fn on(copy: Place<'a>) -> Result<Self> {
        let settings = Settings::read(copy.root)?;
        let folder = TempFolder::new()?;
        fs_err::write(folder.path().join(SETTINGS), settings.for_listing()?)?;
        Ok(Self { copy, settings, folder })
    }

    /// The mutants of `packages`, each once.
    fn list(&self, packages: &[String], operators: Operators) -> Result<Vec<Mutant>> {
        let mut mutants = self.list_as_given(packages)?;
        if operators == Operators::Extended {
            let files = self.listed(packages, "--list-files")?;
            let read = |file: &Utf8Path| Source::read(&self.copy.root.join(file));
            let ours = extended::mutants(&files, read, &self.settings.skip_calls, &mutants)?;
            mutants = merged(mutants, ours);
        }
        let is_wanted = self.settings.name_filter()?;
        // A module that two targets declare is listed for each.
        let mut seen = HashSet::new();
        mutants.retain(|mutant| is_wanted(&mutant.name) && seen.insert(mutant.name.clone()));
        Ok(mutants)
    }

    pub(crate) fn list_as_given(&self, packages: &[String]) -> Result<Vec<Mutant>> {
        self.listed(packages, "--list")
    }

    fn listed<T: DeserializeOwned>(&self, packages: &[String], flag: &str) -> Result<Vec<T>> {
        let finished = process::run(self.command(packages).args([flag, "--json"]), None)?;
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

/// By file and place. A function keeps the name that cargo-mutants spells for it.
fn merged(mut standard: Vec<Mutant>, mut ours: Vec<Mutant>) -> Vec<Mutant> {
    let functions = standard.iter().filter_map(|it| Some((&it.file, it.function.as_ref()?)));
    let functions =
        HashMap::<_, _>::from_iter(functions.map(|(file, it)| ((file, it.span.end), it)));
    for Mutant { name, file, function, .. } in &mut ours {
        let Some(own) = function else { continue };
        if let Some(&theirs) = functions.get(&(&*file, own.span.end)) {
            if let Some(start) =
                name.rfind(&format!(" {}", own.name)).filter(|_| own.name != theirs.name)
            {
                name.replace_range(start + 1..start + 1 + own.name.len(), &theirs.name);
            }
            *own = theirs.clone();
        }
    }
    standard.append(&mut ours);
    standard.sort_by(|a, b| (&a.file, a.span.start).cmp(&(&b.file, b.span.start)));
    standard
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
