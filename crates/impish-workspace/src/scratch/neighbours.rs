//! The packages outside the workspace that it depends on by path.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use camino::Utf8PathBuf;
use toml::{Table, Value};

use crate::cargo::{Cargo, config};
use crate::os::files::lexical;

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
    for (root, table) in config::Files::all(&cargo.folder).iter().flat_map(config::Files::tables) {
        let overrides = table.get("paths").and_then(Value::as_array).into_iter().flatten();
        let mut paths = Vec::from_iter(overrides.filter_map(Value::as_str).map(str::to_owned));
        for_each_path(&mut table.clone(), &mut |path| paths.push(path.clone()));
        pending.extend(paths.iter().map(|path| Dependency {
            folder: lexical(&root.join(path)),
            is_relative: Path::new(path).is_relative() && cargo.folder.starts_with(root),
        }));
    }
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
                pending.push(Dependency { folder: lexical(&folder.join(path)), is_relative });
            });
        }
        found.insert(package);
    }
    found.retain(|package| !package.folder.starts_with(&cargo.metadata.workspace_root));
    found
}

/// The folders that a copy has to take along: those of the packages that are found by a relative
/// path, with their own workspaces.
pub(super) fn relative_dependencies(cargo: &Cargo) -> BTreeSet<PathBuf> {
    let relative = path_dependencies(cargo).into_iter().filter(|found| found.is_relative);
    let whole = relative.map(|it| workspace_of(&it.folder).unwrap_or(&it.folder).to_owned());
    whole.filter(|folder| folder.exists()).collect()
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
    for (key, value) in table.iter_mut() {
        below(value, lists_packages(key), visit);
    }
}

/// The folder whose manifest a package may inherit from.
fn workspace_of(package: &Path) -> Option<&Path> {
    package.ancestors().find(|folder| {
        read_manifest(&folder.join("Cargo.toml")).is_some_and(|m| m.contains_key("workspace"))
    })
}
