//! `cargo impish mutate`: would each obligation's tests notice a bug?

mod base;
mod cache;
mod changes;
mod explain;
mod kills;
mod losses;
mod pairs;
mod record;
mod selection;
mod selector;
mod session;
mod targets;

use anyhow::Result;
use base::BaseRun;
use cache::Store;
use changes::Changes;
use impish_mutate::discover::mutants_version;
use impish_mutate::run::{Flaky, MutationRunner, Settings};
use impish_workspace::scratch::{Fingerprint, Lock};
use session::{MutationSession, SessionResult};
use targets::Target;

use super::last_run;
use crate::args;
use crate::contract::accepted::Accepted;
use crate::contract::affected::Affected;
use crate::contract::amendments::Amendments;
use crate::contract::covers::Resolver;
use crate::contract::{Contract, history};
use crate::model::run::Run;
use crate::model::{Body, verdict};
use crate::output::progress::Stages;
use crate::project::Project;
use crate::project::finding::{Findings, Level};
use crate::project::git::Base;

/// What every step of one run needs.
struct Context<'a> {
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

pub(crate) fn run(
    project: &Project,
    options: &args::Mutate,
    findings: &mut Findings,
) -> Result<Body> {
    let contract = &Contract::read(project, findings)?;
    if !contract.is_sound {
        return Ok(Body::Stopped);
    }
    let mut resolver = Resolver::new(project);
    let targets =
        &targets::choose(project, contract, &options.primitives, &mut resolver, findings)?;
    if findings.iter().any(|finding| finding.id.level() >= Level::Problem) {
        return Ok(Body::Stopped);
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
    let context = Context { project, contract, targets, options, fingerprint, lock, stages };
    let (mut run, found) = context.stored_or_new(since.as_ref(), &mut resolver)?;
    findings.extend(found);
    if let (Some(amendments), Some(since)) = (&mut amendments, &since) {
        amendments.note_unchanged_tests(&since.affected, |tag| run.tests_of(tag));
    }
    run.amendments = amendments;
    verdict::apply(&mut run, &accepted);
    if let Some(solver) = &solver {
        findings.extend(explain::survivors(&context, &mut run, solver)?);
    }
    verdict::judge(&mut run, findings);
    last_run::assign_levels(project, &mut run, fingerprint);
    last_run::keep(project, &run, findings, fingerprint)?;
    Ok(Body::Mutate(run))
}

impl<'a> Context<'a> {
    fn stored_or_new(
        &self,
        since: Option<&Since<'_>>,
        resolver: &mut Resolver<'_>,
    ) -> Result<(Run, Findings)> {
        let Self { project, fingerprint, options, .. } = *self;
        let store = Store::open(project, fingerprint, options)?;
        let blank = targets::blank_run(project, self.targets, fingerprint, options);
        let request = cache::request(&blank, since.map(|since| &since.changes));
        if let Some(stored) = store.finished(&request) {
            return Ok(stored);
        }
        let result = self.gather(blank, since, &store, resolver);
        // A file that was saved during the run may or may not have been copied.
        let is_void = result.as_ref().is_err_and(|error| error.is::<Flaky>())
            || Fingerprint::take(&project.cargo)
                .is_ok_and(|now| now.sources != fingerprint.sources);
        if is_void {
            tracing::debug!("this run's verdicts are dropped: a test is flaky, or a file changed");
            store.discard()?;
        }
        let SessionResult { run, findings, kills, .. } = result?;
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
    ) -> Result<SessionResult> {
        let Self { project, contract, targets, .. } = *self;
        let mut base = since.map(|since| BaseRun::new(self, since));
        let base_results =
            base.as_mut().map(BaseRun::base_results).transpose()?.unwrap_or_default();
        let runner = self.runner(project)?;
        let changes = since.map(|since| &since.changes);
        let session = MutationSession { project, contract, targets, changes, store, runner };
        let mut result = session.run(blank, base_results, resolver)?;
        if let Some(mut base) = base {
            let suspected = std::mem::take(&mut result.risks).into_suspects(&result.run);
            losses::add_to(&mut result.run, base.confirm(suspected)?);
            result.findings.extend(base.findings);
        }
        Ok(result)
    }

    fn runner<'p>(&self, project: &'p Project) -> Result<MutationRunner<'p>>
    where
        'a: 'p,
    {
        let settings = Settings {
            rebuild_each: self.options.rebuild_each,
            ..project.runner_settings(self.options.jobs)
        };
        MutationRunner::open(&project.cargo, self.lock, settings, self.stages)
    }
}
