//! Reads what a build printed: test binaries and diagnostics.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io::Read;
use std::process::Command;
use std::{env, fmt};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, CompilerMessage, Message, Package, Target};
use serde::Deserialize;

use super::Cargo;
use super::cfg::Configuration;
use super::launch::{Launch, runner_name};
use crate::Refusal;
use crate::process::{Ending, Finished};
use crate::sandbox::{Guard, Permits, Sandbox};

/// A test executable that runs under libtest.
#[derive(Clone, Debug)]
pub struct TestBinary {
    /// Its package's name.
    pub package: String,
    /// Its target within the package.
    pub target: TargetName,
    /// The name that its `module_path!()` starts with.
    pub crate_name: String,
    /// Its crate root.
    pub source: Utf8PathBuf,
    /// The executable.
    pub path: Utf8PathBuf,
    /// What it was compiled with.
    pub(super) configuration: Configuration,
    runner: Vec<OsString>,
    launch: Launch,
    /// Where it may write, and how it is held to that. `None` for the user's own tests.
    confinement: Option<(Permits, Guard)>,
}

/// A target as users write it: `lib`, `bin:<name>` or a test target's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TargetName {
    /// The library's unit tests.
    Lib,
    /// A binary's unit tests.
    Bin(String),
    /// An integration test.
    Test(String),
    /// An example with `test = true`.
    Example(String),
    /// A benchmark with `test = true`.
    Bench(String),
}

/// Names a test across builds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestId {
    /// Its package's name.
    pub package: String,
    /// Its target within the package.
    pub target: TargetName,
    /// libtest's name for it.
    pub name: String,
}

pub(crate) struct Build {
    pub(crate) ending: Ending,
    /// `None` when the build failed.
    pub(crate) binaries: Option<Vec<TestBinary>>,
    pub(crate) messages: Vec<CompilerMessage>,
    pub(crate) packages: Vec<BuiltPackage>,
    pub(crate) stderr: String,
}

/// A package that a build has compiled.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BuiltPackage {
    pub(crate) folder: Utf8PathBuf,
    pub(crate) name: String,
}

impl TestBinary {
    /// Its test with this name.
    pub fn test(&self, name: String) -> TestId {
        TestId { package: self.package.clone(), target: self.target.clone(), name }
    }

    /// The same for a run in which none of our changes is active. Later runs may write where it does.
    pub fn unchanged(&self) -> Self {
        let confinement = self.confinement.clone().map(|(permits, _)| (permits, Guard::Learning));
        Self { confinement, ..self.clone() }
    }

    /// A folder that its tests may write to.
    pub fn temporary_folder(&self) -> std::path::PathBuf {
        self.confinement.as_ref().map_or_else(env::temp_dir, |it| it.0.temporary_folder().into())
    }

    pub(crate) fn confine(&mut self, permits: &Permits) {
        self.confinement = Some((permits.clone(), Guard::Watched));
    }

    /// For one run.
    pub(crate) fn sandbox(&self) -> Result<Option<Sandbox>> {
        self.confinement.as_ref().map(|(permits, guard)| Sandbox::new(permits, *guard)).transpose()
    }

    /// Has what cargo gives it lead to a copy of the workspace, where that has the same path.
    pub(crate) fn move_to(&mut self, workspace: &Utf8Path, copy: &Utf8Path) {
        let moved = |path: &std::path::Path| {
            let place = copy.as_std_path().join(path.strip_prefix(workspace).ok()?);
            place.exists().then_some(place)
        };
        self.launch.folder = moved(&self.launch.folder).unwrap_or_else(|| copy.into());
        for value in self.launch.variables.values_mut() {
            if let Some(place) = moved(value.as_ref()) {
                *value = place.display().to_string();
            }
        }
    }

    pub(crate) fn has_runner(&self) -> bool {
        !self.runner.is_empty()
    }

