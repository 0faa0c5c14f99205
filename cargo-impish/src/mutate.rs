//! `cargo impish mutate`: would each obligation's tests notice a bug?

mod changes;
mod docket;
mod hearing;
mod jury;
pub(crate) mod merge;
pub(crate) mod run;
mod store;
mod targets;
mod verdict;

use anyhow::Result;
use impish_engine::Fingerprint;
use impish_engine::lab::{Flaky, Lab, Lock, Settings};

use crate::args;
use crate::contract::Contract;
use crate::covers::Resolver;
use crate::finding::{Findings, Level};
use crate::progress::Stages;
use crate::project::Project;
use changes::Changes;
use hearing::Hearing;
use run::Run;
use store::Store;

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
    let since = options.since.as_deref();
    let changes =
        since.map(|reference| Changes::since(project, reference, &targets)).transpose()?;
    let stages = Stages::start(options.timings);
    let lock = Lock::take(&project.cargo, &stages)?;
    let fingerprint = Fingerprint::take(&project.cargo)?;
    let store = Store::open(project, &fingerprint, options)?;
    let blank = Run::blank(project, &targets, &fingerprint, options);
    let request = store::request(&blank, changes.as_ref());
    let (mut run, found) = match store.finished(&request) {
        Some(stored) => stored,
        None => {
            let lab = Lab::open(&project.cargo, &lock, settings(project, options), &stages)?;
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
    verdict::judge(&mut run, findings);
    Ok(Some(run))
}

fn settings(project: &Project, options: &args::Mutate) -> Settings {
    let config = &project.config.mutate;
    let jobs = options.jobs.or(config.jobs).or_else(|| std::thread::available_parallelism().ok());
    Settings {
        jobs: jobs.map_or(1, Into::into),
        setup: config.setup.as_ref().map(|argv| (project.locate("", None).file, argv.0.clone())),
        variables: config.env.clone(),
        rebuild_each: options.rebuild_each,
    }
}
