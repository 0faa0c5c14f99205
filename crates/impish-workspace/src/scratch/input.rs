//! The parts of a project that count only for a result which has read them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use impish_format::CONTRACT_FOLDER;
use serde::{Deserialize, Serialize};

use super::Scratch;
use super::fingerprint::{Fingerprint, hash_of, named};
use crate::os::files::lexical;
use crate::os::{self, Access};
use crate::store::Digest;

const PROSE_ENDINGS: [&str; 5] = ["adoc", "markdown", "md", "org", "rst"];
const PROSE_NAMES: [&str; 7] =
    ["AUTHORS", "CHANGE", "COPYING", "COPYRIGHT", "LICEN", "NOTICE", "README"];
const FOR_OTHER_TOOLS: [&str; 7] =
    [".ci", ".circleci", ".github", ".gitignore", ".gitlab-ci.yml", ".idea", ".vscode"];

/// The paths are from the workspace's root, and may lead out of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Input {
    /// What a file holds, or that there is a folder or nothing.
    Path(String),
    /// The names in a folder.
    Listing(String),
    EveryFile,
    /// Every file, and which commit is checked out.
    Repository,
}

/// Inputs as they were when they were read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inputs(BTreeSet<(Input, Digest)>);

/// What an access means for a result.
pub enum Reading {
    Input(Input),
    /// What was built from any of the code, or a process that may run it unseen.
    Built,
}

/// Documents, licences, CI's settings and the Contract. They count only where they are seen to be read.
pub fn is_only_for_people(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_data = path.iter().any(|part| part == "src" || part == "tests");
    let is_prose = path.extension().is_some_and(|ending| PROSE_ENDINGS.contains(&ending))
        || PROSE_NAMES.iter().any(|start| name.starts_with(start));
    let is_ours = name == "impish.toml"
        || path.iter().any(|part| part == CONTRACT_FOLDER) && name.ends_with(".json");
    !is_data
        && !name.ends_with(".rs")
        && (is_prose || is_ours || path.iter().any(|part| FOR_OTHER_TOOLS.contains(&part)))
}

impl Inputs {
    /// Whether the project still has each of them as it was.
    pub fn hold_in(&self, project: &Fingerprint) -> bool {
        self.0.iter().all(|(input, state)| project.state_of(input) == *state)
    }

    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

impl From<BTreeMap<Input, Digest>> for Inputs {
    fn from(states: BTreeMap<Input, Digest>) -> Self {
        Self(states.into_iter().collect())
    }
}

impl Fingerprint {
    pub fn state_of(&self, input: &Input) -> Digest {
        match input {
            Input::Path(path) => {
                let path = self.root.join(path).into_std_path_buf();
                let file = path.metadata().ok().filter(|it| it.is_file());
                let file = file.map(|it| (*hash_of(&path).as_bytes(), os::owners_rights(&it)));
                Digest::of((file, path.is_dir(), path.read_link().ok()))
            }
            Input::Listing(path) => {
                let entries =
                    std::fs::read_dir(self.root.join(path)).into_iter().flatten().flatten();
                let names = entries.map(|entry| entry.file_name()).filter(|name| name != "target");
                Digest::of(BTreeSet::from_iter(names))
            }
            Input::EveryFile => Digest::of((named(&self.files), self.surroundings)),
            Input::Repository => Digest::of((self.state_of(&Input::EveryFile), self.commit)),
        }
    }

    /// Whether it was saved after `time`, so that a copy from then may hold something else.
    pub fn has_changed_since(&self, input: &Input, time: SystemTime) -> bool {
        let (Input::Path(path) | Input::Listing(path)) = input else { return false };
        let path = self.root.join(path);
        let saved = path.metadata().and_then(|it| it.modified());
        let counts = matches!(input, Input::Listing(_)) || !path.is_dir();
        counts && saved.is_ok_and(|saved| saved > time && saved.elapsed().is_ok())
    }
}

impl Scratch {
    /// `None` for what is no part of the project, such as the system's files.
    pub fn reading_of(&self, access: &Access) -> Option<Reading> {
        let (path, is_opened) = match access {
            Access::Opened(path) => (path, true),
            Access::Examined(path) => (path, false),
            Access::Connected => return Some(Reading::Built),
            Access::Unknown => return Some(Reading::Input(Input::EveryFile)),
        };
        let plain = lexical(path);
        let real_target = self.builds.as_ref().map(|builds| builds.join("target"));
        let mut targets = [self.root.join("target")].into_iter().chain(real_target);
        if let Some(inside) = targets.find_map(|target| plain.strip_prefix(target).ok()) {
            return (is_opened && !inside.starts_with("tmp") && plain.is_file())
                .then_some(Reading::Built);
        }
        let root = if plain.starts_with(&self.base) {
            &self.root
        } else {
            let is_a_source =
                plain.starts_with(&self.repository) && !plain.starts_with(&self.temporary);
            is_a_source.then_some(&self.original)?
        };
        let Some(name) = path_from(root, path) else {
            return Some(Reading::Input(Input::EveryFile));
        };
        Some(Reading::Input(if name.iter().any(|part| part == ".git") {
            Input::Repository
        } else if plain.starts_with(self.base.join(".linked")) {
            Input::EveryFile
        } else if is_opened && self.original.join(&name).is_dir() {
            Input::Listing(name.into())
        } else {
            Input::Path(name.into())
        }))
    }

    /// An absolute path outside these folders has no [`Reading`].
    pub fn readable_folders(&self) -> Vec<&Path> {
        let own = [&self.base].into_iter().chain(&self.builds).map(|it| it.as_std_path());
        own.chain([self.repository.as_path()]).collect()
    }

    /// The folders whose paths differ from one machine to the next.
    pub fn places(&self) -> Vec<&Utf8Path> {
        let own = [&self.root, &self.base].into_iter().chain(&self.builds);
        own.chain([&self.original]).map(Utf8PathBuf::as_path).collect()
    }
}

/// Any `..` of `path` stays, since a link may stand before it.
fn path_from(root: &Utf8Path, path: &Path) -> Option<Utf8PathBuf> {
    let mut folders = root.ancestors().enumerate();
    let (levels, inside) =
        folders.find_map(|(levels, it)| Some((levels, path.strip_prefix(it).ok()?)))?;
    Some(Utf8PathBuf::from("../".repeat(levels)).join(inside.to_str()?))
}

#[cfg(test)]
mod tests {
    use super::{is_only_for_people, path_from};

    #[test]
    fn prose_is_for_people_unless_it_lies_among_the_code() {
        for path in [
            "README.md",
            "a/LICENSE-MIT",
            "docs/a.md",
            ".github/ci.yml",
            "contract/a/README.md",
            "contract/proofs.json",
        ] {
            assert!(is_only_for_people(path.as_ref()), "{path}");
        }
        for path in [
            "Cargo.toml",
            "data.txt",
            "tests/cases/a.md",
            "src/README.md",
            "LICENSES.rs",
            "contract/Cargo.toml",
        ] {
            assert!(!is_only_for_people(path.as_ref()), "{path}");
        }
    }

    #[test]
    fn a_path_is_named_from_the_root() {
        let name = |path: &str| path_from("/copy/app".as_ref(), path.as_ref()).unwrap();
        assert_eq!(["/copy/app/a/../b", "/copy/web/c"].map(name), ["a/../b", "../web/c"]);
    }
}
