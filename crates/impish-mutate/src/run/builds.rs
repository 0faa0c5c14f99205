//! The shared build.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use impish_format::protocol;
use impish_workspace::cargo::{
    Build, BuildInputs, BuiltPackage, TargetName, TestBinary, doctests, folder_variables,
};
use impish_workspace::os::interrupt::OutOfTime;
use impish_workspace::process::progress::Stage;
use impish_workspace::process::sandbox::Sandbox;
use impish_workspace::process::{self, Finished};
use impish_workspace::store::Digest;
use tracing::debug;

use super::MutationRunner;
use crate::discover::Mutant;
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
    /// Whether the compiler has refused any as a function.
    has_refused_constants: bool,
    /// With lints capped, rustc evaluates an endless constant for ever.
    pub(super) deadline: Duration,
    /// How long its last round took.
    pub(super) time: Duration,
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
            has_refused_constants: false,
            deadline: Duration::ZERO,
            time: Duration::ZERO,
        };
        if self.settings.rebuild_each {
            self.build_plain(&mut shared)?;
        } else if self.can_switch() {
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
        if lessons.is_some_and(|it| it.generated != self.generated(&shared.inputs)) {
            built?;
            debug!("the stored placements are dropped: the lockfile or generated code has changed");
            shared.plan = self.plan(shared.mutants)?;
            built = self.build_in_rounds(shared, None);
        }
        let strategies = match &built {
            // An edit to any function may be the end of what a constant was refused for.
            Ok(()) if shared.is_switched && shared.has_refused_constants => &[],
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

    /// Writes the constants as functions at once, with these strategies. Returns whether that has given a build.
    fn build_as_recalled(
        &mut self,
        shared: &mut SharedBuild<'_>,
        recalled: &[BuildStrategy],
    ) -> Result<bool> {
        shared.plan.write(&mut self.scratch, true)?;
        let mut constants = Constants::new(&shared.plan, recalled, &self.scratch);
        if !constants.are_worth_a_build() {
            return Ok(false);
        }
        constants.write(&mut self.scratch)?;
        let build = self.compile_round(shared)?;
        debug!("the shared build with its constants has {} errors", build.errors().count());
        if build.binaries.is_none() {
            return Ok(false);
        }
        self.drop_probes(shared, &build);
        shared.adopt(build, true)?;
        for (strategy, &recalled) in shared.strategies.iter_mut().zip(recalled) {
            if recalled == BuildStrategy::Same {
                *strategy = recalled;
            }
        }
        shared.adopt_constants(&constants);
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
            let build = self.compile_round(shared)?;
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

    fn compile_round(&self, shared: &mut SharedBuild<'_>) -> Result<Build> {
        let start = Instant::now();
        let build = self.compile(None, None, &[])?;
        shared.time = start.elapsed();
        shared.inputs = build.inputs.clone();
        for error in build.errors() {
            tracing::trace!("{}", error.message.rendered.as_deref().unwrap_or_default());
        }
        Ok(build)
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
        if !shared.may_switch_constants || !constants.are_worth_a_build() {
            return Ok(());
        }
        for round in 1.. {
            constants.write(&mut self.scratch)?;
            let is_bare = constants.settings().next().is_none();
            let build = self.compile(None, (!is_bare).then_some(deadline), &[])?;
            debug!("round {round} for the constants has {} errors", build.errors().count());
            if build.binaries.is_some() || is_bare {
                shared.binaries = build.into_binaries()?;
                shared.has_refused_constants = round > 1;
                break;
            } else if round == ROUNDS_FOR_CONSTANTS {
                constants.give_up();
            }
            constants.learn(&build, &self.scratch);
        }
        shared.adopt_constants(&constants);
        Ok(())
    }

    pub(super) fn build_plain(&mut self, shared: &mut SharedBuild<'_>) -> Result<()> {
        shared.plan.write(&mut self.scratch, false)?;
        let build = self.compile(None, None, &[])?;
        self.scratch.check_space()?;
        shared.adopt(build, false)
    }

    pub(super) fn compile(
        &self,
        sandbox: Option<&Sandbox>,
        deadline: Option<Duration>,
        only: &[&TargetName],
    ) -> Result<Build> {
        let mut command = self.cargo.test_command(self.scratch.place(), only)?;
        let mut finished = self.run_cargo(sandbox, &mut command, deadline)?;
        if finished.succeeded() && only.is_empty() && !self.settings.doctests.is_empty() {
            let output = doctests::Output {
                folder: self.scratch.target().join("doctests"),
                epilogue: if self.can_switch() {
                    Plan::runtime_module(&self.scratch)
                } else {
                    String::new()
                },
            };
            let mut command = self.cargo.doctest_command(
                self.scratch.place(),
                &self.settings.doctests,
                Some(output),
            )?;
            let more = self.run_cargo(sandbox, &mut command, deadline)?;
            finished = Finished { stdout: finished.stdout + &more.stdout, ..more };
        }
        self.read(&finished, finished.succeeded())
    }

    fn can_switch(&self) -> bool {
        !self.settings.rebuild_each
            && SYSTEMS.iter().any(|system| self.cargo.triple.contains(system))
    }

    pub(super) fn run_cargo(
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

    pub(super) fn read(&self, finished: &Finished, succeeded: bool) -> Result<Build> {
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

impl SharedBuild<'_> {
    /// Whether a mutant can be run without a build of its own.
    pub fn holds(&self, mutant: usize) -> bool {
        matches!(self.strategies[mutant], BuildStrategy::Switched(_))
    }

    fn adopt(&mut self, mut build: Build, is_switched: bool) -> Result<()> {
        self.packages = std::mem::take(&mut build.packages);
        self.inputs = std::mem::take(&mut build.inputs);
        self.strategies = self.plan.strategies(&build, is_switched);
        self.binaries = build.into_binaries()?;
        (self.is_switched, self.has_switched_constants) = (is_switched, false);
        Ok(())
    }

    fn adopt_constants(&mut self, constants: &Constants) {
        for (mutant, setting) in constants.settings() {
            self.strategies[mutant] = BuildStrategy::Switched(setting);
            self.has_switched_constants = true;
        }
    }
}

/// For a build like the one that began at `start`, and has just ended.
pub(super) fn deadline_after(start: Instant) -> Duration {
    Duration::from_secs(15) + start.elapsed() * 3
}
