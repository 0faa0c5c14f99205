//! `cargo impish verify`: each clause, proved for every input or not.

mod cache;

use std::time::SystemTime;

use anyhow::{Result, ensure};
use cache::{Cache, Inputs};
use cargo_metadata::Package;
use impish_verify::prove::{GoalResult, Judged, Prover, Subject, Verdict};

use super::solving;
use crate::args;
use crate::contract::proofs;
use crate::model::results::Verified;
use crate::output::progress::Stages;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id, Location, bad_argument};

pub(crate) fn run(
    project: &Project,
    options: &args::Verify,
    findings: &mut Findings,
) -> Result<Verified> {
    let cargo = &project.cargo;
    let solver = solving::unexamined(&options.solving)?;
    let stages = Stages::start(false);
    let lock = stages.lock(cargo)?;
    let cache = Cache::open(project, options, &solver)?;
    let mut verified = Verified { solver: solver.version.clone(), ..Verified::default() };
    // What is recorded or logged has to come from this very run.
    match cache.read().filter(|_| !options.write && options.solving.log_solver.is_none()) {
        Some(packages) => verified.packages = packages,
        None => {
            solver.examine()?;
            let jobs = project.jobs(options.jobs);
            let prover = Prover { cargo, lock: &lock, solver: &solver, jobs, observer: &stages };
            let inputs = judge(project, options, prover, &mut verified)?;
            if !solver.has_misbehaved() {
                cache.write(project, inputs, &verified.packages)?;
            }
        }
    }
    ensure!(verified.subjects().next().is_some(), nothing(options.filter.as_deref()));
    for subject in verified.subjects() {
        findings
            .extend(subject.goals.iter().filter_map(|goal| finding(subject, goal, options.strict)));
    }
    // Each goal of a refused theory gives the same finding.
    findings.dedup_by(|a, b| (a.id, &a.message, &a.location) == (b.id, &b.message, &b.location));
    Ok(verified)
}

fn judge(
    project: &Project,
    options: &args::Verify,
    prover: Prover<'_>,
    verified: &mut Verified,
) -> Result<Inputs> {
    let start = SystemTime::now();
    let (mut records, mut inputs) = (Vec::new(), Inputs::default());
    for crates in project.cargo.crates()?.chunk_by(|a, b| a.package.id == b.package.id) {
        let package = crates[0].package;
        let mut all = Judged::default();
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
            records.push((package, proofs::record(project, package, &all, prover.solver, start)?));
        }
        verified.packages.push((package.name.to_string(), all.subjects));
        inputs.files.extend(all.files);
        inputs.variables.extend(all.variables);
    }
    verified.wrote = proofs::write(project, records)?;
    Ok(inputs)
}

/// What the test of a theory's goal runs.
pub(crate) fn goal(options: &args::Goal, findings: &mut Findings) -> Result<Verified> {
    let solver = solving::solver(&options.solving)?;
    let subject =
        impish_verify::prove::theory::judge_recorded(&options.name, &options.records, &solver)?;
    findings.extend(subject.goals.iter().filter_map(|goal| finding(&subject, goal, true)));
    let packages = vec![(String::new(), vec![subject])];
    Ok(Verified { solver: solver.version, packages, wrote: Vec::new() })
}

fn may_have_clauses(package: &Package) -> bool {
    let mut dependencies = package.dependencies.iter();
    dependencies.any(|it| it.name == "impish" && it.kind == cargo_metadata::DependencyKind::Normal)
}

fn nothing(filter: Option<&str>) -> Finding {
    match filter {
        Some(filter) => bad_argument(format!("no function has `{filter}` in its path"), "name a function of a library or a program, in a module that this build compiles"),
        None => Finding::new(Id::NothingToJudge, "no function has a clause").help(
            "give a function #[impish::ensures(…)], or name one as the filter to prove that it never panics",
        ),
    }
}

fn finding(subject: &Subject, goal: &GoalResult, is_strict: bool) -> Option<Finding> {
    let (name, what) = (&subject.name, &goal.what);
    let finding = match &goal.verdict {
        Verdict::Counterexample { input, outcome } if subject.is_a_goal => {
            let help = if outcome.is_empty() { "mend the goal or the axioms" } else { outcome };
            Finding::new(Id::Counterexample, format!("{name} fails: {input}")).help(help)
        }
        Verdict::Refused { reason, help, .. } => Finding::new(Id::BrokenTheory, reason).help(help),
        Verdict::Counterexample { input, outcome } => {
            let help = "mend the function, or rule the input out with a `requires` or its type's `invariant`";
            let message = format!("{name}: `{what}` fails for {input}");
            Finding::new(Id::Counterexample, message).showing(outcome).help(help)
        }
        Verdict::Unsatisfiable => {
            Finding::new(Id::UnsatisfiableRequires, format!("{name}: no input meets `{what}`"))
                .help("every call would panic: loosen the `requires`")
        }
        Verdict::Unknown { reason, .. } if is_strict => {
            Finding::new(Id::Unproved, format!("{name}: `{what}` is unknown")).help(reason)
        }
        Verdict::Unknown { reason, .. } if reason.contains(impish_mir::mir::UNRECOGNISED) => {
            Finding::new(Id::UnknownMir, format!("{name} can't be judged: {reason}"))
                .help("update cargo-impish, or use an older toolchain")
        }
        Verdict::Proved | Verdict::Unknown { .. } => return None,
    };
    let at = match &goal.verdict {
        Verdict::Refused { at, .. } | Verdict::Unknown { at, .. } => at,
        _ => &goal.at,
    };
    Some(finding.at(Location::from(at)))
}
