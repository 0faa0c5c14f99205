//! `cargo impish compat`: does each changed function behave as it did?

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use impish_mir::mir::Span;
use impish_verify::equivalence::{Comparison, Compatibility, OfTheOldVersion, Scope};
use impish_verify::prove::Prover;
use impish_workspace::cargo::{Cargo, Crate};
use impish_workspace::scratch::instrumented::InstrumentedCopy;
use impish_workspace::scratch::{Fingerprint, Lock};

use super::{last_run, solving};
use crate::args;
use crate::contract::covers::Coverage;
use crate::model::results::{ComparedFunction, Compatible, Sources};
use crate::output::progress::Stages;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id, Location, bad_argument};
use crate::project::git::Base;

/// A finding's help names this many obligations at most. The result lists them all.
const NAMED: usize = 6;

pub(crate) fn run(
    project: &Project,
    options: &args::Compat,
    findings: &mut Findings,
) -> Result<Compatible> {
    let cargo = &project.cargo;
    let stages = Stages::start(false);
    let lock = stages.lock(cargo)?;
    let store = cargo.own_folder().join("compat");
    let solver = solving::solver_with_a_log(&options.solving, &store)?;
    let coverage = Coverage::of(project, findings)?;
    let fingerprint = Fingerprint::take(cargo)?.contents;
    let (mut old_instrumented, old_name) = old_copy(project, options, &lock)?;
    let mut new_instrumented = InstrumentedCopy::open(cargo, &lock, "compat-new")?;
    let old = old_instrumented.cargo(cargo).context(OfTheOldVersion).map_err(blame)?;
    let new = new_instrumented.cargo(cargo)?;
    let jobs = project.jobs(options.jobs);
    let prover = Prover { cargo, lock: &lock, solver: &solver, jobs, observer: &stages };
    // Nothing can cover a file that is gone.
    let is_wanted = |at: &Span| {
        coverage.as_ref().is_none_or(|it| it.primitives_at(at).next().is_some())
            || !project.workspace().join(&*at.file).exists()
    };
    let scope =
        Scope { named: &options.functions, renames: &options.new_function, is_wanted: &is_wanted };
    let mut all =
        Compatible { old: old_name, solver: solver.version.clone(), ..Default::default() };
    let mut matched = Vec::new();
    for (was, is) in counterparts(&old, &new)? {
        let sides = [(&old, was, &mut old_instrumented), (&new, is, &mut new_instrumented)];
        let compared = prover.compare(sides, &scope).map_err(blame)?;
        let ([old_hash, new_hash], package) = (compared.hashes, is.package.name.to_string());
        all.functions.extend(compared.comparisons.into_iter().map(|comparison| {
            let tags = coverage.iter().flat_map(|it| it.primitives_at(&comparison.at)).flatten();
            let obligations = tags.cloned().collect();
            ComparedFunction { package: package.clone(), comparison, obligations }
        }));
        all.crates.push(Sources { package, target: is.target.name.clone(), old_hash, new_hash });
        all.unchanged.extend(compared.unchanged);
        matched.extend(compared.matched);
    }
    let refused = &old_instrumented.policy().refused() | &new_instrumented.policy().refused();
    findings.extend(Finding::refused_writes("a generated call", refused));
    let asked =
        options.functions.iter().chain(options.new_function.iter().flat_map(|it| [&it.0, &it.1]));
    if let Some(name) = asked.into_iter().find(|it| !matched.contains(it)) {
        let help = "give the end of a function's path, such as `total` or `Cart::total`; a new function has no old version";
        bail!(bad_argument(format!("there is no function `{name}` to compare"), help));
    }
    let message = "the two versions have no function in common that is to be compared";
    let nothing = Finding::new(Id::NothingToJudge, message)
        .help("name the functions, or cover them in the Contract");
    ensure!(!all.functions.is_empty() || !all.unchanged.is_empty(), nothing);
    findings.extend(all.functions.iter().filter_map(|it| finding(it, options.strict)));
    if let Some(coverage) = coverage.as_ref().filter(|_| options.functions.is_empty()) {
        let tags = compatible_tags(&all, coverage);
        last_run::keep_compatible(project, &last_run::Compatible { fingerprint, tags })?;
    }
    Ok(all)
}

