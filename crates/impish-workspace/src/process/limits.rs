//! Measures a running process, and says when it has gone past a limit.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Ending;
use crate::os::{self, Usage, interrupt};

/// What a run used, or the most that it may.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resources {
    pub time: Duration,
    pub memory: u64,
    pub threads: u64,
    pub output: u64,
}

/// Follows one process and its descendants.
pub struct Meter {
    pub used: Resources,
    pid: u32,
    limits: Resources,
    start: Instant,
    /// A census reads every process of the machine, so it isn't taken at each look.
    census_every: Duration,
    next_census: Duration,
    has_children: bool,
}

impl Resources {
    pub fn max(self, other: Self) -> Self {
        Self {
            time: self.time.max(other.time),
            memory: self.memory.max(other.memory),
            threads: self.threads.max(other.threads),
            output: self.output.max(other.output),
        }
    }
}

impl Meter {
    pub fn new(pid: u32, limits: Resources, census_every: Duration) -> Self {
        let (used, start) = (Resources::default(), Instant::now());
        Self {
            used,
            pid,
            limits,
            start,
            census_every,
            next_census: census_every,
            has_children: false,
        }
    }

    /// For a tool that may print this much. With a deadline, it gets half of the machine's memory.
    pub(super) fn for_a_tool(pid: u32, deadline: Option<Duration>, output: u64) -> Self {
        let time = deadline.unwrap_or(Duration::MAX);
        let limits = Resources { time, memory: os::total_memory() / 2, threads: u64::MAX, output };
        Self::new(pid, limits, deadline.map_or(Duration::MAX, |_| Duration::from_millis(200)))
    }

    /// Notes the time, and how many bytes it has printed in all.
    pub fn update(&mut self, printed: u64) {
        (self.used.time, self.used.output) = (self.start.elapsed(), printed);
    }

    /// Why it has to be stopped, as of the last update. Fails once the user has asked us to stop.
    pub fn exceeded(&mut self) -> Result<Option<Ending>> {
        interrupt::check()?;
        if self.used.time >= self.next_census {
            self.take_census();
        }
        let Self { used, limits, .. } = *self;
        Ok(if used.output > limits.output {
            Some(Ending::TooMuchOutput { limit: limits.output })
        } else if used.time > limits.time {
            Some(Ending::OutOfTime)
        } else if used.memory > limits.memory {
            Some(Ending::OutOfMemory)
        } else {
            (used.threads > limits.threads).then_some(Ending::TooManyThreads)
        })
    }

    pub fn is_deadlocked(&mut self, is_hermetic: bool) -> bool {
        let blocked = os::blocked_threads(self.pid, is_hermetic);
        if blocked.is_none() || self.has_children {
            return false;
        }
        self.take_census();
        !self.has_children && blocked == os::blocked_threads(self.pid, is_hermetic)
    }

    fn take_census(&mut self) {
        let Usage { memory, threads, processes } = os::usage_of_tree(self.pid);
        self.used = self.used.max(Resources { memory, threads, ..self.used });
        self.has_children = processes > 1;
        self.next_census = self.used.time + self.census_every;
    }
}
