//! A test binary that waits before `main`, and forks a hermetic process for each test.

use std::collections::HashSet;
use std::io::{ErrorKind, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use impish_workspace::cargo::libtest;
use impish_workspace::os::{self, Access, Channel, SystemCall, interrupt};
use impish_workspace::process;
use impish_workspace::process::sandbox::Sandbox;

const ANSWER_DEADLINE: Duration = Duration::from_secs(60);
/// It stands in place of an exit status, and an intercepted call follows.
const HALTED: u32 = u32::MAX;

pub(super) struct Server {
    process: Child,
    channel: Channel,
    /// The real path of the one folder that its tests may change.
    own: PathBuf,
    test: u32,
    /// Whether the last test was ended for reaching outside.
    pub(super) left_isolation: bool,
    /// Whether it has waited on a clock.
    pub(super) has_waited: bool,
    /// What it has read.
    pub(super) accesses: HashSet<Access>,
    _sandbox: Sandbox,
}

impl Server {
    /// `None` when the binary has no server, or the system can't isolate a test.
    pub(super) fn start(
        sandbox: Sandbox,
        mut command: Command,
        own: PathBuf,
        screen: &[u8],
    ) -> Result<Option<Self>> {
        let Some(filter) = os::hermetic_filter() else { return Ok(None) };
        let (channel, input) = os::channel(TICK)?;
        command.arg("--impish-serve").args(libtest::RUN_ONE).arg(libtest::NO_CAPTURE).stdin(input);
        let process = sandbox.spawn(process::spawn, &mut command)?;
        let mut server = Self {
            process,
            channel,
            own,
            test: 0,
            left_isolation: false,
            has_waited: false,
            accesses: HashSet::new(),
            _sandbox: sandbox,
        };
        // The command holds the child's end open, which would hide the child's exit.
        drop(command);
        let is_hermetic =
            server.send(screen).and_then(|()| server.ask(&filter)).is_ok_and(|answer| answer == 0);
        interrupt::check()?;
        Ok(is_hermetic.then_some(server))
    }

    /// Starts a test, and returns its process.
    pub(super) fn fork(&mut self, test: &str) -> Result<u32> {
        let pid = self.ask(test.as_bytes())?;
        ensure!(pid.cast_signed() > 0, "the system refuses to start another process");
        (self.test, self.left_isolation, self.has_waited) = (pid, false, false);
        Ok(pid)
    }

    /// Waits one tick for the test to end.
    pub(super) fn poll(&mut self) -> Result<Option<ExitStatus>> {
        let start = Instant::now();
        while start.elapsed() < TICK {
            match self.receive()?.map(u32::from_ne_bytes) {
                Some(HALTED) => self.decide()?,
                status => return Ok(status.map(os::exit_status)),
            }
        }
        Ok(None)
    }

    fn decide(&mut self) -> Result<()> {
        let call = SystemCall(self.await_answer()?);
        let permit = call.permit(&self.own);
        self.accesses.extend(call.access());
        self.has_waited |= call.is_a_timed_wait();
        if permit.is_none() {
            self.left_isolation = true;
            os::kill_group(self.test);
            call.end_caller();
        }
        self.send(&permit.unwrap_or_default())
    }

    fn ask(&mut self, message: &[u8]) -> Result<u32> {
        self.send(message)?;
        self.await_answer().map(u32::from_ne_bytes)
    }

    fn send(&mut self, message: &[u8]) -> Result<()> {
        let len = u32::try_from(message.len())?.to_ne_bytes();
        Ok(self.channel.write_all(&[&len, message].concat())?)
    }

    fn await_answer<const BYTES: usize>(&mut self) -> Result<[u8; BYTES]> {
        let start = Instant::now();
        loop {
            if let Some(answer) = self.receive()? {
                return Ok(answer);
            }
            interrupt::check()?;
            ensure!(start.elapsed() < ANSWER_DEADLINE, "a test binary has stopped answering");
        }
    }

    fn receive<const BYTES: usize>(&mut self) -> Result<Option<[u8; BYTES]>> {
        let mut word = [0; BYTES];
        match self.channel.read_exact(&mut word) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            read => read.map(|()| Some(word)).context("a test binary was ended from outside"),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// How often a running test is looked at.
pub(super) const TICK: Duration = Duration::from_millis(4);
