//! `cargo impish suggest`: the clauses that a function's runs bear out.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use camino::Utf8Path;
use cargo_metadata::Edition;
use impish_mir::mir::Span;
use impish_synth::suggest::{Proposals, Suggester, Suggestion};
use impish_workspace::cargo::Crate;
use impish_workspace::scratch::instrumented::{Addition, InstrumentedCopy, Site};
use impish_workspace::source::{Offsets, Source, splice};
use syn::spanned::Spanned;

use super::solving;
use crate::args;
use crate::contract::covers::Coverage;
use crate::model::results::Suggested;
use crate::output::progress::Stages;
use crate::project::Project;
use crate::project::edits::{self, Edits};
use crate::project::finding::{Finding, Findings, Id, Location, bad_argument};
use crate::project::manifest::{self, Origin, Use};

/// A few functions that can't be proved must not use up the time of the rest.
const PROOFS_IN_TIME: u32 = 20;

pub(crate) fn run(
    project: &Project,
    options: &args::Suggest,
    findings: &mut Findings,
) -> Result<Suggested> {
    let cargo = &project.cargo;
    let stages = Stages::start(false);
    let solver = solving::solver(&options.solving)?;
    let origin = Origin::given(&options.source)?;
    let lock = stages.lock(cargo)?;
    let coverage = Coverage::of(project, findings)?;
    let mut instrumented = InstrumentedCopy::open(cargo, &lock, "suggest")?;
    let mutants = impish_mutate::discover::list_mutants(
        instrumented.place(),
        &cargo.packages,
        Default::default(),
    )?;
    let mut in_the_copy = Edits::default();
    let copy = instrumented.cargo(cargo)?;
    let source = origin.clone().map(Origin::absolute);
    manifest::add_dependency(&copy, &cargo.packages, Use::Clauses, source, &mut in_the_copy)?;
    in_the_copy.apply_in_a_copy(&lock)?;

    let mut copy = instrumented.cargo(cargo)?.unlocked();
    // Macros and build scripts are built once, and a build from nothing is faster without it.
    copy.variables.push(("CARGO_PROFILE_DEV_BUILD_OVERRIDE_INCREMENTAL".into(), "false".into()));
    manifest::drop_benchmark_dependencies(&copy, &mut instrumented)?;
    let named = &options.functions;
    let is_wanted =
        |at: &Span| coverage.as_ref().is_none_or(|it| it.primitives_at(at).next().is_some());
    let (jobs, time) = (project.jobs(options.jobs), options.time.min(solving::LONGEST));
    let suggester = Suggester {
        cargo: &copy,
        lock: &lock,
        solver: &solver,
        mutants: &mutants,
        named,
        is_wanted: &is_wanted,
        time: time.into(),
        time_for_a_proof: time / PROOFS_IN_TIME,
        jobs,
        observer: &stages,
    };
    let mut functions = Vec::new();
    let mut additions = Vec::new();
    let mut packages = Vec::new();
    for of in copy.crates()? {
        let prelude = Vec::from_iter(prelude(of, copy.root_file(of), &instrumented)?);
        let found = suggester.suggest(&mut instrumented, of, &prelude)?;
        let attributes = Vec::from_iter(found.iter().flat_map(attributes));
        if !attributes.is_empty() {
            packages.push(of.package.name.to_string());
            additions.extend(prelude.into_iter().chain(attributes));
        }
        functions.extend(found.into_iter().map(|it| (of.package.name.to_string(), it)));
    }
    if suggester.time.get().is_zero() {
        let late = Finding::new(
            Id::LeftOut,
            "the time ran out, so some clauses are neither ranked nor proved",
        );
        findings.push(late.help("raise --time, or name fewer functions"));
    }
    findings.extend(Finding::refused_writes("a generated call", instrumented.policy().refused()));
    if let Some(name) =
        named.iter().find(|name| functions.iter().all(|it| !it.1.picked_by.contains(name)))
    {
        let help = "give the end of a function's path, such as `total` or `Cart::total`";
        bail!(bad_argument(format!("there is no function `{name}`"), help));
    }
    let none = Finding::new(Id::NothingToJudge, "there is no function to suggest clauses for");
    ensure!(!functions.is_empty(), none.help("name the functions, or cover them in the Contract"));
    let has_run = functions.iter().any(|it| it.1.outcome.is_ok());
    findings
        .extend(functions.iter().filter_map(|(_, it)| not_run(it, has_run && named.is_empty())));

    let mut edited = None;
    if options.apply && !additions.is_empty() {
        let mut edits = Edits::default();
        manifest::add_dependency(cargo, &packages, Use::Clauses, origin, &mut edits)?;
        insert(project, &instrumented, additions, &mut edits)?;
        edits.format(project);
        let done = edited.insert(edits.finish(project, false)?);
        findings.extend(manifest::update_lockfile(project, done));
    }
    Ok(Suggested { functions, edited })
}

/// Before edition 2018, the macros' code finds our crate only at the root.
fn prelude(
    of: Crate<'_>,
    root: &Utf8Path,
    instrumented: &InstrumentedCopy,
) -> Result<Option<Addition>> {
    let text = instrumented.original(root)?;
    let is_needed = of.target.edition == Edition::E2015 && !text.contains("extern crate impish");
    let file = Source::new(&text).parse().ok().filter(|_| is_needed);
    let site = file.and_then(|it| Some(Site::At(it.items.first()?.span().start().into())));
    Ok(site.map(|site| Addition {
        file: root.to_owned(),
        site,
        code: "extern crate impish;".into(),
    }))
}

fn attributes(Suggestion { at, outcome, .. }: &Suggestion) -> impl Iterator<Item = Addition> {
    outcome.iter().flat_map(move |Proposals { place, clauses, .. }| {
        clauses.iter().map(move |it| Addition {
            file: (*at.file).into(),
            site: Site::At(*place),
            code: it.attribute(),
        })
    })
}

/// Each goes on a line of its own, above the item at its place.
fn insert(
    project: &Project,
    instrumented: &InstrumentedCopy,
    additions: Vec<Addition>,
    edits: &mut Edits,
) -> Result<()> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for Addition { file, site, code } in additions {
        if let Site::At(at) = site {
            by_file.entry(file).or_default().push((at, code));
        }
    }
    for (file, mut placed) in by_file {
        // A library and a program may share a file.
        let mut seen = BTreeSet::new();
        placed.retain(|it| seen.insert(it.clone()));
        placed.sort_by_key(|&(at, _)| at);
        let text =
            edits.as_read(&project.workspace().join(&file), instrumented.original(&file)?)?;
        let (offsets, ending) = (Offsets::new(text), edits::line_ending(text));
        let insertions = placed.into_iter().map(|(at, code)| {
            let at = offsets.of(at);
            let before = text[..at].rsplit(['\n', '\u{feff}']).next().unwrap_or_default();
            (at..at, if before.trim().is_empty() { code + ending + before } else { code + " " })
        });
        *text = splice(text, insertions).text;
    }
    Ok(())
}

/// It is only a warning among many functions that weren't asked for by name.
fn not_run(
    Suggestion { name, at, outcome, .. }: &Suggestion,
    is_one_of_many: bool,
) -> Option<Finding> {
    let id = if is_one_of_many { Id::LeftOut } else { Id::Unsearched };
    let finding =
        Finding::new(id, format!("nothing is suggested for {name}: {}", outcome.as_ref().err()?));
    Some(finding.at(Location::from(at)))
}
