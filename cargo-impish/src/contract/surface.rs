//! Holds the declared surface against what the project's own command prints.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use impish_format::Surface;
use impish_workspace::process::{self, Ending};

use super::Contract;
use crate::project::finding::{Finding, Findings, Id};
use crate::project::{Project, config};

const DEFAULT_TIMEOUT_SECONDS: u32 = 60;

/// All that the command prints.
pub(crate) struct Printed {
    pub(crate) total: usize,
    pub(crate) unclaimed: Vec<Surface>,
}

/// `None` when there is no command.
pub(crate) fn compare(
    project: &Project,
    contract: &Contract,
    findings: &mut Findings,
) -> Result<Option<Printed>> {
    let Some(settings) = &project.config.surface else { return Ok(None) };
    let printed = run(project, settings)?;
    let mut unclaimed = printed.clone();
    for (name, readme) in &contract.primitives {
        for declared in &readme.surface {
            unclaimed.remove(&declared.value);
            if !printed.contains(&declared.value) {
                let message = format!("{name}: the surface has no `{}`", declared.value);
                findings.push(
                    Finding::new(Id::MissingSurface, message)
                        .at(project.locate(name.readme_path(), declared.line))
                        .help("the surface command doesn't print it: correct or remove the line"),
                );
            }
        }
    }
    Ok(Some(Printed { total: printed.len(), unclaimed: unclaimed.into_iter().collect() }))
}

fn run(project: &Project, settings: &config::Surface) -> Result<BTreeSet<Surface>> {
    let failure = |what: String, help: &str| {
        Finding::new(Id::SurfaceCommand, format!("the surface command {what}"))
            .at(project.locate(config::FILE, project.config.line_of(&settings.command)))
            .help(help)
    };
    let mend = "mend it: run from the root, it must print `<kind> <name>` lines and exit with 0";
    let seconds = settings.timeout_seconds.map_or(DEFAULT_TIMEOUT_SECONDS, Into::into);
    let mut command = process::command_in(&project.root, &settings.command.get_ref().0);
    let finished = process::run(&mut command, Some(Duration::from_secs(seconds.into())))
        .map_err(|error| failure(format!("failed: {error:#}"), mend))?;
    if finished.ending == Ending::OutOfTime {
        let help = "make it quicker, or raise `timeout-seconds` under [surface]";
        bail!(failure(format!("didn't finish in {seconds} s"), help).showing(&finished.stderr));
    } else if !finished.succeeded() {
        bail!(failure(finished.ending.to_string(), mend).showing(&finished.stderr));
    }
    let lines = finished.stdout.trim_start_matches('\u{feff}').lines().zip(1..);
    let parse = |(text, line): (&str, usize)| {
        text.parse().map_err(|_| failure(format!("printed `{text}` on line {line}"), mend).into())
    };
    lines.filter(|(text, _)| !text.trim().is_empty()).map(parse).collect()
}
