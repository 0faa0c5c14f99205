//! Learns how cargo would start a test binary or rustdoc, by standing in for the runner or for rustdoc.
//!
//! The environment and the working folder depend on cargo's version, its configuration and build
//! scripts. Asking is the only way to get them right.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

const RUNNER_FLAG: &str = "--impish-describe-launch";
/// Cargo has no way to give a flag to each rustdoc that it starts.
const AS_RUSTDOC: &str = "IMPISH_AS_RUSTDOC";

/// One line of the runner's output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Launch {
    /// For a runner, the test binary comes first.
    pub(super) arguments: Vec<String>,
    pub(super) folder: PathBuf,
    /// Those that are not text can only have been inherited, and will be again.
    pub(super) variables: BTreeMap<String, String>,
}

/// Does the runner's work if cargo started this process as one. A program that uses the engine
/// calls this first, and exits when it returns true.
pub fn serve_as_runner() -> bool {
    let words = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut words = words.peekable();
    if words.next_if_eq(RUNNER_FLAG).is_none() && env::var_os(AS_RUSTDOC).is_none() {
        return false;
    }
    let as_text = |(name, value): (OsString, OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    let launch = Launch {
        arguments: words.collect(),
        folder: env::current_dir().unwrap_or_default(),
        variables: env::vars_os().filter_map(as_text).collect(),
    };
    println!("{}", serde_json::to_string(&launch).unwrap_or_default());
    true
}

pub(super) fn stand_in_for_rustdoc(cargo: &mut Command) -> Result<()> {
    cargo.env(AS_RUSTDOC, "1").env("RUSTDOC", this_program()?);
    Ok(())
}

pub(super) fn runner_name(triple: &str) -> String {
    format!("CARGO_TARGET_{}_RUNNER", triple.to_uppercase().replace(['-', '.'], "_"))
}

/// The variable overrides any runner of the user's, but cargo splits it at spaces.
pub(super) fn runner_variable(triple: &str) -> Result<Option<(String, String)>> {
    let program = this_program()?;
    let fits = !program.contains(char::is_whitespace);
    Ok(fits.then(|| (runner_name(triple), format!("{program} {RUNNER_FLAG}"))))
}

pub(super) fn runner_argument(triple: &str) -> Result<Option<String>> {
    let runner = toml::Value::from(vec![this_program()?, RUNNER_FLAG.to_owned()]);
    let is_needed = runner_variable(triple)?.is_none();
    Ok(is_needed.then(|| format!("--config=target.{triple:?}.runner={runner}")))
}

fn this_program() -> Result<String> {
    let path = env::current_exe()?;
    Ok(path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?.to_owned())
}
