//! What a run of a test costs, and the most that it may cost on a mutant.

use std::time::Duration;

use impish_workspace::{os, process};

/// What any test may take on top of its own.
const SPARE_STEPS: u64 = 10_000_000;

/// What a run used, or the most that it may.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    pub(super) steps: u64,
    pub(super) time: Duration,
    pub(super) memory: u64,
    pub(super) threads: u64,
    pub(super) output: u64,
}

impl Cost {
    /// Steps are counted by the test itself.
    pub(super) fn exceeds(self, limits: Self) -> bool {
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
            memory: os::total_memory() / 4 * 3,
            threads: 1 << 15,
            output: process::MAX_OUTPUT_BYTES,
        }
    }
}
