//! Stored records carry a checksum, since a damaged one that still parses could turn a verdict.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

const DIGITS: usize = 16;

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
