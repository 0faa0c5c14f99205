//! Tries mutants against tests: one shared build, a baseline, and then only the runs that matter.

mod baseline;
mod builds;
mod cause;
mod clauses;
mod flakes;
mod judge;
mod panics;
mod pool;
mod referee;
mod server;
mod worker;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::sandbox::{self, Permits};
use crate::scratch::Scratch;
use crate::source::test_code::TestCode;
use crate::{Cargo, Lock, Mutant, Refusal, mutant, process, source};
pub use baseline::Baseline;
pub use builds::Shared;
pub use cause::{Cause, Place};
pub use clauses::Broken;
use flakes::Flakes;
pub use judge::{Failure, Jury, Outcome, TestOutcome, TestRun, Tested};
pub use referee::Flaky;
use worker::Worker;

const SETUP_DEADLINE: Duration = Duration::from_secs(1800);

/// A scratch copy of the workspace, and workers to run tests in it. One is open at a time.
pub struct Lab<'a> {
    cargo: Rc<Cargo>,
    settings: Settings,
    observer: &'a dyn Observer,
    scratch: Scratch,
    /// Where mutants may write.
    permits: Permits,
    flakes: Flakes,
    test_code: Arc<TestCode>,
    /// The sources of the shared build, while a mutant's own build has taken its place.
    displaced: Option<BTreeMap<camino::Utf8PathBuf, String>>,
    /// Empty until the first test is to run.
    workers: Vec<Worker>,
    _lock: &'a Lock,
}

/// How tests are run.
#[derive(Clone, Debug)]
pub struct Settings {
    /// How many run at once.
    pub jobs: usize,
    /// A program and its arguments to run once for each worker, and its folder in the workspace.
    pub setup: Option<(camino::Utf8PathBuf, Vec<String>)>,
    /// Variables for the tests, where `{worker}` stands for the worker's number.
    pub variables: BTreeMap<String, String>,
    /// Whether cargo-mutants applies and builds each mutant.
    pub rebuild_each: bool,
    /// Whether the code may have clauses, which makes each failed test run again without them.
    pub has_clauses: bool,
}

/// Is told how the work goes.
pub trait Observer: Sync {
    /// A stage starts. Some know how many steps they have.
    fn stage(&self, stage: Stage, steps: Option<usize>);
    /// One step of the stage is done.
    fn step(&self);
    /// Every mutant is about to get a build of its own, though nobody asked for that.
    fn slow_path(&self, reason: &str);
}

/// What the lab is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Copying the workspace and listing its mutants.
    Listing,
    /// Making the shared build.
    Building,
    /// Running the tests without a mutant.
    Baseline,
    /// Running mutants from the shared build.
    Running,
    /// Building and running the other mutants, one by one.
    SeparateBuilds,
}

impl<'a> Lab<'a> {
    /// Brings the scratch copy up to date.
    pub fn open(
        cargo: &Cargo,
        lock: &'a Lock,
        settings: Settings,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        observer.stage(Stage::Listing, None);
        let (scratch, mut cargo) = (Scratch::open(cargo, lock, "mutate")?, cargo.clone());
        mutant::Settings::read(&scratch.root)?.add_to(&mut cargo.flags)?;
        let test_code = Arc::new(TestCode::survey(&cargo));
        Ok(Self {
            permits: scratch.permits(&[])?,
            flakes: Flakes::read(&cargo),
            cargo: Rc::new(cargo),
            settings,
            observer,
            scratch,
            test_code,
            displaced: None,
            workers: Vec::new(),
            _lock: lock,
        })
    }

    /// The mutants of these packages. Call it before any build.
    pub fn mutants(&self, packages: &[String]) -> Result<Vec<Mutant>> {
        if packages.is_empty() {
            return Ok(Vec::new());
        }
        let listed = mutant::Tool::on(self.scratch.place())?.list(packages);
        // The compiler says better what is wrong with a file.
        if listed.is_err() {
            source::check_nesting(&self.cargo)?;
            self.compile(None, &[])?.into_binaries()?;
        }
        let mut mutants = listed?;
        mutant::identify(&mut mutants, |file| self.scratch.read(file))?;
        Ok(mutants)
    }

    fn hire_workers(&mut self) -> Result<()> {
        if !self.workers.is_empty() {
            return Ok(());
        }
        for number in 0..self.settings.jobs {
            let worker = Worker::new(number, &self.settings, &self.permits)?;
            if let Some((folder, setup)) = &self.settings.setup {
                let mut command = process::command_in(&self.scratch.root.join(folder), setup);
                let finished =
                    process::run(command.envs(worker.variables()), Some(SETUP_DEADLINE))?;
                let message = format!("the setup command {} for worker {number}", finished.ending);
                let help = "mend `setup` under [mutate] in impish.toml";
                let refusal = Refusal::new(message, help).showing(&finished.stderr);
                ensure!(finished.succeeded(), refusal.blaming_the_project());
                self.scratch.keep_new_files()?;
            }
            self.workers.push(worker);
        }
        Ok(())
    }
}

impl Drop for Lab<'_> {
    fn drop(&mut self) {
        if !self.workers.is_empty() {
            sandbox::end_strays();
        }
    }
}
