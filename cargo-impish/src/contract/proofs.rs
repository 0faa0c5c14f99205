//! `contract/proofs.json`: what `verify` has proved, and of which sources.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Package;
use impish_format::protocol::LEVEL_VARIABLE;
use impish_format::{PROOFS_FILE, PROOFS_VERSION, proofs_hash};
use impish_verify::prove::{Judged, Verdict};
use impish_verify::smt::Solver;
use impish_workspace::cargo;
use impish_workspace::os::files::write_atomically;
use serde::{Deserialize, Serialize};

use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id, Location, or_report};

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    packages: BTreeMap<String, Record>,
}

/// One package's proofs. The macros read it too.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    /// Of all the lists, and of what `sources` names.
    hash: String,
    /// Each as `file:line:column tag clause`, with `-` for no tag.
    proved: Vec<String>,
    /// The same, for what rests on axioms.
    assumed: Vec<String>,
    /// The features and the pointer width, as `cfg` predicates.
    when: Vec<String>,
    /// The features of dependencies that the flags turn on, and the `--cfg`s of every build.
    forwarded: Vec<String>,
    sources: Vec<String>,
    toolchain: String,
    solver: String,
}

/// What is recorded of a clause.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Proof {
    #[default]
    None,
    Stale,
    FromAxioms,
    Current,
}

/// By a clause's place and tag.
#[derive(Default)]
pub(crate) struct Proofs(BTreeMap<ClauseKey, Proof>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ClauseKey {
    file: Utf8PathBuf,
    line: usize,
    tag: String,
}

impl Proof {
    pub(crate) fn is_none(&self) -> bool {
        *self == Self::None
    }
}

impl Proofs {
    /// A file that can't be read proves nothing.
    pub(crate) fn of(project: &Project, findings: &mut Findings) -> Result<Self> {
        let stored = or_report(read(project, &project.root).map_err(|damage| *damage), findings);
        let mut proofs = Self::default();
        for (name, record) in stored.flatten().into_iter().flat_map(|it| it.packages) {
            let Some(package) = project.cargo.package(&name) else { continue };
            let is_current = (&record.when, &record.forwarded)
                == (&when(project, package)?, &forwarded(project, package))
                && record.hashed(&project.root).is_ok_and(|hash| hash == record.hash);
            for (lines, proof) in
                [(&record.assumed, Proof::FromAxioms), (&record.proved, Proof::Current)]
            {
                let keys = lines.iter().filter_map(|line| key(line));
                let proof = if is_current { proof } else { Proof::Stale };
                proofs.0.extend(keys.map(|key| (key, proof)));
            }
        }
        Ok(proofs)
    }

    pub(crate) fn of_clause(&self, at: &Location, tag: &str) -> Proof {
        let key =
            ClauseKey { file: at.file.clone(), line: at.line.unwrap_or(0), tag: tag.to_owned() };
        self.0.get(&key).copied().unwrap_or_default()
    }
}

fn key(line: &str) -> Option<ClauseKey> {
    // A path may hold spaces.
    line.match_indices(' ').find_map(|(at, _)| {
        let place = impish_mir::mir::Span::parse(&line[..at])?;
        let tag = line[at + 1..].split(' ').next()?.to_owned();
        Some(ClauseKey { file: (*place.file).into(), line: place.line, tag })
    })
}

impl Record {
    fn hashed(&self, root: &Utf8Path) -> std::io::Result<String> {
        let lists = [&self.proved, &self.assumed, &self.when, &self.forwarded].map(Vec::as_slice);
        proofs_hash(root.as_ref(), &self.sources, &lists)
    }
}

fn read(project: &Project, root: &Utf8Path) -> Result<Option<Stored>, Box<Finding>> {
    let path = root.join(PROOFS_FILE);
    let (what, line) = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => (error.to_string(), None),
        Ok(text) => match serde_json::from_str::<Stored>(text.trim_start_matches('\u{feff}')) {
            Ok(stored) if stored.version == PROOFS_VERSION => return Ok(Some(stored)),
            Ok(stored) => (format!("it has version {}, from a newer impish", stored.version), None),
            Err(error) => (error.to_string(), Some(error.line().max(1))),
        },
    };
    let message = format!("{PROOFS_FILE} can't be read, so it proves nothing: {what}");
    let help = "run `cargo impish verify --write`, and commit the file";
    Err(Finding::new(Id::BrokenProofs, message).at(project.locate(path, line)).help(help).into())
}

fn when(project: &Project, package: &Package) -> Result<Vec<String>> {
    let on = project.cargo.features_of(package);
    let features = package.features.keys().map(|name| match on.contains(name) {
        true => format!("feature = {name:?}"),
        false => format!("not(feature = {name:?})"),
    });
    let width = format!("target_pointer_width = \"{}\"", project.cargo.pointer_bits()?);
    Ok(features.chain([width]).collect())
}

