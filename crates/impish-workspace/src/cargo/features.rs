//! What one package is built with: its features, and the packages beside it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use cargo_metadata::{DependencyKind, Package};

use super::Cargo;
use crate::os::UserError;

impl Cargo {
    /// Those that the flags name, which may be any package's.
    pub(super) fn named_features(&self) -> impl Iterator<Item = &str> {
        let names = self.flags.features.iter().flat_map(|list| list.split([' ', ',']));
        names.filter(|name| !name.is_empty())
    }

    /// Its own that the flags turn on, and those of its dependencies that they name.
    pub fn features_of(&self, package: &Package) -> BTreeSet<String> {
        let declared = package.features.keys().map(String::as_str);
        let mut pending = Vec::from_iter(declared.filter(|&it| {
            self.flags.all_features || it == "default" && !self.flags.no_default_features
        }));
        let mut on = BTreeSet::new();
        for name in self.named_features() {
            let Some(name) = meant_for(package, name) else { continue };
            if name.contains('/') {
                on.insert(name.to_owned());
            }
            pending.push(name);
        }
        while let Some(name) = pending.pop() {
            // `serde/std` turns on a feature `serde` too.
            let name = name.split('/').next().unwrap_or(name);
            if let Some(implied) = package.features.get(name)
                && on.insert(name.to_owned())
            {
                pending.extend(implied.iter().map(String::as_str));
            }
        }
        on
    }

    /// The folders of the packages that its library or programs are built from, outside registries.
    pub fn path_dependencies_of(&self, package: &Package) -> Result<BTreeSet<Utf8PathBuf>> {
        let mut command = super::command(&self.folder);
        command.args(["metadata", "--format-version=1", "--all-features"]);
        command.args([
            "--filter-platform",
            &self.triple,
            "--manifest-path",
            package.manifest_path.as_str(),
        ]);
        command.args(self.flags.offline.then_some("--offline"));
        command.args(self.flags.locked.then_some("--locked"));
        let failure = UserError::new("cargo can't list the dependencies", "mend the errors");
        let metadata = super::read_metadata(&mut command, failure)?;
        let nodes = metadata.resolve.iter().flat_map(|it| &it.nodes);
        let nodes = BTreeMap::from_iter(nodes.map(|node| (&node.id, node)));
        let mut pending = vec![&package.id];
        let mut found = BTreeSet::new();
        while let Some(id) = pending.pop() {
            let edges = nodes.get(id).context("cargo's metadata lacks a package")?.deps.iter();
            let built = edges.filter(|edge| {
                edge.dep_kinds.iter().any(|it| it.kind != DependencyKind::Development)
            });
            for edge in built {
                if found.insert(&edge.pkg) {
                    pending.push(&edge.pkg);
                }
            }
        }
        let local =
            metadata.packages.iter().filter(|it| it.source.is_none() && found.contains(&it.id));
        Ok(local.map(|it| super::folder_of(it).to_owned()).collect())
    }
}

/// The feature as this package would be told it, if it is one of its own or of a dependency's.
pub(super) fn meant_for<'a>(package: &Package, name: &'a str) -> Option<&'a str> {
    let mut dependencies =
        package.dependencies.iter().map(|it| it.rename.as_ref().unwrap_or(&it.name));
    match name.split_once('/') {
        Some((owner, _)) if dependencies.any(|it| it == owner) => Some(name),
        Some((owner, name)) => {
            (*package.name == owner && package.features.contains_key(name)).then_some(name)
        }
        None => package.features.contains_key(name).then_some(name),
    }
}
