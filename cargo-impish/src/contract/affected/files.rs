//! The changed files that are no module of a crate, and that a test may still depend on.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};
use impish_format::CONTRACT_FOLDER;

use super::code::Code;
use crate::project::git::Base;
use crate::project::{Project, config};

/// Whatever lies in these is the tests' or the build's.
const OWN_FOLDERS: [&str; 3] = ["src", "tests", ".cargo"];
const CONTRACT_FILES: [&str; 4] = ["README.md", "accepted.toml", "coverage.json", "proofs.json"];
const PROSE_EXTENSIONS: [&str; 6] = ["md", "adoc", "rst", "png", "jpg", "svg"];
const PROSE_NAMES: [&str; 5] = ["LICENSE", "LICENCE", "COPYING", "CODEOWNERS", ".git"];

/// Absolute paths. A file that is new, is prose or lies outside the workspace counts only where a
/// string in the sources could lead to it.
pub(super) fn relevant(project: &Project, base: &Base<'_>, code: &Code) -> Vec<Utf8PathBuf> {
    let workspace = project.workspace();
    let added = base.changed.iter().filter(|file| file.was.is_none()).map(|file| &*file.path);
    let added: HashSet<_> = added.collect();
    let inside = base.differing();
    let mut found = Vec::new();
    for file in
        inside.filter(|file| !code.files.contains(*file) && !is_the_contracts(project, file))
    {
        let Ok(path) = file.strip_prefix(workspace) else { continue };
        // A lockfile that git doesn't keep is used for both versions.
        if added.contains(file) && path == "Cargo.lock" {
            continue;
        }
        let is_in_own_folder = path.iter().any(|part| OWN_FOLDERS.contains(&part));
        let is_idle = is_prose(path) || added.contains(file) && !is_for_cargo(path);
        if is_in_own_folder || !is_idle || code.may_name(path) {
            found.push(file.to_owned());
        }
    }
    if !base.outside.is_empty() {
        let dependencies = impish_workspace::scratch::path_dependencies(&project.cargo);
        for file in &base.outside {
            let top = workspace.ancestors().find(|top| file.starts_with(top)).unwrap_or(workspace);
            let path = file.strip_prefix(top).unwrap_or(file);
            let folder = file.parent().unwrap_or(file);
            let is_used = dependencies.iter().any(|package| {
                file.starts_with(package) && !is_prose(path)
                    || is_for_cargo(path) && package.starts_with(folder)
            });
            let configures_cargo = path.iter().any(|part| part == ".cargo");
            if is_used || configures_cargo || code.may_name(path) {
                found.push(file.clone());
            }
        }
    }
    found
}

pub(super) fn is_test_data(project: &Project, file: &Utf8Path) -> bool {
    let path = file.strip_prefix(project.workspace()).unwrap_or(file);
    !is_for_cargo(path) && !path.iter().any(|part| part.starts_with('.'))
}

/// These are compared by what they say.
fn is_the_contracts(project: &Project, file: &Utf8Path) -> bool {
    let is_own = file.file_name().is_some_and(|name| CONTRACT_FILES.contains(&name));
    is_own && file.starts_with(project.root.join(CONTRACT_FOLDER))
        || *file == project.root.join(config::FILE)
}

pub(crate) fn is_for_cargo(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    ["Cargo.toml", "Cargo.lock", "build.rs"].contains(&name) || name.starts_with("rust-toolchain")
}

fn is_prose(path: &Utf8Path) -> bool {
    path.extension().is_some_and(|extension| PROSE_EXTENSIONS.contains(&extension))
        || path.iter().any(|part| PROSE_NAMES.iter().any(|name| part.starts_with(name)))
}
