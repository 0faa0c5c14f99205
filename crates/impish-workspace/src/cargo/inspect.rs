//! One crate of a package: what it is built from, and how to build it as a program of our own.

use std::process::Command;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::DependencyKind::Development;
use cargo_metadata::diagnostic::Diagnostic;
use cargo_metadata::{Message, Package, Target};

use super::build::{errors, messages};
use super::features::meant_for;
use super::target::TargetName;
use super::wrapper::Orders;
use super::{Cargo, Place};
use crate::os::UserError;
use crate::os::files::write_atomically;
use crate::process;

/// Whatever the profile says, an overflow and a `debug_assert!` panic.
pub const CHECKED: [&str; 3] =
    ["-Coverflow-checks=on", "-Cdebug-assertions=on", "--cap-lints=allow"];
/// It marks the build of a crate as a program of ours.
const AS_A_PROGRAM: &str = "--cfg=impish_harness";

/// A package's library, or one of its programs.
#[derive(Clone, Copy)]
pub struct Crate<'a> {
    pub package: &'a Package,
    /// Its entry in the manifest.
    pub target: &'a Target,
}

impl Crate<'_> {
    /// The name that its `module_path!()` starts with.
    pub fn name(&self) -> String {
        self.target.name.replace('-', "_")
    }
}

