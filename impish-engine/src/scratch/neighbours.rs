//! What lies around the workspace and has to be found from its copy: path dependencies, and the
//! rest of the repository.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use camino::Utf8PathBuf;
use toml::{Table, Value};

use super::mirror::{make_folder, make_link, remove};
use crate::Cargo;

/// A package outside the workspace.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Dependency {
    pub(super) folder: PathBuf,
    /// Whether the way to it starts from where the workspace is.
    is_relative: bool,
}

pub(super) fn manifests(cargo: &Cargo) -> BTreeSet<Utf8PathBuf> {
    let members = cargo.metadata.packages.iter().map(|package| package.manifest_path.clone());
    members.chain([cargo.metadata.workspace_root.join("Cargo.toml")]).collect()
}

/// Direct and indirect. `cargo metadata` would have to download every dependency to tell.
pub(super) fn path_dependencies(cargo: &Cargo) -> BTreeSet<Dependency> {
    let start = |manifest: Utf8PathBuf| Dependency {
        folder: manifest.with_file_name("").components().collect::<Utf8PathBuf>().into(),
        is_relative: true,
    };
    let mut pending: Vec<_> = manifests(cargo).into_iter().map(start).collect();
    let mut found = BTreeSet::new();
    while let Some(package) = pending.pop() {
        if found.contains(&package) {
            continue;
        }
        let inherited_from = workspace_of(&package.folder);
        for folder in [package.folder.as_path()].into_iter().chain(inherited_from) {
            let mut manifest = read_manifest(&folder.join("Cargo.toml")).unwrap_or_default();
            for_each_path(&mut manifest, &mut |path| {
                let is_relative = package.is_relative && Path::new(path).is_relative();
                pending.push(Dependency { folder: normalised(&folder.join(path)), is_relative });
            });
        }
        found.insert(package);
    }
    found.retain(|package| !package.folder.starts_with(&cargo.metadata.workspace_root));
    found
}

/// The nearest folder that holds everything that the workspace finds by a relative path.
pub(super) fn top(
    workspace: &Path,
    repository: Option<&Path>,
    dependencies: &BTreeSet<Dependency>,
) -> PathBuf {
    let relative = dependencies.iter().filter(|found| found.is_relative);
    let needed = relative.map(|found| workspace_of(&found.folder).unwrap_or(&found.folder));
    let needed: Vec<_> = needed.chain(repository).collect();
    let holds_all = |folder: &&Path| needed.iter().all(|path| path.starts_with(folder));
    workspace.ancestors().find(holds_all).unwrap_or(workspace).to_owned()
}

/// Makes the folders from `top` down to the workspace, with links to all else that they hold.
pub(super) fn link(workspace: &Path, top: &Path, copy_of: impl Fn(&Path) -> PathBuf) -> Result<()> {
    let way: Vec<_> = workspace.ancestors().take_while(|path| path.starts_with(top)).collect();
    for pair in way.windows(2).rev() {
        let (next, folder) = (pair[0], pair[1]);
        make_folder(&copy_of(folder))?;
        for entry in fs_err::read_dir(copy_of(folder))? {
            let copy = entry?;
            if !folder.join(copy.file_name()).exists() {
                remove(&copy.path())?;
            }
        }
        for entry in fs_err::read_dir(folder)? {
            let path = entry?.path();
            if path != next && !path.ends_with(".git") {
                make_link(&path, &copy_of(&path))?;
            }
        }
    }
    Ok(())
}

pub(super) fn read_manifest(path: &Path) -> Option<Table> {
    std::fs::read_to_string(path).ok()?.parse().ok()
}

/// Visits the `path` of each dependency, patch and replacement.
pub(super) fn for_each_path(table: &mut Table, visit: &mut impl FnMut(&mut String)) {
    fn below(value: &mut Value, names_packages: bool, visit: &mut impl FnMut(&mut String)) {
        for (key, value) in value.as_table_mut().into_iter().flatten() {
            match value {
                Value::String(path) if names_packages && key == "path" => visit(path),
                _ => below(value, names_packages || lists_packages(key), visit),
            }
        }
    }
    fn lists_packages(key: &str) -> bool {
        key.ends_with("dependencies") || key == "patch" || key == "replace"
    }
    table.iter_mut().for_each(|(key, value)| below(value, lists_packages(key), visit));
}

/// The folder whose manifest a package may inherit from.
pub(super) fn workspace_of(package: &Path) -> Option<&Path> {
    package.ancestors().find(|folder| {
        read_manifest(&folder.join("Cargo.toml")).is_some_and(|m| m.contains_key("workspace"))
    })
}

/// Cargo resolves `..` in the text of a path, without looking for links.
fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = result.pop(),
            _ => result.push(part),
        }
    }
    result
}
