//! `cargo impish check`: do the promises and the tests agree?

use anyhow::Result;
use impish_workspace::os::interrupt;
use impish_workspace::process::progress::{Observer, Stage};
use impish_workspace::store::Store;

use super::base_tests;
use crate::args;
use crate::contract::accepted::Accepted;
use crate::contract::affected::Affected;
use crate::contract::amendments::Amendments;
use crate::contract::amendments::tests::{BaseTests, Comparison};
use crate::contract::coverage::Coverage;
use crate::contract::covers::Resolver;
use crate::contract::inventory::Inventory;
use crate::contract::{Contract, history, holes, surface};
use crate::model::results::Checked;
use crate::output::progress::{Progress, Stages};
use crate::project::Project;
use crate::project::finding::{Findings, or_report};
use crate::project::git::Base;

/// A stage that fails doesn't stop the others: every problem is reported in one run.
pub(crate) fn run(
    project: &Project,
    options: &args::Check,
    findings: &mut Findings,
) -> Result<Checked> {
    let base = options.base.as_deref().map(|to| Base::find(project.workspace(), to)).transpose()?;
    let mut contract = Contract::read(project, findings)?;
    let lists = contract.primitives.keys().map(|name| Accepted::read(project, name));
    findings.extend(lists.filter_map(Result::err).map(Into::into));
    let mut resolver = Resolver::new(project);
    let covered = resolver.resolve_all(&contract, findings);
    findings.extend(holes::problems(project, &covered, &mut resolver));
    // What a broken README hides would look deleted.
    let base = base.filter(|_| contract.is_sound);
    let before = base.as_ref().map(|base| history::at(project, base)).transpose()?;
    let mut amendments = None;
    if let (Some(base), Some(before)) = (&base, &before) {
        contract.remember(before);
        amendments = Some(Amendments::since(project, &contract, before, base, &mut resolver)?);
    }
    findings.extend(amendments.iter().flat_map(Amendments::violations));
    let inventory = check_tests(project, &contract, findings);
    interrupt::check()?;
    let inventory = or_report(inventory, findings);
    if let (Some(amendments), Some(base), Some(before)) = (&mut amendments, &base, &before) {
        let built = inventory.as_ref().map(|it| it.by_obligation(&contract)).unwrap_or_default();
        let comparison = Comparison::new(project, before, &contract, base, &built);
        let needs_a_look = amendments.rewords_a_must() || comparison.may_need_a_build();
        let affected = needs_a_look
            .then(|| Affected::since(project, &contract, before.clone(), base, &mut resolver))
            .transpose()?;
        let at_the_base = match affected.as_ref().filter(|it| comparison.needs_a_build(it)) {
            Some(affected) => tests_at_the_base(project, base, affected, findings)?,
            None => None,
        };
        amendments.add(comparison.changes(project, at_the_base.as_ref()));
        if let Some(affected) = &affected {
            amendments.note_unchanged_tests(affected, &built);
        }
    }
    let inventory = inventory.unwrap_or_default();
    let surface = or_report(surface::compare(project, &contract, findings), findings);
    let mut wrote_coverage = false;
    if let Some(surface) = &surface
        && contract.is_sound
    {
        let coverage = Coverage::of(&contract, surface.as_ref());
        if options.write {
            coverage.write(project)?;
            wrote_coverage = true;
        }
        findings.extend(coverage.compare(project));
    }
    let surface = surface.unwrap_or_default();
    Ok(Checked { contract, inventory, amendments, surface, wrote_coverage })
}

fn check_tests(
    project: &Project,
    contract: &Contract,
    findings: &mut Findings,
) -> Result<Inventory> {
    let _progress = Progress::start("building the tests");
    let mut inventory = Inventory::build(project, contract, findings)?;
    findings.append(&mut inventory.untagged);
    findings.extend(inventory.untested(project, contract).into_iter().map(|(_, finding)| finding));
    Ok(inventory)
}

fn tests_at_the_base(
    project: &Project,
    base: &Base<'_>,
    affected: &Affected,
    findings: &mut Findings,
) -> Result<Option<BaseTests>> {
    let stages = Stages::start(false);
    let lock = stages.lock(&project.cargo)?;
    let store = Store::open(&project.cargo, |line| stages.note(line))?;
    stages.stage(Stage::Building, None);
    base_tests::list(project, base, affected, &lock, &store, findings)
}
