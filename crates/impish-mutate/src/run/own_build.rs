//! The build of a single mutant.

use std::collections::BTreeSet;
use std::collections::btree_map::Entry;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use impish_workspace::cargo::{Build, TargetName, TestBinary};
use impish_workspace::os::UserError;
use impish_workspace::process::progress::Stage;
use impish_workspace::process::sandbox::{Guard, Sandbox};
use impish_workspace::process::{Ending, Finished};
use tracing::debug;

use super::MutationRunner;
use super::builds::{SharedBuild, deadline_after};
use crate::discover::{self, Mutant};
use crate::schemata::BuildStrategy;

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
        let build = if self.settings.has_cargo_mutants_apply(mutant) {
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
