//! Writes files so that no reader sees half of one.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result};
use camino::Utf8Path;

/// Replaces whatever is at `path`. A link there is replaced, and its target is left alone.
pub fn write_atomically(path: &Utf8Path, contents: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        // tempfile's own files are private to their owner.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(contents)?;
        file.persist(path).map_err(|failure| failure.error)
    };
    write().map(drop).with_context(|| format!("{path} can't be written"))
}
