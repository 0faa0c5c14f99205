//! Finds the one Contract that a run judges, and the packages that belong to it.

pub(crate) mod config;
pub(crate) mod edits;
pub(crate) mod escape;
pub(crate) mod finding;
pub(crate) mod git;
pub(crate) mod manifest;
pub(crate) mod prose;
pub(crate) mod secrets;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Metadata, Package};
use config::Config;
use finding::{Finding, Findings, Id, Location};
use impish_format::CONTRACT_FOLDER;
use impish_format::protocol::RELAX_VARIABLE;
use impish_mutate::run::Settings;
use impish_workspace::cargo::{self, Cargo, Flags, TargetName};
use impish_workspace::scratch::Revision;
use impish_workspace::store::Store;

use crate::args::{CargoArguments, Jobs, Running};
use crate::project::finding::bad_argument;

pub(crate) struct Project {
    /// The folder that holds `contract/`.
    pub(crate) root: Utf8PathBuf,
    /// The folder that the command is about: the working folder, or what the flags name.
    pub(crate) start: Utf8PathBuf,
    pub(crate) config: Config,
    pub(crate) cargo: Cargo,
    pub(crate) arguments: CargoArguments,
}

#[derive(Clone, Copy)]
pub(crate) enum Need {
    Contract,
    /// Without a Contract, the root is where one would go.
    PlaceForOne,
    /// The packages that cargo would test, whatever their Contracts.
    Packages,
}

struct Member {
    name: String,
    folder: Utf8PathBuf,
    /// The folder that holds its Contract.
    root: Option<Utf8PathBuf>,
}

impl Project {
    pub(crate) fn open(
        arguments: &CargoArguments,
        need: Need,
        findings: &mut Findings,
    ) -> Result<Self> {
        let folder = std::env::current_dir()?;
        let metadata = cargo::metadata(&folder, arguments.manifest_path.as_deref())?;
        let workspace = &metadata.workspace_root;
        let mut members = members_of(&metadata);
        let start = start(arguments, workspace, &members)?;
        let root = match need {
            Need::Contract => choose_root(arguments, &start, workspace, &members)?,
            Need::PlaceForOne => found_root(&start, workspace, &mut members)?,
            Need::Packages => choose_packages(arguments, &start, workspace, &mut members)?,
        };
        let excluded = named(&arguments.exclude, &members)?;
        let (own, others): (Vec<_>, Vec<_>) = members
            .iter()
            .filter(|member| excluded.iter().all(|excluded| excluded.name != member.name))
            .partition(|member| member.root.as_ref() == Some(&root));
        let help = "keep at least one package at or under the folder that holds contract/";
        let empty = bad_argument("no package belongs to this Contract", help);
        ensure!(!own.is_empty(), empty);
        let is_nested =
            |other: &&&Member| other.root.as_ref().is_some_and(|r| r.starts_with(&root));
        findings.extend(others.iter().filter(is_nested).map(|Member { name, .. }| {
            Finding::new(Id::OtherContract, format!("{name} has a Contract of its own"))
                .help(format!("this run doesn't judge it; -p {name} does"))
        }));
        let packages = own.iter().map(|member| member.name.clone()).collect();
        let project = Self::with(arguments, &folder, metadata, packages, root, start)?;
        impish_workspace::scratch::tidy(&project.cargo);
        Ok(project)
    }

    /// Another version of it, in a copy of the workspace, whose Contract is at `root` in there. It
    /// is built with its own settings, and shares our store.
    pub(crate) fn in_copy(&self, copy: &Revision, root: &Utf8Path) -> Result<Self> {
        let folder = copy.working_folder().as_std_path();
        let mut metadata = cargo::metadata(folder, Some(&copy.root().join("Cargo.toml")))?;
        metadata.target_directory.clone_from(&self.cargo.metadata.target_directory);
        let root: Utf8PathBuf = metadata.workspace_root.join(root).components().collect();
        let members = members_of(&metadata);
        let is_excluded = |member: &Member| {
            self.arguments.exclude.iter().any(|pattern| is_match(pattern, &member.name))
        };
        let own = members.iter().filter(|it| it.root.as_ref() == Some(&root) && !is_excluded(it));
        let packages = own.map(|member| member.name.clone()).collect();
        let found = Self::with(&self.arguments, folder, metadata, packages, root.clone(), root)?;
        Ok(Self { cargo: found.cargo.unlocked(), ..found })
    }

    fn with(
        arguments: &CargoArguments,
        folder: &Path,
        metadata: Metadata,
        packages: Vec<String>,
        root: Utf8PathBuf,
        start: Utf8PathBuf,
    ) -> Result<Self> {
        let shown = relative(&root, &metadata.workspace_root).join(config::FILE);
        let config = Config::read(&root, &shown)?;
        let mut cargo = Cargo::new(folder, metadata, packages, flags(arguments, &config))?;
        cargo.variables.push((RELAX_VARIABLE.into(), "1".into()));
        Ok(Self { root, start, config, cargo, arguments: arguments.clone() })
    }

