//! What a record of `contract/proofs.json` vouches for. The command and the macros both test it.

use std::io;
use std::path::Path;

/// From the Contract's root.
pub const PROOFS_FILE: &str = "contract/proofs.json";
pub const PROOFS_VERSION: u32 = 1;

/// FNV-1a, of 128 bits. It guards against slips, and not against forgery: whoever can write the
/// file can run the hash.
struct Hash(u128);

impl Hash {
    fn add(&mut self, bytes: &[u8]) {
        // A checkout may change line endings, or add a byte-order mark.
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let kept = bytes
            .iter()
            .enumerate()
            .filter(|&(at, &byte)| byte != b'\r' || bytes.get(at + 1) != Some(&b'\n'));
        for part in kept.map(|(_, &byte)| u128::from(byte)).chain([0x100]) {
            self.0 = (self.0 ^ part).wrapping_mul(0x100_0000_0000_0000_0000_013b);
        }
    }

    fn add_path(&mut self, path: &Path, depth: usize) -> io::Result<()> {
        if !path.is_dir() {
            self.add(&std::fs::read(path)?);
            return Ok(());
        } else if depth > 64 {
            return Err(io::Error::other(format!("{} nests more than 64 deep", path.display())));
        }
        let mut names =
            path.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
        names.sort();
        for name in names {
            let inner = path.join(&name);
            let name = name.to_string_lossy();
            let is_no_source = name.starts_with('.')
                || depth == 0 && ["target", "contract", "Cargo.lock"].contains(&&*name);
            if !is_no_source && inner.exists() && !inner.join("CACHEDIR.TAG").exists() {
                self.add(name.as_bytes());
                self.add_path(&inner, depth + 1)?;
            }
        }
        Ok(())
    }
}

/// The hash of what a record claims, of the files and folders that it names from `root`, and of each
/// variable that it names as `$NAME`.
pub fn proofs_hash(root: &Path, sources: &[String], claims: &[&[String]]) -> io::Result<String> {
    let mut hash = Hash(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d);
    for list in claims.iter().chain([&sources]) {
        hash.add(list.len().to_string().as_bytes());
        for text in list.iter() {
            hash.add(text.as_bytes());
        }
    }
    for source in sources {
        match source.strip_prefix('$').filter(|_| !root.join(source).exists()) {
            Some(name) => hash.add(format!("{:?}", std::env::var_os(name)).as_bytes()),
            None => hash.add_path(&root.join(source), 0)?,
        }
    }
    Ok(format!("{:032x}", hash.0))
}
