//! Reads everything under `contract/`.

pub(crate) mod accepted;
pub(crate) mod affected;
pub(crate) mod amendments;
pub(crate) mod clauses;
pub(crate) mod coverage;
pub(crate) mod covers;
pub(crate) mod evidence;
pub(crate) mod history;
pub(crate) mod holes;
pub(crate) mod inventory;
mod pattern;
pub(crate) mod proofs;
pub(crate) mod surface;
pub(crate) mod test_name;

use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use anyhow::Result;
use impish_format::{
    CONTRACT_FOLDER, EvidenceRule, MAX_README_BYTES, Obligation, PrimitiveName, Readme, Status,
    Tag, TagError, closest,
};
use impish_workspace::cargo::TargetName;

use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id, Location, bad_argument};

#[derive(Clone, Default)]
pub(crate) struct Contract {
    pub(crate) primitives: BTreeMap<PrimitiveName, Readme>,
    /// Whether every README could be read in full.
    pub(crate) is_sound: bool,
    /// The entries of `tests` fields that a base has. They are no typos.
    established: HashSet<String>,
}

impl Contract {
    pub(crate) fn read(project: &Project, findings: &mut Findings) -> Result<Self> {
        let before = findings.len();
        let mut primitives = BTreeMap::new();
        for folder in names_in(&project.root.join(CONTRACT_FOLDER))? {
            let path = format!("{CONTRACT_FOLDER}/{folder}");
            let broken = |message: String, help: String| {
                Finding::new(Id::BrokenReadme, message).at(project.locate(&path, None)).help(help)
            };
            if !project.root.join(&path).is_dir() {
                let stem = folder.strip_suffix(".md").filter(|stem| *stem != "README");
                let declares = |_: &&str| {
                    parse(project, &path).is_ok_and(|readme| !readme.obligations.is_empty())
                };
                findings.extend(stem.filter(declares).map(|stem| {
                    let help = format!("move it to {CONTRACT_FOLDER}/{stem}/README.md");
                    broken(format!("{path} declares obligations outside a primitive"), help)
                }));
                continue;
            }
            let Some(name) = PrimitiveName::new(&folder) else {
                let help = "rename the folder, using letters, digits, `-` and `_`";
                findings.push(broken(format!("`{folder}` can't name a primitive"), help.into()));
                continue;
            };
            // The listing, because some file systems would open `readme.md` and others wouldn't.
            let files = names_in(&project.root.join(&path))?;
            if !files.iter().any(|file| file == "README.md") {
                let help = match files.iter().find(|f| f.to_lowercase().starts_with("readme")) {
                    Some(file) => format!("rename {file} to README.md"),
                    None => format!("write {}, or remove the folder", name.readme_path()),
                };
                findings.push(broken(format!("{name} has no README.md"), help));
                continue;
            }
            let readme = parse(project, &name.readme_path())?;
            findings.extend(readme.problems.iter().map(|problem| {
                Finding::new(Id::BrokenReadme, format!("{name}: {}", problem.value.message))
                    .at(project.locate(name.readme_path(), problem.line))
                    .help(&problem.value.help)
            }));
            primitives.insert(name, readme);
        }
        if primitives.is_empty() && findings.len() == before {
            findings.push(
                Finding::new(Id::BrokenReadme, "the Contract has no primitive")
                    .at(project.locate(CONTRACT_FOLDER, None))
                    .help("write contract/<primitive>/README.md"),
            );
        }
        Ok(Self { primitives, is_sound: findings.len() == before, ..Self::default() })
    }

    /// Notes which tests the base's Contract names.
    pub(crate) fn remember(&mut self, before: &Self) {
        let entries = before.active().flat_map(|(_, obligation)| &obligation.tests);
        self.established = entries.map(|entry| entry.value.to_string()).collect();
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (Tag, &Obligation)> {
        self.primitives.iter().flat_map(|(name, readme)| {
            readme.obligations.values().map(|obligation| (name.tag(obligation.number), obligation))
        })
    }

    pub(crate) fn get(&self, tag: &Tag) -> Option<&Obligation> {
        self.primitives.get(&tag.primitive)?.obligations.get(&tag.number)
    }

    /// The primitive that an argument names.
    pub(crate) fn primitive(&self, name: &str) -> Result<(&PrimitiveName, &Readme)> {
        let found = PrimitiveName::new(name).and_then(|name| self.primitives.get_key_value(&name));
        found.ok_or_else(|| {
            let known: Vec<_> = self.primitives.keys().map(PrimitiveName::as_str).collect();
            let help = match closest(name, known.iter().copied()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("its primitives are {}", known.join(", ")),
            };
            let message = format!("the Contract has no primitive `{name}`");
            bad_argument(message, help).into()
        })
    }

    /// The obligations that bind, by tag.
    pub(crate) fn active(&self) -> impl Iterator<Item = (Tag, &Obligation)> {
        self.all().filter(|(_, obligation)| obligation.status == Status::Active)
    }

    /// The packages whose doctests some `tests` field may name.
    pub(crate) fn packages_with_doctests(&self, project: &Project) -> Vec<String> {
        let entries = self.active().flat_map(|(_, obligation)| &obligation.tests);
        let entries =
            Vec::from_iter(entries.filter(|it| it.value.target == TargetName::Doc.to_string()));
        let mut packages = project.packages_with_named_doctests();
        packages.retain(|name| {
            entries.iter().any(|it| it.value.package.as_ref().is_none_or(|it| it == name))
        });
        packages
    }

    /// The tag that `text` is, if a test may carry it.
    pub(crate) fn admit(&self, text: &str) -> Result<Tag, TagError> {
        let tag: Tag = text.parse()?;
        match self.primitives.get(&tag.primitive) {
            Some(readme) => readme.admits(&tag).map(|()| tag),
            None => Err(TagError::NoPrimitive(tag)),
        }
    }
}

fn wrong_tag(error: &TagError, at: &Location) -> Finding {
    Finding::new(Id::WrongTag, error.to_string()).at(at.clone()).help(error.help())
}

fn parse(project: &Project, path: &str) -> Result<Readme> {
    let mut bytes = Vec::new();
    let file = fs_err::File::open(project.root.join(path))?;
    file.take(MAX_README_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(Readme::parse(&bytes))
}

/// Sorted, and without hidden files.
fn names_in(folder: &camino::Utf8Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}

/// An obligation's `evidence`, where it isn't the default.
pub(crate) fn stated_evidence(obligation: &impish_format::Obligation) -> Option<&'static str> {
    (obligation.evidence != EvidenceRule::Assertion).then(|| obligation.evidence.name())
}
