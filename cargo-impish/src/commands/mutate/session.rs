//! Gathers the evidence of one run.

mod timed;
mod untagged;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Mutex;

use anyhow::Result;
use impish_format::{PrimitiveName, Tag};
use impish_mutate::run::{Baseline, MutationRunner, SharedBuild};
use impish_workspace::cargo::TestId;
use impish_workspace::scratch::Inputs;
use impish_workspace::source::Source;
use impish_workspace::store::Store;

use super::base::BaseResults;
use super::kills::{Hollow, Kills};
use super::losses::KillsAtRisk;
use super::selection::{self, CoveredMutant};
use super::selector::{ObligationSelector, Outcomes};
use super::targets::Target;
use super::{Since, cache, record};
use crate::commands::pairs::{self, Repeats};
use crate::contract::Contract;
use crate::contract::covers::Resolver;
use crate::contract::inventory::{Inventory, Test};
use crate::model::obligation::Search;
use crate::model::run::{PrimitiveResult, Run, Status};
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id};

pub(super) struct MutationSession<'a> {
    pub(super) project: &'a Project,
    pub(super) contract: &'a Contract,
    pub(super) targets: &'a [Target<'a>],
    pub(super) since: Option<&'a Since<'a>>,
    pub(super) store: &'a Store,
    /// Whether it may be stopped, so that what matters most has to come first.
    pub(super) is_timed: bool,
    pub(super) runner: MutationRunner<'a>,
}

pub(super) struct SessionResult {
    pub(super) run: Run,
    /// Those that don't follow from the run itself.
    pub(super) findings: Findings,
    /// With `--since`, the kills of the base that weren't made again.
    pub(super) risks: KillsAtRisk,
    /// After a full run, its kills, for a later `--since`.
    pub(super) kills: Option<Kills>,
    pub(super) inputs: Inputs,
}

/// A build whose tests have passed their baseline, or failed it.
struct Prepared<'p, 'a> {
    shared: SharedBuild<'p>,
    baseline: Baseline,
    cases: &'p [&'p CoveredMutant<'a>],
    tests: Vec<Test>,
}

/// What grows as the session goes on.
#[derive(Default)]
struct PartialResults<'a> {
    outcomes: Outcomes<'a>,
    judged: BTreeSet<&'a PrimitiveName>,
    /// By tag, the obligations that are known to be as hollow as they were at the base.
    still_hollow: BTreeMap<String, Hollow>,
    /// The obligations that have to show a kill, unless they are known to be hollow.
    due: BTreeSet<Tag>,
    findings: Findings,
}

impl<'a> MutationSession<'a> {
    /// Fills in a blank run, and sees whether the kills of the base are made again.
    pub(super) fn run(
        mut self,
        mut run: Run,
        base_results: BaseResults,
        resolver: &mut Resolver<'_>,
    ) -> Result<SessionResult> {
        let mut partial = PartialResults::default();
        let mut packages = selection::packages(self.project, self.targets);
        packages.extend(self.project.owners(base_results.kills.iter().map(|kill| &kill.path)));
        let listed = self.runner.mutants(&Vec::from_iter(BTreeSet::from_iter(packages)))?;
        let mut cases =
            selection::list(self.project, &listed, self.targets, resolver, &mut partial.findings);
        partial.outcomes.risks = KillsAtRisk::of(base_results.kills, &listed, &cases, &run);
        let obligations = run.primitives.values().flat_map(|primitive| &primitive.obligations);
        partial.outcomes.rules = obligations.map(|(tag, it)| (tag.clone(), it.rule())).collect();
        if let Some(shard) = run.shard {
            let mutants = Vec::from_iter(cases.iter().map(|case| case.mutant.clone()));
            for (case, is_own) in
                cases.iter_mut().zip(pairs::in_shard(&mut self.runner, &mutants, shard)?)
            {
                case.is_reported = is_own;
            }
        } else if let Some(Since { changes, .. }) = self.since {
            for case in cases.iter_mut() {
                case.is_reported = changes.touch(&case.mutant);
            }
        }
        if !cases.iter().any(|case| case.is_reported) {
            partial.still_hollow = base_results.hollow;
        }

        // One build for every run of a version keeps what the compiler has done for the last.
        let built = Vec::from_iter(cases.iter().filter(|it| it.is_reported || run.shard.is_none()));
        let mutants: Vec<_> = built.iter().map(|case| case.mutant.clone()).collect();
        let mut shared = self.runner.build(&mutants)?;
        let inventory = self.take_inventory(&shared, &mut run, &mut partial)?;
        let is_judged =
            |test: &&Test| test.tags.iter().any(|tag| partial.judged.contains(&tag.primitive));
        let tests: Vec<_> = inventory.tests.iter().filter(is_judged).cloned().collect();
        let baseline = self.baseline(&mut shared, &tests, &mut partial)?;
        for (target, primitive) in self.targets.iter().zip(run.primitives.values_mut()) {
            if primitive.status == Status::Judged && !partial.judged.contains(target.name) {
                primitive.status = Status::NotJudged;
            }
        }
        let mut prepared = Prepared { shared, baseline, cases: &built, tests };
        if self.is_timed {
            self.judge_in_order(&prepared, &mut run, &mut partial)?;
        } else {
            self.try_mutants(&prepared, &partial.judged, &mut partial.outcomes, true)?;
            self.retry_misses(&prepared, &mut partial.outcomes)?;
        }
        if let Some(since) = self.since.filter(|_| run.unfinished.is_none()) {
            let (tagged, outcomes) = (&inventory.tests, &mut partial.outcomes);
            pairs::in_time(self.try_untagged_tests(
                &since.affected,
                &mut prepared,
                tagged,
                outcomes,
            ))?;
        }
        self.close(run, &cases, &inventory.tests, partial, resolver)
    }