    pub(crate) fn workspace(&self) -> &Utf8Path {
        &self.cargo.metadata.workspace_root
    }

    pub(crate) fn has_a_contract(&self) -> bool {
        nearest_root(&self.root, self.workspace()).is_some()
    }

    /// The workspace's root from the repository's, which is where a CI host's paths start.
    pub(crate) fn place_in_repository(&self) -> &Utf8Path {
        let top = self.workspace().ancestors().find(|folder| folder.join(".git").exists());
        relative(self.workspace(), top.unwrap_or(self.workspace()))
    }

    /// The folder that holds this package's Contract, or would.
    pub(crate) fn root_of(&self, package: &Package) -> Utf8PathBuf {
        let folder = cargo::folder_of(package);
        let fallback = if folder.starts_with(&self.root) { &self.root } else { folder };
        nearest_root(folder, self.workspace()).unwrap_or(fallback.to_owned())
    }

    /// The packages that may compile these files.
    pub(crate) fn owners<'f>(&self, files: impl Iterator<Item = &'f Utf8PathBuf>) -> Vec<String> {
        // Any package may name a file outside its folder with #[path].
        let all = self.cargo.metadata.packages.as_slice();
        let owners = files
            .flat_map(|file| self.cargo.package_holding(file).map_or(all, std::slice::from_ref));
        Vec::from_iter(BTreeSet::from_iter(owners.map(|package| package.name.to_string())))
    }

    /// Those whose doctests a `tests` field can name. A test target called `doc` keeps that name.
    pub(crate) fn packages_with_named_doctests(&self) -> Vec<String> {
        let mut packages = self.cargo.packages_with_doctests();
        packages.retain(|name| {
            let mut targets = self.cargo.package(name).into_iter().flat_map(|it| &it.targets);
            !targets.any(|target| target.is_test() && target.name == TargetName::Doc.to_string())
        });
        packages
    }

    /// The flag's, or else the configuration's, or else the cores.
    pub(crate) fn jobs(&self, given: Jobs) -> usize {
        let jobs = given.count.or(self.config.mutate.jobs);
        jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, Into::into)
    }

    pub(crate) fn runner_settings(&self, jobs: Jobs) -> Settings {
        let config = &self.config.mutate;
        Settings {
            jobs: self.jobs(jobs),
            setup: config.setup.as_ref().map(|argv| (self.locate("", None).file, argv.0.clone())),
            variables: config.env.clone(),
            operators: self.config.operators(),
            doctests: Vec::new(),
            rebuild_each: false,
            store: None,
            is_fresh: false,
            has_clauses: are_used(self),
        }
    }

    /// For a command with these flags, which keeps its results in `store`.
    pub(crate) fn settings_for(&self, flags: &Running, store: &Store) -> Settings {
        Settings {
            operators: flags.operators.unwrap_or(self.config.operators()),
            rebuild_each: flags.rebuild_each,
            store: Some(store.clone()),
            is_fresh: flags.fresh,
            ..self.runner_settings(flags.jobs)
        }
    }

    /// `file` is absolute, or else from the Contract's root.
    pub(crate) fn locate(
        &self,
        file: impl AsRef<Utf8Path>,
        line: impl Into<Option<usize>>,
    ) -> Location {
        let file = relative(&self.root.join(file), self.workspace()).to_owned();
        Location { file, line: line.into() }
    }
}

fn members_of(metadata: &Metadata) -> Vec<Member> {
    let member = |package: &Package| Member {
        name: package.name.to_string(),
        folder: cargo::folder_of(package).to_owned(),
        root: nearest_root(cargo::folder_of(package), &metadata.workspace_root),
    };
    metadata.packages.iter().map(member).collect()
}

fn start(
    arguments: &CargoArguments,
    workspace: &Utf8Path,
    members: &[Member],
) -> Result<Utf8PathBuf> {
    let start = match (named(&arguments.package, members)?.first(), &arguments.manifest_path) {
        (Some(member), _) => return Ok(member.folder.clone()),
        _ if arguments.workspace => workspace.to_owned(),
        (_, Some(manifest)) => manifest.with_file_name("."),
        _ => ".".into(),
    };
    // Cargo's spelling of the workspace's path may go through a link.
    let inside = start.canonicalize_utf8()?;
    let inside = inside.strip_prefix(workspace.canonicalize_utf8()?).unwrap_or("".as_ref());
    Ok(workspace.join(inside).components().collect())
}

/// The nearest Contract's root, or else the nearest manifest's folder, with the members below it.
fn found_root(
    start: &Utf8Path,
    workspace: &Utf8Path,
    members: &mut [Member],
) -> Result<Utf8PathBuf> {
    let home = start.ancestors().find(|folder| folder.join("Cargo.toml").exists());
    let root = nearest_root(start, workspace).unwrap_or(home.unwrap_or(workspace).to_owned());
    let taken = bad_argument(
        "the folder contract/ holds a package",
        "move that package, or run this in the folder of the one that gets the Contract",
    );
    ensure!(!root.join(CONTRACT_FOLDER).join("Cargo.toml").exists(), taken);
    for member in members.iter_mut().filter(|member| member.folder.starts_with(&root)) {
        member.root.get_or_insert_with(|| root.clone());
    }
    Ok(root)
}

