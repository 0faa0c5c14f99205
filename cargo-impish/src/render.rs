//! Turns a report into output. Each format is one renderer.

mod json;
mod matrix;
mod text;

use std::io::{self, BufWriter, ErrorKind, Write};

use anstream::AutoStream;
use clap::ColorChoice;

use crate::args::{Format, Output};
use crate::report::{Exit, Report};
pub(crate) use text::plain;

/// The `version` of every JSON document.
pub(crate) const JSON_VERSION: u32 = 1;

/// The result goes to stdout and the findings to stderr.
pub(crate) fn print(report: &Report, output: &Output) -> Exit {
    let choice = match output.color {
        ColorChoice::Auto => anstream::ColorChoice::Auto,
        ColorChoice::Always => anstream::ColorChoice::Always,
        ColorChoice::Never => anstream::ColorChoice::Never,
    };
    let to_stdout = |text: &str| emit(AutoStream::new(io::stdout(), choice), text);
    let to_stderr = |text: &str| emit(AutoStream::new(io::stderr(), choice), text);
    let is_json = output.format == Format::Json;
    let result = if is_json { json::document(report) } else { text::result(report) };
    let printed = to_stdout(&result).and_then(|()| {
        to_stderr(&text::findings(&report.findings))?;
        match report.exit() {
            Exit::Holds if is_json => Ok(()),
            Exit::Holds => to_stdout(&text::conclusion(report)),
            Exit::NotMet | Exit::CannotTell => to_stderr(&text::conclusion(report)),
        }
    });
    if let Err(error) = printed {
        _ = to_stderr(&format!("the report can't be written: {error}\n"));
        return Exit::CannotTell;
    }
    report.exit()
}

fn emit(stream: impl Write, text: &str) -> io::Result<()> {
    let mut stream = BufWriter::new(stream);
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
