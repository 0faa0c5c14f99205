//! A copy of the workspace, in which code of ours is added to a crate and run.

mod additions;
mod survivors;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::process::Command;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::Diagnostic;

use crate::cargo::Crate;
use crate::scratch::Scratch;
use crate::{Cargo, Mutant, TestBinary, mutant};
pub use additions::{Addition, Site};
pub use survivors::{Change, SWITCH, original_of};

/// The copy. Its user holds the [`crate::lab::Lock`].
pub struct Rig {
    scratch: Scratch,
    /// The sources that differ from the user's, without the additions.
    changed: BTreeMap<Utf8PathBuf, String>,
    /// Where the additions are kept.
    folder: Utf8PathBuf,
    /// The compiler's flags for the library that they use.
    linking: Vec<String>,
}

/// A crate of ours, for additions to name with `extern crate`.
pub struct Library {
    /// Its name.
    pub name: &'static str,
    /// Its one file.
    pub source: &'static str,
}

impl Rig {
    /// Brings the copy in `store` up to date.
    pub fn open(cargo: &Cargo, store: &Utf8Path) -> Result<Self> {
        let folder = store.join("additions");
        fs_err::create_dir_all(&folder)?;
        Ok(Self {
            scratch: Scratch::open(cargo, store)?,
            changed: BTreeMap::new(),
            folder,
            linking: Vec::new(),
        })
    }

    /// The copy of the workspace's root.
    pub fn root(&self) -> &Utf8Path {
        &self.scratch.root
    }

    /// A folder for what is built.
    pub fn store(&self) -> &Utf8Path {
        &self.folder
    }

    /// Gives a file of the copy these bytes, or removes it.
    pub fn replace(&mut self, file: &Utf8Path, bytes: Option<&[u8]>) -> Result<()> {
        self.scratch.replace(file, bytes)
    }

    fn change(&mut self, texts: BTreeMap<Utf8PathBuf, String>) -> Result<()> {
        self.changed = texts;
        self.scratch
            .edit(&self.changed.iter().map(|(file, text)| (&**file, text.clone())).collect())
    }

    /// Lets every later build use it. It is compiled once for each toolchain.
    pub fn link(&mut self, cargo: &Cargo, library: &Library) -> Result<()> {
        if self.linking.is_empty() {
            self.linking.push(format!("-L{}", cargo.build_library(library, &self.folder)?));
        }
        Ok(())
    }

    /// The mutants of these packages. Call it before any change to the sources.
    pub fn mutants(&self, packages: &[String]) -> Result<Vec<Mutant>> {
        mutant::list(&self.scratch.root, packages)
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
        let (root, flags) = (self.scratch.root.clone(), self.linking.clone());
        let built =
            match self.compile(additions, &|| cargo.build_program(of, &root, variables, &flags))? {
                Ok(built) => built,
                Err(errors) => {
                    return Ok(Err(errors
                        .first()
                        .map_or("cargo failed".into(), |it| it.message.clone())));
                }
            };
        let kept = folder.join(built.file_name().unwrap_or_default());
        fs_err::copy(built, &kept)?;
        let mut words = cargo.runner.iter().map(AsRef::as_ref).chain([kept.as_os_str()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).current_dir(root);
        Ok(Ok(command))
    }

    /// Builds the tests. The next build overwrites them.
    pub fn build_tests(
        &mut self,
        cargo: &Cargo,
        additions: &mut [Addition],
    ) -> Result<Vec<TestBinary>> {
        let (root, failure) = (self.scratch.root.clone(), Cell::new(Ok(Vec::new())));
        let flags = self.linking.clone();
        let compile = || {
            let mut build = cargo.build_in_copy(&root, &root.join("target/tests"), &flags)?;
            failure.set(Err(build.failure("the tests don't build", "mend the errors").into()));
            let errors = Vec::from_iter(build.errors().map(|it| it.message.clone()));
            Ok(build.binaries.take().ok_or(errors))
        };
        self.compile(additions, &compile)?.or_else(|_| failure.replace(Ok(Vec::new())))
    }

    /// Each addition that doesn't compile is emptied, and so is each switched mutant.
    fn compile<T>(
        &mut self,
        additions: &mut [Addition],
        compile: &dyn Fn() -> Result<Result<T, Vec<Diagnostic>>>,
    ) -> Result<Result<T, Vec<Diagnostic>>> {
        loop {
            let extents = self.write(additions)?;
            let errors = match compile()? {
                Ok(built) => return Ok(Ok(built)),
                Err(errors) => errors,
            };
            let mut is_smaller = false;
            for error in &errors {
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
