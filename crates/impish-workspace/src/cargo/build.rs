//! Reads what a build printed: test binaries and diagnostics.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use cargo_metadata::{Artifact, CompilerMessage, Message};

use super::Cargo;
use super::binary::{Configuration, TestBinary};
use super::described::Described;
use super::inputs::BuildInputs;
use super::launch::Launch;
use super::target::{Manifest, TargetName};
use crate::os::UserError;
use crate::process::{Ending, Finished};

pub struct Build {
    pub ending: Ending,
    /// `None` when the build failed.
    pub binaries: Option<Vec<TestBinary>>,
    pub messages: Vec<CompilerMessage>,
    pub packages: Vec<BuiltPackage>,
    pub inputs: BuildInputs,
    pub stderr: String,
}

/// A package that a build has compiled.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct BuiltPackage {
    pub folder: Utf8PathBuf,
    pub name: String,
}

impl BuiltPackage {
    /// An id ends in `/folder#name@version`, or in `/name#version` where the two are alike.
    fn of(artifact: &Artifact) -> Self {
        let (source, rest) = artifact.package_id.repr.rsplit_once('#').unwrap_or_default();
        let last_folder = source.split('?').next().and_then(|path| path.rsplit('/').next());
        let name = rest.split_once('@').map(|(name, _)| name).or(last_folder);
        Self {
            folder: artifact.manifest_path.with_file_name(""),
            name: name.unwrap_or_default().to_owned(),
        }
    }
}

impl Build {
    /// `ours` names variables that were set for the build alone, besides `cargo`'s own.
    pub fn read(
        cargo: &Cargo,
        finished: &Finished,
        succeeded: bool,
        ours: &[String],
    ) -> Result<Self> {
        let mut artifacts = Vec::new();
        let mut binaries = Vec::new();
        let mut messages = Vec::new();
        let mut launches = HashMap::new();
        let (mut scripts, mut untested) = (HashMap::new(), Vec::new());
        let mut packages = BTreeSet::new();
        let mut inputs = BuildInputs::default();

        let is_own = |found: &Artifact| {
            let mut targets = cargo.chosen().flat_map(|package| &package.targets);
            let is_named =
                targets.any(|target| target.name == found.target.name && !target.is_custom_build());
            // In the scratch copy, a package has another id.
            is_named && found.package_id.repr.starts_with("path+")
        };
        for line in finished.stdout.lines() {
            if let Ok(launch) = serde_json::from_str::<Launch>(line) {
                launches.extend(launch.arguments.first().cloned().map(|path| (path, launch)));
                continue;
            } else if let Ok(described) = serde_json::from_str::<Described>(line) {
                binaries.extend(described.into_binaries(cargo, ours));
                continue;
            }
            let message = serde_json::from_str(line).inspect(|message| inputs.note(message));
            if let Ok(Message::CompilerArtifact(found)) = &message {
                packages.insert(BuiltPackage::of(found));
            }
            match message {
                Ok(Message::CompilerArtifact(found)) if found.profile.test => artifacts.push(found),
                Ok(Message::CompilerArtifact(found)) if is_own(&found) => {
                    untested.extend(found.features)
                }
                Ok(Message::BuildScriptExecuted(run)) => {
                    _ = scripts.insert(run.package_id, run.cfgs)
                }
                Ok(Message::CompilerMessage(message)) => messages.push(message),
                _ => {}
            }
        }
        for artifact in artifacts.iter().filter(|_| succeeded) {
            let Some(path) = &artifact.executable else { continue };
            let help = "remove that file, and cargo will build it again";
            let damaged = UserError::new(format!("the test binary {path} is cut short"), help);
            ensure!(!is_cut_short(path)?, damaged);
            let launch = launches.get(path.as_str());
            let launch = launch.with_context(|| format!("cargo didn't say how to start {path}"))?;
            let configuration =
                Configuration::of(artifact, &untested, scripts.get(&artifact.package_id));
            binaries.extend(test_binary(cargo, artifact, configuration, launch.clone(), ours)?);
        }
        binaries.sort_by(|a, b| (&a.package, &a.target).cmp(&(&b.package, &b.target)));
        binaries.dedup_by(|a, b| a.path == b.path);
        let binaries = succeeded.then_some(binaries);
        let packages = Vec::from_iter(packages);
        let stderr = finished.stderr.clone();
        Ok(Self { ending: finished.ending, binaries, messages, packages, inputs, stderr })
    }

    pub fn errors(&self) -> impl Iterator<Item = &CompilerMessage> {
        self.messages.iter().filter(|found| found.message.level == DiagnosticLevel::Error)
    }

    pub fn into_binaries(self) -> Result<Vec<TestBinary>> {
        match self.binaries {
            Some(binaries) => Ok(binaries),
            None => Err(self
                .failure("the tests don't build", "mend the errors")
                .blaming_the_project()
                .into()),
        }
    }

    pub fn failure(&self, message: &str, help: &str) -> UserError {
        let mut output = Vec::new();
        for rendered in self.errors().filter_map(|error| error.message.rendered.as_deref()) {
            // A library is compiled twice, with and without its unit tests.
            if !output.contains(&rendered) {
                output.push(rendered);
            }
        }
        let cargo_says = self.stderr.find("error").map_or(&*self.stderr, |at| &self.stderr[at..]);
        UserError::new(message, help).showing(output.concat() + cargo_says)
    }
}

/// It would pass for one without tests. An ELF file ends with the table that its header points to.
fn is_cut_short(path: &Utf8Path) -> Result<bool> {
    let mut file = fs_err::File::open(path)?;
    let mut header = [0; 64];
    if file.read_exact(&mut header).is_err() {
        return Ok(true);
    }
    let number = |at: usize, len: usize| {
        header[at..at + len].iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
    };
    let end = number(0x28, 8).saturating_add(number(0x3a, 2) * number(0x3c, 2));
    Ok(header.starts_with(b"\x7fELF\x02\x01") && file.metadata()?.len() < end)
}

/// `None` for a target with `harness = false`.
fn test_binary(
    cargo: &Cargo,
    artifact: &Artifact,
    configuration: Configuration,
    mut launch: Launch,
    ours: &[String],
) -> Result<Option<TestBinary>> {
    let target = TargetName::of(&artifact.target);
    if !Manifest::read(&artifact.manifest_path)?.has_harness(&target) {
        return Ok(None);
    }
    let package = launch.package();
    launch.keep_only_cargos(cargo, ours);
    let is_for_the_host = cargo.triple != cargo.host && artifact.target.is_proc_macro();
    Ok(Some(TestBinary {
        package,
        target,
        crate_name: artifact.target.name.replace('-', "_"),
        source: artifact.target.src_path.clone(),
        path: artifact.executable.clone().unwrap_or_default(),
        configuration,
        runner: if is_for_the_host { Vec::new() } else { cargo.runner.clone() },
        launch,
        confinement: None,
        program: None,
    }))
}

pub(super) fn messages(finished: &Finished) -> impl Iterator<Item = Message> {
    finished.stdout.lines().filter_map(|line| serde_json::from_str(line).ok())
}

pub(super) fn errors(finished: &Finished) -> impl Iterator<Item = Diagnostic> {
    messages(finished).filter_map(|message| match message {
        Message::CompilerMessage(it) if it.message.level == DiagnosticLevel::Error => {
            Some(it.message)
        }
        _ => None,
    })
}
