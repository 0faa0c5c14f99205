//! `cargo impish show`: one obligation, with all that stands behind it.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use impish_engine::lab::Cause;
use impish_format::{Obligation, Tag, TagError};

use crate::args;
use crate::clauses::Clause;
use crate::contract::Contract;
use crate::finding::{Finding, Findings, Id, Location};
use crate::inventory::{Inventory, Test};
use crate::mutate::last;
use crate::mutate::merge::Part;
use crate::mutate::run::{Loss, Status};
use crate::progress::Progress;
use crate::project::Project;

pub(crate) struct Shown {
    pub(crate) tag: Tag,
    pub(crate) obligation: Obligation,
    pub(crate) location: Location,
    pub(crate) is_checked: bool,
    pub(crate) tests: Vec<Test>,
    pub(crate) clauses: Vec<Clause>,
    pub(crate) covers: Vec<String>,
    /// `None` if the last run of `mutate` didn't judge it.
    pub(crate) kills: Option<Kills>,
}

#[derive(serde::Serialize)]
pub(crate) struct Kills {
    pub(crate) mutants: Vec<String>,
    /// Those of them that its tests only crash on.
    pub(crate) crashes: Vec<String>,
    pub(crate) losses: Vec<Loss>,
    /// The accepted survivors that its tests reach, each with its reason.
    pub(crate) accepted: BTreeMap<String, String>,
    /// The reference, if that run tried only what had changed.
    pub(crate) since: Option<String>,
    /// Whether the sources are still those of that run.
    #[serde(rename = "current")]
    pub(crate) is_current: bool,
}

/// It judges nothing, so problems elsewhere in the Contract are left to `check`.
pub(crate) fn run(project: &Project, options: &args::Show) -> Result<Shown> {
    let contract = Contract::read(project, &mut Findings::new())?;
    let wrong =
        |error: TagError| Finding::new(Id::BadArgument, error.to_string()).help(error.help());
    let tag: Tag = options.tag.parse().map_err(wrong)?;
    let (_, readme) = contract.primitive(tag.primitive.as_str())?;
    let Some(obligation) = contract.get(&tag) else { bail!(wrong(TagError::Undeclared(tag))) };
    let _progress = Progress::start("building the tests");
    let binaries = project.cargo.build_tests()?;
    let inventory = Inventory::take(project, &contract, &binaries, &mut Findings::new())?;
    Ok(Shown {
        obligation: obligation.clone(),
        location: project.locate(tag.primitive.readme_path(), obligation.line),
        is_checked: !inventory.unchecked.contains(&tag),
        tests: inventory.tests_of(&tag).cloned().collect(),
        clauses: inventory.clauses_of(&tag).to_vec(),
        covers: readme.covers.iter().map(|line| line.value.to_string()).collect(),
        kills: kills(project, &tag),
        tag,
    })
}

fn kills(project: &Project, tag: &Tag) -> Option<Kills> {
    let (Part { mut run, .. }, is_current) = last::read(project).ok()?;
    let (primitive, tag) = (run.primitives.remove(tag.primitive.as_str())?, tag.to_string());
    let obligation = primitive.obligations.get(&tag)?;
    if primitive.status != Status::Judged && obligation.losses.is_empty() {
        return None;
    }
    let found = obligation.search.iter().filter_map(|it| Some((it.killed.as_ref()?, it.cause)));
    let killed = primitive.mutants.iter().filter(|mutant| mutant.killed_by.contains(&tag));
    let killed = killed.map(|it| (&it.name, it.causes().get(tag.as_str()).copied())).chain(found);
    let crashes = killed.clone().filter(|&(_, cause)| cause == Some(Cause::Crash));
    let reached =
        primitive.mutants.iter().filter(|it| it.reached_by.iter().all(|by| by.contains(&tag)));
    Some(Kills {
        crashes: crashes.map(|(name, _)| name.clone()).collect(),
        mutants: killed.map(|(name, _)| name.clone()).collect(),
        losses: obligation.losses.clone(),
        accepted: reached.filter_map(|it| Some((it.name.clone(), it.accepted.clone()?))).collect(),
        since: run.since,
        is_current,
    })
}
