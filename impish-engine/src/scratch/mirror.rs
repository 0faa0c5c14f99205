//! Makes one folder hold what another does, touching only what differs.

use std::fs::Metadata;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use walkdir::{DirEntry, WalkDir};

use crate::{interrupt, platform};

pub(super) struct Mirror<'a, F> {
    pub(super) from: &'a Path,
    pub(super) to: &'a Path,
    /// Whether a relative path is neither copied nor removed.
    pub(super) leave: F,
}

impl<F: Fn(&Path) -> bool> Mirror<'_, F> {
    pub(super) fn apply(&self) -> Result<()> {
        make_folder(self.to)?;
        for path in self.extra_paths()? {
            remove(&self.to.join(path))?;
        }
        for entry in walk(self.from, &self.leave) {
            interrupt::check()?;
            let entry = entry?;
            let copy = self.to.join(entry.path().strip_prefix(self.from)?);
            if entry.file_type().is_dir() {
                make_folder(&copy)?;
            } else if entry.file_type().is_symlink() {
                make_link(&self.link_target(entry.path())?, &copy)?;
            } else if entry.file_type().is_file() {
                copy_file(entry.path(), &copy)?;
            }
        }
        Ok(())
    }

    /// The relative paths that only the copy has.
    pub(super) fn extra_paths(&self) -> Result<Vec<PathBuf>> {
        let mut extra = Vec::new();
        for entry in walk(self.to, &self.leave) {
            let path = entry?.path().strip_prefix(self.to)?.to_owned();
            if self.from.join(&path).symlink_metadata().is_err() {
                extra.push(path);
            }
        }
        Ok(extra)
    }

    /// A link inside the folder stays inside the copy. Any other keeps its meaning.
    fn link_target(&self, link: &Path) -> Result<PathBuf> {
        let written = fs::read_link(link)?;
        let Ok(real) = link.canonicalize() else { return Ok(written) };
        Ok(match real.strip_prefix(fs::canonicalize(self.from)?) {
            Ok(_) if written.is_relative() => written,
            Ok(inside) => self.to.join(inside),
            Err(_) => real,
        })
    }
}

/// Parents before children, by name. What we may not read, the tests can't either.
pub(super) fn walk(
    root: &Path,
    leave: impl Fn(&Path) -> bool,
) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let wanted = move |entry: &DirEntry| !entry.path().strip_prefix(root).is_ok_and(&leave);
    let entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    entries.filter_entry(wanted).filter(|entry| {
        let error = entry.as_ref().err().and_then(walkdir::Error::io_error);
        error.is_none_or(|error| error.kind() != ErrorKind::PermissionDenied)
    })
}

pub(super) fn make_folder(path: &Path) -> Result<()> {
    if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        remove(path)?;
        fs::create_dir_all(path)?;
    }
    Ok(())
}

pub(super) fn make_link(target: &Path, link: &Path) -> Result<()> {
    if !link.read_link().is_ok_and(|present| present == target) {
        remove(link)?;
        platform::symlink(target, link)?;
    }
    Ok(())
}

pub(super) fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let original = match fs::File::open(from) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(()),
        opened => opened?,
    };
    let wanted = original.metadata()?;
    let is_alike = |copy: Metadata| {
        copy.is_file() && copy.len() == wanted.len() && copy.permissions() == wanted.permissions()
    };
    if !(to.symlink_metadata().is_ok_and(is_alike) && same_bytes(original, fs::File::open(to)?)?) {
        remove(to)?;
        // `fs::copy` keeps the old time on some systems, and cargo would miss the change.
        let mut copy = fs::File::create(to)?;
        std::io::copy(&mut fs::File::open(from)?, &mut copy)?;
        copy.set_permissions(wanted.permissions())?;
    }
    Ok(())
}

/// Never follows a link.
pub(super) fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path)?,
        Ok(_) => fs::remove_file(path)?,
        Err(_) => {}
    }
    Ok(())
}

fn same_bytes(a: fs::File, b: fs::File) -> Result<bool> {
    let [mut a, mut b] = [a, b].map(|file| BufReader::with_capacity(1 << 16, file));
    loop {
        let (left, right) = (a.fill_buf()?, b.fill_buf()?);
        let common = left.len().min(right.len());
        if common == 0 || left[..common] != right[..common] {
            return Ok(left.is_empty() && right.is_empty());
        }
        a.consume(common);
        b.consume(common);
    }
}
