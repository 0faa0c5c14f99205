//! Gathers the evidence of one run.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Mutex;

use anyhow::Result;
use impish_engine::TestId;
use impish_engine::lab::{Baseline, Cause, Lab, Shared};
use impish_engine::source::Source;
use impish_format::PrimitiveName;

use super::base::Earlier;
use super::changes::Changes;
use super::docket;
use super::jury::{Case, Evidence, Jury};
use super::kills::{Hollow, Kills};
use super::losses::Risks;
use super::pairs::{self, Repeats};
use super::record;
use super::run::{Primitive, Run, Search, Status};
use super::store::Store;
use super::targets::Target;
use crate::contract::Contract;
use crate::covers::Resolver;
use crate::finding::{Finding, Findings, Id};
use crate::inventory::{Inventory, Test};
use crate::project::Project;

pub(super) struct Hearing<'a> {
    pub(super) project: &'a Project,
    pub(super) contract: &'a Contract,
    pub(super) targets: &'a [Target<'a>],
    pub(super) changes: Option<&'a Changes>,
    pub(super) store: &'a Store,
    pub(super) lab: Lab<'a>,
}

pub(super) struct Heard {
    pub(super) run: Run,
    /// Those that don't follow from the run itself.
    pub(super) findings: Findings,
    /// With `--since`, the kills of the base that weren't made again.
    pub(super) risks: Risks,
    /// After a full run, its kills, for a later `--since`.
    pub(super) kills: Option<Kills>,
}

/// What grows as the hearing goes on.
#[derive(Default)]
struct Minutes<'a> {
    evidence: Evidence<'a>,
    judged: BTreeSet<&'a PrimitiveName>,
    /// By tag, the obligations that are known to be as hollow as they were at the base.
    still_hollow: BTreeMap<String, Hollow>,
    findings: Findings,
}

impl<'a> Hearing<'a> {
    /// Fills in a blank run, and sees whether the `earlier` kills are made again.
    pub(super) fn hold(
        mut self,
        mut run: Run,
        earlier: Earlier,
        resolver: &mut Resolver<'_>,
    ) -> Result<Heard> {
        let mut minutes = Minutes::default();
        let mut packages = docket::packages(self.project, self.targets);
        packages.extend(self.project.owners(earlier.kills.iter().map(|kill| &kill.path)));
        let listed = self.lab.mutants(&Vec::from_iter(BTreeSet::from_iter(packages)))?;
        let mut cases =
            docket::list(self.project, &listed, self.targets, resolver, &mut minutes.findings);
        minutes.evidence.risks = Risks::of(earlier.kills, &listed, &cases, &run);
        let obligations = run.primitives.values().flat_map(|primitive| &primitive.obligations);
        let lenient = obligations.filter(|(_, obligation)| obligation.counts(Cause::Crash));
        minutes.evidence.counts_crashes = lenient.map(|(tag, _)| tag.clone()).collect();
        if let Some(shard) = run.shard {
            docket::keep_shard(&mut self.lab, &mut cases, shard)?;
        } else if let Some(changes) = self.changes {
            cases.iter_mut().for_each(|case| case.is_reported = changes.touch(&case.mutant));
        }
        if !cases.iter().any(|case| case.is_reported) {
            minutes.still_hollow = earlier.hollow;
        }
        let (first, rest) = self.split(&cases, &mut minutes);

        let mutants: Vec<_> = first.iter().map(|case| case.mutant.clone()).collect();
        let mut shared = self.lab.build(&mutants)?;
        let inventory = self.take_inventory(&shared, &mut run, &mut minutes)?;
        let is_judged =
            |test: &&Test| test.tags.iter().any(|tag| minutes.judged.contains(&tag.primitive));
        let tests: Vec<_> = inventory.tests.iter().filter(is_judged).cloned().collect();
        let baseline = self.hear(&mut shared, &first, &tests, &mut minutes)?;
        self.retry_misses(&shared, &baseline, &first, &tests, &mut minutes.evidence)?;

        let searching =
            |test: &&Test| test.tags.iter().any(|tag| minutes.evidence.needs_tests_of(tag));
        let tests: Vec<_> = tests.iter().filter(searching).cloned().collect();
        let lacking =
            minutes.evidence.searches.keys().filter(|tag| minutes.evidence.lacks_kill(tag));
        let lacking: BTreeSet<_> = lacking.map(|tag| &tag.primitive).collect();
        let can_help = |case: &&Case<'_>| case.covered_by.keys().any(|name| lacking.contains(name));
        let rest: Vec<_> = rest.into_iter().filter(can_help).collect();
        if !rest.is_empty() {
            let mutants: Vec<_> = rest.iter().map(|case| case.mutant.clone()).collect();
            let mut shared = self.lab.build(&mutants)?;
            self.hear(&mut shared, &rest, &tests, &mut minutes)?;
        }
        self.close(run, &cases, &inventory.tests, minutes, resolver)
    }

