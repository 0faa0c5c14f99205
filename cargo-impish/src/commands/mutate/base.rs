//! The kills of the base that a change puts at risk, and the confirmation of those that it has lost.

mod confirm;
mod version;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use impish_format::{EvidenceRule, Tag};
use impish_mutate::run::Cause;
use impish_workspace::scratch::Fingerprint;
use version::{Code, Version};

use super::kills::{self, Hollow, Kills, Tried};
use super::losses::{BaseKill, Killer, UnconfirmedLoss};
use super::{Context, Since, cache, record};
use crate::commands::base_tests::is_the_versions_fault;
use crate::commands::pairs::{Repeats, Selection};
use crate::contract::covers::Resolver;
use crate::contract::test_name::TestName;
use crate::model::obligation::Loss;
use crate::project::finding::{Finding, Findings, Id};

/// What the base means for the run on the working tree.
#[derive(Default)]
pub(super) struct BaseResults {
    /// Those that the change puts at risk.
    pub(super) kills: Vec<BaseKill>,
    /// By tag, the hollow obligations whose tests and code the change leaves alone.
    pub(super) hollow: BTreeMap<String, Hollow>,
}

pub(super) struct BaseRun<'a> {
    context: &'a Context<'a>,
    since: &'a Since<'a>,
    /// What kept the base, or some of its tests, from being compared.
    pub(super) findings: Findings,
}

impl<'a> BaseRun<'a> {
    pub(super) fn new(context: &'a Context<'a>, since: &'a Since<'a>) -> Self {
        Self { context, since, findings: Findings::new() }
    }

    /// From what is stored, or else by running the tests that the change can affect.
    pub(super) fn base_results(&mut self) -> Result<BaseResults> {
        let affected = &self.since.affected;
        let mut names = self.context.targets.iter().map(|target| target.name);
        if !affected.is_any() || !names.any(|it| affected.contract.primitives.contains_key(it)) {
            return Ok(BaseResults::default());
        }
        let kills = self.stored_or_new();
        let mut kills = self.unless_broken(kills)?.unwrap_or_default();
        kills.hollow.retain(|tag, hollow| affected.leaves_alone(tag, &hollow.tests));
        Ok(BaseResults { kills: self.at_risk(&kills), hollow: kills.hollow })
    }

    /// The losses among `suspects`. Where the covered code has changed too, the old tests are first
    /// tried on the new code: what they miss there as well is the code's doing, and no loss.
    pub(super) fn confirm(
        &mut self,
        mut suspects: Vec<UnconfirmedLoss>,
    ) -> Result<Vec<(Tag, Loss)>> {
        let mut losses = Vec::new();
        let mut try_with = |code, suspects: &mut Vec<UnconfirmedLoss>| {
            let version = Version::open(self.context, self.since, code)?;
            confirm::repeat(self.context, self.since, &version, code, suspects, &mut losses)
        };
        if !suspects.is_empty() && !self.since.affected.new_code.covered.is_empty() {
            for code in [Code::New, Code::AllNew] {
                match try_with(code, &mut suspects) {
                    // The old tests needn't build with the new code.
                    Err(error) if is_the_versions_fault(&error)? => {}
                    Err(error) => return Err(error),
                    Ok(()) => break,
                }
            }
        }
        if !suspects.is_empty() {
            let tried = try_with(Code::Old, &mut suspects);
            self.unless_broken(tried)?;
        }
        Ok(losses)
    }

