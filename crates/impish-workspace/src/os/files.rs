//! Small tools for files and paths.

use std::fs::File;
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::error::UserError;
use crate::os;

/// With less room than this, a failure may be the disk's and not the mutant's.
const MIN_FREE_BYTES: u64 = 8 << 20;

/// Replaces whatever is at `path`. A link there is replaced, and its target is left alone.
pub fn write_atomically(path: &Utf8Path, contents: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        // tempfile's own files are private to their owner.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(contents)?;
        if let Ok(old) = path.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.persist(path).map_err(|failure| failure.error)
    };
    write().map(drop).with_context(|| format!("{path} can't be written"))
}

/// Removes whatever is at `path`, if anything. It never follows a link.
pub fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(found) if !found.is_dir() => fs_err::remove_file(path)?,
        // A test may leave a folder that is closed to its own user.
        Ok(_) if std::fs::remove_dir_all(path).is_err() => {
            os::open_up(path);
            for entry in fs_err::read_dir(path)? {
                remove(&entry?.path())?;
            }
            fs_err::remove_dir(path)?;
        }
        _ => {}
    }
    Ok(())
}

/// Resolves `.` and `..` in the text of a path, without looking for links, as cargo does.
pub(crate) fn lexical(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() || result.has_root() => {
                result.pop();
            }
            _ => result.push(part),
        }
    }
    result
}

pub fn check_space(folder: &Path) -> Result<()> {
    let message = format!("the disk that holds {} is full", folder.display());
    let has_room = os::free_space(folder).is_none_or(|free| free > MIN_FREE_BYTES);
    ensure!(has_room, UserError::new(message, "make room, and run the command again"));
    Ok(())
}

/// Without `.` and `..`, which `#[path]` leaves in the compiler's paths.
pub fn normalised(path: &Utf8Path) -> Utf8PathBuf {
    lexical(path.as_ref()).try_into().unwrap_or_else(|_| path.to_owned())
}
