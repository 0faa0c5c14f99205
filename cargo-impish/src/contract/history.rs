//! The Contract as earlier revisions had it. Their slips are no longer anyone's to mend.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use impish_format::{CONTRACT_FOLDER, Number, Obligation, PrimitiveName, Readme};

use super::Contract;
use crate::git::Base;
use crate::project::Project;

pub(crate) fn at(project: &Project, base: &Base<'_>) -> Result<Contract> {
    let (root, mut primitives) = (root_in(project, base), BTreeMap::new());
    for file in base.files_in(&root.join(CONTRACT_FOLDER))? {
        if let Some((_, name)) = as_readme(&file).filter(|(found, _)| *found == root) {
            primitives.insert(name, Readme::parse(base.read_listed(&file)?.as_bytes()));
        }
    }
    Ok(Contract { primitives, is_sound: true })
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

/// A Contract that has moved with its package is still the same Contract.
fn root_in(project: &Project, base: &Base<'_>) -> Utf8PathBuf {
    let root_of = |path: &Utf8Path| Some(as_readme(&project.workspace().join(path))?.0.to_owned());
    let arrivals =
        base.changed.iter().filter(|file| root_of(&file.path).as_ref() == Some(&project.root));
    let mut origins = arrivals.filter_map(|file| root_of(file.was.as_ref()?));
    let is_new =
        || base.files_in(&project.root.join(CONTRACT_FOLDER)).is_ok_and(|old| old.is_empty());
    origins
        .find(|origin| *origin != project.root)
        .filter(|_| is_new())
        .unwrap_or(project.root.clone())
}

/// The root and the primitive, if the path is that of a README.
fn as_readme(file: &Utf8Path) -> Option<(&Utf8Path, PrimitiveName)> {
    let name = PrimitiveName::new(file.parent()?.file_name()?)?;
    file.ends_with(name.readme_path()).then_some((file.ancestors().nth(3)?, name))
}
