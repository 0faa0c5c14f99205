//! A full matrix from nothing, beside cargo-mutants.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use super::measure::{forget_own_builds, measure};
use super::peer::Doctests;
use super::subject::Subject;
use super::{Bench, peer};

const STAGES: [(&str, &str); 5] = [
    ("Listing", "listing"),
    ("Building", "building"),
    ("Baseline", "baseline"),
    ("Running", "running"),
    ("SeparateBuilds", "separate builds"),
];

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) with_peer: bool,
    pub(super) with_portable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum System {
    Linux,
    Portable,
}

struct Matrix {
    system: System,
    seconds: f64,
    /// By the mutants' names.
    verdicts: BTreeMap<String, String>,
}

/// Returns how many verdicts differ from cargo-mutants'.
pub(super) fn run<'s>(
    bench: &Bench<'_>,
    subjects: impl IntoIterator<Item = &'s Subject>,
    plan: Plan,
) -> Result<usize> {
    let (mut ratios, mut mismatches) = (BTreeMap::<_, Vec<_>>::new(), 0);
    for subject in subjects {
        println!("{} {}", subject.name, subject.crates[0].1);
        let project = bench.lay_out(subject, true)?;
        // A lockfile that lacks impish would send cargo to the registry in each run.
        bench.cargo(&project, &["metadata", "--format-version=1"])?;
        // A shard of one mutant builds the dependencies.
        bench.impish(&project, &["mutate", "--fresh", "--shard=0/1000000"])?;
        let systems =
            plan.with_portable.then_some(System::Portable).into_iter().chain([System::Linux]);
        let ours = Result::<Vec<_>>::from_iter(systems.map(|it| cold(bench, &project, it)))?;
        floors(bench, subject)?;
        if !plan.with_peer {
            continue;
        }
        let peer = peer::run(bench, subject, Doctests::Off)?;
        let scaled = peer.seconds * ours[0].verdicts.len() as f64 / peer.verdicts.len() as f64;
        println!("  cargo-mutants {scaled:.0} s, from {} mutants", peer.verdicts.len());
        for Matrix { system, seconds, verdicts } in ours {
            let wrong = peer.mismatches(&verdicts);
            println!(
                "    {system:?}: {:.1} times as fast, {} mismatches",
                scaled / seconds,
                wrong.len()
            );
            ratios.entry(system).or_default().push(scaled / seconds);
            if wrong.is_empty() {
                continue;
            }
            let again = peer::run_again(bench, subject, Doctests::Off, &wrong)?;
            for name in &wrong {
                let (ours, first, second) =
                    (verdicts.get(name), peer.verdicts[name], again.verdicts.get(name));
                println!("    {name}: ours {ours:?}; theirs {first:?}, and again {second:?}");
                mismatches += usize::from(second.is_none());
            }
            mismatches += again.mismatches(&verdicts).len();
        }
    }
    for (system, ratios) in ratios.iter().filter(|(_, ratios)| ratios.len() > 1) {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!("{system:?}: a geometric mean of {mean:.1} times cargo-mutants");
    }
    Ok(mismatches)
}

fn cold(bench: &Bench<'_>, project: &Path, system: System) -> Result<Matrix> {
    forget_own_builds(project)?;
    let mut mutate = bench.within(bench.tools.command(&bench.impish), project);
    mutate.args(["mutate", "--fresh", "-j2", "--timings", "--format=json"]);
    mutate.envs((system == System::Portable).then_some(("IMPISH_PORTABLE", "1")));
    let run = measure(&mut mutate)?.expect(&[0, 1])?;
    let document: Value = serde_json::from_str(&run.stdout)?;
    let mutants = document["primitives"]["all"]["mutants"].as_array().context("no mutants")?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let verdicts =
        BTreeMap::from_iter(mutants.iter().map(|m| (text(&m["name"]), text(&m["verdict"]))));
    println!(
        "  {system:?}: {} mutants in {:.1} s, peak memory {} MB",
        verdicts.len(),
        run.seconds,
        run.peak_bytes / 1_000_000
    );
    let stages = STAGES.map(|(key, name)| {
        let lines =
            run.stderr.lines().filter_map(|line| line.strip_prefix("timing: ")?.strip_prefix(key));
        format!("{name} {:.1}", lines.filter_map(|n| n.trim().parse::<f64>().ok()).sum::<f64>())
    });
    println!("    {}", stages.join(", "));
    Ok(Matrix { system, seconds: run.seconds, verdicts })
}

/// One build and one run of the tests.
fn floors(bench: &Bench<'_>, subject: &Subject) -> Result<()> {
    let plain = bench.lay_out(subject, false)?;
    let floor = |test: &mut Command| -> Result<f64> {
        measure(test.arg("--workspace"))?.expect(&[0])?;
        forget_own_builds(&plain)?;
        Ok(measure(test)?.expect(&[0])?.seconds)
    };
    let whole = floor(bench.within(bench.tools.cargo(), &plain).arg("test"))?;
    let lean = floor(bench.tuned(bench.tools.cargo(), &plain).args(["test", "--tests"]))?;
    println!("  cargo test {whole:.1} s, and lean {lean:.1} s");
    Ok(())
}
