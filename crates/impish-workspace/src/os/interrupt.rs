//! Turns Ctrl-C, SIGTERM and the end of the allotted time into an error, so that every process is stopped on the way out.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::error::UserError;

static RAISED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

static DEADLINE: Mutex<Option<Instant>> = Mutex::new(None);

/// The error of all work that is stopped at the deadline.
#[derive(Debug)]
pub struct OutOfTime;

/// From here on, a request to stop makes each command that is started fail.
pub fn listen() -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&RAISED))?;
    }
    Ok(())
}

/// Fails once a request to stop has come, or the deadline.
pub fn check() -> Result<()> {
    let is_raised = RAISED.load(Ordering::Relaxed);
    ensure!(!is_raised, UserError::new("interrupted", "run the command again"));
    let deadline = *DEADLINE.lock().unwrap_or_else(PoisonError::into_inner);
    ensure!(deadline.is_none_or(|end| Instant::now() < end), OutOfTime);
    Ok(())
}

pub fn set_deadline(deadline: Option<Instant>) {
    *DEADLINE.lock().unwrap_or_else(PoisonError::into_inner) = deadline;
}

impl fmt::Display for OutOfTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the time has run out")
    }
}

impl std::error::Error for OutOfTime {}
