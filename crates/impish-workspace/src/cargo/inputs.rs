//! What a build of the local packages has taken in, besides their manifests.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Artifact, BuildScript, Message};

#[derive(Clone, Default)]
pub struct BuildInputs {
    artifacts: Vec<Artifact>,
    scripts: Vec<BuildScript>,
}

impl BuildInputs {
    pub(super) fn note(&mut self, message: &Message) {
        match message {
            Message::CompilerArtifact(it) if it.package_id.repr.starts_with("path+") => {
                self.artifacts.push(it.clone())
            }
            Message::BuildScriptExecuted(it) if it.package_id.repr.starts_with("path+") => {
                self.scripts.push(it.clone())
            }
            _ => {}
        }
    }

    /// The files that the compiler has read, by its own lists. A relative path starts from the
    /// workspace's root. For a program, lists from its builds with other flags may add to them.
    pub fn compiled_files(&self) -> BTreeSet<Utf8PathBuf> {
        let is_ours = |name: &str, hash: &str| {
            let mut namesakes =
                self.artifacts.iter().filter(|it| it.target.name.replace('-', "_") == name);
            namesakes.any(|it| {
                it.filenames
                    .iter()
                    .any(|file| file.as_str().contains(hash) || is_uplifted(it, file))
            })
        };
        let outputs = self.artifacts.iter().flat_map(|it| &it.filenames);
        // A program is linked one folder up from its list.
        let folders = outputs.flat_map(|it| ["", "deps"].map(|name| it.with_file_name(name)));
        let mut files = BTreeSet::new();
        for folder in BTreeSet::from_iter(folders) {
            for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
                let name = entry.file_name().strip_suffix(".d").and_then(|it| it.rsplit_once('-'));
                if name.is_some_and(|(name, hash)| is_ours(name, hash)) {
                    files.extend(listed_in(
                        &std::fs::read_to_string(entry.path()).unwrap_or_default(),
                    ));
                }
            }
        }
        files
    }

    /// The files and folders whose change runs a build script again. `None` if any change may.
    pub fn watched_paths(&self) -> Option<Vec<Utf8PathBuf>> {
        let mut paths = Vec::new();
        for script in &self.scripts {
            let artifact = self.artifacts.iter().find(|it| it.package_id == script.package_id)?;
            let output = std::fs::read_to_string(script.out_dir.with_file_name("output")).ok()?;
            let orders = output.lines().filter_map(|line| line.trim().strip_prefix("cargo:"));
            let triggers = Vec::from_iter(
                orders.filter_map(|it| it.trim_start_matches(':').strip_prefix("rerun-if-")),
            );
            triggers.first()?;
            let named = triggers.iter().filter_map(|it| it.strip_prefix("changed="));
            paths.extend(named.map(|path| artifact.manifest_path.with_file_name("").join(path)));
        }
        Some(paths)
    }

    /// What each build script has told cargo, and each file that it has made, without these folders' paths.
    pub fn script_outputs(&self, places: &[&Utf8Path]) -> BTreeSet<[u8; 32]> {
        let mut outputs = BTreeSet::new();
        for BuildScript { package_id, linked_libs, cfgs, env, out_dir, .. } in &self.scripts {
            let portable = |text: &str| {
                let places = [out_dir.as_path()].into_iter().chain(places.iter().copied());
                places.fold(text.to_owned(), |text, place| text.replace(place.as_str(), ""))
            };
            let mut hasher = blake3::Hasher::new();
            let package = package_id.repr.rsplit('#').next();
            hasher.update(portable(&format!("{:?}", (package, linked_libs, cfgs, env))).as_bytes());
            for entry in walkdir::WalkDir::new(out_dir).sort_by_file_name().into_iter().flatten() {
                let bytes = std::fs::read(entry.path()).unwrap_or_default();
                let bytes = str::from_utf8(&bytes).map(|it| portable(it).into()).unwrap_or(bytes);
                let name = entry.path().strip_prefix(out_dir);
                hasher.update(format!("{name:?} {}", blake3::hash(&bytes)).as_bytes());
            }
            outputs.insert(hasher.finalize().into());
        }
        outputs
    }
}

/// Whether cargo has given the file a name without the hash of its build.
fn is_uplifted(artifact: &Artifact, file: &Utf8Path) -> bool {
    !artifact.target.is_custom_build()
        && file.parent().is_some_and(|folder| !folder.ends_with("deps"))
}

/// Each file has an empty rule of its own.
fn listed_in(rules: &str) -> impl Iterator<Item = Utf8PathBuf> {
    let names =
        rules.lines().filter(|it| !it.starts_with('#')).filter_map(|it| it.strip_suffix(':'));
    names.map(|name| name.replace("\\ ", " ").into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_compilers_list_names_each_file() {
        let rules = "/t/a.d: src/lib.rs a\\ b.md\n\nsrc/lib.rs:\na\\ b.md:\n\n# env-dep:X=a:\n";
        assert_eq!(Vec::from_iter(super::listed_in(rules)), ["src/lib.rs", "a b.md"]);
    }
}
