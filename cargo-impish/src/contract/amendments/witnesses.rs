//! What the sources of both versions say stands behind each promise. It needs no build, and it also
//! sees the tests of other systems and features.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use camino::Utf8PathBuf;
use impish_format::Tag;
use impish_workspace::process::TempFolder;
use impish_workspace::source::written::{self, Attribute, ReadFile, Written};

use crate::contract::clauses::Clauses;
use crate::contract::history;
use crate::project::git::Base;
use crate::project::{Project, config};

/// A tagged function, one of its cases, or a clause.
pub(super) struct Witness {
    pub(super) name: String,
    /// `None` for a clause.
    pub(super) function: Option<String>,
    /// Tells it from others of its name.
    place: String,
    conditions: Vec<String>,
}

pub(super) type Witnesses = BTreeMap<Tag, Vec<Witness>>;

/// Those of the base and those of today. Both are empty where no file differs.
pub(super) fn read(project: &Project, base: &Base<'_>) -> [Witnesses; 2] {
    if base.differing().next().is_none() {
        return Default::default();
    }
    let is_built_otherwise =
        base.differing().any(|file| file.ends_with("Cargo.toml") || file.ends_with(config::FILE));
    let roots = Root::all_of(project, project);
    // A base whose manifests can't be read is taken to have today's targets.
    let earlier = is_built_otherwise.then(|| Root::at_the_base(project, base).ok()).flatten();
    let mut earlier = earlier.unwrap_or_else(|| roots.clone());
    let removed = base.differing().filter(|it| it.extension() == Some("rs") && !it.exists());
    earlier.extend(removed.map(|file| Root {
        file: file.into(),
        is_tested: true,
        features: BTreeMap::new(),
    }));
    [
        tagged(project, &earlier, &|file| base.read(file)),
        tagged(project, &roots, &written::from_disk),
    ]
}

/// Those of `these` for which `others` have none of the same name that runs whenever they do. So a
/// move to another module is no change, but a new name is one.
pub(super) fn without_match<'w>(these: &'w [Witness], others: &[Witness]) -> Vec<&'w Witness> {
    let mut remaining = HashMap::<_, Vec<_>>::new();
    for other in others {
        remaining.entry(&other.name).or_default().push(&other.conditions);
    }
    // A file may be read under several roots.
    let mut seen = HashSet::new();
    let is_unmatched = |witness: &&'w Witness| {
        let Some(matches) = remaining.get_mut(&witness.name) else { return true };
        let runs_too =
            |other: &&Vec<String>| other.iter().all(|it| witness.conditions.contains(it));
        matches.iter().position(runs_too).map(|at| matches.swap_remove(at)).is_none()
    };
    these.iter().filter(|it| seen.insert(&it.place)).filter(is_unmatched).collect()
}

/// A crate, as its manifest has it built.
#[derive(Clone)]
struct Root {
    file: Utf8PathBuf,
    is_tested: bool,
    /// Each of its package's, and whether it is on.
    features: BTreeMap<String, bool>,
}

impl Root {
    /// Those of some `version` of the project, by the paths that they have in the project itself.
    fn all_of(version: &Project, project: &Project) -> Vec<Self> {
        let (cargo, mut roots) = (&version.cargo, Vec::new());
        for package in cargo.chosen() {
            let on = cargo.features_of(package);
            let features = package.features.keys().map(|name| (name.clone(), on.contains(name)));
            roots.extend(package.targets.iter().map(|target| {
                let file = &target.src_path;
                let file = project
                    .workspace()
                    .join(file.strip_prefix(version.workspace()).unwrap_or(file));
                let is_tested = cargo.runs_tests_of(package, target);
                Self { file, is_tested, features: features.clone().collect() }
            }));
        }
        roots
    }

    fn at_the_base(project: &Project, base: &Base<'_>) -> Result<Vec<Self>> {
        let folder = TempFolder::new()?;
        let revision = history::revision(project, &base.checkout(&[])?, &folder)?;
        let root = project.locate(history::root_in(project, base), None).file;
        Ok(Self::all_of(&project.in_copy(&revision, &root)?, project))
    }

    /// These `conditions`, and one more for each thing by which the manifest keeps such a test out.
    fn narrow(&self, conditions: &[String]) -> Vec<String> {
        let mut all = conditions.to_vec();
        if !self.is_tested {
            all.push("its target isn't tested".to_owned());
        }
        for (name, &is_on) in &self.features {
            let naming = conditions.iter().filter(|it| it.contains(&format!("{name:?}")));
            let unmet =
                naming.filter(|condition| condition.replace(' ', "").contains("not(") == is_on);
            all.extend(unmet.map(|condition| format!("{condition} is unmet for {name}")));
        }
        all
    }
}

fn tagged(project: &Project, roots: &[Root], read: ReadFile<'_>) -> Witnesses {
    let mut found = Witnesses::new();
    for clause in Clauses::read(project, roots.iter().map(|root| &*root.file), read).proving {
        let Ok(tag) = clause.proves.parse() else { continue };
        found.entry(tag).or_default().push(Witness {
            name: format!("{} on {}", clause.text, clause.on),
            function: None,
            place: clause.location.to_string(),
            conditions: Vec::new(),
        });
    }
    for root in roots {
        for function in written::functions(&root.file, read) {
            for tag in function.tags().filter_map(|(tag, _)| tag.parse().ok()) {
                found.entry(tag).or_default().extend(of_function(root, &function));
            }
        }
    }
    found
}

fn of_function(root: &Root, function: &Written) -> Vec<Witness> {
    let witness = |name: String, place: String, conditions: &[String]| Witness {
        name,
        function: Some(function.name().to_owned()),
        place: format!("{}:{place}", function.file),
        conditions: root.narrow(conditions),
    };
    // rstest names a case as in `case::zero`, and gives it the attributes that stand above it.
    let is_rstests = |it: &Attribute| it.name == "case" || it.text.starts_with("case ::");
    let mut groups = Vec::from_iter(function.attributes.split_inclusive(is_rstests));
    groups.retain(|group| group.last().is_some_and(is_rstests));
    let cases = function.attributes.iter().filter(|it| is_rstests(it) || it.name == "test_case");
    let cases = Vec::from_iter(cases.map(|case| {
        let mut conditions = function.conditions.clone();
        let others = groups.iter().filter(|group| group.iter().all(|it| it.start != case.start));
        for foreign in others.copied().flatten().filter(|it| it.name != "cfg") {
            if let Some(at) = conditions.iter().rposition(|it| *it == foreign.text) {
                conditions.remove(at);
            }
        }
        let place = format!("{}:{}", case.start.line, case.start.column);
        witness(format!("{} with {}", function.name(), case.text), place, &conditions)
    }));
    if cases.is_empty() {
        return vec![witness(
            function.name().to_owned(),
            function.line.to_string(),
            &function.conditions,
        )];
    }
    cases
}
