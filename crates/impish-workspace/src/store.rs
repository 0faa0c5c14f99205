//! The folder of what one run has learnt for the next. It holds no path of this machine, so it can
//! be carried to another.

pub mod checksum;
mod digest;

use std::fs::File;
use std::io::Write;
use std::time::SystemTime;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use checksum::Chain;
pub use digest::Digest;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cargo::Cargo;
use crate::os::files::{remove, write_atomically};

/// Its name under [`Cargo::own_folder`].
pub(crate) const FOLDER: &str = "store";
/// It goes up when what is stored changes its meaning.
const FORMAT: u32 = 1;

/// Each of its files is a header and a list of records.
#[derive(Clone, Debug)]
pub struct Store {
    folder: Utf8PathBuf,
    header: Header,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Header {
    format: u32,
    version: String,
    packages: Vec<String>,
}

/// A file that takes more records, each as soon as it is known.
pub struct Journal {
    path: Utf8PathBuf,
    file: File,
    chain: Chain,
}

impl Store {
    /// One that can't be trusted is emptied, and `note` is told why. The caller holds the lock.
    pub fn open(cargo: &Cargo, note: impl FnOnce(&str)) -> Result<Self> {
        Self::open_in(cargo, FOLDER, note)
    }

    /// Another one, for results that would only push the usual ones out.
    pub fn open_in(cargo: &Cargo, name: &str, note: impl FnOnce(&str)) -> Result<Self> {
        let packages = cargo.metadata.packages.iter().map(|it| it.name.to_string()).collect();
        let store = Self::at(cargo.own_folder().join(name), packages);
        if let Some(fault) = store.fault() {
            note(&format!("the store in {} {fault}, so it is ignored", store.folder));
            store.clear()?;
        }
        fs_err::create_dir_all(&store.folder)?;
        Ok(store)
    }

    /// In a folder that is there, and is trusted as it is.
    pub fn at(folder: Utf8PathBuf, packages: Vec<String>) -> Self {
        Self {
            folder,
            header: Header { format: FORMAT, version: env!("CARGO_PKG_VERSION").into(), packages },
        }
    }

    fn fault(&self) -> Option<&'static str> {
        const DAMAGED: &str = "is damaged or cut short";
        let Ok(names) = self.names() else { return self.folder.exists().then_some(DAMAGED) };
        names.iter().find_map(|name| {
            let bytes = std::fs::read(self.folder.join(name)).unwrap_or_default();
            let first = checksum::lines_in(&bytes).and_then(|lines| lines.first().copied());
            match first.and_then(|line| serde_json::from_slice::<Header>(line).ok()) {
                None => Some(DAMAGED),
                Some(old) if (old.format, &old.version) != (FORMAT, &self.header.version) => {
                    Some("is from another version of impish")
                }
                Some(old) if !old.packages.iter().any(|it| self.header.packages.contains(it)) => {
                    Some("is from another project")
                }
                Some(_) => None,
            }
        })
    }

    /// Without the hidden files, which a write that was cut short or a file manager leaves.
    fn names(&self) -> std::io::Result<Vec<String>> {
        let entries = self.folder.read_dir_utf8()?.flatten();
        let names = entries.map(|entry| entry.file_name().to_owned());
        Ok(names.filter(|name| !name.starts_with('.')).collect())
    }

    pub fn clear(&self) -> Result<()> {
        remove(self.folder.as_ref())?;
        Ok(fs_err::create_dir_all(&self.folder)?)
    }

    /// Empty if the file is missing, or can't be read.
    pub fn records<T: DeserializeOwned>(&self, name: &str) -> Vec<T> {
        let path = self.folder.join(name);
        // The file that was asked for last is dropped last.
        _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        let bytes = std::fs::read(path).unwrap_or_default();
        let lines = checksum::lines_in(&bytes).unwrap_or_default();
        let records = lines.iter().skip(1).map(|line| serde_json::from_slice(line).ok());
        records.collect::<Option<_>>().unwrap_or_default()
    }

    /// For a file that holds one record.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.records(name).pop()
    }

    /// Replaces the file by one that starts with this record.
    pub fn write(&self, name: &str, record: &impl Serialize) -> Result<Journal> {
        let path = self.folder.join(name);
        let mut chain = Chain::default();
        let mut text = chain.line(&self.header)?;
        chain.write_line(&mut text, record)?;
        write_atomically(&path, &text)?;
        let file = fs_err::OpenOptions::new().append(true).open(&path)?.into_file();
        Ok(Journal { path, file, chain })
    }

    /// Of the files whose names start so, keeps those that were used last.
    pub fn keep_latest(&self, start: &str, count: usize) -> Result<()> {
        let mut files = Vec::new();
        for name in self.names()?.iter().filter(|name| name.starts_with(start)) {
            let path = self.folder.join(name);
            files.push((fs_err::metadata(&path)?.modified()?, path));
        }
        files.sort();
        files.iter().rev().skip(count).try_for_each(|(_, path)| remove(path.as_ref()))
    }
}

impl Journal {
    pub fn append(&mut self, record: &impl Serialize) -> Result<()> {
        let written = self.file.write_all(&self.chain.line(record)?);
        written.with_context(|| format!("{} can't be written", self.path))
    }
}
