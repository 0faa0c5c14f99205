//! Shows what is going on, on a terminal only.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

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

    /// Starts a stage. With a count of steps, it shows the time left.
    pub(crate) fn stage(&self, what: &str, steps: Option<usize>) {
        let template = match steps {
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
