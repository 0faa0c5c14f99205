//! Writes files so that no reader sees half of one.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;

use crate::{Refusal, platform};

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

pub(crate) fn check_space(folder: &Path) -> Result<()> {
    let message = format!("the disk that holds {} is full", folder.display());
    let has_room = platform::free_space(folder).is_none_or(|free| free > MIN_FREE_BYTES);
    ensure!(has_room, Refusal::new(message, "make room, and run the command again"));
    Ok(())
}
