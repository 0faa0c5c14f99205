//! Turns a report into output. Each format is one renderer.

mod audit;
mod comparisons;
mod github;
pub(crate) mod html;
mod json;
pub(crate) mod log;
mod markdown;
mod matrix;
mod obligation;
pub(crate) mod progress;
mod proofs;
mod proposals;
pub(crate) mod stryker;
mod style;
#[cfg(test)]
mod tests;
mod text;

use std::io::{self, BufWriter, ErrorKind, Write};

use anstream::AutoStream;
use clap::ColorChoice;
use text::Reader;

use crate::args::{Format, Output};
use crate::model::{Exit, Report};
use crate::project::escape::plain;

/// The result goes to stdout and the findings to stderr.
pub(crate) fn print(report: &Report, output: &Output) -> Exit {
    let choice = match output.color {
        ColorChoice::Auto => anstream::ColorChoice::Auto,
        ColorChoice::Always => anstream::ColorChoice::Always,
        ColorChoice::Never => anstream::ColorChoice::Never,
    };
    let to_stdout = |text: &str| {
        emit(AutoStream::new(io::stdout(), choice), |to| to.write_all(text.as_bytes()))
    };
    let to_stderr = |text: &str| {
        emit(AutoStream::new(io::stderr(), choice), |to| to.write_all(text.as_bytes()))
    };
    let print = || -> anyhow::Result<()> {
        let is_text = matches!(output.format, Format::Text | Format::Github);
        match output.format {
            Format::Text => to_stdout(&text::result(report, Reader::Person)),
            Format::Json => emit(io::stdout(), |to| {
                serde_json::to_writer_pretty(&mut *to, &json::document(report))?;
                writeln!(to)
            }),
            Format::Github => {
                to_stdout(&(github::annotations(report) + &text::result(report, Reader::Runner)))
            }
            Format::Markdown => to_stdout(&markdown::summary(report, markdown::MAX_BYTES)),
        }?;
        to_stderr(&text::findings(report))?;
        if output.format == Format::Github {
            github::write_summary(report)?;
        }
        Ok(match report.exit() {
            Exit::Holds if !is_text => Ok(()),
            Exit::Holds => to_stdout(&text::conclusion(report)),
            Exit::NotMet | Exit::CannotTell => to_stderr(&text::conclusion(report)),
        }?)
    };
    if let Err(error) = print() {
        _ = to_stderr(&(plain(format!("the report can't be written: {error:#}")) + "\n"));
        return Exit::CannotTell;
    }
    report.exit()
}

fn emit<W: Write>(
    stream: W,
    write: impl FnOnce(&mut BufWriter<W>) -> io::Result<()>,
) -> io::Result<()> {
    let mut stream = BufWriter::new(stream);
    match write(&mut stream).and_then(|()| stream.flush()) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
