//! `cargo impish fuzz`: the generated tests, with more cases.

use std::time::Duration;

use anyhow::{Result, ensure};
use impish_format::Marker;
use impish_format::protocol::LEVEL_VARIABLE;
use impish_workspace::cargo::TestBinary;
use impish_workspace::cargo::libtest::{self, Ran};
use impish_workspace::scratch::TestCopy;

use crate::args;
use crate::contract::inventory::markers;
use crate::contract::test_name::TestName;
use crate::model::results::{Fuzzed, FuzzedFunction};
use crate::output::progress::Progress;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id, bad_argument};

const DEFAULT_RUNS: u64 = 10_000;

pub(crate) fn run(
    mut project: Project,
    options: &args::Fuzz,
    findings: &mut Findings,
) -> Result<Fuzzed> {
    // Left unset, the level is right already, and the build stays shared with `cargo test`.
    if std::env::var_os(LEVEL_VARIABLE).is_some() || project.cargo.flags.profile.is_some() {
        project.cargo.variables.push((LEVEL_VARIABLE.into(), "all".into()));
    }
    let progress = Progress::start("building the tests");
    let mut binaries = project.cargo.build_tests()?;
    let copy = TestCopy::open(&project.cargo)?;
    for binary in binaries.iter_mut() {
        copy.adopt(binary);
    }
    let mut chosen = Vec::new();
    for binary in &binaries {
        let found = markers::scan(binary)?.into_iter().filter(|marker| !marker.fuzzes.is_empty());
        chosen.extend(found.map(|marker| (binary, marker)));
    }
    let help = "mark a function with #[impish::fuzz], and give the `impish` dev-dependency \
                `features = [\"fuzz\"]`";
    let none = Finding::new(Id::NothingToJudge, "no function has a generated test").help(help);
    ensure!(!chosen.is_empty(), none);
    if let Some(filter) = &options.filter {
        let names = Vec::from_iter(chosen.iter().take(20).map(|(_, marker)| name_of(marker)));
        chosen.retain(|(_, marker)| name_of(marker).contains(filter));
        let message = format!("no #[fuzz] function has `{filter}` in its path");
        let help = format!("choose among such as {}", names.join(", "));
        ensure!(!chosen.is_empty(), bad_argument(message, help));
    }
    chosen.sort_by(|(_, a), (_, b)| (&a.file, a.line).cmp(&(&b.file, b.line)));
    progress.stage("fuzzing", Some(chosen.len()));
    let mut functions = Vec::new();
    for (binary, marker) in chosen {
        functions.extend(fuzz(&project, binary, &marker, options, findings)?);
        progress.step();
    }
    Ok(Fuzzed { seed: options.seed, functions })
}

/// The generated test takes its budget from variables, and answers in lines that start with `fuzz`.
fn fuzz(
    project: &Project,
    binary: &TestBinary,
    marker: &Marker,
    options: &args::Fuzz,
    findings: &mut Findings,
) -> Result<Option<FuzzedFunction>> {
    let budget = match options.time.as_ref().map(Duration::as_millis) {
        Some(milliseconds) => ("IMPISH_FUZZ_MILLISECONDS", milliseconds.to_string()),
        None => ("IMPISH_FUZZ_RUNS", options.runs.map_or(DEFAULT_RUNS, Into::into).to_string()),
    };
    let name = name_of(marker);
    let path = markers::test_path(marker);
    let listed = libtest::list(binary)?.into_iter().find(|it| it.name.replace("r#", "") == path);
    let test = listed.map_or(path, |listed| listed.name);
    let variables = [budget, ("IMPISH_FUZZ_SEED", options.seed.to_string())];
    let Ran { passed, ending, output, refused } =
        libtest::run(binary, Some(&test), &variables, Duration::MAX)?;
    let output = format!("{output}it {ending}");
    let after = |start: &str| output.split_once(&format!("\n{start}")).map(|(_, rest)| rest);
    let line = |start: &str| after(start).and_then(|rest| rest.lines().next());
    let location = project.locate(project.workspace().join(&marker.file), marker.line);
    let report = |id, message| Finding::new(id, message).at(location.clone());
    if let Some(refusal) = Finding::refused_writes(&format!("a call of {name}"), refused) {
        let help = "no result can rest on that: rule out such inputs with a `requires`, or have \
                    the function write under a temporary folder";
        findings.push(Finding { id: Id::Failure, ..refusal }.at(location).help(help));
        return Ok(None);
    }
    let Some((cases, discards)) = line("fuzz: ").and_then(tally) else {
        let help = format!("see that `cargo test {test}` runs it, with {LEVEL_VARIABLE}=all");
        let finding = report(Id::Failure, format!("the generated test of {name} didn't finish"));
        findings.push(finding.showing(output.trim_start()).help(help));
        return Ok(None);
    };
    let input = line("fuzz input: ").map(str::to_owned);
    let mut lines = after("fuzz cause: ").unwrap_or_default().lines();
    let cause = lines.next().into_iter().chain(lines.map_while(|line| line.strip_prefix("    ")));
    let cause = Vec::from_iter(cause).join("\n");
    if !passed {
        findings.push(match &input {
            Some(input) => report(Id::Counterexample, format!("{name} fails with {input}"))
                .showing(&cause)
                .help("mend the function, or rule the input out with a `requires`"),
            None => report(Id::TooFewCases, format!("{name} has {cause}")).help(
                "give it more time, state the `requires` as comparisons, or take a #[refined] type",
            ),
        });
    }
    let test = TestName::from(&binary.test(test));
    let proves = marker.tags.clone();
    Ok(Some(FuzzedFunction { name, location, test, cases, discards, passed, input, proves }))
}

/// From `100 cases, 3 discards`.
fn tally(line: &str) -> Option<(u64, u64)> {
    let (cases, discards) = line.strip_suffix(" discards")?.split_once(" cases, ")?;
    Some((cases.parse().ok()?, discards.parse().ok()?))
}

fn name_of(marker: &Marker) -> String {
    let modules = marker.module.split("::").skip(1);
    Vec::from_iter(modules.chain([marker.fuzzes.as_str()])).join("::")
}
