//! Runs one test in one process, and stops it at its limits.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Seek;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::panics::Panics;
use super::server::Server;
use super::{Settings, clauses};
use crate::platform::{self, Usage};
use crate::sandbox::{Guard, Permits, Sandbox};
use crate::switch::{Setting, Slot, Wiring};
use crate::{TestBinary, files, interrupt, libtest, process};

/// How often a running test is looked at.
pub(super) const TICK: Duration = Duration::from_millis(4);
/// How often its use of the machine is measured, which means reading every process.
const CENSUS_EVERY: Duration = Duration::from_millis(25);
/// Each server holds a file open, and most systems allow a process 1,024.
const MAX_SERVERS: usize = 512;
/// What any test may take on top of its own.
const SPARE_STEPS: u64 = 10_000_000;
const KEPT_OUTPUT_BYTES: u64 = 1 << 20;

pub(super) struct Worker {
    variables: Vec<(String, String)>,
    permits: Permits,
    temporary: PathBuf,
    output: File,
    switch: Option<(String, Slot)>,
    servers: HashMap<(Utf8PathBuf, Mode), Option<Server>>,
    /// Of the last run.
    mode: Mode,
    program_panics: u32,
    refused: BTreeSet<PathBuf>,
    max_servers: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    pub(super) binary: &'a TestBinary,
    pub(super) test: &'a str,
    pub(super) setting: Setting,
    pub(super) limits: Cost,
    /// Whether it is stopped before it touches anything that another process could see.
    pub(super) is_sealed: bool,
    /// How it is held when it isn't sealed.
    pub(super) guard: Guard,
    pub(super) mode: Mode,
}

/// How a test's process is set up.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Mode {
    pub(super) waives_promises: bool,
    pub(super) prints_backtraces: bool,
}

/// What a run used, or the most that it may.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    pub(super) steps: u64,
    pub(super) time: Duration,
    pub(super) memory: u64,
    pub(super) threads: u64,
    pub(super) output: u64,
}

