//! Each command is a short function that composes the layers below it.

mod accept;
mod add;
mod audit;
mod base_tests;
mod changes;
mod check;
mod compat;
mod explain;
mod fill;
mod fuzz;
mod init;
mod last_run;
mod mutate;
mod pairs;
pub(crate) mod report;
pub(crate) mod show;
mod solving;
mod suggest;
mod verify;

use anyhow::Result;
use impish_workspace::os::interrupt;

use crate::args::Command::*;
use crate::args::{self, Arguments, Command};
use crate::model::{Body, Report};
use crate::output::{html, log, stryker};
use crate::project::Need::{Contract, Packages, PlaceForOne};
use crate::project::Project;

pub(crate) fn run(arguments: &Arguments, report: &mut Report) -> Result<()> {
    log::start()?;
    interrupt::listen()?;
    report.is_verbose = match &arguments.command {
        Mutate(args::Mutate { run, .. }) | Audit(args::Audit { run, .. }) => run.verbose,
        Command::Report(options) => options.verbose,
        _ => false,
    };
    report.is_an_audit = matches!(arguments.command, Audit(_));
    let Report { body, findings, workspace, .. } = report;
    let mut open = |need| {
        let project = Project::open(&arguments.cargo, need, findings);
        project.inspect(|project| project.place_in_repository().clone_into(workspace))
    };
    *body = match &arguments.command {
        Check(options) => Body::Check(check::run(&open(Contract)?, options, findings)?),
        Mutate(options) => mutate::run(&open(Contract)?, options, findings)?,
        Audit(options) => Body::Mutate(audit::run(&open(Packages)?, options, findings)?),
        Init(options) => Body::Edited(init::run(&open(PlaceForOne)?, options, findings)?),
        Add(options) => add::run(&open(Contract)?, options, findings)?,
        Accept(options) => Body::Edited(accept::run(&open(Contract)?, options)?),
        Fuzz(options) => Body::Fuzz(fuzz::run(open(Packages)?, options, findings)?),
        Verify(options) => Body::Verify(verify::run(&open(Packages)?, options, findings)?),
        Compat(options) => Body::Compat(compat::run(&open(Packages)?, options, findings)?),
        Suggest(options) => Body::Suggest(suggest::run(&open(Packages)?, options, findings)?),
        Fill(options) => Body::Fill(fill::run(&open(Packages)?, options, findings)?),
        Goal(options) => Body::Verify(verify::goal(options, findings)?),
        Show(options) => Body::Show(show::run(&open(Contract)?, options)?),
        Command::Report(options) if options.runs.is_empty() => {
            let audited = open(Packages).ok().filter(last_run::is_an_audit);
            Body::Mutate(last_run::report(&audited.map_or_else(|| open(Contract), Ok)?, findings)?)
        }
        Command::Report(options) => Body::Mutate(report::run(&options.runs, findings)?),
        Completions { shell } => Body::Script(args::completions(*shell)),
    };
    if let Command::Report(args::Report { html, stryker, .. }) = &arguments.command {
        let page = html.as_ref().map(|folder| html::write(report, folder)).transpose()?;
        report.written.extend(page);
        if let (Some(file), Body::Mutate(run)) = (stryker, &report.body) {
            stryker::write(run, file)?;
            report.written.push(file.clone());
        }
    }
    Ok(())
}
