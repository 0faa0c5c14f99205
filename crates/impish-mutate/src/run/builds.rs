//! The shared build, and the builds of single mutants.

use impish_workspace::os::interrupt::OutOfTime;
use impish_workspace::store::Digest;
use std::collections::BTreeSet;
use std::collections::btree_map::Entry;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use impish_format::protocol;
use impish_workspace::cargo::{
    Build, BuildInputs, BuiltPackage, TargetName, TestBinary, folder_variables,
};
use impish_workspace::os::UserError;
use impish_workspace::process::progress::Stage;
use impish_workspace::process::sandbox::{Guard, Sandbox};
use impish_workspace::process::{self, Ending, Finished};
use tracing::debug;

use super::MutationRunner;
use crate::discover::{self, Mutant};
use crate::schemata::{BuildStrategy, Constants, Lessons, Plan};

/// Past this many failed builds, constants are left to builds of their own.
const ROUNDS_FOR_CONSTANTS: usize = 3;

/// What the triples hold that the run-time is written for.
const SYSTEMS: [&str; 4] = ["-linux-", "-apple-darwin", "-windows-", "bsd"];

/// The build that all mutants start from.
pub struct SharedBuild<'m> {
    pub binaries: Vec<TestBinary>,
    /// Where each package of the build lies, dependencies included.
    pub(super) packages: Vec<BuiltPackage>,
    pub(super) inputs: BuildInputs,
    pub(super) mutants: &'m [Mutant],
    pub(super) plan: Plan,
    pub(super) strategies: Vec<BuildStrategy>,
    pub(super) is_switched: bool,
    /// Whether constants may become functions, and whether any has.
    pub(super) may_switch_constants: bool,
    pub(super) has_switched_constants: bool,
    /// With lints capped, rustc evaluates an endless constant for ever.
    deadline: Duration,
    /// How long its last round took.
    pub(super) time: Duration,
}

pub(super) struct SeparateBuild {
    /// `None` when the mutant is unviable.
    pub(super) binaries: Option<Vec<TestBinary>>,
    /// What it has tried to change in vain while the compiler ran it.
    pub(super) refused: BTreeSet<PathBuf>,
}

struct Attempt {
    build: Build,
    refused: BTreeSet<PathBuf>,
}