#[derive(Default)]
pub(super) struct Run {
    pub(super) end: End,
    pub(super) cost: Cost,
    pub(super) saw_switch: bool,
    /// Whether it waited on a clock. That is known only of a sealed run.
    pub(super) has_waited: bool,
    /// Whether it wanted a seccomp listener of its own.
    pub(super) saw_a_listener: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum End {
    Passed,
    Failed,
    OutOfSteps,
    /// Past any other limit, or deadlocked.
    Stopped,
    /// It can't run sealed.
    #[default]
    Unsealed,
}

impl Worker {
    pub(super) fn new(number: usize, settings: &Settings, permits: &Permits) -> Result<Self> {
        let number = number.to_string();
        let fill =
            |(name, value): (&String, &String)| (name.clone(), value.replace("{worker}", &number));
        let mut variables: Vec<_> = settings.variables.iter().map(fill).collect();
        let temporary = permits.temporary_folder().join(&number);
        variables.push(("IMPISH_WORKER".into(), number));
        Ok(Self {
            variables,
            permits: permits.clone(),
            temporary,
            output: platform::memory_file()?,
            switch: None,
            servers: HashMap::new(),
            mode: Mode::default(),
            program_panics: 0,
            refused: BTreeSet::new(),
            max_servers: (MAX_SERVERS / settings.jobs).max(1),
        })
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Readies it for the binaries of a switched build, or of a plain one.
    pub(super) fn connect(&mut self, wiring: Option<&Wiring>) -> Result<()> {
        let connect =
            |wiring: &Wiring| Slot::new(wiring).map(|slot| (wiring.variable.clone(), slot));
        self.switch = wiring.map(connect).transpose()?;
        Ok(())
    }

    pub(super) fn dismiss_servers(&mut self) {
        self.servers.clear();
    }

    pub(super) fn run(&mut self, trial: Trial<'_>) -> Result<Run> {
        let mut run = Run::default();
        self.refused.clear();
        if trial.is_sealed && !self.has_server(trial)? {
            return Ok(run);
        }
        self.empty_temporary_folder()?;
        self.output.set_len(0)?;
        self.output.rewind()?;
        if let Some((_, slot)) = &mut self.switch {
            slot.arm(trial.setting, trial.limits.steps)?;
        }
        let ((status, mut cost), broke_seal) = match self.servers.get_mut(&trial.server()) {
            Some(Some(server)) if trial.is_sealed => {
                let test = server.fork(trial.test)?;
                let watched = watch(test, trial, &self.output, |_| server.poll())?;
                run.has_waited = server.has_waited;
                (watched, server.broke_seal)
            }
            _ => {
                let sandbox = Sandbox::new(&self.permits, trial.guard)?;
                let watched = self.spawn(&sandbox, trial)?;
                (self.refused, run.saw_a_listener) = (sandbox.refused(), sandbox.saw_a_listener());
                (watched, false)
            }
        };
        let reading = self.switch.as_mut().map(|(_, slot)| slot.read()).transpose()?;
        cost.steps = reading.as_ref().map_or(0, |reading| reading.steps);
        self.mode = trial.mode;
        self.program_panics = reading.as_ref().map_or(0, |reading| reading.program_panics);
        let end = match status {
            _ if reading.as_ref().is_some_and(|reading| reading.ran_away) => End::OutOfSteps,
            _ if broke_seal => End::Unsealed,
            Some(status) if status.success() && libtest::reports_a_pass(&self.output()?) => {
                End::Passed
            }
            Some(status) if !platform::was_killed(status) => End::Failed,
            _ => End::Stopped,
        };
        if end == End::Failed {
            files::check_space(&self.temporary)?;
        }
        tracing::trace!("{} with {:?}: {end:?} in {:.3?}", trial.test, trial.setting, cost.time);
        // A server attached itself before it forked.
        let saw_switch = trial.is_sealed || reading.is_some_and(|reading| reading.is_attached);
        Ok(Run { end, cost, saw_switch, ..run })
    }

    /// The files that the last run has tried to change in vain.
    pub(super) fn refused(&self) -> &BTreeSet<PathBuf> {
        &self.refused
    }

    /// The end of what the last run printed.
    pub(super) fn output(&self) -> Result<String> {
        process::last_text(&self.output, KEPT_OUTPUT_BYTES)
    }

    /// How the last run panicked. The first panic counts most, so all of the output is read.
    pub(super) fn panics(&self) -> Result<Panics> {
        let output = process::last_text(&self.output, process::MAX_OUTPUT_BYTES)?;
        Ok(Panics::read(&output, self.program_panics, self.mode.waives_promises))
    }

    /// The sites that runs have reached since the last call.
    pub(super) fn take_reached(&mut self) -> Result<Vec<usize>> {
        self.switch.as_mut().map_or(Ok(Vec::new()), |(_, slot)| slot.take_reached())
    }

    fn has_server(&mut self, trial: Trial<'_>) -> Result<bool> {
        if self.switch.is_none() || trial.binary.has_runner() {
            return Ok(false);
        } else if !self.servers.contains_key(&trial.server()) {
            if self.servers.len() >= self.max_servers {
                self.dismiss_servers();
            }
            self.empty_temporary_folder()?;
            // The seal is its listener.
            let sandbox = Sandbox::new(&self.permits, Guard::Unwatched)?;
            let command = self.command(&sandbox, trial)?;
            let server = Server::start(sandbox, command, self.temporary.clone())?;
            self.servers.insert(trial.server(), server);
        }
        Ok(self.servers[&trial.server()].is_some())
    }

    /// What one test leaves there must not fail the next.
    fn empty_temporary_folder(&self) -> Result<()> {
        if std::fs::read_dir(&self.temporary).map_or(true, |mut left| left.next().is_some()) {
            _ = files::remove(&self.temporary);
            fs_err::create_dir_all(&self.temporary)?;
        }
        Ok(())
    }

    fn spawn(&self, sandbox: &Sandbox, trial: Trial<'_>) -> Result<(Option<ExitStatus>, Cost)> {
        let mut command = self.command(sandbox, trial)?;
        command
            .arg(trial.test)
            .args(libtest::RUN_ONE)
            .arg(libtest::NO_CAPTURE)
            .stdin(Stdio::null());
        let path = &trial.binary.path;
        let mut child = sandbox
            .spawn(process::spawn, &mut command)
            .with_context(|| format!("{path} can't start"))?;
        let watched = watch(child.id(), trial, &self.output, |must_end| {
            if must_end {
                _ = child.kill();
            }
            platform::await_exit(child.id(), TICK);
            Ok(child.try_wait()?)
        });
        platform::kill_group(child.id());
        watched
    }

    fn command(&self, sandbox: &Sandbox, trial: Trial<'_>) -> Result<Command> {
        let mut command = libtest::as_a_judge(trial.binary);
        command.env_remove(clauses::WAIVER);
        if trial.mode.waives_promises {
            command.env(clauses::WAIVER, "1");
        }
        if trial.mode.prints_backtraces {
            command.envs([("RUST_BACKTRACE", "1"), ("RUST_LIB_BACKTRACE", "0")]);
        }
        command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, &self.temporary)));
        command.envs(self.variables());
        if let Some((variable, slot)) = &self.switch {
            command.env(variable, sandbox.path_of(slot.file()));
            platform::inherit(&mut command, slot.file());
        }
        command.stdout(self.output.try_clone()?).stderr(self.output.try_clone()?);
        Ok(command)
    }
}