    /// A command that starts it as cargo would.
    pub(crate) fn command(&self) -> Command {
        let mut words = self.runner.iter().map(AsRef::as_ref).chain([self.path.as_os_str()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(&self.launch.folder).envs(&self.launch.variables);
        command
    }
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
    pub(crate) fn read(
        cargo: &Cargo,
        finished: &Finished,
        succeeded: bool,
        ours: &[String],
    ) -> Result<Self> {
        let (mut artifacts, mut messages, mut launches) = (Vec::new(), Vec::new(), HashMap::new());
        let (mut scripts, mut untested) = (HashMap::new(), Vec::new());
        let mut packages = BTreeSet::new();
        let own = cargo.metadata.packages.iter().filter(|it| cargo.packages.contains(&it.name));
        let is_own = |found: &Artifact| {
            let mut targets = own.clone().flat_map(|package| &package.targets);
            let is_named =
                targets.any(|target| target.name == found.target.name && !target.is_custom_build());
            // In the scratch copy, a package has another id.
            is_named && found.package_id.repr.starts_with("path+")
        };
        for line in finished.stdout.lines() {
            if let Ok(launch) = serde_json::from_str::<Launch>(line) {
                launches.extend(launch.arguments.first().cloned().map(|path| (path, launch)));
                continue;
            }
            let message = serde_json::from_str(line);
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
        let mut binaries = Vec::new();
        for artifact in artifacts.iter().filter(|_| succeeded) {
            let Some(path) = &artifact.executable else { continue };
            let help = "remove that file, and cargo will build it again";
            let damaged = Refusal::new(format!("the test binary {path} is cut short"), help);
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
        let (packages, stderr) = (Vec::from_iter(packages), finished.stderr.clone());
        Ok(Self { ending: finished.ending, binaries, messages, packages, stderr })
    }

    pub(crate) fn errors(&self) -> impl Iterator<Item = &CompilerMessage> {
        self.messages.iter().filter(|found| found.message.level == DiagnosticLevel::Error)
    }

    pub(crate) fn into_binaries(mut self) -> Result<Vec<TestBinary>> {
        let binaries = self.binaries.take();
        let failure = || self.failure("the tests don't build", "mend the errors");
        ensure!(binaries.is_some(), failure().blaming_the_project());
        Ok(binaries.unwrap_or_default())
    }

    pub(crate) fn failure(&self, message: &str, help: &str) -> Refusal {
        let mut output = Vec::new();
        for rendered in self.errors().filter_map(|error| error.message.rendered.as_deref()) {
            // A library is compiled twice, with and without its unit tests.
            if !output.contains(&rendered) {
                output.push(rendered);
            }
        }
        let cargo_says = self.stderr.find("error").map_or(&*self.stderr, |at| &self.stderr[at..]);
        Refusal::new(message, help).showing(output.concat() + cargo_says)
    }
}

/// It would pass for one without tests. An ELF file ends with the table that its header points to.
fn is_cut_short(path: &Utf8Path) -> Result<bool> {
    let (mut file, mut header) = (fs_err::File::open(path)?, [0; 64]);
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
    let package = launch.variables.get("CARGO_PKG_NAME").cloned().unwrap_or_default();
    // What we set for the build is not for the tests, which may run cargo themselves.
    let runners = Vec::from_iter(cargo.triples().into_iter().map(runner_name));
    let ours = cargo.variables.iter().map(|(name, _)| name).chain(ours).chain(&runners);
    for name in ours.map(String::as_str).chain(["CARGO_TERM_COLOR", "PWD", "TMPDIR", "TMP", "TEMP"])
    {
        launch.variables.remove(name);
    }
    launch.variables.retain(|name, value| env::var(name).as_ref() != Ok(value));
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
    }))
}

impl TargetName {
    /// Of a target of cargo's metadata.
    pub fn of(target: &Target) -> Self {
        let name = target.name.clone();
        match () {
            () if target.is_bin() => Self::Bin(name),
            () if target.is_test() => Self::Test(name),
            () if target.is_example() => Self::Example(name),
            () if target.is_bench() => Self::Bench(name),
            () => Self::Lib,
        }
    }

    /// What selects it on cargo's command line.
    pub(super) fn flag(&self) -> String {
        match self {
            Self::Lib => "--lib".into(),
            Self::Bin(name) => format!("--bin={name}"),
            Self::Test(name) => format!("--test={name}"),
            Self::Example(name) => format!("--example={name}"),
            Self::Bench(name) => format!("--bench={name}"),
        }
    }
}

impl fmt::Display for TargetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lib => write!(f, "lib"),
            Self::Bin(name) => write!(f, "bin:{name}"),
            Self::Test(name) => write!(f, "{name}"),
            Self::Example(name) => write!(f, "example:{name}"),
            Self::Bench(name) => write!(f, "bench:{name}"),
        }
    }
}

/// Cargo's metadata leaves `harness` out.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    lib: Option<ManifestTarget>,
    bin: Vec<ManifestTarget>,
    test: Vec<ManifestTarget>,
    example: Vec<ManifestTarget>,
    bench: Vec<ManifestTarget>,
}

#[derive(Deserialize)]
struct ManifestTarget {
    name: Option<String>,
    harness: Option<bool>,
}

impl Cargo {
    /// Whether `cargo test` has libtest run the tests of this target, with these flags.
    pub fn runs_tests_of(&self, package: &Package, target: &Target) -> bool {
        let (on, manifest) = (self.features_of(package), Manifest::read(&package.manifest_path));
        target.test
            && target.required_features.iter().all(|name| on.contains(name) || name.contains('/'))
            && manifest.is_ok_and(|manifest| manifest.has_harness(&TargetName::of(target)))
    }
}

impl Manifest {
    fn read(path: &Utf8Path) -> Result<Self> {
        toml::from_str(&fs_err::read_to_string(path)?)
            .with_context(|| format!("{path} can't be read"))
    }

    fn has_harness(&self, target: &TargetName) -> bool {
        let (declared, name) = match target {
            TargetName::Lib => (self.lib.as_slice(), None),
            TargetName::Bin(name) => (&*self.bin, Some(name)),
            TargetName::Test(name) => (&*self.test, Some(name)),
            TargetName::Example(name) => (&*self.example, Some(name)),
            TargetName::Bench(name) => (&*self.bench, Some(name)),
        };
        let found = declared.iter().find(|found| name.is_none() || found.name.as_ref() == name);
        found.and_then(|found| found.harness).unwrap_or(true)
    }
}
