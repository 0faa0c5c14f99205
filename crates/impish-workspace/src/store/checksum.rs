//! Stored records carry a checksum, since a damaged one that still parses could turn a verdict.

use anyhow::Result;
use camino::Utf8Path;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::os::files::write_atomically;

const DIGITS: usize = 16;

/// Each line's checksum takes in the one before it, so no line can be lost or moved unseen.
#[derive(Default)]
pub(super) struct Chain(Vec<u8>);

impl Chain {
    /// Appends a line to `text`. A record may take hundreds of megabytes, so it is never copied.
    pub(super) fn write_line(&mut self, text: &mut Vec<u8>, record: &impl Serialize) -> Result<()> {
        let start = text.len();
        text.extend([b' '; DIGITS + 1]);
        serde_json::to_writer(&mut *text, record)?;
        let (checksum, json) = text[start..].split_at_mut(DIGITS + 1);
        checksum[..DIGITS].copy_from_slice(self.add(json));
        text.push(b'\n');
        Ok(())
    }

    pub(super) fn line(&mut self, record: &impl Serialize) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        self.write_line(&mut line, record)?;
        Ok(line)
    }

    fn add(&mut self, json: &[u8]) -> &[u8] {
        let hash = blake3::Hasher::new().update(&self.0).update(json).finalize();
        self.0 = hash.to_hex().as_bytes()[..DIGITS].to_vec();
        &self.0
    }
}

/// The JSON of each line. `None` if any is damaged or cut short.
pub(super) fn lines_in(bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let mut chain = Chain::default();
    let mut lines = Vec::new();
    for line in bytes.strip_suffix(b"\n")?.split(|&byte| byte == b'\n') {
        let (stated, rest) = line.split_at_checked(DIGITS)?;
        let json = rest.strip_prefix(b" ")?;
        lines.push((chain.add(json) == stated).then_some(json)?);
    }
    Some(lines)
}

/// For a file of one record. `None` if it is missing or damaged.
pub fn read<T: DeserializeOwned>(path: &Utf8Path) -> Option<T> {
    serde_json::from_slice(lines_in(&std::fs::read(path).ok()?)?.first()?).ok()
}

pub fn write(path: &Utf8Path, record: &impl Serialize) -> Result<()> {
    fs_err::create_dir_all(path.with_file_name(""))?;
    write_atomically(path, &Chain::default().line(record)?)
}

#[cfg(test)]
mod tests {
    use super::{Chain, lines_in};

    #[test]
    fn no_byte_can_change_and_no_line_can_move() {
        let mut chain = Chain::default();
        let lines = [1, 22, 333].map(|number| chain.line(&[number]).unwrap());
        let whole = lines.concat();
        assert_eq!(lines_in(&whole).unwrap(), [&b"[1]"[..], b"[22]", b"[333]"]);
        for at in 0..whole.len() {
            let mut damaged = whole.clone();
            damaged[at] ^= 1;
            assert_eq!(lines_in(&damaged), None, "{at}");
        }
        assert_eq!(lines_in(&whole[..whole.len() - 1]), None);
        assert_eq!(lines_in(&[&lines[0][..], &lines[2]].concat()), None);
    }
}