impl MutationRunner<'_> {
    /// Builds the tests with as many of `mutants` in them as can be switched.
    pub fn build<'m>(&mut self, mutants: &'m [Mutant]) -> Result<SharedBuild<'m>> {
        self.observer.stage(Stage::Building, None);
        self.displaced = None;
        self.inputs = self.inputs();
        self.reuse = None;
        let start = Instant::now();
        let mut shared = SharedBuild {
            binaries: Vec::new(),
            packages: Vec::new(),
            mutants,
            inputs: BuildInputs::default(),
            plan: self.plan(mutants)?,
            strategies: Vec::new(),
            is_switched: false,
            may_switch_constants: true,
            has_switched_constants: false,
            deadline: Duration::ZERO,
            time: Duration::ZERO,
        };
        if self.settings.rebuild_each {
            self.build_plain(&mut shared)?;
        } else if SYSTEMS.iter().any(|system| self.cargo.triple.contains(system)) {
            self.build_switched(&mut shared)?;
        } else {
            self.build_plain(&mut shared)?;
            self.announce_slow_path(&format!(
                "mutants can't be switched at run time on {}",
                self.cargo.triple
            ));
        }
        shared.deadline = deadline_after(start);
        Ok(shared)
    }

    /// For each mutant, whether it is likely to need a build of its own. The sources alone decide.
    pub fn needs_own_build(&mut self, mutants: &[Mutant]) -> Result<Vec<bool>> {
        Ok(self.plan(mutants)?.needs_own_build())
    }

    fn plan(&mut self, mutants: &[Mutant]) -> Result<Plan> {
        let slots = self.is_portable.then(|| self.policy.temporary_folder().to_owned());
        Plan::new(&self.cargo, &mut self.scratch, &self.test_code, &self.outline, mutants, slots)
    }

    /// Starts from what earlier builds have shown, and leaves what this one does.
    pub(super) fn build_switched(&mut self, shared: &mut SharedBuild<'_>) -> Result<()> {
        let types = Digest::of((self.common(), self.outline.types()));
        let store = self.store().cloned();
        let lessons = store
            .as_ref()
            .filter(|_| !self.settings.is_fresh)
            .and_then(|it| Lessons::stored(it, types));
        let constants = lessons.as_ref().and_then(|it| shared.plan.recall(it));
        let mut built = self.build_in_rounds(shared, constants);
        let is_outdated = |runner: &Self, shared: &SharedBuild<'_>| {
            lessons.as_ref().is_some_and(|it| it.generated != runner.generated(&shared.inputs))
        };
        if built.is_ok() && is_outdated(self, shared) {
            debug!("the stored placements are dropped: the lockfile or generated code has changed");
            shared.plan = self.plan(shared.mutants)?;
            built = self.build_in_rounds(shared, None);
        } else if is_outdated(self, shared) {
            return built;
        }
        let strategies = match &built {
            Ok(()) if shared.is_switched && shared.may_switch_constants => {
                shared.strategies.as_slice()
            }
            Err(error) if error.is::<OutOfTime>() => &[],
            _ => return built,
        };
        if let Some(store) = store {
            shared.plan.lessons(strategies, self.generated(&shared.inputs)).keep(&store, types)?;
        }
        built
    }

    /// Writes the constants as functions at once, with these strategies. Returns whether that compiles.
    fn build_as_recalled(
        &mut self,
        shared: &mut SharedBuild<'_>,
        recalled: &[BuildStrategy],
    ) -> Result<bool> {
        shared.plan.write(&mut self.scratch, true)?;
        let mut constants = Constants::new(&shared.plan, recalled, &self.scratch);
        constants.write(&mut self.scratch)?;
        let build = self.compile(None, None, &[])?;
        debug!("the shared build with its constants has {} errors", build.errors().count());
        if build.binaries.is_none() {
            return Ok(false);
        }
        shared.adopt(build, true)?;
        shared.has_switched_constants = true;
        for (strategy, &recalled) in shared.strategies.iter_mut().zip(recalled) {
            if recalled == BuildStrategy::Same {
                *strategy = recalled;
            }
        }
        for (mutant, setting) in constants.settings() {
            shared.strategies[mutant] = BuildStrategy::Switched(setting);
        }
        Ok(true)
    }

    /// Each failed round moves some mutant to a wider placement, so the rounds come to an end.
    fn build_in_rounds(
        &mut self,
        shared: &mut SharedBuild<'_>,
        constants: Option<Vec<BuildStrategy>>,
    ) -> Result<()> {
        if let Some(recalled) = constants.filter(|_| shared.may_switch_constants)
            && self.build_as_recalled(shared, &recalled)?
        {
            return Ok(());
        }
        let (start, mut round) = (Instant::now(), 0);
        loop {
            round += 1;
            shared.plan.write(&mut self.scratch, true)?;
            let round_start = Instant::now();
            let build = self.compile(None, None, &[])?;
            shared.time = round_start.elapsed();
            shared.inputs = build.inputs.clone();
            for error in build.errors() {
                tracing::trace!("{}", error.message.rendered.as_deref().unwrap_or_default());
            }
            debug!("round {round} of the shared build has {} errors", build.errors().count());
            if build.binaries.is_some() {
                self.drop_probes(shared, &build);
                shared.adopt(build, true)?;
                return self.switch_constants(shared, deadline_after(start));
            }
            self.scratch.check_space()?;
            if !self.drop_probes(shared, &build) && !shared.plan.learn(&build, &self.scratch.root) {
                let error = build.errors().next().map_or("", |error| &error.message.message);
                self.build_plain(shared)?;
                self.announce_slow_path(&format!("the shared build doesn't compile: {error}"));
                return Ok(());
            }
        }
    }

    /// Returns whether any were in the build.
    fn drop_probes(&mut self, shared: &mut SharedBuild<'_>, build: &Build) -> bool {
        let files = shared.plan.drop_probes(build, &self.scratch);
        for file in &files {
            debug!("any edit to {file} drops stored results: it doesn't compile with probes");
            self.outline.give_up(file);
        }
        !files.is_empty()
    }

    fn switch_constants(&mut self, shared: &mut SharedBuild<'_>, deadline: Duration) -> Result<()> {
        let mut constants = Constants::new(&shared.plan, &shared.strategies, &self.scratch);
        // The build that switches them costs as much as one mutant's own.
        if !shared.may_switch_constants || constants.settings().count() < 2 {
            return Ok(());
        }
        for round in 1.. {
            constants.write(&mut self.scratch)?;
            let is_bare = constants.settings().next().is_none();
            let build = self.compile(None, (!is_bare).then_some(deadline), &[])?;
            debug!("round {round} for the constants has {} errors", build.errors().count());
            if build.binaries.is_some() || is_bare {
                shared.binaries = build.into_binaries()?;
                shared.has_switched_constants = !is_bare;
                break;
            } else if round == ROUNDS_FOR_CONSTANTS {
                constants.give_up();
            }
            constants.learn(&build, &self.scratch);
        }
        for (mutant, setting) in constants.settings() {
            shared.strategies[mutant] = BuildStrategy::Switched(setting);
        }
        Ok(())
    }

    pub(super) fn build_plain(&mut self, shared: &mut SharedBuild<'_>) -> Result<()> {
        shared.plan.write(&mut self.scratch, false)?;
        let build = self.compile(None, None, &[])?;
        self.scratch.check_space()?;
        shared.adopt(build, false)
    }

    /// A mutant's own build overwrites the shared one's binaries, so those have to be made again.
    pub(super) fn restore_shared_build(&mut self) -> Result<()> {
        let Some(sources) = self.displaced.take() else { return Ok(()) };
        self.observer.stage(Stage::Building, None);
        self.scratch.edit(&sources)?;
        self.compile(None, None, &[])?.into_binaries().map(drop)
    }

    /// The tests with no mutant in them, and no switch.
    pub(super) fn build_unmutated(
        &mut self,
        shared: &SharedBuild<'_>,
        sandbox: Option<&Sandbox>,
    ) -> Result<Vec<TestBinary>> {
        self.write_separate(shared, None)?;
        self.compile(sandbox, None, &[])?.into_binaries()
    }

    /// The tests with one mutant in them. With no target in `only`, it builds them all.
    pub(super) fn build_separately(
        &mut self,
        shared: &SharedBuild<'_>,
        mutant: usize,
        only: &[&TargetName],
    ) -> Result<SeparateBuild> {
        let reason = if shared.is_switched {
            shared.plan.why_separate(mutant)
        } else {
            "no mutant is switched in this run"
        };
        debug!("`{}` gets a build of its own: {reason}", shared.mutants[mutant].name);
        let mut deadline = shared.deadline;
        let mut attempt = self.try_to_build(shared, mutant, only, deadline)?;
        if attempt.build.ending == Ending::OutOfTime {
            // A shared build that cargo had kept says nothing of how long a build takes.
            let start = Instant::now();
            self.build_unmutated(shared, None)?;
            deadline = deadline.max(deadline_after(start));
            if deadline > shared.deadline.mul_f32(1.5) {
                attempt = self.try_to_build(shared, mutant, only, deadline)?;
            }
        }
        if !attempt.refused.is_empty() {
            // A build script or a macro may write there without a mutant too.
            self.build_unmutated(shared, Some(&Sandbox::new(&self.policy, Guard::Learning)?))?;
            attempt = self.try_to_build(shared, mutant, only, deadline)?;
        }
        attempt.judge(shared, mutant)
    }

    fn try_to_build(
        &mut self,
        shared: &SharedBuild<'_>,
        index: usize,
        only: &[&TargetName],
        deadline: Duration,
    ) -> Result<Attempt> {
        let mutant = &shared.mutants[index];
        let sandbox = self.cargo.runs_own_code_in_builds().then(|| self.sandbox_for_a_build());
        let sandbox = sandbox.transpose()?;
        let build = if self.settings.rebuild_each {
            self.write_separate(shared, None)?;
            self.compile_with_cargo_mutants(sandbox.as_ref(), mutant, deadline)?
        } else {
            self.write_separate(shared, Some(index))?;
            self.compile(sandbox.as_ref(), Some(deadline), only)?
        };
        self.scratch.check_space()?;
        let refused = sandbox.map(|sandbox| sandbox.refused()).unwrap_or_default();
        Ok(Attempt { build, refused })
    }

    fn write_separate(&mut self, shared: &SharedBuild<'_>, mutant: Option<usize>) -> Result<()> {
        if self.displaced.is_none() {
            self.displaced = Some(self.scratch.edited()?);
        }
        shared.plan.write_separate(&mut self.scratch, mutant, shared.is_switched)
    }

    /// Cargo locks files in its home, and keeps a record there.
    fn sandbox_for_a_build(&self) -> Result<Sandbox> {
        let home = impish_workspace::cargo::config::home(&self.cargo.folder);
        Sandbox::new(&self.policy.widened(home.as_deref()), Guard::Watched)
    }

    pub(super) fn compile(
        &self,
        sandbox: Option<&Sandbox>,
        deadline: Option<Duration>,
        only: &[&TargetName],
    ) -> Result<Build> {
        let mut command = self.cargo.test_command(self.scratch.place(), only)?;
        let finished = self.run_cargo(sandbox, &mut command, deadline)?;
        self.read(&finished, finished.succeeded())
    }

    /// cargo-mutants builds one mutant in place. Its test phase starts only our runner.
    fn compile_with_cargo_mutants(
        &self,
        sandbox: Option<&Sandbox>,
        mutant: &Mutant,
        deadline: Duration,
    ) -> Result<Build> {
        let tool = discover::Tool::on(self.scratch.place())?;
        let package = std::slice::from_ref(&mutant.package);
        // `--re` doesn't hold for every kind of mutant, but a shard of one does.
        let mut listed = self.listed.borrow_mut();
        let all = match listed.entry(mutant.package.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(entry) => entry.insert(tool.list_as_given(package)?),
        };
        let place = all.iter().position(|found| found.name == mutant.name);
        let place = place.with_context(|| format!("cargo-mutants has lost `{}`", mutant.name))?;
        let output = tempfile::tempdir_in(self.policy.temporary_folder())?;
        let mut command = tool.command(package);
        command
            .args(["--in-place", "--baseline=skip", "--test-tool=cargo", "--cap-lints=false"])
            .args(["--sharding=slice", "--timeout=600"])
            .arg(format!("--shard={place}/{}", all.len()))
            .arg(format!("--build-timeout={}", deadline.as_secs()))
            .arg(format!("--test-package={}", self.cargo.packages.join(",")))
            .args(self.cargo.test_arguments(&[])?.iter().map(|flag| format!("--cargo-arg={flag}")))
            .arg("--output")
            .arg(output.path());
        self.cargo.prepare(&mut command)?;
        let finished = self.run_cargo(sandbox, &mut command, None)?;
        let read =
            |name: &str| std::fs::read_to_string(output.path().join("mutants.out").join(name));
        let lists = |name| read(name).is_ok_and(|list| list.trim_end() == mutant.name);
        let outcomes: serde_json::Value =
            serde_json::from_str(&read("outcomes.json").unwrap_or_default()).unwrap_or_default();
        let log = read(outcomes["outcomes"][0]["log_path"].as_str().unwrap_or_default());
        let has_ended = lists("missed.txt") || lists("unviable.txt");
        if !has_ended && !lists("timeout.txt") {
            let message = format!("cargo-mutants can't build `{}`", mutant.name);
            let errors = log.iter().flat_map(|it| it.lines()).filter(|it| it.starts_with("error"));
            let said = finished.stderr + &Vec::from_iter(errors).join("\n");
            bail!(UserError::new(message, "mend what it names").showing(said));
        }
        let ending = if has_ended { finished.ending } else { Ending::OutOfTime };
        let log = log?;
        self.read(&Finished { ending, stdout: log.clone(), stderr: log }, lists("missed.txt"))
    }

    fn run_cargo(
        &self,
        sandbox: Option<&Sandbox>,
        command: &mut Command,
        deadline: Option<Duration>,
    ) -> Result<Finished> {
        command.envs(folder_variables(&self.scratch.target())).envs(self.build_variables()?);
        // What a killed compiler leaves there goes with our own files.
        command.env("TMPDIR", self.policy.temporary_folder());
        match sandbox {
            Some(sandbox) => sandbox.run(command, deadline),
            None => process::run(command, deadline),
        }
    }

    fn read(&self, finished: &Finished, succeeded: bool) -> Result<Build> {
        let ours: Vec<_> = self.build_variables()?.into_iter().map(|(name, _)| name).collect();
        Build::read(&self.cargo, finished, succeeded, &ours)
    }

    fn build_variables(&self) -> Result<Vec<(String, String)>> {
        // Deprecation warnings carry the news of which mutants are built.
        let mut variables =
            self.cargo.assumption_variables(&["--force-warn=deprecated".to_owned()])?;
        let (name, level) = (protocol::LEVEL_VARIABLE, protocol::OBSERVED_LEVEL);
        if self.settings.has_clauses {
            variables.push((name.into(), level.into()));
        }
        Ok(variables)
    }
}

