//! `cargo impish mutate`: would each obligation's tests notice a bug?

mod base;
mod changes;
mod checksum;
mod docket;
mod explain;
mod hearing;
mod jury;
mod kills;
pub(crate) mod last;
mod losses;
pub(crate) mod merge;
mod pairs;
mod record;
pub(crate) mod run;
pub(crate) mod rungs;
mod store;
mod targets;
mod verdict;

use anyhow::Result;
use impish_engine::lab::{Flaky, Lab, Settings};
use impish_engine::{Fingerprint, Lock, mutants_version};

use crate::affected::Affected;
use crate::amendments::Amendments;
use crate::args;
use crate::contract::accepted::Accepted;
use crate::contract::{Contract, history};
use crate::covers::Resolver;
use crate::finding::{Findings, Level};
use crate::git::Base;
use crate::progress::Stages;
use crate::project::Project;
use base::BaseRun;
use changes::Changes;
use hearing::{Heard, Hearing};
use run::Run;
use store::Store;
use targets::Target;
pub(crate) use verdict::{NEVER_MUTATED, describe_loss};

/// What every step of one run needs.
struct Session<'a> {
    project: &'a Project,
    contract: &'a Contract,
    targets: &'a [Target<'a>],
    options: &'a args::Mutate,
    fingerprint: &'a Fingerprint,
    lock: &'a Lock,
    stages: &'a Stages,
}

/// How the project differs from the base of `--since`.
struct Since<'a> {
    base: Base<'a>,
    changes: Changes,
    affected: Affected,
}

/// `None` when the Contract has to be mended first.
pub(crate) fn run(
    project: &Project,
    options: &args::Mutate,
    findings: &mut Findings,
) -> Result<Option<Run>> {
    let contract = &Contract::read(project, findings)?;
    if !contract.is_sound {
        return Ok(None);
    }
    let mut resolver = Resolver::new(project);
    let targets =
        &targets::choose(project, contract, &options.primitives, &mut resolver, findings)?;
    if findings.iter().any(|finding| finding.id.level() >= Level::Problem) {
        return Ok(None);
    }
    let accepted = targets.iter().map(|target| Accepted::read(project, target.name));
    let mut accepted = accepted.collect::<Result<Vec<_>>>()?;
    let (mut since, mut amendments) = (None, None);
    if let Some(reference) = &options.since {
        let base = Base::find(project.workspace(), reference)?;
        for (list, target) in accepted.iter_mut().zip(targets) {
            list.compare_with(&base, target.name);
        }
        let changes = Changes::since(project, &base, targets)?;
        let before = history::at(project, &base)?;
        amendments = Some(Amendments::since(project, contract, &before, &base, &mut resolver)?);
        let affected = Affected::since(project, contract, before, &base, &mut resolver)?;
        since = Some(Since { base, changes, affected });
    }
    let stages = &Stages::start(options.timings);
    let lock = &stages.lock(&project.cargo)?;
    let solver = options.explain.then(|| explain::solver(project, options)).transpose()?;
    let fingerprint =
        &Fingerprint::take(&project.cargo)?.with_tool(&mutants_version(&project.cargo)?);
    let session = Session { project, contract, targets, options, fingerprint, lock, stages };
    let (mut run, found) = session.stored_or_new(since.as_ref(), &mut resolver)?;
    findings.extend(found);
    if let (Some(amendments), Some(since)) = (&mut amendments, &since) {
        amendments.note_unchanged_tests(&since.affected, |tag| run.tests_of(tag));
    }
    run.amendments = amendments;
    verdict::apply(&mut run, &accepted);
    if let Some(solver) = &solver {
        findings.extend(explain::survivors(&session, &mut run, solver)?);
    }
    verdict::judge(&mut run, findings);
    last::climb(project, &mut run, fingerprint);
    last::keep(project, &run, findings, fingerprint)?;
    Ok(Some(run))
}

impl<'a> Session<'a> {
    fn stored_or_new(
        &self,
        since: Option<&Since<'_>>,
        resolver: &mut Resolver<'_>,
    ) -> Result<(Run, Findings)> {
        let Self { project, fingerprint, options, .. } = *self;
        let store = Store::open(project, fingerprint, options)?;
        let blank = Run::blank(project, self.targets, fingerprint, options);
        let request = store::request(&blank, since.map(|since| &since.changes));
        if let Some(stored) = store.finished(&request) {
            return Ok(stored);
        }
        let heard = self.gather(blank, since, &store, resolver);
        // A file that was saved during the run may or may not have been copied.
        let is_void = heard.as_ref().is_err_and(|error| error.is::<Flaky>())
            || Fingerprint::take(&project.cargo)
                .is_ok_and(|now| now.sources != fingerprint.sources);
        if is_void {
            tracing::debug!("this run's verdicts are dropped: a test is flaky, or a file changed");
            store.discard()?;
        }
        let Heard { run, findings, kills, .. } = heard?;
        if !is_void {
            store.finish(request, &run, &findings)?;
            if let Some(kills) = kills {
                kills.keep(project, &kills::key(fingerprint, fingerprint, "", options))?;
            }
        }
        Ok((run, findings))
    }

    /// The base and the working tree take turns in one scratch copy, so they share its builds.
    fn gather(
        &self,
        blank: Run,
        since: Option<&Since<'_>>,
        store: &Store,
        resolver: &mut Resolver<'_>,
    ) -> Result<Heard> {
        let Self { project, contract, targets, .. } = *self;
        let mut base = since.map(|since| BaseRun::new(self, since));
        let earlier = base.as_mut().map(BaseRun::earlier).transpose()?.unwrap_or_default();
        let (lab, changes) = (self.lab(project)?, since.map(|since| &since.changes));
        let hearing = Hearing { project, contract, targets, changes, store, lab };
        let mut heard = hearing.hold(blank, earlier, resolver)?;
        if let Some(mut base) = base {
            let suspected = std::mem::take(&mut heard.risks).into_suspects(&heard.run);
            losses::add_to(&mut heard.run, base.confirm(suspected)?);
            heard.findings.extend(base.findings);
        }
        Ok(heard)
    }

    fn lab<'p>(&self, project: &'p Project) -> Result<Lab<'p>>
    where
        'a: 'p,
    {
        let settings = Settings {
            rebuild_each: self.options.rebuild_each,
            ..project.lab_settings(self.options.jobs)
        };
        Lab::open(&project.cargo, self.lock, settings, self.stages)
    }
}
