//! `cargo impish audit`: every test against every mutant, with or without a Contract.

mod primitives;
mod record;
mod suite;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::{Result, ensure};
use camino::Utf8PathBuf;
use impish_mutate::discover::{Mutant, Operators};
use impish_mutate::run::{MutationRunner, Settings};
use impish_workspace::os::interrupt;
use impish_workspace::process::progress::Observer;
use impish_workspace::scratch::Fingerprint;
use impish_workspace::source::Source;
use impish_workspace::store::Store;
use primitives::Primitives;

use super::changes::Changes;
use super::pairs::{self, Outcomes, Repeats, Selection, in_time, too_early};
use super::{explain, last_run};
use crate::args;
use crate::contract::covers::Resolver;
use crate::model::audit::Audit;
use crate::model::run::{Run, Unfinished};
use crate::model::verdict::{self, NEVER_MUTATED};
use crate::output::progress::Stages;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id, bad_argument};
use crate::project::git::Base;

/// Its tests and mutants are not a Contract's, so its results are kept apart from those of `mutate`.
const STORE: &str = "audit-store";

struct Auditor<'a> {
    project: &'a Project,
    options: &'a args::Audit,
    /// Those that were named, from the workspace's root.
    paths: &'a [Utf8PathBuf],
    base: Option<Base<'a>>,
    runner: MutationRunner<'a>,
}

pub(crate) fn run(
    project: &Project,
    options: &args::Audit,
    findings: &mut Findings,
) -> Result<Run> {
    let flags = &options.run;
    let deadline = flags.time.and_then(|time| Instant::now().checked_add(time));
    let paths = options.paths.iter().map(|path| in_workspace(project, path));
    let paths = &paths.collect::<Result<Vec<_>>>()?;
    let base =
        options.since.as_deref().map(|it| Base::find(project.workspace(), it)).transpose()?;
    let stages = &Stages::start(flags.timings);
    let lock = &stages.lock(&project.cargo)?;
    let solver = flags.explain.then(|| explain::solver(project, flags)).transpose()?;
    let fingerprint = &Fingerprint::take(&project.cargo)?;
    let store = &Store::open_in(&project.cargo, STORE, |line| stages.note(line))?;
    if flags.fresh {
        store.clear()?;
    }
    let settings = Settings {
        operators: flags
            .operators
            .or(project.config.mutate.operators)
            .unwrap_or(Operators::Extended),
        doctests: if options.no_doctests {
            Vec::new()
        } else {
            project.cargo.packages_with_doctests()
        },
        ..project.settings_for(flags, store)
    };
    let mut run = Run {
        sources: fingerprint.sources.clone(),
        since: options.since.clone(),
        shard: flags.shard,
        has_causes: true,
        operators: settings.operators,
        workspace: project.place_in_repository().to_owned(),
        ..Run::default()
    };
    interrupt::set_deadline(deadline);
    let audit = MutationRunner::open(&project.cargo, lock, settings, stages).and_then(|runner| {
        Auditor { project, options, paths, base, runner }.fill(&mut run, findings)
    });
    interrupt::set_deadline(None);
    run.audit = Some(Audit { paths: paths.clone(), ..audit.map_err(too_early)? });
    if let Some(solver) = &solver {
        findings.extend(explain::survivors(project, flags, lock, stages, &mut run, solver)?);
    }
    verdict::judge(&mut run, findings);
    last_run::keep(project, &run, findings, fingerprint)?;
    Ok(run)
}

fn in_workspace(project: &Project, path: &Utf8PathBuf) -> Result<Utf8PathBuf> {
    let bad = |why: &str| {
        bad_argument(format!("{path} {why}"), "name a Rust file or a folder of this workspace")
    };
    // With -p or --manifest-path, people write the path from that package.
    let real = path.canonicalize_utf8().or_else(|_| project.start.join(path).canonicalize_utf8());
    let real = real.map_err(|_| bad("doesn't exist"))?;
    let inside = real.strip_prefix(project.workspace().canonicalize_utf8()?);
    Ok(inside.map_err(|_| bad("is outside the workspace"))?.to_owned())
}

