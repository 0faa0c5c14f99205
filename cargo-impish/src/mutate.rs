//! `cargo impish mutate`: would each obligation's tests notice a bug?

mod changes;
mod docket;
mod explain;
mod hearing;
mod jury;
pub(crate) mod last;
pub(crate) mod merge;
pub(crate) mod run;
pub(crate) mod rungs;
mod store;
mod targets;
mod verdict;

use anyhow::Result;
use impish_engine::Fingerprint;
use impish_engine::lab::{Flaky, Lab, Lock, Settings};

use crate::amendments::Amendments;
use crate::args;
use crate::contract::Contract;
use crate::covers::Resolver;
use crate::finding::{Findings, Level};
use crate::git::Base;
use crate::progress::Stages;
use crate::project::Project;
use changes::Changes;
use hearing::Hearing;
use run::Run;
use store::Store;
pub(crate) use verdict::NEVER_MUTATED;

/// `None` when the Contract has to be mended first.
pub(crate) fn run(
    project: &Project,
    options: &args::Mutate,
    findings: &mut Findings,
) -> Result<Option<Run>> {
    let contract = Contract::read(project, findings)?;
    if !contract.is_sound {
        return Ok(None);
    }
    let mut resolver = Resolver::new(project);
    let targets =
        targets::choose(project, &contract, &options.primitives, &mut resolver, findings)?;
    if findings.iter().any(|finding| finding.id.level() >= Level::Problem) {
        return Ok(None);
    }
    let base =
        options.since.as_deref().map(|to| Base::find(project.workspace(), to)).transpose()?;
    let changes = base.as_ref().map(|base| Changes::since(project, base, &targets)).transpose()?;
    let amendments = base.map(|base| Amendments::since(project, &contract, &base, &mut resolver));
    let amendments = amendments.transpose()?;
    let stages = Stages::start(options.timings);
    let lock = Lock::take(&project.cargo, &stages)?;
    let solver = options.explain.then(|| explain::solver(project, options)).transpose()?;
    let fingerprint = Fingerprint::take(&project.cargo)?;
    let store = Store::open(project, &fingerprint, options)?;
    let blank = Run::blank(project, &targets, &fingerprint, options);
    let request = store::request(&blank, changes.as_ref());
    let (mut run, found) = match store.finished(&request) {
        Some(stored) => stored,
        None => {
            let settings = Settings {
                rebuild_each: options.rebuild_each,
                ..project.lab_settings(options.jobs)
            };
            let lab = Lab::open(&project.cargo, &lock, settings, &stages)?;
            let changes = changes.as_ref();
            let hearing = Hearing {
                project,
                contract: &contract,
                targets: &targets,
                changes,
                store: &store,
                lab,
            };
            let heard = hearing.hold(blank, &mut resolver);
            // A file that was saved during the run may or may not have been copied.
            let is_void = heard.as_ref().is_err_and(|error| error.is::<Flaky>())
                || Fingerprint::take(&project.cargo)
                    .is_ok_and(|now| now.sources != fingerprint.sources);
            match &heard {
                _ if is_void => store.discard()?,
                Ok((run, found)) => store.finish(request, run, found)?,
                Err(_) => {}
            }
            heard?
        }
    };
    findings.extend(found);
    run.amendments = amendments;
    if let Some(solver) = &solver {
        explain::survivors(project, options, &mut run, solver, &stages)?;
    }
    verdict::judge(&mut run, findings);
    last::climb(project, &mut run, &fingerprint);
    last::keep(project, &run, findings)?;
    Ok(Some(run))
}
