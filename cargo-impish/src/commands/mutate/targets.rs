//! The primitives that a run is about, what they cover, and what is exempt.

use std::collections::BTreeMap;

use anyhow::Result;
use impish_format::{PrimitiveName, Readme};
use impish_workspace::scratch::Fingerprint;

use crate::args;
use crate::contract::covers::{Covered, Resolver};
use crate::contract::{Contract, stated_evidence};
use crate::model::obligation::ObligationResult;
use crate::model::run::{PrimitiveResult, Run, Status};
use crate::project::finding::{Finding, Findings, Id};
use crate::project::{Project, config};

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

/// The record before anything has run.
pub(super) fn blank_run(
    project: &Project,
    targets: &[Target<'_>],
    fingerprint: &Fingerprint,
    options: &args::Mutate,
) -> Run {
    let config = &project.config.mutate;
    let primitive = |Target { name, readme, is_passed_over, .. }: &Target<'_>| {
        let obligations = readme.active().map(|obligation| {
            let tag = name.tag(obligation.number);
            let blank = ObligationResult {
                title: obligation.title.clone(),
                must: obligation.must.clone(),
                why: obligation.why.clone(),
                when: obligation.when.as_ref().map(|when| when.value.clone()),
                kind: obligation.kind.name().to_owned(),
                evidence: stated_evidence(obligation).map(str::to_owned),
                line: obligation.line,
                checked: true,
                exempt: config.exemption(&tag).map(str::to_owned),
                ..ObligationResult::default()
            };
            (tag.to_string(), blank)
        });
        let blank = PrimitiveResult {
            readme: project.locate(name.readme_path(), None).file,
            status: if *is_passed_over { Status::PassedOver } else { Status::Judged },
            covers: readme.covers.iter().map(|line| line.value.to_string()).collect(),
            obligations: obligations.collect(),
            ..PrimitiveResult::default()
        };
        (name.to_string(), blank)
    };
    let exempt = config.exempt.iter().map(|(key, why)| (key.clone(), why.get_ref().clone()));
    Run {
        sources: fingerprint.sources.clone(),
        since: options.since.clone(),
        shard: options.run.shard,
        fail_on_survivors: config.fail_on_survivors,
        has_causes: true,
        operators: options.run.operators.unwrap_or(project.config.operators()),
        audit: None,
        exempt: exempt.collect(),
        primitives: targets.iter().map(primitive).collect(),
        amendments: None,
        unfinished: None,
        workspace: project.place_in_repository().to_owned(),
        files: BTreeMap::new(),
    }
}
