//! What a run of a test costs, and the most that it may cost on a mutant.

use std::time::Duration;

use impish_workspace::process::Resources;
use impish_workspace::{os, process};

/// What any test may take on top of its own.
const SPARE_STEPS: u64 = 10_000_000;

/// What a run used, or the most that it may.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    /// The test counts them itself.
    pub(super) steps: u64,
    pub(super) resources: Resources,
}

impl Cost {
    pub(super) fn max(self, other: Self) -> Self {
        Self { steps: self.steps.max(other.steps), resources: self.resources.max(other.resources) }
    }

    /// Whether waiting for it to run away takes much longer than for the smallest test.
    pub(super) fn is_heavy(self) -> bool {
        10 * self.steps > SPARE_STEPS
    }

    /// Whether it is past the least limits that any test gets.
    pub(super) fn is_near_a_limit(self) -> bool {
        let least = Self::default().short_limits();
        self.steps > least.steps
            || self.resources.time > least.resources.time
            || self.resources.memory > least.resources.memory
    }

    /// The limits for a test that cost this much without a mutant.
    pub(super) fn limits(self) -> Self {
        let resources = Resources {
            time: 10 * self.resources.time + Duration::from_secs(5),
            memory: 4 * self.resources.memory + (512 << 20),
            threads: 4 * self.resources.threads + 1024,
            output: 4 * self.resources.output + (64 << 20),
        };
        Self { steps: 10 * self.steps + SPARE_STEPS, resources }
    }

    /// The same, once the mutant is known to run away. An endless recursion still has the steps
    /// to overflow its stack.
    pub(super) fn short_limits(self) -> Self {
        let steps = (5 * self.steps + 500_000).min(2 * self.steps + SPARE_STEPS);
        let time = 5 * self.resources.time + Duration::from_secs(1);
        Self { steps, resources: Resources { time, ..self.limits().resources } }
    }

    /// The limits for a test of which nothing is known.
    pub(super) fn first_limits() -> Self {
        let resources = Resources {
            time: Duration::from_secs(900),
            memory: os::total_memory() / 4 * 3,
            threads: 1 << 15,
            output: process::MAX_OUTPUT_BYTES,
        };
        Self { steps: 0, resources }
    }
}