impl Cargo {
    /// Those of the chosen packages.
    pub fn crates(&self) -> Result<Vec<Crate<'_>>> {
        for name in self.named_features() {
            let message = format!("no chosen package has a feature `{name}`");
            let is_known = self.chosen().any(|package| meant_for(package, name).is_some());
            ensure!(is_known, UserError::new(message, "see [features] in Cargo.toml"));
        }
        let all = self.chosen().flat_map(|package| {
            package.targets.iter().map(move |target| Crate { package, target })
        });
        let is_product = |it: &Crate<'_>| {
            matches!(TargetName::of(it.target), TargetName::Lib | TargetName::Bin(_))
        };
        Ok(all.filter(|it| is_product(it) && !it.target.is_custom_build()).collect())
    }

    /// Its `lib.rs` or `main.rs`, from the workspace's root.
    pub fn root_file<'a>(&self, of: Crate<'a>) -> &'a Utf8Path {
        let file = &of.target.src_path;
        file.strip_prefix(&self.metadata.workspace_root).unwrap_or(file)
    }

    /// Builds a crate of a copy as a program whose `main` is a C function.
    pub(crate) fn build_program(
        &self,
        of: Crate<'_>,
        copy: Place<'_>,
        target: &Utf8Path,
        variables: &[(&str, &str)],
        flags: &[String],
    ) -> Result<Result<Utf8PathBuf, Vec<Diagnostic>>> {
        let orders = Orders { unstable_with: Some(AS_A_PROGRAM.into()), ..self.orders() };
        let mut rustc = self.rustc_on(of, copy, target);
        rustc.envs(orders.variables()?).envs(variables.iter().copied());
        rustc.args((!of.target.is_bin()).then_some("--crate-type=bin"));
        rustc.arg("--").args(CHECKED).args(flags);
        rustc.args(["-Cdebuginfo=0", "-Zcrate-attr=no_main", AS_A_PROGRAM]);
        let finished = process::run(&mut rustc, None)?;
        let built = messages(&finished).filter_map(|message| match message {
            Message::CompilerArtifact(found) if found.target.name == of.target.name => {
                found.executable.or(found.filenames.into_iter().next())
            }
            _ => None,
        });
        Ok(built.last().filter(|_| finished.succeeded()).ok_or_else(|| errors(&finished).collect()))
    }

    /// Returns the folder under `store` that holds it.
    pub(crate) fn build_library(
        &self,
        Library { name, source }: &Library,
        store: &Utf8Path,
    ) -> Result<Utf8PathBuf> {
        let key = blake3::hash(format!("{}{}{source}", self.toolchain()?, self.triple).as_bytes());
        let folder = store.join(&key.to_hex()[..16]);
        let file = folder.join(format!("{name}.rs"));
        if !folder.join(format!("lib{name}.rlib")).exists() {
            fs_err::create_dir_all(&folder)?;
            write_atomically(&file, source.as_bytes())?;
            let mut rustc = Command::from(self.config.rustc());
            rustc.args([
                "--crate-type=rlib",
                "--edition=2021",
                "-Copt-level=1",
                "--cap-lints=allow",
            ]);
            rustc.args(["--target", &self.triple, "--out-dir"]).args([&folder, &file]);
            let message = "impish's own code doesn't build for this target";
            let failure = UserError::new(message, "choose a target that has `std`");
            process::run(&mut rustc, None)?.stdout_or(failure)?;
        }
        Ok(folder)
    }

    /// A hash of these files, with their paths from the workspace's root.
    pub fn hash_of(&self, files: &[Utf8PathBuf]) -> Result<String> {
        let root = &self.metadata.workspace_root;
        let mut hasher = blake3::Hasher::new();
        for file in std::collections::BTreeSet::from_iter(files) {
            let name = file.strip_prefix(root).map_or("", Utf8Path::as_str);
            let bytes = fs_err::read(file)?;
            hasher.update(format!("{name}\0{}\0", bytes.len()).as_bytes()).update(&bytes);
        }
        Ok(hasher.finalize().to_string())
    }

    /// Equal in two versions whose other crates are built from the same code.
    pub fn dependencies_of(&self, of: Crate<'_>) -> Result<String> {
        let mut folders = Vec::from_iter(self.path_dependencies_of(of.package)?);
        let has_library = of.package.targets.iter().any(Target::is_lib);
        if of.target.is_bin() && has_library {
            folders.push(super::folder_of(of.package).to_owned());
        }
        let walks = folders.iter().map(|folder| walkdir::WalkDir::new(folder).into_iter());
        let entries = walks.flat_map(|walk| {
            walk.filter_entry(|it| it.file_name() != "target" && it.file_name() != ".git")
        });
        let files = entries.filter_map(|entry| Utf8PathBuf::try_from(entry.ok()?.into_path()).ok());
        let lock = std::fs::read_to_string(self.metadata.workspace_root.join("Cargo.lock"));
        let is_a_pin = |line: &&str| line.starts_with("checksum") || line.starts_with("source");
        let pins = String::from_iter(lock.unwrap_or_default().lines().filter(is_a_pin));
        let declared = of.package.dependencies.iter().filter(|it| it.kind != Development);
        let features =
            Vec::from_iter(declared.map(|it| (&it.name, &it.features, it.uses_default_features)));
        let contents = self.hash_of(&Vec::from_iter(files.filter(|it| it.is_file())))?;
        Ok(format!("{pins}{features:?}{contents}"))
    }

    /// Those of the flags that every build gets which can change what a `cfg` says.
    pub fn cfg_flags(&self) -> Vec<String> {
        let all = self.config.rustflags(&*self.triple).ok().flatten().unwrap_or_default().flags;
        let mut found = Vec::new();
        for (index, flag) in all.iter().enumerate() {
            let before = index.checked_sub(1).map(|before| &*all[before]);
            let option = flag.trim_start_matches("-C").trim_start_matches("--codegen=");
            let is_a_cfg = flag.starts_with("--cfg") || before == Some("--cfg");
            let sets_one =
                ["target-cpu", "target-feature", "panic"].iter().any(|it| option.starts_with(it));
            if is_a_cfg || sets_one {
                found.push(option.to_owned());
            }
        }
        found
    }

    /// The first line of `rustc -vV`.
    pub fn compiler(&self) -> Result<String> {
        Ok(self.toolchain()?.lines().next().unwrap_or_default().to_owned())
    }

    /// A `cargo rustc` that builds this crate in `target`.
    pub(super) fn rustc_on(&self, of: Crate<'_>, at: Place<'_>, target: &Utf8Path) -> Command {
        let mut command = self.rustc_at(at, target);
        command.arg(format!("--package={}", self.spec(&of.package.name)));
        command.arg(TargetName::of(of.target).flag()).args(self.build_arguments());
        let features = self.named_features().filter_map(|name| meant_for(of.package, name));
        command.args(features.map(|name| format!("--features={name}")));
        command
    }

    pub(super) fn rustc_at(&self, at: Place<'_>, target: &Utf8Path) -> Command {
        let mut command = super::command(at.folder);
        command.args(["rustc", "--manifest-path"]).arg(at.root.join("Cargo.toml"));
        command.envs(super::folder_variables(target));
        // As for the tests of a copy, so that they share the builds of macros.
        command.env("CARGO_PROFILE_DEV_DEBUG", "0");
        command.envs(self.variables.iter().cloned()).env("CARGO_TERM_COLOR", "never");
        command
    }
}

/// A crate of ours, for additions to name with `extern crate`.
pub struct Library {
    pub name: &'static str,
    /// Its one file.
    pub source: &'static str,
}