    fn stored_or_new(&mut self) -> Result<Kills> {
        let Context { project, tool, options, store, .. } = *self.context;
        let version = Version::open(self.context, self.since, Code::Old)?;
        let own = Fingerprint::take(&version.project.cargo)?.with_tool(tool);
        let file = kills::file(project, cache::state(&own, options));
        let mut kills =
            if options.run.fresh { Kills::default() } else { Kills::stored(store, &file, &own) };
        let is_known = |name: &str| {
            let tests = kills.primitives.get(name);
            tests.is_some_and(|tests| !tests.iter().any(|tried| self.is_due(tried)))
        };
        let mut resolver = Resolver::new(&version.project);
        let targets = version.targets(self.context, &mut resolver)?;
        if targets.iter().all(|target| is_known(target.name.as_str())) {
            return Ok(kills);
        }

        let mut runner = self.context.runner(&version.project, &version.contract)?;
        let cases = version.cases(&runner, &targets, &mut resolver)?;
        let mutants = Vec::from_iter(cases.iter().map(|case| case.mutant.clone()));
        let mut shared = runner.build(&mutants)?;
        let mut tests = version.tests(&shared)?;
        let mut due = BTreeSet::new();
        for target in &targets {
            kills.list_tests(target.name.as_str(), &tests);
            let own = kills.primitives[target.name.as_str()].iter();
            due.extend(own.filter(|tried| self.is_due(tried)).map(|tried| tried.test.clone()));
        }
        tests.retain(|test| due.contains(&(&test.id).into()));
        let wants = |mutant: usize, test: usize| {
            tests[test].tags.iter().any(|tag| cases[mutant].covered_by.contains_key(&tag.primitive))
        };
        let selection = Selection { wants: &wants, builds: &|_| false, repeats: Repeats::Once };
        let mut baseline = version::baseline(&mut runner, &mut shared, &tests)?;
        let outcomes = version::run(&selection, &mut runner, &shared, &mut baseline)?;
        for (&failing, output) in &baseline.failing {
            let test = TestName::from(&tests[failing].id);
            let message = format!("{test} is red at the base, so what it caught there isn't known");
            self.findings.push(self.warning(message).showing(output.trim_start()));
            due.remove(&test);
        }
        for name in targets.iter().map(|target| target.name) {
            let own = outcomes.iter().filter(|&(&it, _)| cases[it].covered_by.contains_key(name));
            let record =
                |it: usize, outcome| (&cases[it], record::of(&cases[it], name, &tests, outcome));
            let records = Vec::from_iter(own.map(|(&it, outcome)| record(it, outcome)));
            let records = records.iter().map(|(case, record)| (*case, record));
            kills.add(name.as_str(), |test| due.contains(test), records);
        }
        kills.inputs.merge(runner.inputs());
        kills.keep(store, &file, &own)
    }

    fn is_due(&self, tried: &Tried) -> bool {
        tried.kills.is_none() && self.since.affected.affects(&tried.test, &tried.tags)
    }

    fn at_risk(&self, kills: &Kills) -> Vec<BaseKill> {
        let affected = &self.since.affected;
        let mut killers = BTreeMap::<_, Vec<_>>::new();
        let primitives = self.context.targets.iter().map(|target| target.name.as_str());
        let tests = primitives.filter_map(|name| kills.primitives.get(name)).flatten();
        for tried in tests.filter(|tried| affected.affects(&tried.test, &tried.tags)) {
            for kill in tried.kills.iter().flatten() {
                let killer =
                    Killer { test: tried.test.clone(), cause: kill.cause, at: kill.at.clone() };
                killers.entry((&kill.tag, &kill.mutant)).or_default().push(killer);
            }
        }
        let moves =
            self.since.base.changed.iter().filter_map(|it| Some((it.was.as_ref()?, &it.path)));
        let moves: HashMap<_, _> = moves.collect();
        let base_kill = |((tag, name), mut killers): ((&String, &String), Vec<Killer>)| {
            let tag = tag.parse().ok()?;
            let mutant = kills.mutants.get(name)?.clone();
            let old = affected.contract.get(&tag)?;
            let new = self.context.contract.get(&tag)?;
            if affected.config.mutate.exemption(&tag).is_some() {
                return None;
            }
            killers.sort_by(|a, b| (b.cause, &a.test).cmp(&(a.cause, &b.test)));
            let counts_crashes = [old, new].iter().all(|it| it.evidence == EvidenceRule::NoPanic);
            let objected = killers[0].cause == Cause::Assertion && !counts_crashes;
            let old_path = self.context.project.workspace().join(&mutant.file);
            let [old_condition, new_condition] =
                [old, new].map(|it| it.when.as_ref().map(|when| &when.value));
            Some(BaseKill {
                tag,
                name: name.clone(),
                mutant,
                path: moves.get(&old_path).map_or(old_path.clone(), |&path| path.clone()),
                killers,
                needed: if objected { Cause::Assertion } else { Cause::Crash },
                may_be_excluded: affected.may_exclude_more,
                has_new_condition: old_condition != new_condition,
            })
        };
        killers.into_iter().filter_map(base_kill).collect()
    }

    /// The base's faults are no longer anyone's to mend, so they only get a warning.
    fn unless_broken<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if is_the_versions_fault(&error)? => {
                let Finding { message, output, .. } = error.into();
                let message =
                    format!("the base doesn't build, so no kill is compared with it: {message}");
                self.findings.push(self.warning(message).showing(&output.unwrap_or_default()));
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    fn warning(&self, message: String) -> Finding {
        let Since { base, .. } = self.since;
        let commit = &base.commit[..base.commit.len().min(12)];
        Finding::new(Id::BrokenBase, message).help(format!(
            "the base is {commit}, where this branch left {}; every obligation still has to show a kill",
            base.reference
        ))
    }
}
