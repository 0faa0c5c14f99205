//! Every figure is a ratio to a peer in the same run. `docs/performance.md` gives the method.

mod audit;
mod clauses;
mod everyday;
mod explain;
mod fill;
mod gate;
mod matrix;
mod measure;
mod page;
mod peer;
mod reuse;
mod subject;
mod tags;
mod verify;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use measure::{Measured, measure};
use subject::{LARGE, SUBJECTS, Subject};

use crate::tools::{Profile, Tools, root};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Crates to run, `portable` to time those on that path too, `audit`, `clauses`, `verify`, `explain`, `fill`, `suggest`, `gate`, `tags`, `reuse`, `replay`, `page`, or `everyday` for `check`, a second run and `--since` [default: all]
    names: Vec<String>,
    /// Leave out cargo-mutants, which takes most of the time
    #[arg(long)]
    no_peer: bool,
    /// Run only these parts of `gate`
    #[arg(long, value_delimiter = ',')]
    parts: Vec<gate::Part>,
    /// Use only these crates in `audit`, `gate` and `reuse`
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
            LARGE.name, "portable", "everyday", "clauses", "verify", "explain", "fill", "suggest",
            "gate", "tags", "reuse", "replay", "audit", "page",
        ])
        .collect();
    let is_known = |name: &String| known.contains(&name.as_str());
    ensure!(options.names.iter().all(is_known), "choose among {}", known.join(", "));
    let is_chosen = |name| options.names.is_empty() || options.names.iter().any(|n| n == name);
    let folder = std::env::temp_dir().join("impish-bench");
    let bench = Bench { tools, impish: tools.build_impish(Profile::Release)?, folder };
    let plan = matrix::Plan { with_peer: !options.no_peer, with_portable: is_chosen("portable") };
    let chosen = SUBJECTS.iter().filter(|subject| is_chosen(subject.name));
    let mut mismatches = matrix::run(&bench, chosen, plan)?;
    if is_chosen(LARGE.name) {
        mismatches += matrix::run(&bench, [&LARGE], matrix::Plan { with_portable: false, ..plan })?;
    }
    if is_chosen("everyday") {
        everyday::run(&bench)?;
    }
    let is_wanted = |it: &&Subject| {
        options.crates.is_empty() || options.crates.iter().any(|name| name == it.name)
    };
    if is_chosen("audit") {
        for subject in SUBJECTS.iter().chain([&LARGE]).filter(is_wanted) {
            mismatches += audit::run(&bench, subject, !options.no_peer)?;
        }
    }
    if is_chosen("reuse") {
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
    if is_chosen("page") {
        page::run(&bench)?;
    }
    ensure!(mismatches == 0, "{mismatches} verdicts differ from cargo-mutants'");
    Ok(())
}

impl Bench<'_> {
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
