//! A copy of the workspace, in which code of ours is added to a crate and run.

mod additions;
mod bodies;
mod operators;

use std::collections::BTreeMap;
use std::process::Command;

pub use additions::{Addition, Site};
use anyhow::Result;
pub use bodies::{Change, original_of};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::Diagnostic;

use super::Scratch;
use super::lock::Lock;
use crate::cargo::{Cargo, Crate, Library, Place, TestBinary};
use crate::os::files;
use crate::process::sandbox::WritePolicy;

const PROGRAMS: &str = "programs";

/// The copy. It is gone once the [`Lock`] that it was opened with is.
pub struct InstrumentedCopy {
    scratch: Scratch,
    policy: WritePolicy,
    /// The sources that differ from the user's, without the additions.
    changed: BTreeMap<Utf8PathBuf, String>,
    /// Where the additions are kept.
    folder: Utf8PathBuf,
    /// The compiler's flags for the library that they use.
    linking: Vec<String>,
}

impl InstrumentedCopy {
    /// Makes the copy of this name.
    pub fn open(cargo: &Cargo, lock: &Lock, name: &str) -> Result<Self> {
        let scratch = Scratch::open(cargo, lock, name)?;
        let folder = cargo.own_folder().join(name);
        let folder = folder.join("additions");
        files::remove(folder.join(PROGRAMS).as_ref())?;
        fs_err::create_dir_all(folder.join(PROGRAMS))?;
        let policy = scratch.policy(&[])?;
        Ok(Self { scratch, policy, changed: BTreeMap::new(), folder, linking: Vec::new() })
    }

    /// The same packages and flags, in the copy.
    pub fn cargo(&self, original: &Cargo) -> Result<Cargo> {
        original.moved_to(&self.scratch.root, &self.scratch.working_folder)
    }

    /// The target folder of the copy's builds.
    pub fn target(&self) -> Utf8PathBuf {
        self.scratch.target()
    }

    /// Where the programs and tests that are built in it may write.
    pub fn policy(&self) -> &WritePolicy {
        &self.policy
    }

    /// The copy of the workspace's root.
    pub fn root(&self) -> &Utf8Path {
        &self.scratch.root
    }

    /// A folder for the programs of this run.
    pub fn programs(&self) -> Utf8PathBuf {
        self.folder.join(PROGRAMS)
    }

    /// Gives a file of the copy these bytes, or removes it.
    pub fn replace(&mut self, file: &Utf8Path, bytes: Option<&[u8]>) -> Result<()> {
        self.scratch.replace(file, bytes)
    }

    fn change(&mut self, texts: BTreeMap<Utf8PathBuf, String>) -> Result<()> {
        self.changed = texts;
        self.scratch.edit(&self.changed)
    }

    /// Lets every later build use it. It is compiled once for each toolchain.
    pub fn link(&mut self, cargo: &Cargo, library: &Library) -> Result<()> {
        if self.linking.is_empty() {
            self.linking.push(format!("-L{}", cargo.build_library(library, &self.folder)?));
        }
        Ok(())
    }

    pub fn place(&self) -> Place<'_> {
        self.scratch.place()
    }

    /// What a file held when the copy was made.
    pub fn original(&self, file: &Utf8Path) -> Result<String> {
        Ok(String::from_utf8(self.scratch.original_bytes(file)?)?)
    }

    /// Builds a crate as a program in `folder`, whose `main` an addition exports. Returns the command
    /// that starts it, or else the compiler's first error.
    pub fn build(
        &mut self,
        cargo: &Cargo,
        of: Crate<'_>,
        additions: &mut [Addition],
        variables: &[(&str, &str)],
        folder: &std::path::Path,
    ) -> Result<Result<Command, String>> {
        let compile = |copy: &Self| {
            cargo.build_program(of, copy.place(), &copy.target(), variables, &copy.linking)
        };
        let built = match self.compile(additions, compile)? {
            Ok(built) => built,
            Err(errors) if errors.is_empty() => return Ok(Err("cargo failed".into())),
            Err(errors) => return Ok(Err(errors[0].message.clone())),
        };
        let kept = folder.join(built.file_name().unwrap_or_default());
        fs_err::copy(built, &kept)?;
        let mut words = cargo.runner.iter().map(AsRef::as_ref).chain([kept.as_os_str()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(self.root());
        Ok(Ok(command))
    }

    /// Builds the tests. The next build overwrites them.
    pub fn build_tests(
        &mut self,
        cargo: &Cargo,
        additions: &mut [Addition],
    ) -> Result<Vec<TestBinary>> {
        let mut failure = None;
        let built = self.compile(additions, |copy| {
            let mut build = cargo.build_in_copy(copy.place(), &copy.target(), &copy.linking)?;
            failure = Some(build.failure("the tests don't build", "mend the errors"));
            let errors = Vec::from_iter(build.errors().map(|it| it.message.clone()));
            Ok(build.binaries.take().ok_or(errors))
        })?;
        let mut binaries = built.or_else(|_| failure.map_or(Ok(Vec::new()), Err))?;
        for binary in binaries.iter_mut() {
            binary.confine(&self.policy);
        }
        Ok(binaries)
    }

    /// Each addition that doesn't compile is emptied, and so is each switched mutant.
    fn compile<T>(
        &mut self,
        additions: &mut [Addition],
        mut compile: impl FnMut(&Self) -> Result<Result<T, Vec<Diagnostic>>>,
    ) -> Result<Result<T, Vec<Diagnostic>>> {
        loop {
            let extents = self.write(additions)?;
            let errors = match compile(self)? {
                Ok(built) => return Ok(Ok(built)),
                Err(errors) => errors,
            };
            let mut is_smaller = false;
            for error in &errors {
                tracing::debug!("an addition doesn't compile: {}", error.message);
                for index in self.blamed(error, additions, &extents) {
                    is_smaller |= !std::mem::take(&mut additions[index].code).is_empty();
                }
                is_smaller |= self.switch_off(error)?;
            }
            if !is_smaller {
                return Ok(Err(errors));
            }
        }
    }
}
