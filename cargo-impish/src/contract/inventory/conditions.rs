//! The `when` fields: which obligations this build doesn't check.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use impish_format::Tag;
use impish_workspace::cargo::{TargetName, TestBinary, Truth};

use crate::contract::Contract;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id};

pub(super) fn unchecked(
    project: &Project,
    contract: &Contract,
    binaries: &[TestBinary],
    findings: &mut Findings,
) -> Result<BTreeSet<Tag>> {
    let conditional =
        contract.active().filter_map(|(tag, found)| Some((tag, found.when.as_ref()?)));
    let conditional: Vec<_> = conditional.collect();
    if conditional.is_empty() {
        return Ok(BTreeSet::new());
    }
    let predicates = BTreeSet::from_iter(conditional.iter().map(|(_, when)| when.value.as_str()));
    let predicates = Vec::from_iter(predicates);
    let binaries =
        Vec::from_iter(binaries.iter().filter(|it| it.target != TargetName::Doc).cloned());
    let truths = project.cargo.evaluate(&predicates, &binaries)?;
    let truths: BTreeMap<_, _> = predicates.into_iter().zip(truths).collect();
    let mut unchecked = BTreeSet::new();
    for (tag, when) in conditional {
        let (id, why, help) = match &truths[when.value.as_str()] {
            Truth::Holds => continue,
            Truth::Fails => {
                unchecked.insert(tag);
                continue;
            }
            Truth::Unknown(why) => (
                Id::UnknownCondition,
                why,
                "see that some build sets it, or no build checks this promise",
            ),
            Truth::Wrong(why) => (
                Id::BrokenReadme,
                why,
                "write one `cfg` predicate, such as windows or feature = \"serde\", in names that exist",
            ),
        };
        findings.push(
            Finding::new(id, format!("{tag}: `when` is `{}`: {why}", when.value))
                .at(project.locate(tag.primitive.readme_path(), when.line))
                .help(help),
        );
        unchecked.insert(tag);
    }
    Ok(unchecked)
}