    /// Takes up the stored verdicts. Returns the cases for the first build, and those that are
    /// built only if some obligation then still lacks a kill.
    fn split<'c>(
        &self,
        cases: &'c [Case<'a>],
        Minutes { evidence, still_hollow, .. }: &mut Minutes<'a>,
    ) -> (Vec<&'c Case<'a>>, Vec<&'c Case<'a>>) {
        let mut first = Vec::new();
        for case in cases.iter().filter(|case| case.is_reported) {
            let mut is_settled = true;
            for &primitive in case.covered_by.keys() {
                match self.store.verdict(primitive.as_str(), &case.mutant.name) {
                    Some(verdict) => evidence.add(primitive, verdict.clone()),
                    None => is_settled = false,
                }
            }
            if !is_settled || evidence.risks.has_open(&case.mutant.name) {
                first.push(case);
            }
        }
        let killers = self.store.killers();
        // A search that found nothing last time is likely to need every mutant again.
        let tags = self
            .targets
            .iter()
            .flat_map(|it| it.readme.active().map(|own| it.name.tag(own.number)));
        let hollow = tags.filter(|tag| {
            killers.get(&tag.to_string()) == Some(&None)
                && !still_hollow.contains_key(&tag.to_string())
                && self.project.config.mutate.exemption(tag).is_none()
        });
        let hollow: BTreeSet<_> = hollow.map(|tag| tag.primitive).collect();
        let killers: HashSet<_> = killers.values().flatten().collect();
        let is_promising = |case: &&Case<'_>| {
            killers.is_empty()
                || killers.contains(&case.mutant.identity.id)
                || evidence.risks.has_open(&case.mutant.name)
                || case.covered_by.keys().any(|&name| hollow.contains(name))
        };
        let unchanged = cases.iter().filter(|case| !case.is_reported && self.changes.is_some());
        let mut unchanged: Vec<_> = unchanged.collect();
        unchanged.sort_by_key(|case| !case.mutant.replaces_a_body());
        let (promising, rest): (Vec<_>, _) = unchanged.into_iter().partition(is_promising);
        first.extend(promising);
        (first, rest)
    }

    fn take_inventory(
        &self,
        shared: &Shared<'_>,
        run: &mut Run,
        minutes: &mut Minutes<'a>,
    ) -> Result<Inventory> {
        let inventory =
            Inventory::take(self.project, self.contract, &shared.binaries, &mut minutes.findings)?;
        let mut untested = inventory.untested(self.project, self.contract);
        untested.retain(|(tag, _)| run.primitives.contains_key(tag.primitive.as_str()));
        minutes.findings.extend(untested.into_iter().map(|(_, finding)| finding));
        for (target, primitive) in self.targets.iter().zip(run.primitives.values_mut()) {
            let mut tests = HashSet::new();
            for (tag, obligation) in &mut primitive.obligations {
                let Ok(tag) = tag.parse() else { continue };
                obligation.checked = !inventory.unchecked.contains(&tag);
                obligation.tests = inventory.tests_of(&tag).map(|test| (&test.id).into()).collect();
                tests.extend(inventory.tests_of(&tag).map(|test| &test.id));
                obligation.clauses = inventory.clauses_of(&tag).to_vec();
                minutes
                    .evidence
                    .has_clauses
                    .extend((!obligation.clauses.is_empty()).then_some(tag));
            }
            primitive.tests = tests.len();
            self.admit(target, primitive, minutes);
        }
        Ok(inventory)
    }

    /// Decides whether a primitive is judged.
    fn admit(&self, target: &Target<'a>, primitive: &mut Primitive, minutes: &mut Minutes<'a>) {
        let name = target.name;
        let binds = primitive
            .obligations
            .values()
            .any(|it| it.checked && it.exempt.is_none() && !it.rests_on_a_proof());
        if target.is_passed_over || !binds && !target.is_named {
            primitive.status = Status::PassedOver;
        } else if target.readme.covers.is_empty() {
            let message = format!("{name} can't be judged: it has no `covers` block");
            minutes.findings.push(
                Finding::new(Id::NothingToJudge, message)
                    .at(self.project.locate(name.readme_path(), None))
                    .help("name its code in a ```covers block, or exempt it in impish.toml"),
            );
        } else {
            minutes.judged.insert(name);
            let due = primitive.obligations.iter_mut().filter(|(_, it)| it.must_kill());
            for (tag, obligation) in due.filter(|_| self.changes.is_some()) {
                // A new test of its own may kill for it, and so may any test through its clauses.
                let is_same =
                    |it: &Hollow| it.tests == obligation.tests && obligation.clauses.is_empty();
                match minutes.still_hollow.remove(tag).filter(is_same) {
                    Some(hollow) => obligation.search = Some(hollow.search),
                    None => minutes
                        .evidence
                        .searches
                        .extend(tag.parse().map(|it| (it, Search::default()))),
                }
            }
        }
    }

    fn hear(
        &mut self,
        shared: &mut Shared<'_>,
        cases: &[&Case<'a>],
        tests: &[Test],
        Minutes { evidence, judged, findings, .. }: &mut Minutes<'a>,
    ) -> Result<Baseline> {
        let ids: Vec<TestId> = tests.iter().map(|test| test.id.clone()).collect();
        let baseline = self.lab.baseline(shared, &ids)?;
        for (&red, output) in &baseline.red {
            let Test { id, tags, location } = &tests[red];
            judged.retain(|name| tags.iter().all(|tag| tag.primitive != **name));
            findings.push(
                Finding::new(Id::RedBaseline, format!("the baseline is red: {} fails without a mutant", id.name))
                    .at(location.clone())
                    .showing(output.trim_start())
                    .help("mend it first; each test runs alone in its process, in a copy of the workspace"),
            );
        }
        evidence.searches.retain(|tag, _| judged.contains(&tag.primitive));

        let jury = Jury { cases, tests, judged, store: self.store, evidence: Mutex::new(evidence) };
        self.lab.judge(shared, &baseline, &jury).inspect_err(|_| {
            // They are only where the next search starts, so even a void run may leave them.
            _ = self.store.add_killers(evidence.killers_to_store().into_iter());
        })?;
        Ok(baseline)
    }

    /// A randomised test may have missed by chance. This also builds each such mutant that no test
    /// reaches, since one that no longer compiles is no loss.
    fn retry_misses(
        &mut self,
        shared: &Shared<'_>,
        baseline: &Baseline,
        cases: &[&Case<'a>],
        tests: &[Test],
        evidence: &mut Evidence<'a>,
    ) -> Result<()> {
        let is_missed = |mutant: usize| evidence.risks.has_open(&cases[mutant].mutant.name);
        if !(0..cases.len()).any(is_missed) {
            return Ok(());
        }
        let wants = |mutant: usize, test: usize| {
            tests[test].tags.iter().any(|tag| evidence.can_restore(cases[mutant], tag))
        };
        let selection =
            pairs::Selection { wants: &wants, builds: &is_missed, repeats: Repeats::Few };
        for (mutant, outcome) in selection.run(&mut self.lab, shared, baseline)? {
            let case = cases[mutant];
            for primitive in case.covered_by.keys() {
                evidence.risks.learn(primitive, &record::of(case, primitive, tests, &outcome));
            }
        }
        Ok(())
    }

    fn close(
        self,
        mut run: Run,
        cases: &[Case<'a>],
        tests: &[Test],
        Minutes { evidence, judged, mut findings, .. }: Minutes<'a>,
        resolver: &mut Resolver<'_>,
    ) -> Result<Heard> {
        let killers = evidence.killers_to_store();
        let Evidence { mut verdicts, mut searches, risks, refusals, .. } = evidence;
        findings.extend(refusals.into_values());
        for (target, primitive) in self.targets.iter().zip(run.primitives.values_mut()) {
            if !judged.contains(target.name) {
                if primitive.status == Status::Judged {
                    primitive.status = Status::NotJudged;
                }
                continue;
            }
            let mut viable = Vec::new();
            for case in cases {
                let Some(&place) = case.covered_by.get(target.name) else { continue };
                primitive.total_mutants += 1;
                let Some(verdict) = verdicts.remove(&(target.name, place)) else { continue };
                viable.extend(verdict.verdict.is_viable().then_some(&case.mutant));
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
            if let Some(changes) = self.changes {
                primitive.not_judged =
                    changes.not_judged(self.project, target, &viable, resolver)?;
            }
        }
        let searched =
            run.primitives.values().filter(|it| it.status == Status::Judged && run.shard.is_none());
        let due = searched.flat_map(|it| &it.obligations).filter(|(_, it)| it.must_kill());
        self.store.add_killers(due.map(|(tag, _)| (tag.clone(), None)).chain(killers))?;
        let is_full = run.since.is_none() && run.shard.is_none();
        let kills = is_full.then(|| Kills::of_run(&run, cases, tests));
        Ok(Heard { run, findings, risks, kills })
    }
}
