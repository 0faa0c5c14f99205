//! Which packages a package needs outside its tests.

use std::collections::{HashMap, HashSet};

use camino::Utf8Path;
use cargo_metadata::DependencyKind;
use serde::Deserialize;

use super::Cargo;

/// Each package's dependencies, by name.
pub struct Graph(HashMap<String, Vec<String>>);

#[derive(Default, Deserialize)]
struct Lockfile {
    package: Vec<Locked>,
}

#[derive(Deserialize)]
struct Locked {
    name: String,
    /// Each is a name, which a version and a source may follow.
    #[serde(default)]
    dependencies: Vec<String>,
}

impl Graph {
    /// `root` is a copy of the workspace that has been built. A lockfile has the dev-dependencies
    /// of members only, and for those their manifests are asked.
    pub fn read(cargo: &Cargo, root: &Utf8Path) -> Self {
        let text = std::fs::read_to_string(root.join("Cargo.lock")).unwrap_or_default();
        let mut graph = HashMap::<_, Vec<_>>::new();
        for locked in toml::from_str::<Lockfile>(&text).unwrap_or_default().package {
            let names = locked.dependencies.iter().filter_map(|entry| entry.split(' ').next());
            graph.entry(locked.name).or_default().extend(names.map(str::to_owned));
        }
        for member in &cargo.metadata.packages {
            let normal = member.dependencies.iter().filter(|it| it.kind == DependencyKind::Normal);
            graph.insert(member.name.to_string(), normal.map(|it| it.name.clone()).collect());
        }
        Self(graph)
    }

    /// `package` and all that it needs.
    pub fn needed_by(&self, package: &str) -> HashSet<String> {
        let (mut found, mut pending) = (HashSet::new(), vec![package]);
        while let Some(name) = pending.pop() {
            if found.insert(name.to_owned()) {
                pending.extend(self.0.get(name).into_iter().flatten().map(String::as_str));
            }
        }
        found
    }
}
