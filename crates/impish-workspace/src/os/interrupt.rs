//! Turns Ctrl-C and SIGTERM into an error, so that every process is stopped on the way out.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::error::UserError;

static RAISED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From here on, a request to stop makes each command that is started fail.
pub fn listen() -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&RAISED))?;
    }
    Ok(())
}

/// Fails once a request to stop has come.
pub fn check() -> Result<()> {
    let is_raised = RAISED.load(Ordering::Relaxed);
    ensure!(!is_raised, UserError::new("interrupted", "run the command again"));
    Ok(())
}
