//! Learns how cargo would start a test binary, by standing in for the runner.
//!
//! The environment and the working folder depend on cargo's version, its configuration and build
//! scripts. Asking is the only way to get them right.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Cargo;

const RUNNER_FLAG: &str = "--impish-describe-launch";

/// One line of the runner's output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Launch {
    /// The test binary comes first.
    pub(super) arguments: Vec<String>,
    pub(super) folder: PathBuf,
    /// Those that are not text can only have been inherited, and will be again.
    pub(super) variables: BTreeMap<String, String>,
}

/// `None` unless cargo has started this process as the runner.
pub(super) fn serve() -> Option<ExitCode> {
    let mut words = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    words.next().filter(|first| first == RUNNER_FLAG)?;
    println!("{}", serde_json::to_string(&Launch::here(words.collect())).unwrap_or_default());
    Some(ExitCode::SUCCESS)
}

impl Launch {
    /// As this process has been started.
    pub(super) fn here(arguments: Vec<String>) -> Self {
        let as_text = |(name, value): (OsString, OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let variables = env::vars_os().filter_map(as_text).collect();
        Self { arguments, folder: env::current_dir().unwrap_or_default(), variables }
    }

    pub(super) fn package(&self) -> String {
        self.variables.get("CARGO_PKG_NAME").cloned().unwrap_or_default()
    }

    /// What we set for the build is not for the tests, which may run cargo themselves.
    pub(super) fn keep_only_cargos(&mut self, cargo: &Cargo, ours: &[String]) {
        let runners = Vec::from_iter(cargo.triples().into_iter().map(runner_name));
        let ours = cargo.variables.iter().map(|(name, _)| name).chain(ours).chain(&runners);
        for name in
            ours.map(String::as_str).chain(["CARGO_TERM_COLOR", "PWD", "TMPDIR", "TMP", "TEMP"])
        {
            self.variables.remove(name);
        }
        self.variables.retain(|name, value| env::var(name).as_ref() != Ok(value));
    }
}

fn runner_name(triple: &str) -> String {
    format!("CARGO_TARGET_{}_RUNNER", triple.to_uppercase().replace(['-', '.'], "_"))
}

/// These override any runner of the user's, but cargo splits them at spaces.
pub(super) fn runner_variables(triples: &BTreeSet<&str>) -> Result<Vec<(String, String)>> {
    let program = this_program()?;
    let fitting = triples.iter().filter(|_| !program.contains(char::is_whitespace));
    Ok(fitting.map(|triple| (runner_name(triple), format!("{program} {RUNNER_FLAG}"))).collect())
}

/// For a program whose path has spaces.
pub(super) fn runner_arguments(triples: &BTreeSet<&str>) -> Result<Vec<String>> {
    let program = this_program()?;
    let needed = triples.iter().filter(|_| program.contains(char::is_whitespace));
    let runner = toml::Value::from(vec![&*program, RUNNER_FLAG]);
    Ok(needed.map(|triple| format!("--config=target.{triple:?}.runner={runner}")).collect())
}

pub(super) fn this_program() -> Result<String> {
    let path = env::current_exe()?;
    Ok(path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?.to_owned())
}
