//! Stands between cargo and the compiler for the workspace's own crates.
//!
//! Setting `RUSTFLAGS` would replace the flags that cargo works out from its configuration. This way
//! ours are added to them, and rustdoc can be given just what the compiler gets.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::launch::this_program;

/// sccache tells builds apart by the variables that start so.
const ORDERS: &str = "CARGO_IMPISH_WRAPPER";
/// The flags that decide which code is compiled, and how. Each takes a value.
const SHARED_WITH_RUSTDOC: [&str; 11] = [
    "--crate-name",
    "--crate-type",
    "--edition",
    "--cfg",
    "--check-cfg",
    "--extern",
    "--target",
    "--sysroot",
    "-L",
    "-C",
    "-Z",
];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Orders {
    /// They come before cargo's own.
    pub(super) flags: Vec<String>,
    /// The user's own wrapper.
    pub(super) inner: Option<PathBuf>,
    /// The call that has this argument may use the compiler's `-Z` flags.
    pub(super) unstable_with: Option<String>,
    /// It runs beside that call.
    pub(super) rustdoc: Option<Rustdoc>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Rustdoc {
    pub(super) program: PathBuf,
    pub(super) crate_root: PathBuf,
    pub(super) flags: Vec<String>,
    /// Those of the compiler's that it doesn't get.
    pub(super) without: Vec<String>,
}

impl Orders {
    /// What cargo is to be started with.
    pub(super) fn variables(&self) -> Result<[(String, String); 2]> {
        let orders = serde_json::to_string(self)?;
        Ok([("RUSTC_WORKSPACE_WRAPPER".into(), this_program()?), (ORDERS.into(), orders)])
    }

    /// The same, where they are about a crate from outside the workspace.
    pub(super) fn variables_for_every_crate(&self) -> Result<[(String, String); 2]> {
        let [(_, program), orders] = self.variables()?;
        Ok([("RUSTC_WRAPPER".into(), program), orders])
    }

    fn follow(&self, mut words: impl Iterator<Item = OsString>) -> Result<ExitCode> {
        let compiler = words.next().unwrap_or_default();
        let arguments = Vec::from_iter(words);
        let mut rustc = Command::new(self.inner.as_ref().map_or(&*compiler, |it| it.as_os_str()));
        rustc.args(self.inner.iter().map(|_| &compiler)).args(&self.flags).args(&arguments);
        let mut documenting = None;
        if self.unstable_with.as_ref().is_some_and(|word| arguments.iter().any(|it| it == &**word))
        {
            // Set for cargo, this would make it run many build scripts again.
            let name = env::var_os("CARGO_CRATE_NAME").unwrap_or_default();
            rustc.env("RUSTC_BOOTSTRAP", &name);
            if let Some(rustdoc) = &self.rustdoc {
                let mut command = rustdoc.command(&arguments)?;
                command.env("RUSTC_BOOTSTRAP", &name).stderr(Stdio::piped());
                documenting = Some(command.spawn().context("rustdoc can't be started")?);
            }
        }
        let mut status = rustc.status().context("the compiler can't be started")?;
        let documented = documenting.map(|child| child.wait_with_output()).transpose()?;
        if let Some(failed) = documented.filter(|it| status.success() && !it.status.success()) {
            std::io::stderr().write_all(&failed.stderr)?;
            status = failed.status;
        }
        let code = status.code().with_context(|| format!("the compiler ended with {status}"))?;
        Ok(ExitCode::from(u8::try_from(code).unwrap_or(1)))
    }
}

impl Rustdoc {
    fn command(&self, arguments: &[OsString]) -> Result<Command> {
        let mut command = Command::new(&self.program);
        let folder = env::current_dir()?;
        let mut words = arguments.iter().map(|word| word.to_string_lossy());
        while let Some(word) = words.next() {
            let word = word
                .strip_prefix("--codegen")
                .map_or(word.to_string(), |rest| format!("-C{}", rest.trim_start_matches('=')));
            let Some(flag) = SHARED_WITH_RUSTDOC.iter().find(|flag| word.starts_with(**flag))
            else {
                command.args(Some(&word).filter(|it| folder.join(it) == self.crate_root));
                continue;
            };
            let value = (word == *flag).then(|| words.next()).flatten();
            let is_for_rustc = value.as_ref().is_some_and(|it| it.starts_with("incremental"));
            if !is_for_rustc && !self.without.contains(&word) {
                command.arg(word).args(value.as_deref());
            }
        }
        command.args(&self.flags).env_remove("CARGO_MAKEFLAGS");
        Ok(command)
    }
}

/// `None` unless cargo has started this process in place of the compiler.
pub(super) fn serve() -> Option<ExitCode> {
    let orders: Orders = serde_json::from_str(&env::var(ORDERS).ok()?).ok()?;
    Some(orders.follow(env::args_os().skip(1)).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    }))
}