fn forwarded(project: &Project, package: &Package) -> Vec<String> {
    let features = project.cargo.features_of(package).into_iter().filter(|name| name.contains('/'));
    features.chain(project.cargo.cfg_flags()).collect()
}

/// `files` are those that the compiler read, after `start`.
pub(crate) fn record(
    project: &Project,
    package: &Package,
    Judged { subjects, files, variables }: &Judged,
    solver: &Solver,
    start: SystemTime,
) -> Result<Record> {
    let mut proved = BTreeSet::new();
    let mut assumed = BTreeSet::new();
    let mut open = BTreeSet::new();
    for (subject, goal) in
        subjects.iter().flat_map(|subject| subject.goals.iter().map(move |it| (subject, it)))
    {
        let Some(promise) = &goal.promise else { continue };
        let tag = promise.proves.as_deref().unwrap_or("-");
        let line = format!("{}:{} {tag} {}", goal.at, goal.at.column, goal.what);
        match goal.verdict {
            Verdict::Proved if subject.axioms.is_empty() => proved.insert((&goal.at, line)),
            Verdict::Proved => assumed.insert((&goal.at, line)),
            // An invariant, a trait's clause or a macro's stands in many functions.
            _ => open.insert(&goal.at),
        };
    }
    let everywhere = |lines: BTreeSet<(_, String)>| {
        Vec::from_iter(lines.into_iter().filter(|it| !open.contains(it.0)).map(|it| it.1))
    };
    let root = project.root_of(package);
    let workspace = project.workspace();
    let mut paths = BTreeSet::from_iter(files.iter().cloned());
    paths.retain(|path| !path.starts_with(&project.cargo.metadata.target_directory));
    let changed = paths.iter().find(|path| {
        let modified = path.metadata().and_then(|it| it.modified());
        modified.is_ok_and(|at| at > start && at <= SystemTime::now())
    });
    let message =
        format!("{} changed while it was being verified", changed.map_or("", |it| it.as_str()));
    ensure!(changed.is_none(), Finding::new(Id::Failure, message).help("run the command again"));
    paths.insert(package.manifest_path.clone());
    paths.extend(["Cargo.toml", "Cargo.lock"].map(|name| workspace.join(name)));
    paths.extend(project.cargo.path_dependencies_of(package)?);
    // A build script may read any of the package's files.
    if package.targets.iter().any(|it| it.is_custom_build()) {
        paths.insert(cargo::folder_of(package).to_owned());
    }
    let from_root = |path: &Utf8PathBuf| match pathdiff::diff_utf8_paths(path, &root)
        .unwrap_or_else(|| path.clone())
    {
        same if same == "" => ".".to_owned(),
        path => path.as_str().replace(std::path::MAIN_SEPARATOR, "/"),
    };
    // Cargo's own follow from the manifest, or only name a folder.
    let is_cargos = |name: &&String| {
        name.starts_with("CARGO_") || ["OUT_DIR", LEVEL_VARIABLE].contains(&name.as_str())
    };
    let variables = variables.iter().filter(|name| !is_cargos(name)).map(|name| format!("${name}"));
    let mut record = Record {
        hash: String::new(),
        proved: everywhere(proved),
        assumed: everywhere(assumed),
        when: when(project, package)?,
        forwarded: forwarded(project, package),
        sources: Vec::from_iter(BTreeSet::from_iter(paths.iter().map(from_root).chain(variables))),
        toolchain: project.cargo.compiler()?,
        solver: solver.version.clone(),
    };
    record.hash = record.hashed(&root)?;
    Ok(record)
}

/// Each goes to its package's Contract, beside those of the packages that weren't judged.
pub(crate) fn write(project: &Project, records: Vec<(&Package, Record)>) -> Result<Vec<Location>> {
    let mut files = BTreeMap::<Utf8PathBuf, Stored>::new();
    for (package, record) in records {
        let stored = files.entry(project.root_of(package)).or_insert_with_key(|root| {
            let empty = Stored { version: PROOFS_VERSION, packages: BTreeMap::new() };
            read(project, root).ok().flatten().unwrap_or(empty)
        });
        stored.packages.retain(|name, _| project.cargo.package(name).is_some());
        stored.packages.insert(package.name.to_string(), record);
    }
    let written = files.into_iter().map(|(root, stored)| {
        let path = root.join(PROOFS_FILE);
        fs_err::create_dir_all(path.with_file_name(""))?;
        write_atomically(&path, (serde_json::to_string_pretty(&stored)? + "\n").as_bytes())?;
        Ok(project.locate(path, None))
    });
    written.collect()
}
