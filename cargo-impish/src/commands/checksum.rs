//! Stored records carry a checksum, since a damaged one that still parses could turn a verdict.

use anyhow::Result;
use camino::Utf8Path;
use impish_workspace::os::files::write_atomically;
use serde::Serialize;
use serde::de::DeserializeOwned;

const DIGITS: usize = 16;

/// `None` if the file is missing or damaged.
pub(super) fn read<T: DeserializeOwned>(path: &Utf8Path) -> Option<T> {
    record_in(&std::fs::read(path).ok()?)
}

pub(super) fn write(path: &Utf8Path, record: &impl Serialize) -> Result<()> {
    fs_err::create_dir_all(path.with_file_name(""))?;
    write_atomically(path, &line_of(record)?)
}

/// One line, with its ending.
pub(super) fn line_of(record: &impl Serialize) -> Result<Vec<u8>> {
    let json = serde_json::to_vec(record)?;
    Ok([&checksum(&json), &b" "[..], &json, b"\n"].concat())
}

/// `None` for a line that is damaged or cut short.
pub(super) fn record_in<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let (stated, rest) = line.strip_suffix(b"\n")?.split_at_checked(DIGITS)?;
    let json = rest.strip_prefix(b" ").filter(|json| checksum(json) == stated)?;
    serde_json::from_slice(json).ok()
}

fn checksum(json: &[u8]) -> Vec<u8> {
    blake3::hash(json).to_hex().as_bytes()[..DIGITS].to_vec()
}
