//! `cargo impish mutate`: would each obligation's tests notice a bug?

mod base;
mod cache;
mod kills;
mod losses;
mod record;
mod selection;
mod selector;
mod session;
mod targets;

use std::time::Instant;

use anyhow::Result;
use base::{BaseResults, BaseRun};
use impish_mutate::discover::mutants_version;
use impish_mutate::run::{MutationRunner, Settings};
use impish_workspace::os::interrupt;
use impish_workspace::process::progress::Observer;
use impish_workspace::scratch::{Fingerprint, Lock};
use impish_workspace::store::Store;
use session::{MutationSession, SessionResult};
use targets::Target;

use super::changes::Changes;
use super::pairs::{in_time, too_early};
use super::{explain, last_run};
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
    /// The version of cargo-mutants.
    tool: &'a str,
    store: &'a Store,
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
    let deadline = options.run.time.and_then(|time| Instant::now().checked_add(time));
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
        let covered = targets.iter().flat_map(|target| &target.covered);
        let changes =
            Changes::since(project, &base, &covered.flat_map(|it| it.stretches.keys()).collect())?;
        let before = history::at(project, &base)?;
        amendments = Some(Amendments::since(project, contract, &before, &base, &mut resolver)?);
        let affected = Affected::since(project, contract, before, &base, &mut resolver)?;
        since = Some(Since { base, changes, affected });
    }
    let stages = &Stages::start(options.run.timings);
    let lock = &stages.lock(&project.cargo)?;
    let solver = options.run.explain.then(|| explain::solver(project, &options.run)).transpose()?;
    let tool = &mutants_version(&project.cargo)?;
    let fingerprint = &Fingerprint::take(&project.cargo)?.with_tool(tool);
    let store = &Store::open(&project.cargo, |line| stages.note(line))?;
    let context =
        Context { project, contract, targets, options, fingerprint, tool, store, lock, stages };
    let (mut run, found) = context.stored_or_new(since.as_ref(), deadline, &mut resolver)?;
    findings.extend(found);
    if let (Some(amendments), Some(since)) = (&mut amendments, &since) {
        amendments.note_unchanged_tests(&since.affected, |tag| run.tests_of(tag));
    }
    run.amendments = amendments;
    verdict::apply(&mut run, &accepted);
    if let Some(solver) = &solver {
        findings.extend(explain::survivors(project, &options.run, lock, stages, &mut run, solver)?);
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
        deadline: Option<Instant>,
        resolver: &mut Resolver<'_>,
    ) -> Result<(Run, Findings)> {
        let Self { project, fingerprint, options, store, .. } = *self;
        if options.run.fresh {
            tracing::debug!("stored verdicts are dropped: --fresh was given");
            store.clear()?;
        }
        let blank = targets::blank_run(project, self.targets, fingerprint, options);
        let state = cache::state(fingerprint, options);
        let question = cache::question(state, &blank, since);
        if let Some(stored) = cache::finished(store, question, fingerprint) {
            return Ok(stored);
        }
        interrupt::set_deadline(deadline);
        let result = self.gather(blank, since, resolver);
        interrupt::set_deadline(None);
        let SessionResult { run, findings, kills, inputs, .. } = result.map_err(too_early)?;
        // A file that was saved during the run may or may not have been copied.
        if Fingerprint::take(&project.cargo)?.contents == fingerprint.contents {
            if let Some(mut kills) = kills {
                kills.inputs = inputs.clone();
                kills.keep(store, &kills::file(project, state), fingerprint)?;
            }
            cache::finish(store, question, inputs, &run, &findings)?;
        }
        Ok((run, findings))
    }

    /// The base and the working tree take turns in one scratch copy, so they share its builds.
    fn gather(
        &self,
        blank: Run,
        since: Option<&Since<'_>>,
        resolver: &mut Resolver<'_>,
    ) -> Result<SessionResult> {
        let Some(mut base) = since.map(|since| BaseRun::new(self, since)) else {
            return self.session(blank, None, BaseResults::default(), resolver);
        };
        let changes = since.map(|since| &since.changes);
        let base_results = base.base_results()?;
        let hollow = base_results.hollow.clone();
        let mut result = self.session(blank.clone(), changes, base_results, resolver)?;
        let suspects = std::mem::take(&mut result.risks).into_suspects(&result.run);
        let is_paused = !suspects.is_empty() && result.run.unfinished.is_some();
        let losses = in_time(base.confirm(suspects))?;
        if is_paused {
            let rest = BaseResults { kills: Vec::new(), hollow };
            result = in_time(self.session(blank, changes, rest, resolver))?.unwrap_or(result);
        }
        match losses {
            Some(losses) => losses::add_to(&mut result.run, losses),
            None => result.run.unfinished.get_or_insert_default().may_have_lost_kills = true,
        }
        result.findings.extend(base.findings);
        Ok(result)
    }

    fn session(
        &self,
        blank: Run,
        changes: Option<&Changes>,
        base_results: BaseResults,
        resolver: &mut Resolver<'_>,
    ) -> Result<SessionResult> {
        let Self { project, contract, targets, store, .. } = *self;
        let runner = self.runner(project, contract)?;
        let is_timed = self.options.run.time.is_some();
        let session =
            MutationSession { project, contract, targets, changes, store, is_timed, runner };
        session.run(blank, base_results, resolver)
    }

    fn runner<'p>(&self, project: &'p Project, contract: &Contract) -> Result<MutationRunner<'p>>
    where
        'a: 'p,
    {
        let settings = Settings {
            doctests: contract.packages_with_doctests(project),
            ..project.settings_for(&self.options.run, self.store)
        };
        MutationRunner::open(&project.cargo, self.lock, settings, self.stages)
    }
}
