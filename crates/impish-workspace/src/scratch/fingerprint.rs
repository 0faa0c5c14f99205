//! Hashes everything that can change a build or a test's result.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use blake3::Hasher;
use camino::{Utf8Path, Utf8PathBuf};
use walkdir::{DirEntry, WalkDir};

use super::{git, is_left_out, neighbours};
use crate::cargo::{Cargo, Flags};
use crate::os::{self, interrupt};
use crate::store::Digest;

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
/// Those that start so only say where things are, how to fetch them, or how to show them.
const IMMATERIAL: [&str; 18] = [
    "CARGO_BIN_EXE_",
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_BUILD_JOBS",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_HOME",
    "CARGO_HTTP_",
    "CARGO_INCREMENTAL",
    "CARGO_MAKEFLAGS",
    "CARGO_MANIFEST_",
    "CARGO_NET_",
    "CARGO_PKG_",
    "CARGO_REGISTR",
    "CARGO_TARGET_DIR",
    "CARGO_TERM_",
    "OUT_DIR",
    "RUSTUP_",
    "RUST_BACKTRACE",
    "RUST_RECURSION_COUNT",
];
/// Each test gets its own value of these, or they only tell how impish was started.
const NOT_INHERITED: [&str; 6] = ["CARGO", "PWD", "TEMP", "TMP", "TMPDIR", "_"];

pub struct Fingerprint {
    /// Of the flags, and every file of the workspace and its path dependencies.
    pub contents: String,
    /// Of the code, manifests, test data and flags alone, so equal on every machine.
    pub sources: String,
    /// The same without the flags.
    pub code: String,
    /// Of the flags, the toolchain, the variables and the path dependencies.
    pub setting: Digest,
    /// The workspace's own, by their paths from its root.
    pub files: BTreeMap<Utf8PathBuf, Digest>,
    /// Of the rest of the repository.
    pub(super) surroundings: Digest,
    pub(super) commit: Digest,
    pub(super) root: Utf8PathBuf,
    /// When the youngest of its files was saved.
    pub last_change: SystemTime,
}

impl Fingerprint {
    /// Reads the workspace and its path dependencies in full.
    pub fn take(cargo: &Cargo) -> Result<Self> {
        let workspace = cargo.metadata.workspace_root.as_std_path();
        let environment: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
        let names = environment.keys().filter_map(|name| name.to_str());
        let mut variables =
            BTreeSet::from_iter(names.filter(|it| starts(it, &READ_BY_OTHERS)).map(str::to_owned));
        let mut sources = Hasher::new();
        let (mut own, mut others) = (BTreeMap::new(), Vec::new());
        let mut last_change = SystemTime::UNIX_EPOCH;
        let mut folders = vec![workspace.to_owned()];
        folders.extend(neighbours::path_dependencies(cargo).into_iter().map(|found| found.folder));
        for folder in &folders {
            for entry in files(cargo, folder, true, &[]) {
                interrupt::check()?;
                let inside = entry.path().strip_prefix(folder)?;
                if is_accepted_list(inside) {
                    continue;
                }
                let contents = hash_of(entry.path());
                let metadata = entry.metadata()?;
                let saved = metadata.modified().ok().filter(|time| time.elapsed().is_ok());
                last_change = last_change.max(saved.unwrap_or(last_change));
                let name = Utf8PathBuf::from(inside.to_string_lossy().into_owned());
                let digest = Digest::of((contents.as_bytes(), os::owners_rights(&metadata)));
                if folder == workspace {
                    own.insert(name, digest);
                } else {
                    others.push((name.into_string(), digest));
                }
                if is_source(inside) {
                    let text = std::fs::read_to_string(entry.path()).unwrap_or_default();
                    let is_set = |word: &&str| environment.contains_key(OsStr::new(word));
                    variables.extend(text.split('"').filter(is_set).map(str::to_owned));
                    let line = format!("{inside:?} {contents}");
                    sources.update(if folder == workspace { line.as_bytes() } else { &[] });
                }
            }
        }
        let (mut head, mut surroundings) = (Vec::new(), Vec::new());
        // Tests can read the rest of the repository too. It may be huge, so its times have to do.
        if let Some(repository) = git::repository_of(workspace) {
            head = git::head(repository);
            for entry in files(cargo, repository, false, &folders) {
                let Ok(file) = entry.metadata() else { continue };
                surroundings.push(Digest::of((
                    entry.path().as_os_str(),
                    file.len(),
                    file.modified().ok(),
                )));
            }
        }
        variables.retain(|name| !starts(name, &IMMATERIAL) && !NOT_INHERITED.contains(&&**name));
        tracing::debug!("stored results depend on these variables: {variables:?}");
        let values = Vec::from_iter(
            variables.iter().map(|name| (name, without_home(&environment[OsStr::new(name)]))),
        );
        let Flags { features, all_features, no_default_features, target, profile, .. } =
            &cargo.flags;
        let flags = (features, all_features, no_default_features, target, profile, &cargo.packages);
        let flags = format!("{flags:?} {}", env!("CARGO_PKG_VERSION"));
        let hex = |hasher: &Hasher| hasher.finalize().to_hex()[..32].to_owned();
        Ok(Self {
            contents: Digest::of((&flags, named(&own), &others)).to_string(),
            code: hex(&sources),
            sources: hex(sources.update(flags.as_bytes())),
            setting: Digest::of((&flags, cargo.toolchain()?, values, others)),
            files: own,
            surroundings: Digest::of(surroundings),
            commit: Digest::of(head),
            root: cargo.metadata.workspace_root.clone(),
            last_change,
        })
    }

    /// Has it depend on the version of a tool too.
    pub fn with_tool(self, version: &str) -> Self {
        Self { setting: Digest::of((self.setting, version)), ..self }
    }

    /// Of the setting and the files that `counts`.
    pub fn digest(&self, counts: impl Fn(&Utf8Path) -> bool) -> Digest {
        let mut files = named(&self.files);
        files.retain(|(path, _)| counts(path.as_ref()));
        Digest::of((self.setting, files))
    }
}

/// A path's own hash leaves out its separators.
pub(super) fn named(files: &BTreeMap<Utf8PathBuf, Digest>) -> Vec<(&str, Digest)> {
    files.iter().map(|(path, &digest)| (path.as_str(), digest)).collect()
}

fn starts(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

/// A file that can't be read has no contents for a test either.
pub(super) fn hash_of(path: &Path) -> blake3::Hash {
    let mut contents = Hasher::new();
    _ = std::fs::File::open(path).map(|file| contents.update_reader(file).is_ok());
    contents.finalize()
}

/// Another machine has the toolchain under another home.
fn without_home(value: &OsStr) -> String {
    let homes = ["RUSTUP_HOME", "CARGO_HOME", "HOME"].into_iter().flat_map(std::env::var);
    let homes = homes.filter(|home| home.len() > 1);
    homes.fold(format!("{value:?}"), |value, home| value.replace(&home, "~"))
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
