//! Asks the compiler which `cfg` predicates hold in a build.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Result, ensure};
use camino::Utf8Path;
use cargo_metadata::Message;
use cargo_metadata::diagnostic::Diagnostic;

use super::Cargo;
use super::binary::TestBinary;
use super::build::messages;
use crate::os::UserError;
use crate::process::{self, TempFolder};
use crate::source::{Source, is_too_deep};

const HOLDS: &str = "impish-holds";
/// Cargo compiles the predicates as a package, so that they get the flags that it gives any other.
const MANIFEST: &str =
    "package = { name = 'when', edition = '2021' }\nlib.path = 'when.rs'\n[workspace]";

/// What the compiler makes of a predicate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Truth {
    Holds,
    Fails,
    /// It doesn't, and names something that nothing declares. A build script or a flag may yet set it.
    Unknown(String),
    /// It can't be read, or is a slip that no build would make true.
    Wrong(String),
}

impl Cargo {
    /// A feature is on if it is on for any of `binaries`.
    pub fn evaluate(&self, predicates: &[&str], binaries: &[TestBinary]) -> Result<Vec<Truth>> {
        let mut truths = vec![Truth::Fails; predicates.len()];
        let mut source = String::new();
        for (predicate, truth) in predicates.iter().zip(&mut truths) {
            // As tokens, no predicate can reach out of its brackets or its line.
            match Source::new(predicate).tokens() {
                Ok(tokens) => source += &format!("#[cfg({tokens})] compile_error!({HOLDS:?});\n"),
                Err(error) => {
                    let reason = is_too_deep(&error).then(|| error.to_string());
                    *truth =
                        Truth::Wrong(reason.unwrap_or("its brackets or quotes don't match".into()));
                    source.push('\n');
                }
            }
        }
        let folder = TempFolder::new()?;
        fs_err::write(folder.path().join("when.rs"), source)?;
        fs_err::write(folder.path().join("Cargo.toml"), MANIFEST)?;
        let finished = process::run(&mut self.rustc_as_for(binaries, folder.path()), None)?;
        let said = messages(&finished).filter_map(|message| match message {
            Message::CompilerMessage(it) => Some(it.message),
            _ => None,
        });
        let mut is_answered = finished.succeeded();
        for Diagnostic { message, spans, children, code, .. } in said {
            let line = spans.iter().find(|span| span.is_primary).map(|span| span.line_start - 1);
            let Some(truth) = line.and_then(|line| truths.get_mut(line)) else { continue };
            let is_undeclared = code.is_some_and(|code| code.code == "unexpected_cfgs");
            let is_near = children.iter().any(|help| help.message.contains("similar"));
            is_answered = true;
            *truth = match &truth {
                Truth::Wrong(_) => continue,
                _ if message == HOLDS => Truth::Holds,
                _ if !is_undeclared || is_near || message.contains("value") => {
                    Truth::Wrong(message)
                }
                Truth::Holds => continue,
                _ => Truth::Unknown(message),
            };
        }
        let help = "see that rustc works with the project's flags";
        let failure = UserError::new("the compiler can't evaluate `when`", help);
        ensure!(is_answered, failure.showing(finished.stderr));
        Ok(truths)
    }

    fn rustc_as_for(&self, binaries: &[TestBinary], package: &Utf8Path) -> Command {
        let built = binaries.iter().map(|binary| &binary.configuration);
        let options: BTreeSet<_> = built.clone().flat_map(|found| &found.options).collect();
        let checks =
            if built.clone().any(|found| found.has_debug_assertions) { "on" } else { "off" };
        let features = self.metadata.packages.iter().flat_map(|package| package.features.keys());
        let features: Vec<_> = features.map(|name| format!("{name:?}")).collect();
        let names = options.iter().map(|option| option.split('=').next().unwrap_or_default());
        let declared = names.filter(|name| *name != "feature").chain(["docsrs", "test"]);
        let mut rustc = super::command(&self.folder);
        rustc
            .envs(super::folder_variables(&package.join("target")))
            .args(["rustc", "--profile=check", "--message-format=json", "--color=never"])
            .args(self.flags.offline.then_some("--offline"))
            .args(self.flags.target.iter().map(|target| format!("--target={target}")))
            .arg(format!("--manifest-path={}", package.join("Cargo.toml")))
            .args(["--", "--cfg=test", &format!("-Cdebug-assertions={checks}")])
            .args(options.iter().map(|option| format!("--cfg={option}")))
            .args(declared.map(|name| format!("--check-cfg=cfg({name}, values(any()))")))
            .arg(format!("--check-cfg=cfg(feature, values({}))", features.join(",")))
            .arg("--force-warn=unexpected_cfgs");
        rustc
    }
}
