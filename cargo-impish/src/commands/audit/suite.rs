//! The tests that an audit runs, and what it says of those that it can't.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use impish_mutate::run::Baseline;
use impish_workspace::cargo::{TargetName, TestBinary, libtest};
use impish_workspace::source::written;

use super::primitives::Primitives;
use crate::contract::inventory::{Test, place_of};
use crate::contract::test_name::TestName;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id, counted};

/// What a test prints, in lower case, when something that it connects to isn't there.
const SIGNS_OF_A_SERVICE: [&str; 10] = [
    "connection refused",
    "connectionrefused",
    "could not connect",
    "database_url",
    "dns error",
    "error connecting",
    "failed to connect",
    "failed to lookup address",
    "network is unreachable",
    "pooltimedout",
];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Red,
    NeedsAService,
    Flaky,
}

/// Every test that `cargo test` runs under libtest or rustdoc.
pub(super) fn list(
    project: &Project,
    binaries: &[TestBinary],
    primitives: &Primitives<'_>,
    findings: &mut Findings,
) -> Result<Vec<Test>> {
    let (mut tests, mut ignored, mut sources) = (Vec::new(), 0, written::Index::default());
    for binary in binaries {
        for listed in libtest::list(binary)? {
            if listed.is_ignored {
                ignored += 1;
                continue;
            }
            let location = Some(place_of(project, binary, &listed.name, &mut sources));
            let id = binary.test(listed.name);
            tests.push(Test { tags: primitives.tags_of(&id), id, location });
        }
    }
    tests.sort_by(|a, b| a.id.cmp(&b.id));
    tests.dedup_by(|a, b| a.id == b.id);
    findings.extend(not_run(project));
    let what = if ignored > 0 { "every test is ignored" } else { "there are no tests" };
    let help = "write a #[test] or a doctest that calls the code, or turn on the features that the tests \
                need with --features or --all-features";
    ensure!(
        !tests.is_empty(),
        Finding::new(Id::NothingToJudge, format!("nothing can be audited: {what}")).help(help)
    );
    Ok(tests)
}

/// A survivor may be caught by one of these.
fn not_run(project: &Project) -> Findings {
    let mut notes = Findings::new();
    let is_a_library =
        |target| TargetName::of(target) == TargetName::Lib && !target.is_custom_build();
    if !project.cargo.chosen().flat_map(|package| &package.targets).any(is_a_library) {
        let message = "there is no library, so no doctest is run, and a test under tests/ can only start the program";
        let help =
            "unit tests count as usual; to call the code from other tests, move it to src/lib.rs";
        notes.push(Finding::new(Id::NotRun, message).help(help));
    }
    let mut skipped = Vec::new();
    for package in project.cargo.chosen() {
        let targets = package
            .targets
            .iter()
            .filter(|it| it.test && !project.cargo.runs_tests_of(package, it));
        skipped
            .extend(targets.map(|target| format!("{}/{}", package.name, TargetName::of(target))));
    }
    if !skipped.is_empty() {
        let message = format!(
            "the tests of {} are not run, and may catch what survives here",
            skipped.join(", ")
        );
        let help = "impish can't run a target with `harness = false`; for one with `required-features`, give those";
        notes.push(Finding::new(Id::NotRun, message).help(help));
    }
    notes
}

/// A warning for each kind of fault, with what the first such test has printed.
pub(super) fn left_out(tests: &[Test], baseline: &Baseline) -> Findings {
    let mut by_fault = BTreeMap::<_, Vec<_>>::new();
    for (test, output) in &baseline.failing {
        let printed = output.to_lowercase();
        let fault = match SIGNS_OF_A_SERVICE.iter().any(|sign| printed.contains(sign)) {
            _ if baseline.flaky.contains(test) => Fault::Flaky,
            true => Fault::NeedsAService,
            false => Fault::Red,
        };
        by_fault.entry(fault).or_default().push((&tests[*test], output));
    }
    let warning = |(fault, failing): (Fault, Vec<(&Test, &String)>)| {
        let (why, help) = match fault {
            Fault::Red => (
                "failing without a mutant",
                "mend the failure; each test runs alone in its process, in a copy of the workspace",
            ),
            Fault::NeedsAService => (
                "failing to reach a service",
                "start that service first, or have `setup` under [mutate] in impish.toml start it",
            ),
            Fault::Flaky => (
                "being flaky",
                "it has both passed and failed without a mutant: make it pass every time",
            ),
        };
        let (first, output) = failing[0];
        let name = |test: &Test| TestName::from(&test.id).to_string();
        let (who, details) = match failing.len() {
            1 => (format!("{} is", name(first)), Vec::new()),
            count => (
                format!("{} are", counted(count, "test")),
                failing.iter().map(|it| name(it.0)).collect(),
            ),
        };
        let finding = Finding::new(Id::LeftOut, format!("{who} left out for {why}"))
            .at(first.location.clone());
        Finding { details, ..finding.showing(output.trim_start()).help(help) }
    };
    by_fault.into_iter().map(warning).collect()
}
