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
use impish_workspace::process::progress::{Observer, Stage};
use impish_workspace::scratch::{Fingerprint, Lock};
use impish_workspace::store::Store;
use session::{MutationSession, SessionResult};
use targets::Target;

use super::changes::Changes;
use super::pairs::{in_time, too_early};
use super::{base_tests, explain, last_run};
use crate::args;
use crate::contract::accepted::Accepted;
use crate::contract::affected::Affected;
use crate::contract::amendments::Amendments;
use crate::contract::amendments::tests::Comparison;
use crate::contract::covers::Resolver;
use crate::contract::{Contract, history};
use crate::model::run::Run;
use crate::model::{Body, verdict};
use crate::output::progress::Stages;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id, Level};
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
    let mut contract = Contract::read(project, findings)?;
    if !contract.is_sound {
        return Ok(Body::Stopped);
    }
    let base = options.since.as_ref().map(|to| Base::find(project.workspace(), to)).transpose()?;
    let before = base.as_ref().map(|base| history::at(project, base)).transpose()?;
    before.iter().for_each(|before| contract.remember(before));
    let contract = &contract;
    let mut resolver = Resolver::new(project);
    let targets =
        &targets::choose(project, contract, &options.primitives, &mut resolver, findings)?;
    if findings.iter().any(|finding| finding.id.level() >= Level::Problem) {
        return Ok(Body::Stopped);
    }
    let accepted = targets.iter().map(|target| Accepted::read(project, target.name));
    let mut accepted = accepted.collect::<Result<Vec<_>>>()?;
    let (mut since, mut amendments) = (None, None);
    if let Some((base, before)) = base.zip(before) {
        for (list, target) in accepted.iter_mut().zip(targets) {
            list.compare_with(&base, target.name);
        }
        let covered = targets.iter().flat_map(|target| &target.covered);
        let changes =
            Changes::since(project, &base, &covered.flat_map(|it| it.stretches.keys()).collect())?;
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
        context.compare_tests(since, &run, deadline, amendments, findings)?;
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

    fn compare_tests(
        &self,
        Since { base, affected, .. }: &Since<'_>,
        run: &Run,
        deadline: Option<Instant>,
        amendments: &mut Amendments,
        findings: &mut Findings,
    ) -> Result<()> {
        let Self { project, contract, lock, store, stages, .. } = *self;
        let built = run.tests_by_obligation();
        let comparison = Comparison::new(project, &affected.contract, contract, base, &built);
        let mut at_the_base = None;
        if comparison.needs_a_build(affected) {
            stages.stage(Stage::Building, None);
            interrupt::set_deadline(deadline);
            let listed = in_time(base_tests::list(project, base, affected, lock, store, findings));
            interrupt::set_deadline(None);
            at_the_base = listed?.unwrap_or_else(|| {
                let message = "the time ran out before the base's tests were listed, so a lost test may go unlisted";
                findings.push(Finding::new(Id::Unfinished, message).help("run it again, and it goes on from here"));
                None
            });
        }
        amendments.add(comparison.changes(project, at_the_base.as_ref()));
        amendments.note_unchanged_tests(affected, &built);
        Ok(())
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
        let base_results = base.base_results()?;
        let hollow = base_results.hollow.clone();
        let mut result = self.session(blank.clone(), since, base_results, resolver)?;
        let suspects = std::mem::take(&mut result.risks).into_suspects(&result.run);
        let is_paused = !suspects.is_empty() && result.run.unfinished.is_some();
        let losses = in_time(base.confirm(suspects))?;
        if is_paused {
            let rest = BaseResults { kills: Vec::new(), hollow };
            result = in_time(self.session(blank, since, rest, resolver))?.unwrap_or(result);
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
        since: Option<&Since<'_>>,
        base_results: BaseResults,
        resolver: &mut Resolver<'_>,
    ) -> Result<SessionResult> {
        let Self { project, contract, targets, store, .. } = *self;
        let runner = self.runner(project, contract)?;
        let is_timed = self.options.run.time.is_some();
        let session =
            MutationSession { project, contract, targets, since, store, is_timed, runner };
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
