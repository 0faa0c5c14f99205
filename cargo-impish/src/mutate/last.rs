//! The last whole run, for `show` and `report`.

use anyhow::{Result, ensure};
use impish_engine::Fingerprint;
use impish_engine::files::write_atomically;
use serde_json::json;

use super::merge::{self, Part};
use super::run::Run;
use crate::finding::{Finding, Findings, Id};
use crate::project::Project;
use crate::render::JSON_VERSION;

const FILE: &str = "last.json";

pub(super) fn keep(project: &Project, run: &Run, findings: &Findings) -> Result<()> {
    if run.shard.is_some() {
        return Ok(());
    }
    let mut document = json!(run);
    (document["version"], document["findings"]) = (json!(JSON_VERSION), json!(findings));
    fs_err::create_dir_all(folder(project))?;
    write_atomically(&folder(project).join(FILE), document.to_string().as_bytes())
}

/// The run, and whether the sources are still those that it judged.
pub(crate) fn read(project: &Project) -> Result<(Part, bool)> {
    let file = folder(project).join(FILE);
    let help = "run `cargo impish mutate` first, or name the JSON of a run";
    ensure!(file.exists(), Finding::new(Id::BadRunFile, "there is no run to show").help(help));
    let part = merge::read(&file)?;
    let is_current = Fingerprint::take(&project.cargo)?.sources == part.run.sources;
    Ok((part, is_current))
}

pub(crate) fn report(project: &Project, findings: &mut Findings) -> Result<Run> {
    let (last, is_current) = read(project)?;
    *findings = last.findings;
    let stale = Finding::new(Id::StaleRun, "the sources or the flags have changed since this run");
    findings.extend((!is_current).then(|| stale.help("run `cargo impish mutate` again")));
    Ok(last.run)
}

/// A workspace may hold several Contracts.
fn folder(project: &Project) -> camino::Utf8PathBuf {
    project.cargo.store().join("last").join(project.locate("", None).file)
}
