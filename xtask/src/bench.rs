//! Every figure is a ratio to a peer in the same run. `docs/performance.md` gives the method.

mod clauses;
mod everyday;
mod explain;
mod fill;
mod gate;
mod measure;
mod peer;
mod reuse;
mod subject;
mod tags;
mod verify;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use measure::{Measured, forget_own_builds, measure};
use serde_json::Value;
use subject::{SUBJECTS, Subject};

use crate::tools::{Profile, Tools, root};

const STAGES: [(&str, &str); 5] = [
    ("Listing", "listing"),
    ("Building", "building"),
    ("Baseline", "baseline"),
    ("Running", "running"),
    ("SeparateBuilds", "separate builds"),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Crates to run, `clauses`, `verify`, `explain`, `fill`, `suggest`, `gate`, `tags`, `reuse`, `replay`, or `everyday` for `check`, a second run and `--since` [default: all]
    names: Vec<String>,
    /// Leave out cargo-mutants, which takes most of the time
    #[arg(long)]
    no_peer: bool,
    /// Run only these parts of `gate`
    #[arg(long, value_delimiter = ',')]
    parts: Vec<gate::Part>,
    /// Edit only these crates in `gate` and `reuse`
    #[arg(long, value_delimiter = ',')]
    crates: Vec<String>,
}

struct Bench<'a> {
    tools: &'a Tools,
    impish: PathBuf,
    /// Outside the repository, so that the crates don't inherit its configuration.
    folder: PathBuf,
}

pub(crate) fn run(tools: &Tools, options: &Options) -> Result<()> {
    let known: Vec<_> = SUBJECTS
        .iter()
        .map(|subject| subject.name)
        .chain([
            "everyday", "clauses", "verify", "explain", "fill", "suggest", "gate", "tags", "reuse",
            "replay",
        ])
        .collect();
    let is_known = |name: &String| known.contains(&name.as_str());
    ensure!(options.names.iter().all(is_known), "choose among {}", known.join(", "));
    let is_chosen = |name| options.names.is_empty() || options.names.iter().any(|n| n == name);
    let folder = std::env::temp_dir().join("impish-bench");
    let bench = Bench { tools, impish: tools.build_impish(Profile::Release)?, folder };
    let (mut ratios, mut mismatches) = (Vec::new(), 0);
    for subject in SUBJECTS.iter().filter(|subject| is_chosen(subject.name)) {
        let (seconds, verdicts) = bench.ours(subject)?;
        if !options.no_peer {
            let peer = peer::run(&bench, subject)?;
            let scaled = peer.seconds * verdicts.len() as f64 / peer.verdicts.len() as f64;
            let wrong = peer.mismatches(&verdicts);
            println!(
                "  cargo-mutants {scaled:.0} s, from {} mutants: {:.1} times ours, {} mismatches",
                peer.verdicts.len(),
                scaled / seconds,
                wrong.len()
            );
            if !wrong.is_empty() {
                let again = peer::run_again(&bench, subject, &wrong)?;
                for name in &wrong {
                    let (ours, first, second) =
                        (verdicts.get(name), peer.verdicts[name], again.verdicts.get(name));
                    println!("    {name}: ours {ours:?}; theirs {first:?}, and again {second:?}");
                    mismatches += usize::from(second.is_none());
                }
                mismatches += again.mismatches(&verdicts).len();
            }
            ratios.push(scaled / seconds);
        }
    }
    if !ratios.is_empty() {
        let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!("geometric mean: {mean:.1} times cargo-mutants");
    }
    if is_chosen("everyday") {
        everyday::run(&bench)?;
    }
    if is_chosen("reuse") {
        let is_wanted = |it: &&Subject| {
            options.crates.is_empty() || options.crates.iter().any(|name| name == it.name)
        };
        SUBJECTS.iter().filter(is_wanted).try_for_each(|subject| reuse::edits(&bench, subject))?;
    }
    if is_chosen("replay") {
        reuse::replay(&bench)?;
    }
    if is_chosen("clauses") {
        clauses::run(&bench)?;
    }
    if is_chosen("verify") {
        verify::run(&bench)?;
    }
    if is_chosen("explain") {
        explain::run(&bench)?;
    }
    if is_chosen("fill") {
        fill::holes(&bench)?;
    }
    if is_chosen("suggest") {
        fill::suggestions(&bench)?;
    }
    if is_chosen("gate") {
        gate::run(&bench, &options.parts, &options.crates)?;
    }
    if is_chosen("tags") {
        tags::run(&bench)?;
    }
    ensure!(mismatches == 0, "{mismatches} verdicts differ from cargo-mutants'");
    Ok(())
}

