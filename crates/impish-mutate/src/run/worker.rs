//! Runs one test in one process, and stops it at its limits.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Seek;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use impish_format::protocol;
use impish_workspace::cargo::libtest;
use impish_workspace::os::{self, files};
use impish_workspace::process::sandbox::{Guard, Sandbox, WritePolicy};
use impish_workspace::process::{self, Meter, Resources, pool};
use impish_workspace::scratch::Scratch;

use super::Settings;
use super::fork_server::{Server, TICK};
use super::job::{End, Mode, Run, TestJob, Trace};
use super::limits::Cost;
use super::panics::Panics;
use crate::runtime::slot::{Slot, SlotLayout};

/// How often its use of the machine is measured.
const CENSUS_EVERY: Duration = Duration::from_millis(25);
/// Each server holds a file open, and most systems allow a process 1,024.
const MAX_SERVERS: usize = 512;
const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";
const THREAD_STACK_BYTES: usize = 2 << 20;
const KEPT_OUTPUT_BYTES: u64 = 1 << 20;

pub(super) struct Worker {
    number: usize,
    /// Whether it does without all that only Linux has.
    is_portable: bool,
    variables: Vec<(String, String)>,
    policy: WritePolicy,
    temporary: PathBuf,
    /// Tells its servers which reads can't be of the project's files.
    screen: Vec<u8>,
    output: File,
    switch: Option<Slot>,
    /// Of the runs since it was last taken.
    pub(super) trace: Trace,
    /// Whether a program has taken its slot, and may have been another worker's.
    pub(super) has_a_stray: bool,
    servers: HashMap<(Utf8PathBuf, Mode), Option<Server>>,
    /// Of the last run.
    mode: Mode,
    program_panics: u32,
    /// The files that it has tried to change in vain.
    pub(super) refused: BTreeSet<PathBuf>,
    max_servers: usize,
}

