//! The last whole run, and what `compat` last found, for `show` and `report`.

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::scratch::Fingerprint;
use impish_workspace::store::checksum;
use serde::{Deserialize, Serialize};

use crate::model::run::{Part, Run};
use crate::model::{JSON_VERSION, levels};
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id};

const FILE: &str = "last.json";
/// It is there only while the last run of the workspace is an audit.
const AUDIT_FILE: &str = "last/audit.json";
const COMPATIBLE_FILE: &str = "compatible.json";

/// The obligations whose covered code behaves as the old version's did.
#[derive(Serialize, Deserialize)]
pub(crate) struct Compatible {
    pub(crate) fingerprint: String,
    pub(crate) tags: Vec<String>,
}

/// It is read back as a [`Part`].
#[derive(Serialize)]
struct Last<'a> {
    #[serde(flatten)]
    run: &'a Run,
    version: u32,
    findings: Findings,
    code: &'a str,
}

pub(super) fn keep(
    project: &Project,
    run: &Run,
    findings: &Findings,
    state: &Fingerprint,
) -> Result<()> {
    if run.shard.is_some() {
        return Ok(());
    }
    // A test may have printed a secret.
    let findings = Vec::from_iter(findings.iter().map(|it| Finding { output: None, ..it.clone() }));
    let audit = project.cargo.own_folder().join(AUDIT_FILE);
    _ = std::fs::remove_file(&audit);
    let file = if run.audit.is_some() { audit } else { path(project, FILE) };
    checksum::write(&file, &Last { run, version: JSON_VERSION, findings, code: &state.code })
}

pub(super) fn is_an_audit(project: &Project) -> bool {
    project.cargo.own_folder().join(AUDIT_FILE).exists()
}

pub(crate) fn keep_compatible(project: &Project, compatible: &Compatible) -> Result<()> {
    checksum::write(&path(project, COMPATIBLE_FILE), compatible)
}

/// Gives each obligation its levels of evidence. What `compat` found counts only while nothing has changed.
pub(super) fn assign_levels(project: &Project, run: &mut Run, now: &Fingerprint) {
    let found = checksum::read::<Compatible>(&path(project, COMPATIBLE_FILE));
    let current = found.filter(|it| it.fingerprint == now.contents && run.sources == now.sources);
    levels::assign(run, &current.map_or(Vec::new(), |it| it.tags));
}

/// The run with its levels of evidence as they are now, and whether the sources are still those that it judged.
pub(crate) fn read(project: &Project) -> Result<(Part, bool)> {
    read_from(project, &path(project, FILE))
}

fn read_from(project: &Project, file: &Utf8Path) -> Result<(Part, bool)> {
    let help = "run `cargo impish mutate` or `audit` first, or name the JSON of a run";
    let none = Finding::new(Id::BadRunFile, "there is no run to show").help(help);
    let mut part = checksum::read::<Part>(file).ok_or(none)?;
    let now = Fingerprint::take(&project.cargo)?;
    assign_levels(project, &mut part.run, &now);
    let is_current = now.sources == part.run.sources;
    Ok((part, is_current))
}

/// The run, if it is of the sources as they are now. It may have had other flags.
pub(crate) fn current(project: &Project) -> Result<Run> {
    let none = Finding::new(Id::BadRunFile, "there is no run to accept anything from");
    let part = checksum::read::<Part>(&path(project, FILE))
        .ok_or(none.help("run `cargo impish mutate` first, without --shard"))?;
    let stale = Finding::new(Id::BadRunFile, "the sources have changed since the last run");
    let is_current = part.code == Some(Fingerprint::take(&project.cargo)?.code);
    ensure!(is_current, stale.help("run `cargo impish mutate` again, and then this"));
    Ok(part.run)
}

pub(crate) fn report(project: &Project, findings: &mut Findings) -> Result<Run> {
    let (command, file) = match is_an_audit(project) {
        true => ("audit", project.cargo.own_folder().join(AUDIT_FILE)),
        false => ("mutate", path(project, FILE)),
    };
    let (last, is_current) = read_from(project, &file)?;
    *findings = last.findings;
    let stale = Finding::new(Id::StaleRun, "the sources or the flags have changed since this run");
    if !is_current {
        findings.push(stale.help(format!("run `cargo impish {command}` again")));
    }
    Ok(last.run)
}

/// A workspace may hold several Contracts.
fn path(project: &Project, name: &str) -> Utf8PathBuf {
    project.cargo.own_folder().join("last").join(project.locate("", None).file).join(name)
}