/// Returns the folder whose `impish.toml` applies, and gives that root to the chosen members only.
fn choose_packages(
    arguments: &CargoArguments,
    start: &Utf8Path,
    workspace: &Utf8Path,
    members: &mut [Member],
) -> Result<Utf8PathBuf> {
    let home = start.ancestors().find(|folder| folder.join("Cargo.toml").exists());
    let home = home.unwrap_or(workspace);
    let root = nearest_root(start, workspace).unwrap_or(home.to_owned());
    let names = Vec::from_iter(named(&arguments.package, members)?.iter().map(|m| m.name.clone()));
    for Member { name, folder, root: own } in members {
        let is_chosen =
            if names.is_empty() { folder.starts_with(home) } else { names.contains(name) };
        *own = is_chosen.then(|| root.clone());
    }
    Ok(root)
}

fn choose_root(
    arguments: &CargoArguments,
    start: &Utf8Path,
    workspace: &Utf8Path,
    members: &[Member],
) -> Result<Utf8PathBuf> {
    let mut candidates = named(&arguments.package, members)?;
    if candidates.is_empty() {
        if let Some(root) = nearest_root(start, workspace) {
            return Ok(root);
        }
        let is_below = |m: &&Member| m.root.as_ref().is_some_and(|root| root.starts_with(start));
        candidates = members.iter().filter(is_below).collect();
    }
    let roots: BTreeSet<_> = candidates.iter().map(|member| member.root.as_ref()).collect();
    match Vec::from_iter(roots).as_slice() {
        [Some(root)] => Ok((*root).clone()),
        [] | [None] => bail!(Finding::new(Id::NoContract, "there is no contract/ folder").help(
            "`cargo impish audit` needs none, and shows where your tests are weak; to start one, run \
             `cargo impish init <primitive>`, or write contract/<primitive>/README.md beside Cargo.toml"
        )),
        _ => {
            let names: Vec<_> = candidates.iter().map(|member| member.name.as_str()).collect();
            let message = format!("{} don't share one Contract", names.join(", "));
            bail!(bad_argument(message, "choose one with -p"))
        }
    }
}

/// The attribute looks for its Contract in the same way.
fn nearest_root(folder: &Utf8Path, workspace: &Utf8Path) -> Option<Utf8PathBuf> {
    let holds_contract = |root: &&Utf8Path| {
        let contract = root.join(CONTRACT_FOLDER);
        contract.is_dir() && !contract.join("Cargo.toml").exists()
    };
    let inside = |root: &&Utf8Path| *root == folder || root.starts_with(workspace);
    folder.ancestors().take_while(inside).find(holds_contract).map(Utf8Path::to_owned)
}

fn named<'a>(patterns: &[String], members: &'a [Member]) -> Result<Vec<&'a Member>> {
    let mut found = Vec::new();
    for pattern in patterns {
        let before = found.len();
        found.extend(members.iter().filter(|member| is_match(pattern, &member.name)));
        let names: Vec<_> = members.iter().map(|member| member.name.as_str()).collect();
        ensure!(
            found.len() > before,
            bad_argument(
                format!("the workspace has no package `{pattern}`"),
                format!("its packages are {}", names.join(", "))
            )
        );
    }
    Ok(found)
}

fn is_match(pattern: &str, package: &str) -> bool {
    let glob = globset::Glob::new(pattern.split('@').next().unwrap_or_default());
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(package))
}

fn flags(arguments: &CargoArguments, config: &Config) -> Flags {
    let (features, all_features) = if arguments.all_features || !arguments.features.is_empty() {
        (&arguments.features, arguments.all_features)
    } else {
        (&config.build.features, config.build.all_features)
    };
    Flags {
        features: features.clone(),
        all_features,
        no_default_features: arguments.no_default_features,
        target: arguments.target.clone(),
        profile: arguments.profile.clone(),
        locked: arguments.locked,
        offline: arguments.offline,
    }
}

fn relative<'a>(path: &'a Utf8Path, base: &Utf8Path) -> &'a Utf8Path {
    path.strip_prefix(base).unwrap_or(path)
}

/// Whether any package of the workspace can turn on the `clauses` feature.
pub(crate) fn are_used(project: &Project) -> bool {
    let asks = |package: &Package| {
        let direct = package.dependencies.iter().filter(|found| found.name == "impish");
        let mut forwarded = package.features.values().flatten();
        direct.flat_map(|found| &found.features).next().is_some()
            || forwarded.any(|feature| feature.replace('?', "").starts_with("impish/"))
    };
    project.cargo.metadata.packages.iter().any(asks)
}