impl Worker {
    pub(super) fn new(
        number: usize,
        settings: &Settings,
        policy: &WritePolicy,
        scratch: &Scratch,
        is_portable: bool,
    ) -> Result<Self> {
        let own = number.to_string();
        let fill =
            |(name, value): (&String, &String)| (name.clone(), value.replace("{worker}", &own));
        let mut variables: Vec<_> = settings.variables.iter().map(fill).collect();
        let temporary = policy.temporary_folder().join(&own);
        variables.push(("IMPISH_WORKER".into(), own));
        Ok(Self {
            screen: os::read_screen(&scratch.readable_folders()),
            number,
            is_portable,
            trace: Trace::default(),
            has_a_stray: false,
            variables,
            policy: policy.clone(),
            temporary,
            output: os::memory_file()?,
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
    pub(super) fn connect(&mut self, layout: Option<&SlotLayout>) -> Result<()> {
        self.switch = layout.map(|layout| Slot::new(layout, self.number)).transpose()?;
        Ok(())
    }

    pub(super) fn run(&mut self, job: TestJob<'_>) -> Result<Run> {
        let mut run = Run::default();
        self.refused.clear();
        if job.is_hermetic && !self.has_server(job)? {
            return Ok(run);
        }
        self.empty_temporary_folder()?;
        self.output.set_len(0)?;
        self.output.rewind()?;
        if let Some(slot) = &mut self.switch {
            slot.arm(job.setting, job.limits.steps)?;
        }
        let accesses;
        let ((status, resources), left_isolation) = match self.servers.get_mut(&job.server()) {
            Some(Some(server)) if job.is_hermetic => {
                let test = server.fork(job.test)?;
                let watched = watch(test, job, &self.output, |_| server.poll())?;
                run.has_waited = server.has_waited;
                accesses = std::mem::take(&mut server.accesses);
                (watched, server.left_isolation)
            }
            _ => {
                let guard = if self.is_portable { Guard::Unwatched } else { job.guard };
                let sandbox = Sandbox::noting_reads(&self.policy, guard)?;
                let watched = self.spawn(&sandbox, job)?;
                (self.refused, run.saw_a_listener) = (sandbox.refused(), sandbox.saw_a_listener());
                accesses = sandbox.accesses();
                (watched, false)
            }
        };
        let reading = self.switch.as_mut().map(Slot::read).transpose()?;
        let reading = reading.unwrap_or_default();
        let cost = Cost { steps: reading.steps, resources };
        self.mode = job.mode;
        self.program_panics = reading.program_panics;
        let end = match status {
            _ if reading.ran_away => End::OutOfSteps,
            _ if left_isolation => End::NotHermetic,
            Some(status) if status.success() && libtest::reports_a_pass(&self.output()?) => {
                End::Passed
            }
            Some(status) if !os::was_killed(status) => End::Failed,
            _ => End::Stopped,
        };
        self.has_a_stray |= reading.has_a_stray;
        // A backtrace reads the whole binary, and only repeats a run.
        if !job.is_a_control && !job.mode.prints_backtraces {
            self.trace.functions.extend(reading.entered);
            self.trace.accesses.extend(accesses);
            self.trace.is_near_a_limit |= end == End::Stopped || cost.is_near_a_limit();
            self.trace.is_out_of_time |= resources.time > job.limits.resources.time;
        }
        if end == End::Failed {
            files::check_space(&self.temporary)?;
        }
        tracing::trace!(
            "{} with {:?}: {end:?} in {:.3?}",
            job.test,
            job.setting,
            cost.resources.time
        );
        // A server attached itself before it forked.
        let saw_switch = job.is_hermetic || reading.is_attached;
        Ok(Run { end, cost, saw_switch, ..run })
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
        self.switch.as_mut().map_or(Ok(Vec::new()), Slot::take_reached)
    }

    fn has_server(&mut self, job: TestJob<'_>) -> Result<bool> {
        if self.is_portable || self.switch.is_none() || job.binary.has_runner() {
            return Ok(false);
        } else if !self.servers.contains_key(&job.server()) {
            if self.servers.len() >= self.max_servers {
                self.servers.clear();
            }
            self.empty_temporary_folder()?;
            // The hermetic filter is its listener.
            let sandbox = Sandbox::new(&self.policy, Guard::Unwatched)?;
            let command = self.command(&sandbox, job)?;
            let server = Server::start(sandbox, command, self.temporary.clone(), &self.screen)?;
            self.servers.insert(job.server(), server);
        }
        Ok(self.servers[&job.server()].is_some())
    }

    /// What one test leaves there must not fail the next.
    fn empty_temporary_folder(&self) -> Result<()> {
        if std::fs::read_dir(&self.temporary).map_or(true, |mut left| left.next().is_some()) {
            _ = files::remove(&self.temporary);
            fs_err::create_dir_all(&self.temporary)?;
        }
        Ok(())
    }

    fn spawn(
        &self,
        sandbox: &Sandbox,
        job: TestJob<'_>,
    ) -> Result<(Option<ExitStatus>, Resources)> {
        let mut command = self.command(sandbox, job)?;
        command.arg(job.test).args(libtest::RUN_ONE).arg(libtest::NO_CAPTURE).stdin(Stdio::null());
        let path = &job.binary.path;
        // Another system's test that Linux starts through a runner still has to end when we are killed.
        let is_brief = self.is_portable && !job.binary.has_runner();
        let spawn = if is_brief { process::spawn_brief } else { process::spawn };
        let mut child =
            sandbox.spawn(spawn, &mut command).with_context(|| format!("{path} can't start"))?;
        let watched = watch(child.id(), job, &self.output, |must_end| {
            if must_end {
                _ = child.kill();
            }
            os::await_exit(child.id(), TICK);
            Ok(child.try_wait()?)
        });
        os::kill_group(child.id());
        watched
    }

    fn command(&self, sandbox: &Sandbox, job: TestJob<'_>) -> Result<Command> {
        let mut command = libtest::as_a_judge(job.binary);
        command.env_remove(protocol::WAIVER_VARIABLE);
        if job.mode.waives_promises {
            command.env(protocol::WAIVER_VARIABLE, "1");
        }
        if job.mode.skips_library_path {
            command.env(LIBRARY_PATH, std::env::var_os(LIBRARY_PATH).unwrap_or_default());
        }
        if job.mode.prints_backtraces {
            command.envs([("RUST_BACKTRACE", "1"), ("RUST_LIB_BACKTRACE", "0")]);
        }
        command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, &self.temporary)));
        command.envs(self.variables());
        if let Some(slot) = &self.switch {
            let path = slot.path.clone().unwrap_or_else(|| sandbox.path_of(&slot.file));
            command.env(&slot.layout.variable, path);
            if slot.path.is_none() {
                os::inherit(&mut command, &slot.file);
            }
        }
        command.stdout(self.output.try_clone()?).stderr(self.output.try_clone()?);
        Ok(command)
    }
}

/// Does `work` on each item, starting them in order.
pub(super) fn map<T: Sync, R: Send>(
    workers: &mut [Worker],
    items: &[T],
    work: impl Fn(&mut Worker, &T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let results = pool::map(workers, THREAD_STACK_BYTES, items, &work);
    // The next work may have other binaries at the same paths.
    for worker in workers {
        worker.servers.clear();
    }
    results
}

/// Polls until the process has ended. There is no status if it had to be stopped.
fn watch(
    pid: u32,
    job: TestJob<'_>,
    output: &File,
    mut poll: impl FnMut(bool) -> Result<Option<ExitStatus>>,
) -> Result<(Option<ExitStatus>, Resources)> {
    let mut meter = Meter::new(pid, job.limits.resources, CENSUS_EVERY);
    loop {
        let status = poll(false)?;
        meter.update(output.metadata()?.len());
        if status.is_some() {
            return Ok((status, meter.used));
        }
        let exceeded = meter.exceeded();
        if !matches!(exceeded, Ok(None)) || meter.is_deadlocked(job.is_hermetic) {
            os::kill_tree(pid);
            while poll(true)?.is_none() {}
            return exceeded.map(|_| (None, meter.used));
        }
    }
}
