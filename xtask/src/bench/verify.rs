//! What `verify` costs on its corpus, and how much of a published crate it can read.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use walkdir::WalkDir;

use super::Bench;
use super::measure::{measure, median, show};
use super::subject::{SMALL, SUBJECTS, write};
use crate::tools::root;

pub(super) fn run(bench: &Bench<'_>) -> Result<()> {
    bench.tools.install_solvers()?;
    corpus(bench)?;
    let mut seconds = Vec::new();
    for subject in SUBJECTS[..3].iter().chain(&SMALL) {
        let project = bench.lay_out(subject, false)?;
        let mut verify = bench.within(bench.tools.command(&bench.impish), &project);
        // A solver's log keeps the last run's verdicts from being repeated.
        verify.args([
            "verify",
            "::",
            "-j2",
            "--format=json",
            "--timeout=1",
            "--log-solver=target/queries",
        ]);
        let run = measure(verify.env("IMPISH_LOG", "debug"))?.expect(&[0, 1])?;
        reach(subject.name, &serde_json::from_str(&run.stdout)?)?;
        let mut own = seconds_by_function(&run.stderr);
        println!(
            "  {:.1} s in all; the median function takes {:.2} s",
            run.seconds,
            middle(&mut own)
        );
        seconds.append(&mut own);
    }
    println!("of all {} functions, the median takes {:.2} s", seconds.len(), middle(&mut seconds));
    Ok(())
}

/// The log has a line such as "0.012 s on `name` at place" for each stage of the work on a function.
fn seconds_by_function(log: &str) -> Vec<f64> {
    let mut seconds = BTreeMap::<_, f64>::new();
    for (start, function) in log.lines().filter_map(|line| line.split_once(" s on `")) {
        let spent = start.rsplit(' ').next().and_then(|it| it.parse::<f64>().ok());
        *seconds.entry(function).or_default() += spent.unwrap_or_default();
    }
    seconds.into_values().collect()
}

fn middle(numbers: &mut [f64]) -> f64 {
    numbers.sort_by(f64::total_cmp);
    numbers.get(numbers.len() / 2).copied().unwrap_or(f64::NAN)
}

fn corpus(bench: &Bench<'_>) -> Result<()> {
    let (from, project) = (root().join("tests/fixtures/proofs"), bench.folder.join("proofs"));
    let impish = format!("{:?}", root().join("impish"));
    for entry in
        WalkDir::new(from.join("src")).into_iter().chain(WalkDir::new(from.join("Cargo.toml")))
    {
        let path = entry?.into_path();
        if path.is_file() {
            let text = fs_err::read_to_string(&path)?.replace("\"../../../impish\"", &impish);
            write(&project.join(path.strip_prefix(&from)?), text)?;
        }
    }
    let after_an_edit = |time: &dyn Fn() -> Result<f64>| {
        time()?;
        median(|| {
            let (file, edit) = (project.join("src/lib.rs"), "const _: u8 = 0;\n");
            write(&file, fs_err::read_to_string(&file)? + edit)?;
            time()
        })
    };
    let check = after_an_edit(&|| bench.cargo(&project, &["check"]))?;
    let documents = RefCell::new(BTreeSet::new());
    let verify = after_an_edit(&|| {
        let run = bench.impish(&project, &["verify", "-j2", "--format=json"])?;
        documents.borrow_mut().insert(run.stdout);
        Ok(run.seconds)
    })?;
    let documents = documents.into_inner();
    ensure!(documents.len() == 1, "the verdicts differ between runs");
    let document: Value = serde_json::from_str(&String::from_iter(documents))?;
    println!("the true cases, after an edit: `cargo check` {check:.3} s");
    show("verify", verify, check);
    let functions = document["functions"].as_array().map_or(0, Vec::len);
    println!("  {functions} functions, the same verdicts on six runs: {}", document["totals"]);
    Ok(())
}

/// A function is in reach if no goal of it is unknown for a construct that the prover can't read,
/// or for an input that it can't make.
fn reach(name: &str, document: &Value) -> Result<()> {
    let (mut tally, functions) = (BTreeMap::new(), &document["functions"]);
    for function in functions.as_array().context("no functions")? {
        let mut goals = function["goals"].as_array().into_iter().flatten();
        let is_beyond =
            |reason: &str| ["out of reach", "wasn't run"].iter().any(|it| reason.contains(it));
        let class = if goals.any(|goal| goal["reason"].as_str().is_some_and(is_beyond)) {
            "out of reach"
        } else {
            function["verdict"].as_str().unwrap_or_default()
        };
        *tally.entry(class).or_insert(0) += 1;
    }
    let all: usize = tally.values().sum();
    let within = all - tally.get("out of reach").unwrap_or(&0);
    println!("{name}: {within} of {all} functions in reach, {}%: {tally:?}", within * 100 / all);
    Ok(())
}