impl Trial<'_> {
    fn server(self) -> (Utf8PathBuf, Mode) {
        (self.binary.path.clone(), self.mode)
    }

    pub(super) fn waiving_promises(self) -> Self {
        Self { mode: Mode { waives_promises: true, ..self.mode }, ..self }
    }

    pub(super) fn with_backtraces(self) -> Self {
        Self { mode: Mode { prints_backtraces: true, ..self.mode }, ..self }
    }
}

/// Polls until the process has ended. There is no status if it had to be stopped.
fn watch(
    pid: u32,
    trial: Trial<'_>,
    output: &File,
    mut poll: impl FnMut(bool) -> Result<Option<ExitStatus>>,
) -> Result<(Option<ExitStatus>, Cost)> {
    let (start, mut cost, mut next_census) = (Instant::now(), Cost::default(), CENSUS_EVERY);
    let mut has_children = false;
    loop {
        let status = poll(false)?;
        (cost.time, cost.output) = (start.elapsed(), output.metadata()?.len());
        if status.is_some() {
            return Ok((status, cost));
        }
        let stall = platform::stall_of(pid, trial.is_sealed).filter(|_| !has_children);
        if stall.is_none() && cost.time < next_census {
            continue;
        }
        let Usage { memory, threads, processes } = platform::usage_of_family(pid);
        (next_census, has_children) = (cost.time + CENSUS_EVERY, processes > 1);
        let is_deadlocked =
            stall.is_some() && !has_children && stall == platform::stall_of(pid, trial.is_sealed);
        (cost.memory, cost.threads) = (cost.memory.max(memory), cost.threads.max(threads));
        let interrupted = interrupt::check();
        if interrupted.is_err() || is_deadlocked || cost.exceeds(trial.limits) {
            platform::kill_family(pid);
            while poll(true)?.is_none() {}
            return interrupted.map(|()| (None, cost));
        }
    }
}

impl Cost {
    /// Steps are counted by the test itself.
    fn exceeds(self, limits: Self) -> bool {
        self.time > limits.time
            || self.memory > limits.memory
            || self.threads > limits.threads
            || self.output > limits.output
    }

    pub(super) fn max(self, other: Self) -> Self {
        Self {
            steps: self.steps.max(other.steps),
            time: self.time.max(other.time),
            memory: self.memory.max(other.memory),
            threads: self.threads.max(other.threads),
            output: self.output.max(other.output),
        }
    }

    /// Whether waiting for it to run away takes much longer than for the smallest test.
    pub(super) fn is_heavy(self) -> bool {
        10 * self.steps > SPARE_STEPS
    }

    /// The limits for a test that cost this much without a mutant.
    pub(super) fn limits(self) -> Self {
        Self {
            steps: 10 * self.steps + SPARE_STEPS,
            time: 10 * self.time + Duration::from_secs(5),
            memory: 4 * self.memory + (512 << 20),
            threads: 4 * self.threads + 1024,
            output: 4 * self.output + (64 << 20),
        }
    }

    /// The same, once the mutant is known to run away. An endless recursion still has the steps
    /// to overflow its stack.
    pub(super) fn short_limits(self) -> Self {
        Self {
            steps: (5 * self.steps + 500_000).min(2 * self.steps + SPARE_STEPS),
            time: 5 * self.time + Duration::from_secs(1),
            ..self.limits()
        }
    }

    /// The limits for a test of which nothing is known.
    pub(super) fn first_limits() -> Self {
        Self {
            steps: 0,
            time: Duration::from_secs(900),
            memory: platform::total_memory() / 4 * 3,
            threads: 1 << 15,
            output: process::MAX_OUTPUT_BYTES,
        }
    }
}
