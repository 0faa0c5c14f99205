//! A copy of the workspace that is made into another version of it, file by file.

use std::path::Path;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::Scratch;
use super::mirror::{copy_file, make_folder, make_link};
use crate::cargo::Cargo;
use crate::os::files::remove;
use crate::process::TempFolder;

/// It is only read. Mutants are tried in a scratch copy of it, as for the user's own files.
pub struct Revision(Scratch);

impl Revision {
    /// Starts as a copy of the workspace, in `folder`.
    pub fn open(cargo: &Cargo, folder: &TempFolder) -> Result<Self> {
        Scratch::without_builds(cargo, folder, "base").map(Self)
    }

    /// The copy of the folder that cargo is started in.
    pub fn working_folder(&self) -> &Utf8Path {
        &self.0.working_folder
    }

    /// The copy of the workspace's root.
    pub fn root(&self) -> &Utf8Path {
        &self.0.root
    }

    /// Makes the copy of `file` like the file at `model`, or removes it. `file` is any of the
    /// repository's, by its absolute path.
    pub fn put(&self, file: &Utf8Path, model: Option<&Path>) -> Result<()> {
        let copy = self.own_place(file)?;
        match model {
            Some(model) => copy_file(model, copy.as_ref()),
            None => remove(copy.as_ref()),
        }
    }

    /// Gives the copy of `file` this text.
    pub fn write(&self, file: &Utf8Path, text: &str) -> Result<()> {
        let copy = self.own_place(file)?;
        remove(copy.as_ref())?;
        Ok(fs_err::write(copy, text)?)
    }

    /// Where the copy of `file` goes. A link on the way there may lead to the user's own files, so it
    /// becomes a folder of links first.
    fn own_place(&self, file: &Utf8Path) -> Result<Utf8PathBuf> {
        let mut pairs = self.0.original.ancestors().zip(self.0.root.ancestors());
        let found = pairs.find_map(|(real, copy)| Some((file.strip_prefix(real).ok()?, copy)));
        let (inside, top) = found.with_context(|| format!("{file} is outside the repository"))?;
        let mut place = top.to_owned();
        for part in inside {
            let linked = place.canonicalize().ok().filter(|it| place.is_symlink() && it.is_dir());
            make_folder(place.as_ref())?;
            for entry in linked.map(fs_err::read_dir).transpose()?.into_iter().flatten() {
                let entry = entry?;
                make_link(&entry.path(), &place.as_std_path().join(entry.file_name()))?;
            }
            place.push(part);
        }
        Ok(place)
    }
}