impl Attempt {
    /// Fails unless it has compiled, or the mutant is why it hasn't.
    fn judge(self, shared: &SharedBuild<'_>, index: usize) -> Result<SeparateBuild> {
        let Self { build, refused } = self;
        let mutant = &shared.mutants[index];
        let is_the_mutants_fault = match build.ending {
            Ending::Exited(_) => {
                build.errors().any(|error| !error.message.spans.is_empty())
                    || build.stderr.contains("failed to run custom build command")
                    || build.stderr.contains("overflowed its stack")
                    || !refused.is_empty()
            }
            // A mutant that runs only when the tests do can't be what holds up the compiler.
            _ => !matches!(shared.strategies[index], BuildStrategy::Separate(Some(_))),
        };
        if build.binaries.is_some() || is_the_mutants_fault {
            return Ok(SeparateBuild { binaries: build.binaries, refused });
        }
        let (how, help) = match build.ending {
            Ending::Exited(_) if build.stderr.contains("SIGKILL") => {
                ("was killed".to_owned(), "see that the machine has memory to spare")
            }
            Ending::Exited(_) => ("failed".to_owned(), "mend what cargo names"),
            ending => (ending.to_string(), "run the command again when the machine is less busy"),
        };
        let message = format!("the build of `{}` {how}, and not for its code", mutant.name);
        bail!(build.failure(&message, help))
    }
}

impl SharedBuild<'_> {
    fn adopt(&mut self, mut build: Build, is_switched: bool) -> Result<()> {
        self.packages = std::mem::take(&mut build.packages);
        self.inputs = std::mem::take(&mut build.inputs);
        self.strategies = self.plan.strategies(&build, is_switched);
        self.binaries = build.into_binaries()?;
        (self.is_switched, self.has_switched_constants) = (is_switched, false);
        Ok(())
    }
}

/// For a build like the one that began at `start`, and has just ended.
fn deadline_after(start: Instant) -> Duration {
    Duration::from_secs(15) + start.elapsed() * 3
}
