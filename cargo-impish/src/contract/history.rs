//! The Contract as earlier revisions had it. Their slips are no longer anyone's to mend.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use impish_format::{CONTRACT_FOLDER, Number, Obligation, PrimitiveName, Readme};
use impish_workspace::process::TempFolder;
use impish_workspace::scratch::Revision;

use super::Contract;
use crate::project::Project;
use crate::project::git::{Base, Checkout};

pub(crate) fn at(project: &Project, base: &Base<'_>) -> Result<Contract> {
    let root = root_in(project, base);
    let mut primitives = BTreeMap::new();
    for file in base.files_in(&root.join(CONTRACT_FOLDER))? {
        if let Some((_, name)) = as_readme(&file).filter(|(found, _)| *found == root) {
            primitives.insert(name, Readme::parse(base.read_listed(&file)?.as_bytes()));
        }
    }
    Ok(Contract { primitives, is_sound: true, ..Contract::default() })
}

/// Every number that a primitive has had up to the base, with its last wording.
pub(crate) fn ever_declared(
    project: &Project,
    base: &Base<'_>,
    name: &PrimitiveName,
) -> Result<BTreeMap<Number, Obligation>> {
    let versions = base.versions(&root_in(project, base).join(name.readme_path()))?;
    Ok(versions.iter().flat_map(|text| Readme::parse(text.as_bytes()).obligations).collect())
}

/// The same numbers, and those of every other branch that this clone knows.
pub(crate) fn numbers_on_any_branch(
    project: &Project,
    base: &Base<'_>,
    name: &PrimitiveName,
) -> Result<BTreeSet<Number>> {
    let others = base.versions_elsewhere(&project.root.join(name.readme_path()))?;
    let others = others.iter().flat_map(|text| Readme::parse(text.as_bytes()).obligations);
    Ok(others.chain(ever_declared(project, base, name)?).map(|(number, _)| number).collect())
}

/// A copy of the workspace in `folder`, with the files of a checkout in it.
pub(crate) fn revision(
    project: &Project,
    checkout: &Checkout,
    folder: &TempFolder,
) -> Result<Revision> {
    let revision = Revision::open(&project.cargo, folder)?;
    // A file may have become a folder, or the other way round.
    for (file, _) in checkout.files.iter().filter(|(_, written)| written.is_none()) {
        revision.put(file, None)?;
    }
    for (file, written) in checkout.files.iter().filter(|(_, written)| written.is_some()) {
        revision.put(file, written.as_deref())?;
    }
    Ok(revision)
}

/// A Contract that has moved with its package is still the same Contract.
pub(crate) fn root_in(project: &Project, base: &Base<'_>) -> Utf8PathBuf {
    let had_contract = |root: &Utf8Path| {
        base.files_in(&root.join(CONTRACT_FOLDER)).is_ok_and(|old| !old.is_empty())
    };
    let origins = base.changed.iter().filter_map(|file| {
        let inside = file.path.strip_prefix(&project.root).ok()?;
        let was = file.was.as_ref()?;
        was.ancestors().find(|origin| origin.join(inside) == *was && *origin != project.root)
    });
    let is_vacated = |origin: &&Utf8Path| {
        let files = base.files_in(&origin.join(CONTRACT_FOLDER)).unwrap_or_default();
        let mut readmes = files.iter().filter(|file| as_readme(file).is_some()).peekable();
        readmes.peek().is_some() && !readmes.any(|file| file.exists())
    };
    let origin = BTreeSet::from_iter(origins).into_iter().find(is_vacated);
    origin.filter(|_| !had_contract(&project.root)).unwrap_or(&project.root).to_owned()
}

/// The root and the primitive, if the path is that of a README.
fn as_readme(file: &Utf8Path) -> Option<(&Utf8Path, PrimitiveName)> {
    let name = PrimitiveName::new(file.parent()?.file_name()?)?;
    file.ends_with(name.readme_path()).then_some((file.ancestors().nth(3)?, name))
}
