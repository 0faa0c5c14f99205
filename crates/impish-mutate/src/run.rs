//! Tries mutants against tests: one shared build, a baseline, and then only the runs that matter.

mod baseline;
mod builds;
mod cause;
mod clauses;
mod confirm;
mod context;
mod estimate;
mod flakes;
mod fork_server;
mod job;
mod limits;
mod outcome;
mod own_build;
mod panics;
mod reuse;
mod schedule;
mod separate;
mod worker;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
pub use baseline::Baseline;
pub use builds::SharedBuild;
pub use cause::Cause;
pub use context::TestSelector;
use flakes::Flakes;
pub use flakes::Flaky;
use impish_workspace::cargo::{self, Cargo, TargetName};
use impish_workspace::os::UserError;
use impish_workspace::process;
use impish_workspace::process::progress::{Observer, Stage};
use impish_workspace::process::sandbox::{self, WritePolicy};
use impish_workspace::scratch::{Fingerprint, Input, Inputs, Lock, Scratch};
use impish_workspace::source::written;
use impish_workspace::store::Store;
pub use outcome::{Failure, Outcome, TestOutcome, Tested};
pub use panics::Place;
use reuse::{Reuse, Snapshot};
use worker::Worker;

use crate::cache::outline::{Crate, Outline, Role};
use crate::discover::{self, Mutant, Operators};
use crate::schemata::run_by_the_compiler;
use crate::test_code::TestCode;

/// It has Linux take the path of the other systems, so that this can be tested.
const PORTABLE_VARIABLE: &str = "IMPISH_PORTABLE";
const SETUP_DEADLINE: Duration = Duration::from_secs(1800);

/// A scratch copy of the workspace, and workers to run tests in it. One is open at a time.
pub struct MutationRunner<'a> {
    cargo: Rc<Cargo>,
    settings: Settings,
    observer: &'a dyn Observer,
    scratch: Scratch,
    /// Where mutants may write.
    policy: WritePolicy,
    flakes: Flakes,
    test_code: Arc<TestCode>,
    outline: Outline,
    snapshot: Snapshot,
    /// For the present shared build, from its first mutant on.
    reuse: Option<Arc<Reuse>>,
    /// What the builds have read, and the tests of earlier ones.
    inputs: Inputs,
    /// Whether it does without all that only Linux has.
    is_portable: bool,
    /// The sources of the shared build, while a mutant's own build has taken its place.
    displaced: Option<BTreeMap<camino::Utf8PathBuf, String>>,
    /// By package, the mutants as cargo-mutants numbers them.
    listed: RefCell<BTreeMap<String, Vec<Mutant>>>,
    /// Empty until the first test is to run.
    workers: Vec<Worker>,
    _lock: &'a Lock,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub jobs: usize,
    /// A program and its arguments to run once for each worker, and its folder in the workspace.
    pub setup: Option<(camino::Utf8PathBuf, Vec<String>)>,
    /// Variables for the tests, where `{worker}` stands for the worker's number.
    pub variables: BTreeMap<String, String>,
    pub operators: Operators,
    /// The packages whose doctests are built too.
    pub doctests: Vec<String>,
    /// Whether each mutant is built alone, with no switch.
    pub rebuild_each: bool,
    /// Whether the code may have clauses, which makes each failed test run again without them.
    pub has_clauses: bool,
    /// Where results are kept for later runs.
    pub store: Option<Store>,
    /// Whether nothing that is stored may be used.
    pub is_fresh: bool,
}

impl Settings {
    /// It knows only its own mutants, and takes each out again before a doctest could be built with it.
    fn has_cargo_mutants_apply(&self, mutant: &Mutant) -> bool {
        self.rebuild_each && !mutant.is_extended && self.doctests.is_empty()
    }
}

