//! The tests that the base's obligations had, as a build of the base lists them.

use anyhow::Result;
use impish_workspace::cargo::libtest;
use impish_workspace::os::{UserError, interrupt};
use impish_workspace::scratch::{Fingerprint, Lock, Scratch};
use impish_workspace::store::{Digest, Store};

use crate::contract::affected::Affected;
use crate::contract::amendments::tests::BaseTests;
use crate::contract::inventory::Inventory;
use crate::contract::test_name::TestName;
use crate::contract::{Contract, history};
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id};
use crate::project::git::Base;

/// The start of the name of each list in the store.
const FILE: &str = "tests-";
const KEPT_LISTS: usize = 4;

/// `None`, with a warning, if the base doesn't build.
pub(super) fn list(
    project: &Project,
    base: &Base<'_>,
    affected: &Affected,
    lock: &Lock,
    store: &Store,
    findings: &mut Findings,
) -> Result<Option<BaseTests>> {
    match stored_or_built(project, base, affected, lock, store) {
        Err(error) if is_the_versions_fault(&error)? => {
            let Finding { message, output, .. } = error.into();
            let message =
                format!("the base doesn't build, so a lost test may go unlisted: {message}");
            let warning = Finding::new(Id::BrokenBase, message)
                .help("only a build shows which tests a glob matched there, or a macro made");
            findings.push(warning.showing(&output.unwrap_or_default()));
            Ok(None)
        }
        result => result.map(Some),
    }
}

fn stored_or_built(
    project: &Project,
    base: &Base<'_>,
    affected: &Affected,
    lock: &Lock,
    store: &Store,
) -> Result<BaseTests> {
    let revision = history::revision(project, &base.checkout(&affected.outside)?, lock.folder())?;
    let root = project.locate(history::root_in(project, base), None).file;
    let old = project.in_copy(&revision, &root)?;
    let key = Digest::of((Fingerprint::take(&old.cargo)?.digest(|_| true), root.as_str()));
    let file = format!("{FILE}{key}");
    if let Some(stored) = store.read(&file) {
        return Ok(stored);
    }
    let ignored = &mut Findings::new();
    let contract = Contract::read(&old, ignored)?;
    let copy = Scratch::open(&old.cargo, lock, "listing")?;
    let doctests = contract.packages_with_doctests(&old);
    let binaries = old.cargo.build_tests_in(copy.place(), &copy.target(), &doctests)?;
    let by_tag = Inventory::take(&old, &contract, &binaries, ignored)?.by_obligation(&contract);
    let mut built = BaseTests { by_tag, all: Default::default() };
    for binary in &binaries {
        built.all.extend(
            libtest::list(binary)?.into_iter().map(|it| TestName::from(&binary.test(it.name))),
        );
    }
    store.write(&file, &built)?;
    store.keep_latest(FILE, KEPT_LISTS)?;
    Ok(built)
}

/// Any other error, such as a full disk, has to stop the run.
pub(super) fn is_the_versions_fault(error: &anyhow::Error) -> Result<bool> {
    interrupt::check()?;
    Ok(error.downcast_ref::<UserError>().is_some_and(|refusal| refusal.is_the_projects_fault)
        || error.downcast_ref::<Finding>().is_some_and(|finding| finding.id != Id::Failure))
}
