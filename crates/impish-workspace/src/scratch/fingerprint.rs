//! Hashes everything that can change a build or a test's result.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::Result;
use blake3::Hasher;
use walkdir::{DirEntry, WalkDir};

use super::{git, is_left_out, neighbours};
use crate::cargo::{Cargo, Flags};
use crate::os::interrupt;

/// Variables that start so are read by the toolchain, the C library or common test libraries.
const READ_BY_OTHERS: [&str; 12] = [
    "CARGO",
    "RUST",
    "CC",
    "CXX",
    "CFLAGS",
    "LD_",
    "LANG",
    "LC_",
    "TZ",
    "PKG_CONFIG",
    "PROPTEST",
    "QUICKCHECK",
];
const COSMETIC: [&str; 3] = ["CARGO_TERM_", "CARGO_MAKEFLAGS", "RUST_RECURSION_COUNT"];

pub struct Fingerprint {
    /// Equal only while nothing that could change a verdict has changed.
    pub everything: String,
    /// Of the flags, and every file of the workspace and its path dependencies.
    pub contents: String,
    /// Of the code, manifests, test data and flags alone, so equal on every machine.
    pub sources: String,
    /// The same without the flags.
    pub code: String,
    /// Of `contents`, the toolchain and the variables, so equal in a copy of the workspace.
    pub inputs: String,
    /// Of the rest of the repository.
    pub surroundings: String,
    /// The variables that count in `everything`: the toolchain's, and those that the code names.
    pub variables: BTreeSet<String>,
}

impl Fingerprint {
    /// Reads the workspace and its path dependencies in full.
    pub fn take(cargo: &Cargo) -> Result<Self> {
        let workspace = cargo.metadata.workspace_root.as_std_path();
        let environment: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
        let names = environment.keys().filter_map(|name| name.to_str());
        let starts =
            |name: &str, starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let counts = |name: &&str| starts(name, &READ_BY_OTHERS) && !starts(name, &COSMETIC);
        let mut variables: BTreeSet<_> = names.filter(counts).map(str::to_owned).collect();
        let (mut everything, mut sources) = (Hasher::new(), Hasher::new());
        let mut folders = vec![workspace.to_owned()];
        folders.extend(neighbours::path_dependencies(cargo).into_iter().map(|found| found.folder));
        for folder in &folders {
            for entry in files(cargo, folder, true, &[]) {
                interrupt::check()?;
                let inside = entry.path().strip_prefix(folder)?;
                if is_accepted_list(inside) {
                    continue;
                }
                // A file that can't be read has no contents for a test either.
                let mut contents = Hasher::new();
                _ = std::fs::File::open(entry.path())
                    .map(|file| contents.update_reader(file).is_ok());
                let line = format!("{inside:?} {}", contents.finalize());
                everything
                    .update(format!("{line} {:?}", entry.metadata()?.permissions()).as_bytes());
                if is_source(inside) {
                    let text = std::fs::read_to_string(entry.path()).unwrap_or_default();
                    let is_set = |word: &&str| environment.contains_key(OsStr::new(word));
                    variables.extend(text.split('"').filter(is_set).map(str::to_owned));
                    sources.update(if folder == workspace { line.as_bytes() } else { &[] });
                }
            }
        }
        let code = sources.clone();
        let mut contents = everything.clone();
        let (mut head, mut surroundings) = (Vec::new(), Hasher::new());
        // Tests can read the rest of the repository too. It may be huge, so its times have to do.
        if let Some(repository) = git::repository_of(workspace) {
            head = git::head(repository);
            for entry in files(cargo, repository, false, &folders) {
                let Ok(file) = entry.metadata() else { continue };
                let line = format!("{:?} {} {:?}", entry.path(), file.len(), file.modified().ok());
                surroundings.update(line.as_bytes());
            }
        }
        for name in &variables {
            everything.update(format!("{name}={:?}", environment[OsStr::new(name)]).as_bytes());
        }
        let Flags { features, all_features, no_default_features, target, profile, .. } =
            &cargo.flags;
        let flags = (features, all_features, no_default_features, target, profile, &cargo.packages);
        let flags = format!("{flags:?} {}", env!("CARGO_PKG_VERSION"));
        sources.update(flags.as_bytes());
        contents.update(flags.as_bytes());
        everything.update(flags.as_bytes()).update(cargo.toolchain()?.as_bytes());
        let inputs = everything.clone();
        everything.update(&head).update(surroundings.finalize().as_bytes());
        let hex = |hasher: Hasher| hasher.finalize().to_hex()[..32].to_owned();
        Ok(Self {
            everything: hex(everything),
            contents: hex(contents),
            sources: hex(sources),
            code: hex(code),
            inputs: hex(inputs),
            surroundings: hex(surroundings),
            variables,
        })
    }

    /// Has it depend on the version of a tool too, where it says that a verdict still holds.
    pub fn with_tool(mut self, version: &str) -> Self {
        let hash = blake3::hash(version.as_bytes()).to_hex();
        for state in [&mut self.everything, &mut self.surroundings] {
            *state += &hash[..8];
        }
        self
    }
}

/// In a fixed order, and without those in `skipped`.
fn files<'a>(
    cargo: &'a Cargo,
    folder: &'a Path,
    follow_links: bool,
    skipped: &'a [std::path::PathBuf],
) -> impl Iterator<Item = DirEntry> {
    let wanted = move |entry: &DirEntry| {
        let path = entry.path();
        let target = &cargo.metadata.target_directory;
        !skipped.iter().any(|skipped| skipped == path)
            && !path.strip_prefix(folder).is_ok_and(|inside| is_left_out(inside, path, target))
    };
    let walk = WalkDir::new(folder).follow_links(follow_links).sort_by_file_name();
    walk.into_iter().filter_entry(wanted).flatten().filter(|entry| entry.file_type().is_file())
}

/// What a team accepts is applied to a run's verdicts afterwards, and changes none.
fn is_accepted_list(path: &Path) -> bool {
    path.ends_with("accepted.toml") && path.iter().nth_back(2).is_some_and(|it| it == "contract")
}

/// Not whatever else lies in a checkout, such as the output of another shard.
fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs" || extension == "toml")
        || path.ends_with("README.md")
        || path.iter().any(|part| part == "tests" || part == "src")
}