    fn take_inventory(
        &self,
        shared: &SharedBuild<'_>,
        run: &mut Run,
        partial: &mut PartialResults<'a>,
    ) -> Result<Inventory> {
        let inventory =
            Inventory::take(self.project, self.contract, &shared.binaries, &mut partial.findings)?;
        let mut untested = inventory.untested(self.project, self.contract);
        untested.retain(|(tag, _)| run.primitives.contains_key(tag.primitive.as_str()));
        partial.findings.extend(untested.into_iter().map(|(_, finding)| finding));
        for (target, primitive) in self.targets.iter().zip(run.primitives.values_mut()) {
            let mut tests = HashSet::new();
            for (tag, obligation) in &mut primitive.obligations {
                let Ok(tag) = tag.parse() else { continue };
                obligation.checked = !inventory.unchecked.contains(&tag);
                obligation.tests = inventory.tests_of(&tag).map(|test| (&test.id).into()).collect();
                tests.extend(inventory.tests_of(&tag).map(|test| &test.id));
                obligation.clauses = inventory.clauses_of(&tag).to_vec();
                if !obligation.clauses.is_empty() {
                    partial.outcomes.has_clauses.insert(tag);
                }
            }
            primitive.tests = tests.len();
            self.admit(target, primitive, partial);
        }
        Ok(inventory)
    }

    /// Decides whether a primitive is judged.
    fn admit(
        &self,
        target: &Target<'a>,
        primitive: &mut PrimitiveResult,
        partial: &mut PartialResults<'a>,
    ) {
        let name = target.name;
        let mut obligations = primitive.obligations.values();
        let binds =
            obligations.any(|it| it.checked && it.exempt.is_none() && !it.rests_on_a_proof());
        if target.is_passed_over || !binds && !target.is_named {
            primitive.status = Status::PassedOver;
        } else if target.readme.covers.is_empty() {
            let message = format!("{name} can't be judged: it has no `covers` block");
            partial.findings.push(
                Finding::new(Id::NothingToJudge, message)
                    .at(self.project.locate(name.readme_path(), None))
                    .help("name its code in a ```covers block, or exempt it in impish.toml"),
            );
        } else {
            partial.judged.insert(name);

            let due = primitive.obligations.iter_mut().filter(|(_, it)| it.must_kill());
            for (tag, obligation) in due {
                // A new test of its own may kill for it, and so may any test through its clauses.
                let is_same =
                    |it: &Hollow| it.tests == obligation.tests && obligation.clauses.is_empty();
                match partial.still_hollow.remove(tag).filter(is_same) {
                    Some(hollow) => obligation.search = Some(hollow.search),
                    None => partial.due.extend(tag.parse()),
                }
            }
        }
    }

