//! Finds the tests that reach some code, and keeps the groups of them that catch a bug in it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use camino::Utf8PathBuf;
use impish_mutate::discover::Mutant;
use impish_mutate::run::{self, Baseline, Cause, Flaky, MutationRunner, Outcome, SharedBuild};
use impish_workspace::cargo::{TestId, libtest};
use impish_workspace::source::written::Index;

use super::groups::{self, Candidate, Group};
use crate::contract::covers::Resolver;
use crate::model::verdict::NEVER_MUTATED;
use crate::output::progress::Stages;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id, counted};

/// A warning names this many tests.
const NAMED_TESTS: usize = 5;

pub(super) struct Tried {
    pub(super) groups: Vec<Group>,
    /// The files that have mutants.
    pub(super) files: BTreeSet<Utf8PathBuf>,
}

pub(super) fn run(
    project: &Project,
    files: &BTreeSet<Utf8PathBuf>,
    resolver: &mut Resolver<'_>,
    findings: &mut Findings,
) -> Result<Tried> {
    let stages = Stages::start(false);
    let lock = stages.lock(&project.cargo)?;
    let settings = project.runner_settings(Default::default());
    let mut runner = MutationRunner::open(&project.cargo, &lock, settings, &stages)?;
    let path_of = |mutant: &Mutant| project.workspace().join(&mutant.file);
    let mut mutants = runner.mutants(&project.owners(files.iter()))?;
    mutants.retain(|it| {
        files.contains(&path_of(it)) && !resolver.is_in_test(&path_of(it), it.span.start)
    });
    mutants.sort_by_key(|mutant| !mutant.replaces_a_body());
    let barren = Finding::new(Id::NothingToJudge, "that code yields no mutants");
    ensure!(!mutants.is_empty(), barren.help(NEVER_MUTATED));

    let mut shared = runner.build(&mutants)?;
    let mut tests = Vec::new();
    for binary in &shared.binaries {
        let listed = libtest::list(binary)?.into_iter().filter(|test| !test.is_ignored);
        tests.extend(listed.map(|test| binary.test(test.name)));
    }
    tests.dedup();
    let mut baseline = runner.baseline(&mut shared, &tests)?;
    let (groups, hollow): (Vec<_>, Vec<_>) = loop {
        let groups = groups::of(candidates(project, &tests, &mutants, &shared, &baseline));
        let selector = GroupSelector::new(&groups, &shared, &baseline, mutants.len());
        let Err(error) = runner.run_mutants(&shared, &baseline, &selector) else {
            let mut kills = selector.kills.into_iter().map(AtomicBool::into_inner);
            break groups.into_iter().partition(|_| kills.next() == Some(true));
        };
        let Flaky { test, output } = error.downcast()?;
        baseline.failing.extend(tests.iter().position(|id| *id == test).map(|at| (at, output)));
    };

    let failing = baseline.failing.keys().map(|&test| &tests[test]);
    findings.extend(left_out(failing, "failing without a mutant", "mend each, and tag it by hand"));
    let weak = hollow.iter().flat_map(|group| &group.tests).map(|test| &test.id);
    findings.extend(left_out(
        weak,
        "catching no mutant of this code",
        "their obligations would be hollow, since a crash doesn't count; if one promises only not \
         to crash, add it with `- **evidence:** no-panic`",
    ));
    let help = "turn on the features that its tests need, or leave out --from and write one";
    let none = Finding::new(Id::NothingToJudge, "no passing test catches a mutant of that code");
    ensure!(!groups.is_empty(), none.help(help));
    Ok(Tried { groups, files: mutants.iter().map(path_of).collect() })
}

/// The passing tests that reach a mutant. Where no coverage is known, as in a procedural macro, all may.
fn candidates(
    project: &Project,
    tests: &[TestId],
    mutants: &[Mutant],
    shared: &SharedBuild<'_>,
    baseline: &Baseline,
) -> Vec<Candidate> {
    let mut reached = HashMap::<usize, BTreeSet<String>>::new();
    for (index, mutant) in mutants.iter().enumerate() {
        for &test in baseline.reaching(shared, index).into_iter().flatten() {
            let function = mutant.function.as_ref().map(|it| it.name.clone());
            reached.entry(test).or_default().extend(function);
        }
    }
    let is_traced = !reached.is_empty();
    let mut sources = Index::default();
    let mut written =
        |id: &TestId| Some(sources.find(project.cargo.source_of(id)?, &id.name).to_vec());
    let failing = baseline.failing.keys().filter_map(|&test| written(&tests[test])).flatten();
    let failing: HashSet<_> = failing.map(|function| (function.file, function.line)).collect();
    let candidate = |(index, id): (usize, &TestId)| {
        let functions = reached.remove(&index).or((!is_traced).then(BTreeSet::new))?;
        let mut written = written(id)?;
        // A tag on the function would count for its failing cases too.
        if written.iter().any(|function| failing.contains(&(function.file.clone(), function.line)))
        {
            written.clear();
        }
        Some(Candidate { index, id: id.clone(), functions, written })
    };
    let passing =
        tests.iter().enumerate().filter(|(index, _)| !baseline.failing.contains_key(index));
    passing.filter_map(candidate).collect()
}

fn left_out<'t>(tests: impl Iterator<Item = &'t TestId>, why: &str, help: &str) -> Option<Finding> {
    let names: Vec<_> = tests.map(|test| test.name.as_str()).collect();
    let more = if names.len() > NAMED_TESTS { ", …" } else { "" };
    let shown = names[..names.len().min(NAMED_TESTS)].join(", ");
    let message = format!("{} left out for {why}: {shown}{more}", counted(names.len(), "test"));
    (!names.is_empty()).then(|| Finding::new(Id::LeftOut, message).help(help))
}

/// Looks for one kill by an assertion from each group.
struct GroupSelector {
    group_of: HashMap<usize, usize>,
    kills: Vec<AtomicBool>,
    /// Mutants with no known reach cost a build each, so they are tried only if there are no others.
    skipped: HashSet<usize>,
}

impl GroupSelector {
    fn new(
        groups: &[Group],
        shared: &SharedBuild<'_>,
        baseline: &Baseline,
        mutants: usize,
    ) -> Self {
        let members = groups.iter().zip(0..);
        let members =
            members.flat_map(|(it, at)| it.tests.iter().map(move |test| (test.index, at)));
        let reach = |mutant| baseline.reaching(shared, mutant);
        let is_traced =
            (0..mutants).any(|mutant| reach(mutant).is_some_and(|tests| !tests.is_empty()));
        Self {
            group_of: members.collect(),
            kills: groups.iter().map(|_| AtomicBool::new(false)).collect(),
            skipped: (0..mutants).filter(|&mutant| is_traced && reach(mutant).is_none()).collect(),
        }
    }
}

impl run::TestSelector for GroupSelector {
    fn wants(&self, mutant: usize, test: usize) -> bool {
        let is_open = |&group: &usize| !self.kills[group].load(Relaxed);
        !self.skipped.contains(&mutant) && self.group_of.get(&test).is_some_and(is_open)
    }

    fn needs_verdict(&self, _: usize) -> bool {
        false
    }

    fn record(&self, _: usize, outcome: Outcome) -> Result<()> {
        if let Outcome::Tested(tested) = outcome {
            for (test, failure) in tested.failures() {
                if failure.cause == Cause::Assertion && !failure.is_due_to_a_promise {
                    self.kills[self.group_of[&test]].store(true, Relaxed);
                }
            }
        }
        Ok(())
    }
}
