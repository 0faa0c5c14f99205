//! `audit` with doctests beside cargo-mutants, and what the extended operators add.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use super::Bench;
use super::measure::forget_own_builds;
use super::peer::{self, Doctests};
use super::subject::Subject;

struct Audit {
    seconds: f64,
    /// By the mutants' names.
    verdicts: BTreeMap<String, String>,
}

/// Returns how many verdicts differ from cargo-mutants', which runs only where it takes every mutant.
pub(super) fn run(bench: &Bench<'_>, subject: &Subject, with_peer: bool) -> Result<usize> {
    println!("audit of {} {}", subject.name, subject.crates[0].1);
    let project = bench.lay_out(subject, false)?;
    // A shard of one mutant builds the dependencies.
    bench.impish(&project, &["audit", "--fresh", "--shard=0/1000000"])?;
    let standard = cold(bench, &project, "standard")?;
    let extended = cold(bench, &project, "extended")?;
    let each = standard.seconds / standard.verdicts.len() as f64;
    let added = extended.verdicts.len() - standard.verdicts.len();
    let ratio = (extended.seconds - standard.seconds) / added as f64 / each;
    println!("  one of the {added} added mutants costs {ratio:.2} times a standard one");
    if !with_peer || subject.peer_takes_one_in > 1 {
        return Ok(0);
    }
    let peer = peer::run(bench, subject, Doctests::On)?;
    let mut wrong = peer.mismatches(&standard.verdicts);
    let speed = peer.seconds / standard.seconds;
    println!(
        "  cargo-mutants {:.0} s, {speed:.1} times as long, {} mismatches",
        peer.seconds,
        wrong.len()
    );
    if !wrong.is_empty() {
        let again = peer::run_again(bench, subject, Doctests::On, &wrong)?;
        let still = again.mismatches(&standard.verdicts);
        wrong.retain(|name| still.contains(name) || !again.verdicts.contains_key(name));
        println!("  after another try, these differ: {wrong:?}");
    }
    Ok(wrong.len())
}

fn cold(bench: &Bench<'_>, project: &Path, operators: &str) -> Result<Audit> {
    forget_own_builds(project)?;
    let run = bench
        .impish(project, &["audit", "--fresh", "-j2", "--format=json", "--operators", operators])?;
    let document: Value = serde_json::from_str(&run.stdout)?;
    let packages = document["primitives"].as_object().context("no packages")?.values();
    let mutants = packages.filter_map(|package| package["mutants"].as_array()).flatten();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let verdicts = BTreeMap::from_iter(mutants.map(|it| (text(&it["name"]), text(&it["verdict"]))));
    let [unjudged, reached] = ["unjudged_functions", "reached_functions"]
        .map(|key| document["audit"][key].as_array().map_or(0, Vec::len));
    println!(
        "  {operators}: {} mutants in {:.1} s, peak memory {} MB; none is viable in {unjudged} of {reached} reached functions",
        verdicts.len(),
        run.seconds,
        run.peak_bytes / 1_000_000
    );
    Ok(Audit { seconds: run.seconds, verdicts })
}
