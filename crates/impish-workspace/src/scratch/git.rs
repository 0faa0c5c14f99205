//! Gives the copy a repository of its own, so that tests may ask git and can't change the user's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use super::mirror::{Entry, Mirror, walk};
use crate::process::temporary;

/// Large, and of no use to a test. Objects are borrowed instead.
const LEFT_OUT: [&str; 7] = ["objects", "lfs", "logs", "modules", "worktrees", "hooks", "config"];
/// What a linked worktree has for itself.
const PER_WORKTREE: [&str; 2] = ["HEAD", "index"];

/// The top of the working tree that holds `folder`. What lies among its builds is no part of it.
pub(super) fn repository_of(folder: &Path) -> Option<&Path> {
    let mut around = folder.ancestors().take_while(|folder| !is_never_copied(folder));
    around.find(|folder| is_a_working_tree(folder))
}

fn is_never_copied(folder: &Path) -> bool {
    let is_at_the_top =
        folder.ends_with("target") && folder.parent().is_some_and(is_a_working_tree);
    is_at_the_top || super::is_a_target_folder(folder) || temporary::is_ours(folder)
}

pub(super) fn is_a_working_tree(folder: &Path) -> bool {
    own_folder(folder).join("HEAD").is_file()
}

/// `builds` is a link of ours, which git is not to show.
pub(super) fn copy(repository: &Path, copy: &Path, builds: &Path) -> Result<()> {
    let own = own_folder(repository);
    let shared = shared_folder(repository);
    let to = copy.join(".git");
    let leave = |path: &Path| {
        LEFT_OUT.iter().chain(&PER_WORKTREE).any(|name| path == shared.join(name))
            || path.extension().is_some_and(|extension| extension == "lock")
    };
    let mut entries = BTreeMap::new();
    for entry in walk(&shared, leave) {
        let path = entry?.into_path();
        let place = to.join(path.strip_prefix(&shared)?);
        if path.is_dir() {
            entries.insert(place, Entry::Folder);
        } else if path.is_file() {
            entries.insert(place, Entry::File(path));
        }
    }
    entries.extend(PER_WORKTREE.map(|name| (to.join(name), Entry::File(own.join(name)))));
    Mirror::new(to.clone(), entries).apply(&|_| false)?;
    // These settings would point git back at the user's files.
    let points_back =
        |line: &&str| matches!(line.split('=').next().map(str::trim), Some("worktree" | "bare"));
    let config = fs::read_to_string(shared.join("config")).unwrap_or_default();
    let config: String = config.split_inclusive('\n').filter(|line| !points_back(line)).collect();
    fs::write(to.join("config"), config)?;
    if let Ok(builds) = builds.strip_prefix(copy) {
        let excluded = fs::read_to_string(shared.join("info/exclude")).unwrap_or_default();
        fs::create_dir_all(to.join("info"))?;
        fs::write(to.join("info/exclude"), format!("{excluded}\n/{}\n", builds.display()))?;
    }
    fs::create_dir_all(to.join("objects/info"))?;
    let objects = shared.join("objects").into_os_string().into_encoded_bytes();
    Ok(fs::write(to.join("objects/info/alternates"), objects)?)
}

/// Bytes that change when another commit is checked out.
pub(super) fn head(repository: &Path) -> Vec<u8> {
    let head = fs::read_to_string(own_folder(repository).join("HEAD")).unwrap_or_default();
    let read = |name: &str| fs::read(shared_folder(repository).join(name));
    let branch = read(head.trim_start_matches("ref:").trim()).or_else(|_| read("packed-refs"));
    [head.into_bytes(), branch.unwrap_or_default()].concat()
}

fn shared_folder(repository: &Path) -> PathBuf {
    let own = own_folder(repository);
    own.join(fs::read_to_string(own.join("commondir")).unwrap_or_default().trim())
}

/// In a linked worktree or a submodule, `.git` is a file that names the folder.
fn own_folder(repository: &Path) -> PathBuf {
    let text = std::fs::read_to_string(repository.join(".git")).unwrap_or_default();
    repository.join(text.strip_prefix("gitdir:").map_or(".git", str::trim))
}
