//! `cargo impish`: the Contract gate for Rust.

mod args;
mod commands;
mod contract;
mod model;
mod output;
mod project;

use std::process::ExitCode;

use args::Arguments;
use impish_workspace::{cargo, source};
use model::{Exit, Report};

fn main() -> ExitCode {
    if let Some(code) = cargo::serve() {
        return code;
    }
    let arguments = Arguments::from_command_line();
    let run = move || {
        let mut report = Report::default();
        if let Err(error) = commands::run(&arguments, &mut report) {
            report.findings.push(error.into());
        }
        output::print(&report, &arguments.output)
    };
    let thread = std::thread::Builder::new().stack_size(source::STACK_BYTES).spawn(run);
    thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(Exit::CannotTell).into()
}
