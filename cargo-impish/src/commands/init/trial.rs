//! Runs the tests against the mutants of some code, to learn what each test checks.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, ensure};
use camino::Utf8PathBuf;
use impish_mutate::discover::{Mutant, Operators};
use impish_mutate::run::{Cause, MutationRunner, Outcome, Settings};
use impish_workspace::cargo::{TargetName, TestId, libtest};
use impish_workspace::source::written::Index;

use super::functions::Functions;
use super::groups::{self, Candidate, Group};
use super::unbuilt;
use crate::commands::pairs::{Outcomes, Repeats, Selection};
use crate::contract::covers::Resolver;
use crate::model::verdict::NEVER_MUTATED;
use crate::output::progress::Stages;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id, counted};

/// A warning names this many tests.
const NAMED_TESTS: usize = 5;

pub(super) struct Tried<'f> {
    pub(super) groups: Vec<Group<'f>>,
    /// The files that have mutants in this build.
    pub(super) files: BTreeSet<Utf8PathBuf>,
}

pub(super) fn run<'f>(
    project: &Project,
    files: &BTreeSet<Utf8PathBuf>,
    functions: &'f Functions,
    resolver: &mut Resolver<'_>,
    findings: &mut Findings,
) -> Result<Tried<'f>> {
    let stages = Stages::start(false);
    let lock = stages.lock(&project.cargo)?;
    let mut runner = MutationRunner::open(&project.cargo, &lock, settings(project), &stages)?;
    let path_of = |mutant: &Mutant| project.workspace().join(&mutant.file);
    let mut mutants = runner.mutants(&project.owners(files.iter()))?;
    mutants.retain(|it| {
        files.contains(&path_of(it)) && !resolver.is_in_test(&path_of(it), it.span.start)
    });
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
    // The others cost a build each, so they are tried only if no test reaches any of these.
    let mut is_cheap = Vec::from_iter((0..mutants.len()).map(|it| shared.holds(it)));
    let is_reached =
        |mutant| baseline.reaching(&shared, mutant).is_some_and(|tests| !tests.is_empty());
    let is_traced = (0..mutants.len()).any(|mutant| is_cheap[mutant] && is_reached(mutant));
    if !is_traced {
        is_cheap.fill(true);
    }
    let mut outcomes = Outcomes::new();
    let selection = Selection {
        wants: &|mutant, _| is_cheap[mutant],
        builds: &|_| false,
        repeats: Repeats::Once,
    };
    selection.run_without_flakes(&mut runner, &shared, &mut baseline, &mut outcomes)?;

    let is_built = |mutant: usize| !matches!(outcomes.get(&mutant), Some(Outcome::NotBuilt));
    let built = mutants.iter().enumerate().map(|(index, it)| (path_of(it), is_built(index)));
    let covered = BTreeSet::from_iter(built.clone().filter(|it| it.1).map(|(file, _)| file));
    for file in unbuilt::find(project, built) {
        ensure!(
            !covered.is_empty(),
            file.finding(Id::NothingToJudge, "so there is nothing to draft")
        );
        findings.push(if file.is_whole {
            file.finding(Id::LeftOut, "so it is left out of `covers`")
        } else {
            file.finding(Id::NotRun, "so no promise is drafted for that part")
        });
    }

    let mut candidates = candidates(project, &tests, &baseline.failing);
    for (test, entered) in runner.entered(&shared, &baseline).into_iter().enumerate() {
        let reached = entered.iter().filter_map(|it| functions.at(&it.file, it.line));
        candidates.entry(test).and_modify(|it| it.reached.extend(reached));
    }
    for (&index, outcome) in &outcomes {
        let Outcome::Tested(tested) = outcome else { continue };
        let function = functions.at(&mutants[index].file, mutants[index].span.start.line);
        for run in tested.runs.iter().filter(|_| tested.is_traced) {
            candidates.entry(run.test).and_modify(|it| it.reached.extend(function));
        }
        for (test, _) in tested
            .failures()
            .filter(|(_, it)| it.cause == Cause::Assertion && !it.is_due_to_a_promise)
        {
            candidates.entry(test).and_modify(|it| _ = it.kills.insert(index, function));
        }
    }
    let (groups, hollow) = groups::of(candidates.into_values().collect(), functions);

    let failing = baseline.failing.keys().map(|&test| &tests[test]);
    findings.extend(left_out(failing, "failing without a mutant", "mend each, and tag it by hand"));
    let is_about_this_code = |test: &&Candidate| !is_traced || !test.reached.is_empty();
    let weak = hollow.iter().filter(is_about_this_code).map(|test| &test.id);
    findings.extend(left_out(
        weak.filter(|id| id.target != TargetName::Doc),
        "catching no mutant of this code",
        "their obligations would be hollow, since a crash doesn't count; if one promises only not \
         to crash, add it with `- **evidence:** no-panic`",
    ));
    let help = "`cargo impish audit` shows why; its tests may need a feature, or you can leave out --from and write a promise";
    let none = Finding::new(Id::NothingToJudge, "no passing test catches a mutant of that code");
    ensure!(!groups.is_empty(), none.help(help));
    Ok(Tried { groups, files: covered })
}

/// With the operators that `mutate` is going to use.
fn settings(project: &Project) -> Settings {
    let new = if project.has_a_contract() { Operators::Standard } else { Operators::Extended };
    Settings {
        operators: project.config.mutate.operators.unwrap_or(new),
        doctests: project.packages_with_named_doctests(),
        ..project.runner_settings(Default::default())
    }
}

/// By index, the passing tests, of which nothing is known yet.
fn candidates(
    project: &Project,
    tests: &[TestId],
    failing: &BTreeMap<usize, String>,
) -> BTreeMap<usize, Candidate> {
    let mut sources = Index::default();
    let mut written = |id: &TestId| {
        project
            .cargo
            .source_of(id)
            .map(|root| sources.find(root, &id.name).to_vec())
            .unwrap_or_default()
    };
    let red = failing.keys().flat_map(|&test| written(&tests[test]));
    let red: HashSet<_> = red.map(|function| (function.file, function.line)).collect();
    let candidate = |(index, id): (usize, &TestId)| {
        let mut written = written(id);
        // A tag on the function would count for its failing cases too.
        if written.iter().any(|function| red.contains(&(function.file.clone(), function.line))) {
            written.clear();
        }
        (
            index,
            Candidate { id: id.clone(), written, reached: BTreeSet::new(), kills: BTreeMap::new() },
        )
    };
    tests
        .iter()
        .enumerate()
        .filter(|(index, _)| !failing.contains_key(index))
        .map(candidate)
        .collect()
}

fn left_out<'t>(tests: impl Iterator<Item = &'t TestId>, why: &str, help: &str) -> Option<Finding> {
    let names: Vec<_> = tests.map(|test| test.name.as_str()).collect();
    let more = if names.len() > NAMED_TESTS { ", …" } else { "" };
    let shown = names[..names.len().min(NAMED_TESTS)].join(", ");
    let message = format!("{} left out for {why}: {shown}{more}", counted(names.len(), "test"));
    (!names.is_empty()).then(|| Finding::new(Id::LeftOut, message).help(help))
}
