//! `cargo impish verify`: each clause, proved for every input or not.

use std::time::SystemTime;

use anyhow::{Result, ensure};
use cargo_metadata::Package;
use impish_verify::prove::{GoalResult, Judged, Prover, Subject, Verdict};

use super::solving;
use crate::args;
use crate::contract::proofs;
use crate::model::results::Verified;
use crate::output::progress::Stages;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id, Location};

pub(crate) fn run(
    project: &Project,
    options: &args::Verify,
    findings: &mut Findings,
) -> Result<Verified> {
    let (cargo, start) = (&project.cargo, SystemTime::now());
    let solver = solving::solver(&options.solving)?;
    let stages = Stages::start(false);
    let lock = stages.lock(cargo)?;
    let jobs = project.jobs(options.jobs);
    let prover = Prover { cargo, lock: &lock, solver: &solver, jobs, observer: &stages };
    let mut verified = Verified { solver: solver.version.clone(), ..Verified::default() };
    let (crates, mut records) = (cargo.crates()?, Vec::new());
    for crates in crates.chunk_by(|a, b| a.package.id == b.package.id) {
        let (package, mut all) = (crates[0].package, Judged::default());
        if options.filter.is_none() && !may_have_clauses(package) {
            continue;
        }
        for &each in crates {
            let Some(judged) = prover.judge(each, options.filter.as_deref())? else { continue };
            all.subjects.extend(judged.subjects);
            all.files.extend(judged.files);
            all.variables.extend(judged.variables);
        }
        if options.write {
            records.push((package, proofs::record(project, package, &all, &solver, start)?));
        }
        verified.packages.push((package.name.to_string(), all.subjects));
    }
    verified.wrote = proofs::write(project, records)?;
    ensure!(verified.subjects().next().is_some(), nothing(options.filter.as_deref()));
    for subject in verified.subjects() {
        findings
            .extend(subject.goals.iter().filter_map(|goal| finding(subject, goal, options.strict)));
    }
    // Each goal of a refused theory gives the same finding.
    findings.dedup_by(|a, b| (a.id, &a.message, &a.location) == (b.id, &b.message, &b.location));
    Ok(verified)
}

/// What the test of a theory's goal runs.
pub(crate) fn goal(options: &args::Goal, findings: &mut Findings) -> Result<Verified> {
    let solver = solving::solver(&options.solving)?;
    let subject =
        impish_verify::prove::theory::judge_recorded(&options.name, &options.records, &solver)?;
    findings.extend(subject.goals.iter().filter_map(|goal| finding(&subject, goal, true)));
    Ok(Verified {
        solver: solver.version,
        packages: vec![(String::new(), vec![subject])],
        wrote: Vec::new(),
    })
}

fn may_have_clauses(package: &Package) -> bool {
    package
        .dependencies
        .iter()
        .any(|it| it.name == "impish" && it.kind == cargo_metadata::DependencyKind::Normal)
}

fn nothing(filter: Option<&str>) -> Finding {
    match filter {
        Some(filter) => Finding::new(Id::BadArgument, format!("no function has `{filter}` in its path"))
            .help("name a function of a library or a program, in a module that this build compiles"),
        None => Finding::new(Id::NothingToJudge, "no function has a clause").help(
            "give a function #[impish::ensures(…)], or name one as the filter to prove that it never panics",
        ),
    }
}

fn finding(
    subject: &Subject,
    GoalResult { what, at, verdict, .. }: &GoalResult,
    is_strict: bool,
) -> Option<Finding> {
    let name = &subject.name;
    Some(match verdict {
        Verdict::Proved => return None,
        Verdict::Counterexample { input, outcome } if subject.is_a_goal => {
            let help = if outcome.is_empty() { "mend the goal or the axioms" } else { outcome };
            Finding::new(Id::Counterexample, format!("{name} fails: {input}"))
                .at(Location::from(at))
                .help(help)
        }
        Verdict::Refused { reason, help, at } => {
            Finding::new(Id::BrokenTheory, reason).at(Location::from(at)).help(help)
        }
        Verdict::Counterexample { input, outcome } => Finding::new(
            Id::Counterexample,
            format!("{name}: `{what}` fails for {input}"),
        )
        .at(Location::from(at))
        .showing(outcome)
        .help(
            "mend the function, or rule the input out with a `requires` or its type's `invariant`",
        ),
        Verdict::Unsatisfiable => {
            Finding::new(Id::UnsatisfiableRequires, format!("{name}: no input meets `{what}`"))
                .at(Location::from(at))
                .help("every call would panic: loosen the `requires`")
        }
        Verdict::Unknown { reason, at } if is_strict => {
            Finding::new(Id::Unproved, format!("{name}: `{what}` is unknown"))
                .at(Location::from(at))
                .help(reason)
        }
        Verdict::Unknown { reason, at } if reason.contains(impish_mir::mir::UNRECOGNISED) => {
            Finding::new(Id::UnknownMir, format!("{name} can't be judged: {reason}"))
                .at(Location::from(at))
                .help("update cargo-impish, or use an older toolchain")
        }
        Verdict::Unknown { .. } => return None,
    })
}
