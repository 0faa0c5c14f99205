//! `cargo impish show`: one obligation, with all that stands behind it.

use anyhow::{Result, bail};
use impish_format::{Tag, TagError};
use impish_mutate::run::Cause;

use super::last_run;
use crate::args;
use crate::contract::Contract;
use crate::contract::inventory::Inventory;
use crate::model::results::{Shown, ShownKills};
use crate::model::run::{Part, Status};
use crate::output::progress::Progress;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id};

/// It judges nothing, so problems elsewhere in the Contract are left to `check`.
pub(crate) fn run(project: &Project, options: &args::Show) -> Result<Shown> {
    let contract = Contract::read(project, &mut Findings::new())?;
    let wrong =
        |error: TagError| Finding::new(Id::BadArgument, error.to_string()).help(error.help());
    let tag: Tag = options.tag.parse().map_err(wrong)?;
    let (_, readme) = contract.primitive(tag.primitive.as_str())?;
    let Some(obligation) = contract.get(&tag) else { bail!(wrong(TagError::Undeclared(tag))) };
    let _progress = Progress::start("building the tests");
    let inventory = Inventory::build(project, &contract, &mut Findings::new())?;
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

fn kills(project: &Project, tag: &Tag) -> Option<ShownKills> {
    let (Part { mut run, .. }, is_current) = last_run::read(project).ok()?;
    let primitive = run.primitives.remove(tag.primitive.as_str())?;
    let tag = tag.to_string();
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
    Some(ShownKills {
        crashes: crashes.map(|(name, _)| name.clone()).collect(),
        mutants: killed.map(|(name, _)| name.clone()).collect(),
        losses: obligation.losses.clone(),
        accepted: reached.filter_map(|it| Some((it.name.clone(), it.accepted.clone()?))).collect(),
        since: run.since,
        is_current,
    })
}
