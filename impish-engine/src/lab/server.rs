//! A test binary that waits before `main`, and forks a sealed process for each test.

use std::io::{ErrorKind, Read, Write};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::worker::TICK;
use crate::platform::{self, Channel};
use crate::{interrupt, libtest};

const ANSWER_DEADLINE: Duration = Duration::from_secs(60);

pub(super) struct Server {
    process: Child,
    channel: Channel,
}

impl Server {
    /// `None` when the binary has no server, or the system no seal.
    pub(super) fn start(mut command: Command) -> Result<Option<Self>> {
        let Some(seal) = platform::seal() else { return Ok(None) };
        let (channel, input) = platform::channel(TICK)?;
        command.arg("--impish-serve").args(libtest::RUN_ONE).stdin(input);
        let mut server = Self { process: platform::spawn(&mut command)?, channel };
        // The command holds the child's end open, which would hide the child's exit.
        drop(command);
        let is_sealed = server.ask(&seal).is_ok_and(|answer| answer == 0);
        interrupt::check()?;
        Ok(is_sealed.then_some(server))
    }

    /// Starts a test, and returns its process.
    pub(super) fn fork(&mut self, test: &str) -> Result<u32> {
        let pid = self.ask(test.as_bytes())?;
        ensure!(pid.cast_signed() > 0, "the system refuses to start another process");
        Ok(pid)
    }

    /// Waits one tick for the test to end.
    pub(super) fn poll(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.receive()?.map(platform::exit_status))
    }

    fn ask(&mut self, message: &[u8]) -> Result<u32> {
        self.channel
            .write_all(&[&u32::try_from(message.len())?.to_ne_bytes(), message].concat())?;
        let start = Instant::now();
        loop {
            if let Some(answer) = self.receive()? {
                return Ok(answer);
            }
            interrupt::check()?;
            ensure!(start.elapsed() < ANSWER_DEADLINE, "a test binary has stopped answering");
        }
    }

    fn receive(&mut self) -> Result<Option<u32>> {
        let mut word = [0; 4];
        match self.channel.read_exact(&mut word) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Err(error) => {
                Err(anyhow::Error::new(error).context("a test binary was ended from outside"))
            }
            Ok(()) => Ok(Some(u32::from_ne_bytes(word))),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
