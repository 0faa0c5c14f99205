//! The primitives that a run is about, what they cover, and what is exempt.

use anyhow::Result;
use impish_format::{PrimitiveName, Readme};

use crate::config;
use crate::contract::Contract;
use crate::covers::{Covered, Resolver};
use crate::finding::{Finding, Findings, Id};
use crate::project::Project;

pub(super) struct Target<'a> {
    pub(super) name: &'a PrimitiveName,
    pub(super) readme: &'a Readme,
    /// Empty when the primitive is passed over.
    pub(super) covered: Vec<Covered>,
    pub(super) is_named: bool,
    /// Whether all that it promises is exempt or retired, and nobody asked for it by name.
    pub(super) is_passed_over: bool,
}

pub(super) fn choose<'a>(
    project: &Project,
    contract: &'a Contract,
    names: &[String],
    resolver: &mut Resolver<'_>,
    findings: &mut Findings,
) -> Result<Vec<Target<'a>>> {
    check_exemptions(project, contract, findings);
    names.iter().try_for_each(|name| contract.primitive(name).map(drop))?;
    let mut targets = Vec::new();
    for (name, readme) in &contract.primitives {
        let is_named = names.iter().any(|named| named == name.as_str());
        if !is_named && !names.is_empty() {
            continue;
        }
        let is_exempt = readme.active().all(|obligation| {
            project.config.mutate.exemption(&name.tag(obligation.number)).is_some()
        });
        let is_passed_over = is_exempt && (!is_named || readme.covers.is_empty());
        let covered =
            if is_passed_over { Vec::new() } else { resolver.resolve(name, readme, findings) };
        targets.push(Target { name, readme, covered, is_named, is_passed_over });
    }
    Ok(targets)
}

/// An exemption that names nothing would hide the day that something takes its name.
fn check_exemptions(project: &Project, contract: &Contract, findings: &mut Findings) {
    for (key, reason) in &project.config.mutate.exempt {
        let is_primitive =
            PrimitiveName::new(key).is_some_and(|n| contract.primitives.contains_key(&n));
        let (message, help) = if !is_primitive && contract.admit(key).is_err() {
            ("is neither a primitive nor an active obligation", "correct or remove the line")
        } else if reason.get_ref().trim().is_empty() {
            ("has no reason", "say why no mutant can test it")
        } else {
            continue;
        };
        findings.push(
            Finding::new(Id::BrokenConfig, format!("the exemption `{key}` {message}"))
                .at(project.locate(config::FILE, project.config.line_of(reason)))
                .help(help),
        );
    }
}
