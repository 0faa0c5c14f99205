//! Shows what is going on, on a terminal only.

use std::io::Write;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use impish_workspace::cargo::Cargo;
use impish_workspace::process::progress::{Observer, Stage};
use impish_workspace::scratch::Lock;
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

use crate::project::escape::plain;

/// It clears its line when it is dropped.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub(crate) fn start(what: &str) -> Self {
        let progress = Self(ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear));
        progress.stage(what, None);
        if !progress.0.is_hidden() {
            progress.0.enable_steady_tick(Duration::from_millis(200));
        }
        progress
    }

    /// For what explains a long wait, and so belongs in a log too.
    fn say(&self, line: &str) {
        self.0.suspend(|| _ = writeln!(std::io::stderr(), "{}", plain(line)));
    }

    /// Starts a stage. With a count of steps, it shows the time left.
    pub(crate) fn stage(&self, what: &str, steps: Option<usize>) {
        self.start_stage(what, steps, false);
    }

    /// `is_estimated` says that the work tells the time left itself.
    fn start_stage(&self, what: &str, steps: Option<usize>, is_estimated: bool) {
        tracing::debug!("stage: {what}");
        let template = match steps {
            Some(_) if is_estimated => "{msg} [{bar:24}] {pos}/{len}, {prefix} left",
            Some(_) => "{msg} [{bar:24}] {pos}/{len}, {eta} left",
            None => "{msg} ({elapsed})",
        };
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.0.set_style(style.progress_chars("=> "));
        }
        self.0.reset();
        self.0.set_length(steps.unwrap_or_default() as u64);
        self.0.set_message(what.to_owned());
    }

    pub(crate) fn step(&self) {
        self.0.inc(1);
    }
}

/// Shows a command's stages, and times them.
pub(crate) struct Stages {
    progress: Progress,
    starts: Mutex<Vec<(Stage, Instant)>>,
    prints_timings: bool,
}

impl Stages {
    pub(crate) fn start(prints_timings: bool) -> Self {
        let progress = Progress::start("reading the project");
        Self { progress, starts: Mutex::default(), prints_timings }
    }

    /// Takes the project's lock, and says so if that means waiting.
    pub(crate) fn lock(&self, cargo: &Cargo) -> anyhow::Result<Lock> {
        Lock::take(cargo, || self.progress.say("waiting for another run in this project"))
    }
}

impl Observer for Stages {
    fn stage(&self, stage: Stage, steps: Option<usize>) {
        let is_estimated = matches!(stage, Stage::Running | Stage::SeparateBuilds);
        self.progress.start_stage(stage.description(), steps, is_estimated);
        self.starts.lock().unwrap_or_else(PoisonError::into_inner).push((stage, Instant::now()));
    }

    fn step(&self) {
        self.progress.step();
    }

    fn time_left(&self, left: Duration) {
        self.progress.0.set_prefix(format!("{:#}", HumanDuration(left)));
    }

    fn note(&self, line: &str) {
        self.progress.say(&format!("note: {line}"));
    }
}

impl Drop for Stages {
    fn drop(&mut self) {
        self.progress.0.finish_and_clear();
        let starts = self.starts.get_mut().unwrap_or_else(PoisonError::into_inner);
        let ends = starts.iter().skip(1).map(|&(_, start)| start).chain([Instant::now()]);
        for ((stage, start), end) in starts.iter().zip(ends).filter(|_| self.prints_timings) {
            let seconds = (end - *start).as_secs_f64();
            _ = writeln!(std::io::stderr(), "timing: {stage:?} {seconds:.3}");
        }
    }
}
