//! Everything that is asked of cargo.

mod binary;
mod build;
mod cfg;
pub mod config;
mod describe;
mod described;
pub mod doctests;
mod features;
mod graph;
mod inputs;
mod inspect;
mod launch;
pub mod libtest;
mod nesting;
mod target;
mod wrapper;

use std::collections::BTreeSet;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
pub use binary::TestBinary;
pub use build::{Build, BuiltPackage};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{DependencyKind, Metadata, Package};
pub use cfg::Truth;
pub use describe::{AS_MIR, Description};
pub use graph::Graph;
pub use inputs::BuildInputs;
pub use inspect::{CHECKED, Crate, Library};
pub use nesting::check_nesting;
pub use target::{TargetName, TestId, is_test_target};
use wrapper::Orders;

use crate::os::UserError;
use crate::process;

/// The flags that are handed on to cargo.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
    pub target: Option<String>,
    pub profile: Option<String>,
    pub locked: bool,
    pub offline: bool,
}

/// A workspace's root, and the folder that cargo is started in for it.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub root: &'a Utf8Path,
    pub folder: &'a Path,
}

/// Some packages of a workspace, and how to build their tests.
#[derive(Clone)]
pub struct Cargo {
    /// The workspace, without its dependencies.
    pub metadata: Metadata,
    /// The names of the packages whose tests are built.
    pub packages: Vec<String>,
    /// Variables that every build gets.
    pub variables: Vec<(String, String)>,
    pub flags: Flags,
    /// Where cargo is started, which decides the configuration that it reads.
    pub folder: PathBuf,
    /// The triple that tests are built for.
    pub triple: String,
    /// The triple that a procedural macro's tests are built for.
    host: String,
    /// The program and arguments that the user has cargo start tests with.
    pub(crate) runner: Vec<std::ffi::OsString>,
    config: cargo_config2::Config,
    /// What the compiler says of its version, .
    compiler: String,
}

/// Does the work of a test runner, the compiler or rustdoc, if cargo has started this process as one. A
/// program that uses this crate calls this first, and exits with the code that it returns.
pub fn serve() -> Option<ExitCode> {
    launch::serve().or_else(doctests::serve).or_else(wrapper::serve)
}

/// Describes the workspace of `manifest`, or else of `folder`, where cargo is started.
pub fn metadata(folder: &Path, manifest: Option<&Utf8Path>) -> Result<Metadata> {
    let mut command = command(folder);
    command.args(["metadata", "--format-version=1", "--no-deps", "--color=never"]);
    command.args(manifest.map(|manifest| format!("--manifest-path={manifest}")));
    let help = "run this in a cargo project, or name one with --manifest-path";
    read_metadata(
        &mut command,
        UserError::new("cargo can't read the project", help).blaming_the_project(),
    )
}

fn read_metadata(command: &mut Command, failure: UserError) -> Result<Metadata> {
    let json = process::run(command, None)?.stdout_or(failure)?;
    serde_json::from_str(&json).context("cargo's metadata can't be read")
}

/// The folder that holds a package's manifest.
pub fn folder_of(package: &Package) -> &Utf8Path {
    package.manifest_path.parent().unwrap_or(&package.manifest_path)
}

/// Tests inherit them, so that one that runs cargo can't touch the user's build.
pub fn folder_variables(target: &Utf8Path) -> [(&'static str, &Utf8Path); 2] {
    ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, target))
}

pub fn command(folder: impl AsRef<Path>) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(folder);
    command
}

impl Cargo {
    /// For a cargo that is started in `folder`.
    pub fn new(
        folder: &Path,
        metadata: Metadata,
        packages: Vec<String>,
        flags: Flags,
    ) -> Result<Self> {
        let mut rustc = Command::from(config::load(folder, None)?.rustc());
        let compiler = process::run(rustc.arg("-vV"), None).map(|it| it.stdout).unwrap_or_default();
        // Or else the library asks cargo, which takes three times as long.
        let config =
            config::load(folder, compiler.lines().find_map(|line| line.strip_prefix("host: ")))?;
        let targets = config.build_target_for_config(&flags.target)?;
        let [target] = targets.as_slice() else {
            let message = "cargo is configured to build for several targets";
            return Err(UserError::new(message, "choose one with --target").into());
        };
        let runner = config.runner(target)?.map(|runner| {
            std::iter::once(runner.path.into_os_string()).chain(runner.args).collect()
        });
        Ok(Self {
            metadata,
            packages,
            variables: Vec::new(),
            flags,
            triple: target.triple().to_owned(),
            host: config.host_triple()?.to_owned(),
            folder: folder.to_owned(),
            runner: runner.unwrap_or_default(),
            config,
            compiler,
        })
    }

