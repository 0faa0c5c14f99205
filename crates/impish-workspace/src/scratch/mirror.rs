//! Makes a folder hold what it should, touching only what differs.

use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use fs_err as fs;
use walkdir::{DirEntry, WalkDir};

use crate::os::files::remove;
use crate::os::{self, interrupt};

/// A file that is younger could change again without getting another time.
const SETTLED_AFTER: Duration = Duration::from_secs(2);

/// What stands at one path of a copy.
pub(super) enum Entry {
    Folder,
    /// A copy of this file.
    File(PathBuf),
    Link(PathBuf),
}

pub(super) struct Mirror {
    to: PathBuf,
    /// By absolute path, so parents come before their children.
    entries: BTreeMap<PathBuf, Entry>,
    /// How each file looked when it was last found right.
    verified: Mutex<HashMap<PathBuf, Stamp>>,
}

#[derive(PartialEq)]
struct Stamp(u64, SystemTime, std::fs::Permissions);

impl Mirror {
    pub(super) fn new(to: PathBuf, entries: BTreeMap<PathBuf, Entry>) -> Self {
        Self { to, entries, verified: Mutex::default() }
    }

    /// What it is told to `leave` is neither written nor removed.
    pub(super) fn apply(&self, leave: &dyn Fn(&Path) -> bool) -> Result<()> {
        make_folder(&self.to)?;
        for path in self.extra_paths(leave)? {
            remove(&path)?;
        }
        for (path, entry) in self.entries.iter().filter(|(path, _)| !leave(path)) {
            interrupt::check()?;
            match entry {
                Entry::Folder => make_folder(path)?,
                Entry::File(original) => self.refresh(original, path)?,
                Entry::Link(target) => make_link(target, path)?,
            }
        }
        Ok(())
    }

    /// Those that only the copy has.
    pub(super) fn extra_paths(&self, leave: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
        let mut extra = Vec::new();
        for entry in walk(&self.to, leave) {
            let path = entry?.into_path();
            if !self.entries.contains_key(&path) {
                extra.push(path);
            }
        }
        Ok(extra)
    }

    fn refresh(&self, original: &Path, copy: &Path) -> Result<()> {
        let stamp = || {
            let found = copy.symlink_metadata().ok()?;
            Some(Stamp(found.len(), found.modified().ok()?, found.permissions()))
        };
        let mut verified = self.verified.lock().unwrap_or_else(PoisonError::into_inner);
        if verified.get(copy).is_some_and(|known| stamp().as_ref() == Some(known)) {
            return Ok(());
        }
        copy_file(original, copy)?;
        let settled = stamp().filter(|it| it.1.elapsed().is_ok_and(|age| age > SETTLED_AFTER));
        verified.extend(settled.map(|stamp| (copy.to_owned(), stamp)));
        Ok(())
    }
}

/// Parents before children, by name. What we may not read, the tests can't either.
pub(super) fn walk(
    root: &Path,
    leave: impl Fn(&Path) -> bool,
) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    let entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    entries.filter_entry(move |entry| !leave(entry.path())).filter(|entry| {
        !entry.as_ref().err().and_then(walkdir::Error::io_error).is_some_and(is_unsupported)
    })
}

/// A file may also be removed while it is being copied.
fn is_unsupported(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound)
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
        os::symlink(target, link)?;
    }
    Ok(())
}

pub(super) fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let original = match fs::File::open(from) {
        Err(error) if is_unsupported(&error) => return Ok(()),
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
        let copied = std::io::copy(fs::File::open(from)?.file_mut(), copy.file_mut());
        copied.with_context(|| format!("{} can't be written", to.display()))?;
        copy.set_permissions(wanted.permissions())?;
    }
    Ok(())
}

fn same_bytes(a: fs::File, b: fs::File) -> Result<bool> {
    let [mut a, mut b] = [a, b].map(|file| BufReader::with_capacity(1 << 16, file));
    loop {
        let left = a.fill_buf()?;
        let right = b.fill_buf()?;
        let common = left.len().min(right.len());
        if common == 0 || left[..common] != right[..common] {
            return Ok(left.is_empty() && right.is_empty());
        }
        a.consume(common);
        b.consume(common);
    }
}
