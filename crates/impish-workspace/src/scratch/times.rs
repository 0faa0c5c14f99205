//! Gives a new copy the times that the last one had, where it holds the same, so that cargo keeps
//! its builds though no copy outlives its run.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use camino::Utf8Path;
use filetime::FileTime;
use walkdir::DirEntry;

use super::mirror::walk;
use crate::os::files::write_atomically;

/// By a hash of a path and what it holds, the seconds and nanoseconds.
type Times = HashMap<String, (i64, u32)>;

/// Nothing may be built in the copy afterwards.
pub(super) fn save(copy: &Path, file: &Utf8Path) -> Result<()> {
    let mut times = Times::new();
    for entry in entries(copy) {
        let time = FileTime::from_last_modification_time(&entry.metadata()?);
        times.extend(key(&entry).map(|key| (key, (time.unix_seconds(), time.nanoseconds()))));
    }
    write_atomically(file, &serde_json::to_vec(&times)?)
}

/// The times are used up, since they are wrong for whatever is built next.
pub(super) fn restore(copy: &Path, file: &Utf8Path) -> Result<()> {
    let Ok(bytes) = std::fs::read(file) else { return Ok(()) };
    fs_err::remove_file(file)?;
    let times: Times = serde_json::from_slice(&bytes).unwrap_or_default();
    for entry in entries(copy) {
        if let Some(&(seconds, nanoseconds)) = key(&entry).and_then(|key| times.get(&key)) {
            let time = FileTime::from_unix_time(seconds, nanoseconds);
            _ = filetime::set_symlink_file_times(entry.path(), time, time);
        }
    }
    Ok(())
}

fn entries(copy: &Path) -> impl Iterator<Item = DirEntry> {
    walk(copy, |_| false).flatten()
}

fn key(entry: &DirEntry) -> Option<String> {
    let path = entry.path();
    let mut hasher = blake3::Hasher::new();
    hasher.update(format!("{path:?} {:?}\0", entry.file_type().is_file()).as_bytes());
    if entry.file_type().is_dir() {
        let names = std::fs::read_dir(path).ok()?.flatten().map(|it| it.file_name());
        hasher.update(format!("{:?}", std::collections::BTreeSet::from_iter(names)).as_bytes());
    } else if entry.file_type().is_file() {
        hasher.update_reader(std::fs::File::open(path).ok()?).ok()?;
    } else {
        hasher.update(path.read_link().ok()?.as_os_str().as_encoded_bytes());
    }
    Some(hasher.finalize().to_hex()[..32].to_owned())
}
