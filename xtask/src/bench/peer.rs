//! cargo-mutants, tuned, on the untagged copy.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::Value;

use super::Bench;
use super::measure::measure;
use super::subject::Subject;

pub(super) struct Peer {
    /// Without its first builds, which compile the dependencies.
    pub(super) seconds: f64,
    pub(super) verdicts: BTreeMap<String, Verdict>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Verdict {
    Caught,
    Missed,
    Unviable,
    /// Out of time or of memory.
    RanAway,
}

const DATA_LIMIT_KILOBYTES: u64 = 2 << 20;

#[derive(Clone, Copy)]
pub(super) enum Doctests {
    Off,
    On,
}

pub(super) fn run(bench: &Bench<'_>, subject: &Subject, doctests: Doctests) -> Result<Peer> {
    run_on(bench, subject, doctests, &[format!("--shard=0/{}", subject.peer_takes_one_in)])
}

/// A randomised test that fails by chance is a catch to cargo-mutants, whatever the mutant is.
pub(super) fn run_again(
    bench: &Bench<'_>,
    subject: &Subject,
    doctests: Doctests,
    names: &[String],
) -> Result<Peer> {
    let literally = |name: &String| {
        String::from_iter(name.chars().map(|c| format!("\\x{{{:x}}}", u32::from(c))))
    };
    let filters = names.iter().map(|name| format!("--re=^{}$", literally(name)));
    run_on(bench, subject, doctests, &Vec::from_iter(filters.chain(["--shard=0/1".to_owned()])))
}

fn run_on(
    bench: &Bench<'_>,
    subject: &Subject,
    doctests: Doctests,
    choice: &[String],
) -> Result<Peer> {
    let project = bench.lay_out(subject, false)?;
    let output = tempfile::tempdir()?;
    let mut command = bench.tuned(bench.tools.command("sh"), &project);
    command
        .args([
            "-c",
            &format!("ulimit -d {DATA_LIMIT_KILOBYTES} && exec \"$@\""),
            "sh",
            "cargo",
            "mutants",
        ])
        .args([
            "-j2",
            "--cap-lints=true",
            "--workspace",
            "--test-workspace=true",
            "--build-timeout=600",
        ])
        .arg("--sharding=round-robin")
        .args(choice)
        .arg("--output")
        .arg(output.path());
    let timeout = subject.peer_timeout;
    match doctests {
        Doctests::Off => {
            command.args([&format!("--timeout={timeout}"), "-C", "--tests", "--", "--no-fail-fast"])
        }
        // Their builds count as part of the test.
        Doctests::On => command.arg(format!("--timeout={}", 4 * timeout)),
    };
    let total = measure(&mut command)?.expect(&[0, 2, 3])?.seconds;
    let read = |name: &str| fs_err::read(output.path().join("mutants.out").join(name));
    let outcomes: Value = serde_json::from_slice(&read("outcomes.json")?)?;
    let (mut verdicts, mut baseline, mut builds) = (BTreeMap::new(), 0.0, Vec::new());
    for outcome in outcomes["outcomes"].as_array().context("cargo-mutants has no outcomes")? {
        let phases = outcome["phase_results"].as_array().into_iter().flatten();
        let mut durations = phases.filter_map(|phase| phase["duration"].as_f64());
        let Some(name) = outcome["scenario"]["Mutant"]["name"].as_str() else {
            baseline = durations.sum();
            continue;
        };
        builds.extend(durations.next());
        let log = read(outcome["log_path"].as_str().unwrap_or_default())?;
        let verdict = match outcome["summary"].as_str() {
            Some("Unviable") => Verdict::Unviable,
            Some("MissedMutant") => Verdict::Missed,
            Some("CaughtMutant")
                if !String::from_utf8_lossy(&log).contains("memory allocation of") =>
            {
                Verdict::Caught
            }
            _ => Verdict::RanAway,
        };
        verdicts.insert(name.to_owned(), verdict);
    }
    // The second job starts in an empty folder. While it builds, half of the machine is lost.
    builds.sort_by(f64::total_cmp);
    let second_start =
        builds.last().zip(builds.get(builds.len() / 2)).map_or(0.0, |(max, mid)| max - mid);
    Ok(Peer { seconds: total - baseline - second_start / 2.0, verdicts })
}

impl Peer {
    pub(super) fn mismatches(&self, ours: &BTreeMap<String, String>) -> Vec<String> {
        let differs = |(name, theirs): (&String, &Verdict)| {
            let ours = ours.get(name).map_or("missing", String::as_str);
            let agrees = match theirs {
                Verdict::Caught => ours == "killed",
                Verdict::Missed => ours == "survived" || ours == "not_built",
                Verdict::Unviable => ours == "unviable",
                Verdict::RanAway => ours == "killed" || ours == "timed_out",
            };
            (!agrees).then(|| name.clone())
        };
        self.verdicts.iter().filter_map(differs).collect()
    }
}