impl Auditor<'_> {
    fn fill(mut self, run: &mut Run, findings: &mut Findings) -> Result<Audit> {
        let project = self.project;
        let mut resolver = Resolver::new(project);
        let mut own = Vec::new();
        let mutants = self.mutants(&mut resolver)?;
        let in_shard =
            run.shard.map(|it| pairs::in_shard(&mut self.runner, &mutants, it)).transpose()?;
        for (place, mutant) in mutants.into_iter().enumerate() {
            let package = run.primitives.entry(mutant.package.clone()).or_default();
            if in_shard.as_ref().is_none_or(|is_own| is_own[place]) {
                own.push((package.total_mutants, mutant));
            }
            package.total_mutants += 1;
        }
        if run.primitives.is_empty() {
            return Ok(Audit::default());
        }
        // If the time runs out, whole bodies say the most.
        own.sort_by_key(|(_, mutant)| !mutant.replaces_a_body());
        let (indices, mutants): (Vec<_>, Vec<_>) = own.into_iter().unzip();

        let mut shared = self.runner.build(&mutants)?;
        let primitives = Primitives::read(project, &shared.binaries, &mut resolver, findings)?;
        let tests = suite::list(project, &shared.binaries, &primitives, findings)?;
        let ids = Vec::from_iter(tests.iter().map(|test| test.id.clone()));
        let mut baseline = self.runner.baseline(&mut shared, &ids)?;
        let mut outcomes = Outcomes::new();
        if baseline.failing.len() < tests.len() {
            let all = Selection { wants: &|_, _| true, builds: &|_| true, repeats: Repeats::Once };
            in_time(all.run_without_flakes(
                &mut self.runner,
                &shared,
                &mut baseline,
                &mut outcomes,
            ))?;
        }
        findings.extend(suite::left_out(&tests, &baseline));
        let none = Finding::new(Id::RedBaseline, "no test passes without a mutant");
        ensure!(
            baseline.failing.len() < tests.len(),
            none.help("mend the tests that are named above")
        );

        for (&at, outcome) in &outcomes {
            let record = record::of(&mutants[at], indices[at], outcome, &tests, &primitives);
            run.primitives.entry(mutants[at].package.clone()).or_default().mutants.push(record);
        }
        for package in run.primitives.values_mut() {
            package.mutants.sort_by_key(|mutant| mutant.index);
            package.tests = tests.len() - baseline.failing.len();
        }
        let left = mutants.len() - outcomes.len();
        run.unfinished = (left > 0).then(|| Unfinished { mutants: left, ..Unfinished::default() });
        self.see_that_it_can_tell(run)?;
        run.files = self.sources(run)?;
        let entered = self.runner.entered(&shared, &baseline).into_iter().flatten();
        let entered = entered.filter(|it| self.base.is_none() && self.is_named(&it.file));
        let is_mutated = |file: &Utf8PathBuf| {
            let holder = project.cargo.package_holding(&project.workspace().join(file));
            holder.is_some_and(|package| run.primitives.contains_key(package.name.as_str()))
        };
        Ok(Audit {
            tests: record::tests(&tests, &baseline, &mutants, &outcomes),
            reached_functions: Vec::from_iter(
                BTreeSet::from_iter(entered).into_iter().filter(|it| is_mutated(&it.file)),
            ),
            ..Audit::default()
        })
    }

    fn is_named(&self, file: &Utf8PathBuf) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|path| file.starts_with(path))
    }

    fn mutants(&self, resolver: &mut Resolver<'_>) -> Result<Vec<Mutant>> {
        let path_of = |mutant: &Mutant| self.project.workspace().join(&mutant.file);
        let mut mutants = self.runner.mutants(&self.project.cargo.packages)?;
        mutants.retain(|it| {
            self.is_named(&it.file) && !resolver.is_in_test(&path_of(it), it.span.start)
        });
        let barren =
            self.paths.iter().find(|path| !mutants.iter().any(|it| it.file.starts_with(path)));
        let code = barren.map_or("this code", |path| path.as_str());
        let none = Finding::new(Id::NothingToJudge, format!("{code} yields no mutants"));
        ensure!(!mutants.is_empty() && barren.is_none(), none.help(NEVER_MUTATED));
        if let Some(base) = &self.base {
            let files = BTreeSet::from_iter(mutants.iter().map(path_of));
            let changes = Changes::since(self.project, base, &files.iter().collect())?;
            mutants.retain(|mutant| changes.touch(mutant));
        }
        Ok(mutants)
    }

    fn see_that_it_can_tell(&self, run: &Run) -> Result<()> {
        let is_whole =
            self.options.since.is_none() && run.shard.is_none() && run.unfinished.is_none();
        let is_viable = run.mutants().any(|mutant| mutant.verdict.is_viable());
        ensure!(is_viable || run.unfinished.is_none(), interrupt::OutOfTime);
        let none =
            Finding::new(Id::NothingToJudge, "no mutant of this code is both built and viable");
        ensure!(
            is_viable || !is_whole,
            none.help("turn on the features that it needs, with --features or --all-features")
        );
        Ok(())
    }

    fn sources(&self, run: &Run) -> Result<BTreeMap<Utf8PathBuf, String>> {
        let read = |file: &Utf8PathBuf| {
            Ok((file.clone(), Source::read(&self.project.workspace().join(file))?.into_text()))
        };
        BTreeSet::from_iter(run.mutants().map(|mutant| &mutant.file))
            .into_iter()
            .map(read)
            .collect()
    }
}