impl Bench<'_> {
    /// Our seconds, and each mutant's verdict.
    fn ours(&self, subject: &Subject) -> Result<(f64, BTreeMap<String, String>)> {
        let project = self.lay_out(subject, true)?;
        // A shard of one mutant builds the dependencies.
        self.impish(&project, &["mutate", "--fresh", "--shard=0/1000000"])?;
        forget_own_builds(&project)?;
        let run =
            self.impish(&project, &["mutate", "--fresh", "-j2", "--timings", "--format=json"])?;
        let document: Value = serde_json::from_str(&run.stdout)?;
        let mutants = document["primitives"]["all"]["mutants"].as_array().context("no mutants")?;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let verdicts: BTreeMap<_, _> =
            mutants.iter().map(|m| (text(&m["name"]), text(&m["verdict"]))).collect();

        let plain = self.lay_out(subject, false)?;
        let floor = |mut test: Command| -> Result<f64> {
            measure(test.arg("--workspace"))?.expect(&[0])?;
            forget_own_builds(&plain)?;
            Ok(measure(&mut test)?.expect(&[0])?.seconds)
        };
        let [mut whole, mut lean] =
            [self.within(self.tools.cargo(), &plain), self.tuned(self.tools.cargo(), &plain)];
        whole.arg("test");
        lean.args(["test", "--tests"]);
        let floors = [("cargo test", floor(whole)?), ("lean cargo test", floor(lean)?)];

        println!("{} {}: {} mutants", subject.name, subject.crates[0].1, verdicts.len());
        println!("  impish {:.1} s, peak memory {} MB", run.seconds, run.peak_bytes / 1_000_000);
        let stages = STAGES.map(|(key, name)| {
            let lines = run
                .stderr
                .lines()
                .filter_map(|line| line.strip_prefix("timing: ")?.strip_prefix(key));
            format!("{name} {:.1}", lines.filter_map(|n| n.trim().parse::<f64>().ok()).sum::<f64>())
        });
        println!("    {}", stages.join(", "));
        for (name, floor) in floors {
            println!("  {name} {floor:.1} s: ours is {:.1} times that", run.seconds / floor);
        }
        Ok((run.seconds, verdicts))
    }

    fn lay_out(&self, subject: &Subject, is_tagged: bool) -> Result<PathBuf> {
        let project =
            self.folder.join(if is_tagged { "tagged" } else { "plain" }).join(subject.name);
        subject.lay_out(
            self.tools,
            &project,
            is_tagged.then(|| root().join("impish")).as_deref(),
        )?;
        Ok(project)
    }

    /// Exit 1 is an ordinary result: some of these crates' tests kill nothing.
    fn impish(&self, project: &Path, arguments: &[&str]) -> Result<Measured> {
        measure(self.within(self.tools.command(&self.impish), project).args(arguments))?
            .expect(&[0, 1])
    }

    fn cargo(&self, project: &Path, arguments: &[&str]) -> Result<f64> {
        Ok(measure(self.within(self.tools.cargo(), project).args(arguments))?.expect(&[0])?.seconds)
    }

    fn within(&self, mut command: Command, project: &Path) -> Command {
        for name in ["CARGO_TARGET_DIR", "CARGO_INCREMENTAL", "RUST_BACKTRACE"] {
            command.env_remove(name);
        }
        command.current_dir(project);
        command
    }

    /// Without debug information, as impish builds.
    fn tuned(&self, command: Command, project: &Path) -> Command {
        let mut command = self.within(command, project);
        command.envs([("CARGO_PROFILE_DEV_DEBUG", "0"), ("CARGO_PROFILE_TEST_DEBUG", "0")]);
        command
    }
}
