//! `cargo impish`: the Contract gate for Rust.

mod accept;
mod add;
mod affected;
mod amendments;
mod args;
mod check;
mod clauses;
mod compat;
mod config;
mod contract;
mod coverage;
mod covers;
mod edits;
mod fill;
mod finding;
mod fuzz;
mod git;
mod holes;
mod init;
mod inventory;
mod log;
mod manifest;
mod mutate;
mod progress;
mod project;
mod proofs;
mod prose;
mod render;
mod report;
mod secrets;
mod show;
mod solving;
mod suggest;
mod surface;
mod verify;

use std::process::ExitCode;

use anyhow::Result;
use args::{Arguments, Command};
use impish_engine::{cargo, interrupt, source};
use project::{Need, Project};
use report::{Body, Exit, Report};

fn main() -> ExitCode {
    if let Some(code) = cargo::serve() {
        return code;
    }
    let arguments = Arguments::from_command_line();
    let run = move || {
        let mut report = Report::default();
        if let Err(error) = run(&arguments, &mut report) {
            report.findings.push(error.into());
        }
        render::print(&report, &arguments.output)
    };
    let thread = std::thread::Builder::new().stack_size(source::STACK_BYTES).spawn(run);
    thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(Exit::CannotTell).into()
}

fn run(arguments: &Arguments, report: &mut Report) -> Result<()> {
    log::start()?;
    interrupt::listen()?;
    report.is_verbose = matches!(
        arguments.command,
        Command::Mutate(args::Mutate { verbose: true, .. })
            | Command::Report(args::Report { verbose: true, .. })
    );
    let Report { body, findings, workspace, .. } = report;
    let mut open = |need| {
        let project = Project::open(&arguments.cargo, need, findings);
        project.inspect(|project| project.place_in_repository().clone_into(workspace))
    };
    *body = match &arguments.command {
        Command::Check(options) => {
            Body::Check(check::run(&open(Need::Contract)?, options, findings)?)
        }
        Command::Mutate(options) => mutate::run(&open(Need::Contract)?, options, findings)?
            .map_or(Body::Stopped, Body::Mutate),
        Command::Init(options) => {
            Body::Edited(init::run(&open(Need::PlaceForOne)?, options, &arguments.cargo, findings)?)
        }
        Command::Add(options) => {
            add::run(&open(Need::Contract)?, options, findings)?.map_or(Body::Stopped, Body::Edited)
        }
        Command::Accept(options) => Body::Edited(accept::run(&open(Need::Contract)?, options)?),
        Command::Fuzz(options) => Body::Fuzz(fuzz::run(open(Need::Packages)?, options, findings)?),
        Command::Verify(options) => {
            Body::Verify(verify::run(&open(Need::Packages)?, options, findings)?)
        }
        Command::Compat(options) => {
            Body::Compat(compat::run(&open(Need::Packages)?, options, findings)?)
        }
        Command::Suggest(options) => {
            Body::Suggest(suggest::run(&open(Need::Packages)?, options, findings)?)
        }
        Command::Fill(options) => Body::Fill(fill::run(&open(Need::Packages)?, options, findings)?),
        Command::Goal(options) => Body::Verify(verify::goal(options, findings)?),
        Command::Show(options) => Body::Show(show::run(&open(Need::Contract)?, options)?),
        Command::Report(options) if options.runs.is_empty() => {
            Body::Mutate(mutate::last::report(&open(Need::Contract)?, findings)?)
        }
        Command::Report(options) => Body::Mutate(mutate::merge::run(&options.runs, findings)?),
        Command::Completions { shell } => Body::Script(args::completions(*shell)),
    };
    if let Command::Report(args::Report { html: Some(folder), .. }) = &arguments.command {
        report.page = Some(render::html::write(report, folder)?);
    }
    Ok(())
}
