//! The log that `IMPISH_LOG` turns on.

use std::io::{self, Write};

use anyhow::{Result, bail};
use impish_workspace::os::UserError;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::time::Uptime;

use crate::project::escape::plain;
use crate::project::secrets::masked;

const VARIABLE: &str = "IMPISH_LOG";

pub(crate) fn start() -> Result<()> {
    let Some(value) = std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) else {
        return Ok(());
    };
    let Ok(level) = value.to_string_lossy().parse::<LevelFilter>() else {
        bail!(UserError::new(format!("{VARIABLE} names no level"), "set it to `debug` or `trace`"));
    };
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_timer(Uptime::default())
        .with_target(false)
        .with_writer(|| Stderr)
        .init();
    Ok(())
}

/// Gets one whole event at a time. Logs are pasted into bug reports, and read by CI's runner.
struct Stderr;

impl Write for Stderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = masked(String::from_utf8_lossy(event).trim_end());
        let lines = Vec::from_iter(text.lines().map(plain));
        writeln!(io::stderr(), "{}", lines.join("\n  | "))?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
