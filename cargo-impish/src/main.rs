//! `cargo impish`: the Contract gate for Rust.

mod args;
mod check;
mod config;
mod contract;
mod coverage;
mod covers;
mod finding;
mod git;
mod inventory;
mod mutate;
mod progress;
mod project;
mod render;
mod report;
mod surface;

use std::process::ExitCode;

use args::{Arguments, Command};
use finding::Findings;
use impish_engine::{cargo, interrupt, source};
use project::Project;
use report::{Body, Report};

fn main() -> ExitCode {
    if cargo::serve_as_runner() {
        return ExitCode::SUCCESS;
    }
    let arguments = Arguments::from_command_line();
    let run = move || {
        let mut findings = Findings::default();
        let body = run(&arguments, &mut findings);
        render::print(&Report::new(body, findings), &arguments.output)
    };
    let thread = std::thread::Builder::new().stack_size(source::STACK_BYTES).spawn(run);
    thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(report::Exit::CannotTell).into()
}

fn run(arguments: &Arguments, findings: &mut Findings) -> anyhow::Result<Body> {
    interrupt::listen()?;
    let mut open = || Project::open(&arguments.cargo, findings);
    Ok(match &arguments.command {
        Command::Check(options) => Body::Check(check::run(&open()?, options, findings)?),
        Command::Mutate(options) => {
            mutate::run(&open()?, options, findings)?.map_or(Body::Stopped, Body::Mutate)
        }
        Command::Report(options) => Body::Mutate(mutate::merge::run(&options.runs, findings)?),
    })
}