    fn baseline(
        &mut self,
        shared: &mut SharedBuild<'_>,
        tests: &[Test],
        PartialResults { outcomes, judged, due, findings, .. }: &mut PartialResults<'a>,
    ) -> Result<Baseline> {
        let ids: Vec<TestId> = tests.iter().map(|test| test.id.clone()).collect();
        let baseline = self.runner.baseline(shared, &ids)?;
        for (&failing, output) in &baseline.failing {
            let Test { id, tags, location } = &tests[failing];
            judged.retain(|name| tags.iter().all(|tag| tag.primitive != **name));
            findings.push(
                Finding::new(Id::RedBaseline, format!("the baseline is red: {} fails without a mutant", id.name))
                    .at(location.clone())
                    .showing(output.trim_start())
                    .help("mend it first; each test runs alone in its process, in a copy of the workspace"),
            );
        }
        due.retain(|tag| judged.contains(&tag.primitive));
        if self.since.is_some() {
            outcomes.searches = due.iter().map(|tag| (tag.clone(), Search::default())).collect();
        }
        Ok(baseline)
    }

    fn try_mutants(
        &mut self,
        Prepared { shared, baseline, cases, tests }: &Prepared<'_, 'a>,
        judged: &BTreeSet<&'a PrimitiveName>,
        outcomes: &mut Outcomes<'a>,
        gives_verdicts: bool,
    ) -> Result<()> {
        let promising = &cache::killers(self.store).into_values().collect();
        let selector = ObligationSelector {
            cases,
            tests,
            judged,
            promising,
            gives_verdicts,
            outcomes: Mutex::new(outcomes),
        };
        let tried = self.runner.run_mutants(shared, baseline, &selector);
        // They are only where the next search starts, so even a run that fails may leave them.
        tried.and(cache::add_killers(self.store, outcomes.killers_to_store()))
    }

    /// A randomised test may have missed by chance. This also builds each such mutant that no test
    /// reaches, since one that no longer compiles is no loss.
    fn retry_misses(
        &mut self,
        Prepared { shared, baseline, cases, tests }: &Prepared<'_, 'a>,
        outcomes: &mut Outcomes<'a>,
    ) -> Result<()> {
        let is_missed = |mutant: usize| outcomes.risks.has_open(&cases[mutant].mutant.name);
        if !(0..cases.len()).any(is_missed) {
            return Ok(());
        }
        let wants = |mutant: usize, test: usize| {
            tests[test].tags.iter().any(|tag| outcomes.can_restore(cases[mutant], tag))
        };
        let selection =
            pairs::Selection { wants: &wants, builds: &is_missed, repeats: Repeats::Few };
        for (mutant, outcome) in selection.run(&mut self.runner, shared, baseline)? {
            let case = cases[mutant];
            for primitive in case.covered_by.keys() {
                outcomes.risks.learn(primitive, &record::of(case, primitive, tests, &outcome));
            }
        }
        Ok(())
    }

    fn close(
        self,
        mut run: Run,
        cases: &[CoveredMutant<'a>],
        tests: &[Test],
        PartialResults { outcomes, judged, mut findings, .. }: PartialResults<'a>,
        resolver: &mut Resolver<'_>,
    ) -> Result<SessionResult> {
        let Outcomes { mut verdicts, mut searches, risks, refusals, .. } = outcomes;
        findings.extend(refusals.into_values());
        for (target, primitive) in self.targets.iter().zip(run.primitives.values_mut()) {
            if !judged.contains(target.name) {
                continue;
            }
            let mut viable = Vec::new();
            for case in cases {
                let Some(&place) = case.covered_by.get(target.name) else { continue };
                primitive.total_mutants += 1;
                let Some(verdict) = verdicts.remove(&(target.name, place)) else { continue };
                if verdict.verdict.is_viable() {
                    viable.push(&case.mutant);
                }
                if let Entry::Vacant(entry) = run.files.entry(verdict.file.clone()) {
                    let source = Source::read(&self.project.workspace().join(entry.key()))?;
                    entry.insert(source.into_text());
                }
                primitive.mutants.push(verdict);
            }
            for (tag, obligation) in &mut primitive.obligations {
                let search = tag.parse().ok().and_then(|tag| searches.remove(&tag));
                obligation.search = search.or(obligation.search.take());
            }
            if let Some(Since { changes, .. }) = self.since.filter(|_| run.unfinished.is_none()) {
                primitive.not_judged =
                    changes.not_judged(self.project, &target.covered, &viable, resolver)?;
            }
        }

        let is_full = run.since.is_none() && run.shard.is_none() && run.unfinished.is_none();
        let kills = is_full.then(|| Kills::of_run(&run, cases, tests));
        Ok(SessionResult { run, findings, risks, kills, inputs: self.runner.inputs() })
    }
}