impl<'a> MutationRunner<'a> {
    /// Brings the scratch copy up to date.
    pub fn open(
        cargo: &Cargo,
        lock: &'a Lock,
        settings: Settings,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        observer.stage(Stage::Listing, None);
        let time = SystemTime::now();
        let scratch = Scratch::open(cargo, lock, "mutate")?;
        let mut cargo = cargo.clone();
        discover::Settings::read(&scratch.root)?.add_to(&mut cargo.flags)?;
        let test_code = Arc::new(TestCode::syntax(&cargo));
        let is_linux = cfg!(target_os = "linux") && cargo.triple.contains("-linux-");
        Ok(Self {
            outline: outline_of(&cargo, &scratch),
            snapshot: Snapshot { fingerprint: Fingerprint::take(&cargo)?, time },
            reuse: None,
            inputs: Inputs::default(),
            is_portable: !is_linux || std::env::var_os(PORTABLE_VARIABLE).is_some(),
            policy: scratch.policy(&[])?,
            flakes: Flakes::read(&cargo),
            cargo: Rc::new(cargo),
            settings,
            observer,
            scratch,
            test_code,
            displaced: None,
            listed: RefCell::default(),
            workers: Vec::new(),
            _lock: lock,
        })
    }

    /// The mutants of these packages. Call it before any build.
    pub fn mutants(&self, packages: &[String]) -> Result<Vec<Mutant>> {
        if packages.is_empty() {
            return Ok(Vec::new());
        }
        let listed =
            discover::list_mutants(self.scratch.place(), packages, self.settings.operators);
        // The compiler says better what is wrong with a file.
        if listed.is_err() {
            cargo::check_nesting(&self.cargo)?;
            let mut command = self.cargo.test_command(self.scratch.place(), &[])?;
            let finished = self.run_cargo(None, &mut command, None)?;
            self.read(&finished, finished.succeeded())?.into_binaries()?;
        }
        let mut mutants = listed?;
        discover::identify(&mut mutants, |file| self.scratch.read(file))?;
        Ok(mutants)
    }

    /// What the results so far have read, besides the code and its data.
    pub fn inputs(&self) -> Inputs {
        let mut inputs = self.inputs.clone();
        inputs.merge(self.reuse.as_ref().map(|it| it.inputs()).unwrap_or_default());
        if self.store().is_none() {
            // Nothing has been noted.
            let state = self.snapshot.fingerprint.state_of(&Input::Repository);
            inputs.merge(BTreeMap::from([(Input::Repository, state)]).into());
        }
        inputs
    }

    /// `None` also if a file was saved while the workspace was being copied.
    fn store(&self) -> Option<&Store> {
        let Snapshot { fingerprint, time } = &self.snapshot;
        self.settings.store.as_ref().filter(|_| fingerprint.last_change <= *time)
    }

    fn announce_slow_path(&self, reason: &str) {
        self.observer.note(&format!("each mutant gets a build of its own: {reason}"));
    }

    fn start_workers(&mut self) -> Result<()> {
        if !self.workers.is_empty() {
            return Ok(());
        }
        for number in 0..self.settings.jobs {
            let worker =
                Worker::new(number, &self.settings, &self.policy, &self.scratch, self.is_portable)?;
            if let Some((folder, setup)) = &self.settings.setup {
                let mut command = process::command_in(&self.scratch.root.join(folder), setup);
                let finished =
                    process::run(command.envs(worker.variables()), Some(SETUP_DEADLINE))?;
                let message = format!("the setup command {} for worker {number}", finished.ending);
                let help = "mend `setup` under [mutate] in impish.toml";
                finished.stdout_or(UserError::new(message, help).blaming_the_project())?;
                self.scratch.keep_new_files()?;
            }
            self.workers.push(worker);
        }
        Ok(())
    }
}

/// Of the copy, before any edit.
fn outline_of(cargo: &Cargo, scratch: &Scratch) -> Outline {
    let early = run_by_the_compiler(&cargo.metadata.packages);
    let mut crates = Vec::new();
    for package in &cargo.metadata.packages {
        for target in &package.targets {
            let Ok(root) = target.src_path.strip_prefix(&cargo.metadata.workspace_root) else {
                continue;
            };
            let role = match TargetName::of(target) {
                TargetName::Test(_) | TargetName::Example(_) | TargetName::Bench(_) => Role::Alone,
                _ if target.is_custom_build() || early.contains(package.name.as_str()) => {
                    Role::RunByTheCompiler
                }
                _ => Role::Shared,
            };
            let name = (!target.is_custom_build())
                .then(|| (package.name.to_string(), TargetName::of(target)));
            crates.push(Crate { name, root: root.to_owned(), role });
        }
    }
    Outline::new(crates, &|file| written::from_disk(&scratch.root.join(file)), |file| {
        scratch.owns(file)
    })
}

impl Drop for MutationRunner<'_> {
    fn drop(&mut self) {
        if !self.workers.is_empty() {
            sandbox::end_strays();
        }
    }
}