/// Of each primitive that covers a function with an old version, and none that isn't proved compatible.
fn compatible_tags(all: &Compatible, coverage: &Coverage<'_>) -> Vec<String> {
    let (mut good, mut doubtful) = (BTreeSet::new(), BTreeSet::new());
    for (_, at) in all.unchanged.iter() {
        good.extend(coverage.primitives_at(at));
    }
    for Comparison { at, verdict, .. } in all.functions.iter().map(|it| &it.comparison) {
        match verdict {
            Compatibility::Proved { .. } => good.extend(coverage.primitives_at(at)),
            // It may be gone, and its old line then says nothing of who covered it.
            Compatibility::Unsupported { .. } => {
                doubtful.extend(coverage.primitives_at(&Span { line: 0, ..at.clone() }))
            }
            _ => doubtful.extend(coverage.primitives_at(at)),
        }
    }
    good.difference(&doubtful).copied().flatten().cloned().collect()
}

fn old_copy(
    project: &Project,
    options: &args::Compat,
    lock: &Lock,
) -> Result<(InstrumentedCopy, String)> {
    const NAME: &str = "compat-old";
    let cargo = &project.cargo;
    let workspace = project.workspace();
    let Some(reference) = &options.base else {
        let folder = options.old.as_deref().unwrap_or(workspace);
        let help = "give --old the folder that holds the old version's Cargo.toml";
        ensure!(
            folder.join("Cargo.toml").is_file(),
            bad_argument(format!("{folder} has no Cargo.toml"), help)
        );
        let root = folder.canonicalize_utf8()?;
        let old = cargo.moved_to(&root, &root).context(OfTheOldVersion).map_err(blame)?;
        return Ok((InstrumentedCopy::open(&old, lock, NAME)?, folder.to_string()));
    };
    let base = Base::find(workspace, reference)?;
    let mut instrumented = InstrumentedCopy::open(cargo, lock, NAME)?;
    let checkout = base.checkout(&[])?;
    for (path, written) in &checkout.files {
        if let Ok(file) = path.strip_prefix(workspace) {
            instrumented
                .replace(file, written.as_ref().map(fs_err::read).transpose()?.as_deref())?;
        }
    }
    Ok((instrumented, reference.clone()))
}

/// Says so, where the fault is the old version's.
fn blame(error: anyhow::Error) -> anyhow::Error {
    if !error.is::<OfTheOldVersion>() {
        return error;
    }
    let found = Finding::from(error);
    let message = format!("in the old version, {}", found.message);
    let help = "compare with a version that builds with this toolchain and these features";
    Finding { message, ..found.help(help) }.into()
}

/// A package or a library may have been renamed, where it is the only one.
fn counterparts<'a>(old: &'a Cargo, new: &'a Cargo) -> Result<Vec<(Crate<'a>, Crate<'a>)>> {
    let was = old.crates().context(OfTheOldVersion).map_err(blame)?;
    let is = new.crates()?;
    let is_alone = old.packages.len() == 1 && new.packages.len() == 1;
    let are_one = |a: &Crate<'_>, b: &Crate<'_>| {
        (is_alone || a.package.name == b.package.name)
            && a.target.is_bin() == b.target.is_bin()
            && (!a.target.is_bin() || a.target.name == b.target.name)
    };
    let paired = |new| Some((*was.iter().find(|old| are_one(old, &new))?, new));
    Ok(is.into_iter().filter_map(paired).collect())
}

fn finding(function: &ComparedFunction, is_strict: bool) -> Option<Finding> {
    let ComparedFunction { comparison, obligations, .. } = function;
    let Comparison { name, at, verdict, .. } = comparison;
    let finding = match verdict {
        Compatibility::Differs { input, old, new } => {
            let help = match obligations.len() {
                0 => "if that is meant, say so in the change".to_owned(),
                1..=NAMED => format!("see whether {} still hold as worded", obligations.join(", ")),
                all => {
                    format!("see whether the {all} obligations that cover it still hold as worded")
                }
            };
            Finding::new(Id::Differs, format!("{name} differs for {input}"))
                .showing(&format!("old: {old}\nnew: {new}"))
                .help(help)
        }
        Compatibility::Unsupported { reason, breaks_callers: true } => {
            Finding::new(Id::Incompatible, format!("the callers of {name} no longer compile"))
                .help(reason)
        }
        Compatibility::Inconclusive { reason, .. } | Compatibility::Unsupported { reason, .. }
            if is_strict =>
        {
            Finding::new(Id::Unproved, format!("{name} isn't proved compatible")).help(reason)
        }
        _ => return None,
    };
    Some(finding.at(Location::from(at)))
}
