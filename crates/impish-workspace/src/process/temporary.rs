//! Temporary folders that don't outlive their run for long, however it ends.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::{os, process};

const PREFIX: &str = "impish-";
/// It is locked while the folder is in use, and names the variable that marks its run's processes.
const OWNER: &str = "impish.owner";

/// Only its user can read it. It is removed when dropped, or else when the next run starts.
pub struct TempFolder {
    path: Utf8PathBuf,
    _owner: File,
}

impl TempFolder {
    /// With a name of its own.
    pub fn new() -> Result<Self> {
        Self::make(PREFIX, 6)
    }

    /// At the same path as last time, if that is free, so that cargo keeps what it built there.
    pub(crate) fn named_after(key: &str) -> Result<Self> {
        remove_abandoned();
        let name = format!("{PREFIX}{}", &blake3::hash(key.as_bytes()).to_hex()[..10]);
        Self::make(&name, 0).or_else(|_| Self::new())
    }

    /// Without links.
    pub fn path(&self) -> &Utf8Path {
        &self.path
    }

    fn make(prefix: &str, random_characters: usize) -> Result<Self> {
        let make = || {
            let mut builder = tempfile::Builder::new();
            builder.prefix(prefix).rand_bytes(random_characters);
            let folder = os::for_its_owner(&mut builder).tempdir()?;
            let mut owner = tempfile::NamedTempFile::new_in(&folder)?;
            owner.as_file().lock()?;
            owner.write_all(process::mark().as_bytes())?;
            let _owner = owner.persist(folder.path().join(OWNER))?;
            let path = os::real_path(folder.path())?.try_into()?;
            _ = folder.keep();
            anyhow::Ok(Self { path, _owner })
        };
        let place = std::env::temp_dir();
        make().with_context(|| format!("no temporary folder can be made in {}", place.display()))
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        remove(self.path.as_ref());
    }
}

/// Ends the processes and removes the folders of runs that were killed.
pub(crate) fn remove_abandoned() {
    for entry in std::fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        let folder = entry.path();
        if !is_ours(&folder) || folder.is_symlink() {
            continue;
        }
        let Ok(owner) = File::open(folder.join(OWNER)) else { continue };
        if owner.try_lock().is_ok() {
            let mark = std::io::read_to_string(&owner).unwrap_or_default();
            if mark.starts_with(process::MARK_PREFIX) && mark != process::mark() {
                os::kill_marked(&mark);
                remove(&folder);
            }
        }
    }
}

pub(crate) fn is_ours(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(PREFIX.as_bytes()) && folder.join(OWNER).is_file()
}

/// The owner's file goes last, so that a removal which is cut short is taken up again.
fn remove(folder: &Path) {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let paths = Vec::<PathBuf>::from_iter(entries.map(|entry| entry.path()));
    let mut others = paths.iter().filter(|path| !path.ends_with(OWNER));
    if others.all(|path| crate::os::files::remove(path).is_ok()) {
        _ = std::fs::remove_dir_all(folder);
    }
}
