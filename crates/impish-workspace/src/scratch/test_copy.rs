//! A copy of the workspace for tests that were built from the user's own files.

use anyhow::Result;

use super::Scratch;
use crate::cargo::{Cargo, TestBinary};
use crate::process::TempFolder;
use crate::process::sandbox::WritePolicy;

/// Nothing is built in it, so it needs no lock.
pub struct TestCopy {
    scratch: Scratch,
    policy: WritePolicy,
    _folder: TempFolder,
}

impl TestCopy {
    pub fn open(cargo: &Cargo) -> Result<Self> {
        let folder = TempFolder::new()?;
        let scratch = Scratch::without_builds(cargo, &folder, "tests")?;
        let for_tests = cargo.metadata.target_directory.join("tmp");
        Ok(Self { policy: scratch.policy(&[for_tests.as_ref()])?, scratch, _folder: folder })
    }

    /// Has a binary's tests start in the copy, and change nothing else.
    pub fn adopt(&self, binary: &mut TestBinary) {
        binary.move_to(&self.scratch.original, &self.scratch.root);
        binary.confine(&self.policy);
    }
}

impl Drop for TestCopy {
    fn drop(&mut self) {
        crate::process::sandbox::end_strays();
    }
}
