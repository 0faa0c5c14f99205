//! How long the planned runs and builds will still take.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use impish_workspace::process::progress::Observer;

pub(super) struct Estimate<'a> {
    observer: &'a dyn Observer,
    work: Mutex<Work>,
}

/// Runs count with the time of their baselines, which the time taken so far then scales.
struct Work {
    start: Instant,
    planned: Duration,
    done: Duration,
    builds_left: u32,
    builds_done: u32,
    /// Until one has been timed, it is that of the shared build.
    build_time: Duration,
    spent_on_builds: Duration,
}

impl<'a> Estimate<'a> {
    pub(super) fn new(observer: &'a dyn Observer, build_time: Duration) -> Self {
        let (planned, done, spent_on_builds) = Default::default();
        let work = Work {
            start: Instant::now(),
            planned,
            done,
            builds_left: 0,
            builds_done: 0,
            build_time,
            spent_on_builds,
        };
        Self { observer, work: Mutex::new(work) }
    }

    pub(super) fn plan(&self, runs: Duration, needs_a_build: bool) {
        let mut work = self.work.lock().unwrap_or_else(PoisonError::into_inner);
        work.planned += runs;
        work.builds_left += u32::from(needs_a_build);
        work.start = Instant::now();
    }

    pub(super) fn advance(&self, run: Duration) {
        self.update(|work| work.done += run);
    }

    pub(super) fn add_build(&self, time: Duration) {
        self.update(|work| {
            work.builds_left = work.builds_left.saturating_sub(1);
            work.builds_done += 1;
            work.spent_on_builds += time;
            work.build_time = work.spent_on_builds / work.builds_done;
        });
    }

    fn update(&self, change: impl FnOnce(&mut Work)) {
        let mut work = self.work.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut work);
        self.observer.time_left(work.left(work.start.elapsed()));
    }
}

impl Work {
    fn left(&self, elapsed: Duration) -> Duration {
        let spent = elapsed.saturating_sub(self.spent_on_builds);
        let pace = if self.done.is_zero() { 1.0 } else { spent.div_duration_f64(self.done) };
        self.planned.saturating_sub(self.done).mul_f64(pace) + self.builds_left * self.build_time
    }
}

#[cfg(test)]
mod tests {
    use super::{Duration, Instant, Work};

    #[test]
    fn what_is_left_goes_at_the_pace_of_what_is_done() {
        let [planned, done, build_time, spent_on_builds] = [10, 2, 5, 5].map(Duration::from_secs);
        let work = Work {
            start: Instant::now(),
            planned,
            done,
            builds_left: 3,
            builds_done: 1,
            build_time,
            spent_on_builds,
        };
        assert_eq!(work.left(Duration::from_secs(11)), Duration::from_secs(8 * 3 + 3 * 5));
    }
}