    /// The same flags, for another version or a copy of the workspace. Where that has none of
    /// these packages, all of its own are chosen. Cargo is started in `folder`.
    pub fn moved_to(&self, root: &Utf8Path, folder: &Utf8Path) -> Result<Self> {
        let mut metadata = metadata(folder.as_ref(), Some(&root.join("Cargo.toml")))?;
        metadata.target_directory.clone_from(&self.metadata.target_directory);
        let all = metadata.packages.iter().map(|package| package.name.to_string());
        let (same, others): (Vec<_>, Vec<_>) = all.partition(|name| self.packages.contains(name));
        let packages = if same.is_empty() { others } else { same };
        Ok(Self { metadata, packages, folder: folder.into(), ..self.clone() })
    }

    /// Without `--locked`, for a copy that gets a new dependency.
    pub fn unlocked(self) -> Self {
        Self { flags: Flags { locked: false, ..self.flags }, ..self }
    }

    /// Adds what the manifests now ask for to the lockfile, and changes nothing else in it.
    pub fn update_lockfile(&self) -> Result<()> {
        let mut update = command(&self.folder);
        update.args(["update", "--workspace", "--color=never", "--manifest-path"]);
        update.arg(self.metadata.workspace_root.join("Cargo.toml"));
        let finished = process::run(update.args(self.flags.offline.then_some("--offline")), None)?;
        let help = "mend what cargo names, and run `cargo update --workspace`";
        finished.stdout_or(UserError::new("Cargo.lock lacks the new dependency", help)).map(drop)
    }

    /// The packages whose tests are built.
    pub fn chosen(&self) -> impl Iterator<Item = &Package> + Clone {
        self.metadata.packages.iter().filter(|package| self.packages.contains(&package.name))
    }

    /// A member of the workspace.
    pub fn package(&self, name: &str) -> Option<&Package> {
        self.metadata.packages.iter().find(|package| *package.name == name)
    }

    /// The member whose folder is the nearest around a file.
    pub fn package_holding(&self, file: &Utf8Path) -> Option<&Package> {
        let holders = self.metadata.packages.iter().filter(|it| file.starts_with(folder_of(it)));
        holders.max_by_key(|package| folder_of(package).as_str().len())
    }

    /// Builds the tests where `cargo test` does, and starts none.
    pub fn build_tests(&self) -> Result<Vec<TestBinary>> {
        let finished = process::run(&mut self.test_command(self.place(), &[])?, None)?;
        if !finished.succeeded() {
            nesting::check_nesting(self)?;
        }
        Build::read(self, &finished, finished.succeeded(), &[])?.into_binaries()
    }

    /// Builds the tests of a copy into `target`, and lists the doctests of `packages`.
    pub fn build_tests_in(
        &self,
        copy: Place<'_>,
        target: &Utf8Path,
        packages: &[String],
    ) -> Result<Vec<TestBinary>> {
        let mut binaries = self.build_in_copy(copy, target, &[])?.into_binaries()?;
        if !packages.is_empty() {
            let mut command = self.doctest_command(copy, packages, None)?;
            let finished = process::run(command.envs(folder_variables(target)), None)?;
            binaries
                .extend(Build::read(self, &finished, finished.succeeded(), &[])?.into_binaries()?);
        }
        Ok(binaries)
    }

    fn place(&self) -> Place<'_> {
        Place { root: &self.metadata.workspace_root, folder: &self.folder }
    }

    /// The same for a copy, in a target folder of its own.
    pub(crate) fn build_in_copy(
        &self,
        copy: Place<'_>,
        target: &Utf8Path,
        flags: &[String],
    ) -> Result<Build> {
        let mut command = self.test_command(copy, &[])?;
        let variables = self.assumption_variables(flags)?;
        command.envs(folder_variables(target)).envs(variables.clone());
        let finished = process::run(&mut command, None)?;
        let ours = Vec::from_iter(variables.into_iter().map(|(name, _)| name));
        Build::read(self, &finished, finished.succeeded(), &ours)
    }

    /// For a build with no lints and no debug information, and with more flags for the compiler.
    pub fn assumption_variables(&self, more: &[String]) -> Result<Vec<(String, String)>> {
        let flags = [&["--cap-lints=allow".to_owned()], more].concat();
        let mut variables = Vec::from(Orders { flags, ..self.orders() }.variables()?);
        let profile = self.flags.profile.as_deref().unwrap_or("test");
        for profile in ["DEV", &profile.to_uppercase().replace('-', "_")] {
            variables.push((format!("CARGO_PROFILE_{profile}_DEBUG"), "0".into()));
        }
        Ok(variables)
    }

    fn orders(&self) -> Orders {
        Orders { inner: self.config.build.rustc_workspace_wrapper.clone(), ..Orders::default() }
    }

    /// A `cargo test` that tells us how it would start each binary.
    /// With no target in `only`, it builds them all.
    pub fn test_command(&self, at: Place<'_>, only: &[&TargetName]) -> Result<Command> {
        let mut command = command(at.folder);
        command.arg("test").arg("--manifest-path").arg(at.root.join("Cargo.toml"));
        command.args(self.packages.iter().map(|name| format!("--package={}", self.spec(name))));
        command.args(self.test_arguments(only)?);
        self.prepare(&mut command)?;
        Ok(command)
    }

    /// Whether a test target that is built alone behaves as in the whole build. It doesn't if it can
    /// start a program, or load a library, that the smaller build leaves stale.
    pub fn can_build_targets_alone(&self) -> bool {
        self.chosen().flat_map(|package| &package.targets).all(|target| {
            let is_loose =
                target.is_bin() || target.is_cdylib() || target.is_dylib() || target.is_staticlib();
            // Cargo refuses a name that also fits a target whose features are off.
            !is_loose && target.required_features.is_empty()
        })
    }

    /// Whether the compiler or a build script may run code of the workspace that has mutants.
    pub fn runs_own_code_in_builds(&self) -> bool {
        self.metadata.packages.iter().any(|package| {
            let mut dependencies = package.dependencies.iter();
            package.targets.iter().any(|target| target.is_proc_macro())
                || dependencies.any(|it| it.kind == DependencyKind::Build && it.path.is_some())
        })
    }

    /// With its version, a member can't be taken for a dependency of the same name.
    fn spec(&self, name: &str) -> String {
        self.package(name).map_or(name.to_owned(), |package| format!("{name}@{}", package.version))
    }

    pub fn test_arguments(&self, only: &[&TargetName]) -> Result<Vec<String>> {
        Ok((only.is_empty().then(|| "--tests".to_owned()).into_iter())
            .chain(only.iter().map(|target| target.flag()))
            .chain(self.build_arguments())
            .chain(self.flags.features.iter().map(|feature| format!("--features={feature}")))
            .chain(self.flags.profile.iter().map(|profile| format!("--profile={profile}")))
            .chain(launch::runner_arguments(&self.triples())?)
            .collect())
    }

    fn build_arguments(&self) -> impl Iterator<Item = String> {
        let switches = [
            ("--message-format=json", true),
            ("--all-features", self.flags.all_features),
            ("--no-default-features", self.flags.no_default_features),
            ("--locked", self.flags.locked),
            ("--offline", self.flags.offline),
        ];
        let switches = switches.into_iter().filter(|&(_, on)| on).map(|(flag, _)| flag.to_owned());
        switches.chain(self.flags.target.iter().map(|target| format!("--target={target}")))
    }

    /// Sets the variables that go with [`Cargo::test_arguments`].
    pub fn prepare(&self, command: &mut Command) -> Result<()> {
        command.envs(self.variables.iter().cloned()).env("CARGO_TERM_COLOR", "never");
        command.envs(launch::runner_variables(&self.triples())?);
        Ok(())
    }

    /// Those that tests may be built for.
    fn triples(&self) -> BTreeSet<&str> {
        [&*self.triple, &self.host].into()
    }

    /// The crate root of a test's target, among the user's own files.
    pub fn source_of(&self, test: &TestId) -> Option<&Utf8Path> {
        let mut targets = self.package(&test.package)?.targets.iter();
        let target = targets.find(|it| TargetName::of(it) == test.target && !it.is_custom_build());
        target.map(|target| target.src_path.as_path())
    }

    /// What rustfmt makes of this text for a file of the workspace. `None` if it is missing, or fails.
    pub fn formatted(&self, file: &Utf8Path, text: &str) -> Option<String> {
        let edition = self.package_holding(file)?.edition;
        let mut input = tempfile::tempfile().ok()?;
        input.write_all(text.as_bytes()).and_then(|()| input.rewind()).ok()?;
        let mut rustfmt =
            Command::new(std::env::var_os("RUSTFMT").unwrap_or_else(|| "rustfmt".into()));
        rustfmt.args(["--edition", edition.as_str()]).current_dir(file.parent()?).stdin(input);
        process::log(&rustfmt);
        let output = rustfmt.output().ok()?;
        String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
    }

    /// The compiler's version and cargo's configuration, as text.
    pub(crate) fn toolchain(&self) -> Result<String> {
        Ok(self.compiler.clone() + &config::Files::all(&self.folder)?.text())
    }

    /// The folder for all that impish keeps between runs.
    pub fn own_folder(&self) -> Utf8PathBuf {
        self.metadata.target_directory.join("impish")
    }
}
