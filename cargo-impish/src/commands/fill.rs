//! `cargo impish fill`: expressions for the holes, which pass the tests that reach them.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use impish_synth::fill::{Filler, Filling, Fits, Hole};
use impish_workspace::scratch::instrumented::InstrumentedCopy;
use impish_workspace::source::{Offsets, splice, written};

use crate::args;
use crate::contract::holes;
use crate::model::results::Filled;
use crate::output::progress::Stages;
use crate::project::Project;
use crate::project::edits::Edits;
use crate::project::finding::{Finding, Findings, Id, Location, counted};

pub(crate) fn run(
    project: &Project,
    options: &args::Fill,
    findings: &mut Findings,
) -> Result<Filled> {
    let cargo = &project.cargo;
    let stages = Stages::start(false);
    let lock = stages.lock(cargo)?;
    let mut instrumented = InstrumentedCopy::open(cargo, &lock, "fill")?;
    let read =
        |file: &camino::Utf8Path| instrumented.original(&project.locate(file, None).file).ok();
    let files =
        cargo.crates()?.into_iter().flat_map(|it| written::files(&it.target.src_path, &read));
    let files = BTreeMap::from_iter(files.filter(|it| it.0.starts_with(project.workspace())));
    let holes = Vec::from_iter(
        files.into_iter().flat_map(|(file, tokens)| holes::in_file(project, &file, tokens)),
    );
    let help = "write `impish::hole!()` where an expression is missing, in a library or a program";
    let none = Finding::new(Id::NothingToJudge, "there is no hole to fill").help(help);
    ensure!(!holes.is_empty(), none);

    let copy = instrumented.cargo(cargo)?;
    let jobs = project.jobs(options.jobs);
    let filler =
        Filler { cargo: &copy, holes: &holes, jobs, budget: options.time, observer: &stages };
    let fillings = filler.fill(&mut instrumented).map_err(with_a_hint)?;
    findings.extend(Finding::refused_writes("a candidate", instrumented.policy().refused()));
    for (hole, filling) in holes.iter().zip(&fillings) {
        findings.extend(finding(filling, options).map(|it| it.at(Location::from(hole))));
    }
    let mut edited = None;
    if options.apply && fillings.iter().any(|it| it.best().is_some()) {
        if let Some(test) = filler.confirm(&mut instrumented, &fillings)? {
            let message = format!("{} fails once the best candidates stand in the text", test.name);
            let help = "no file was changed; run this without --apply, and choose by hand";
            bail!(Finding::new(Id::Failure, message).help(help));
        }
        let mut edits = Edits::default();
        let found = holes.iter().zip(&fillings).filter_map(|(hole, it)| Some((hole, it.best()?)));
        for of_file in Vec::from_iter(found).chunk_by(|(a, _), (b, _)| a.file == b.file) {
            let file = &of_file[0].0.file;
            let text =
                edits.as_read(&project.workspace().join(file), instrumented.original(file)?)?;
            let offsets = Offsets::new(text);
            let bytes = |hole: &Hole| offsets.of(hole.span.start)..offsets.of(hole.span.end);
            *text = splice(text, of_file.iter().map(|&(hole, code)| (bytes(hole), code))).text;
        }
        edits.format(project);
        edited = Some(edits.finish(project, false)?);
    }
    Ok(Filled { holes: holes.into_iter().zip(fillings).collect(), edited })
}

/// The compiler's own advice is about code of ours.
fn with_a_hint(error: anyhow::Error) -> anyhow::Error {
    let finding = Finding::from(error);
    if finding.output.as_ref().is_some_and(|it| it.contains("__impish_hole")) {
        finding.help("where the type of a hole isn't clear, write it in the brackets: `impish::hole!(u64)`").into()
    } else {
        finding.into()
    }
}

fn finding(filling: &Filling, options: &args::Fill) -> Option<Finding> {
    let (message, help) = match filling {
        Filling::Found(Fits { candidates, .. }) => {
            let several = Finding::new(Id::SeveralFit, "more than one expression fits this hole");
            let several = several.help("a test that tells them apart is missing");
            return (candidates.len() > 1).then_some(several);
        }
        Filling::Unbuilt => (
            "no library or program of this build compiles this hole",
            "turn its features on; a hole in a test isn't filled",
        ),
        Filling::AtCompileTime => (
            "this hole is in a constant or a `const fn`",
            "move it into a function that isn't `const` until it is filled",
        ),
        Filling::Unreached => (
            "no test reaches this hole",
            "write a test, or give its function an #[impish::example(…)]; doctests don't count",
        ),
        Filling::Blocked => (
            "no test judges this hole: none reaches it, or each runs into another too",
            "give it a test of its own",
        ),
        Filling::Missed { tried, strictest, is_out_of_time } => {
            let tried = counted(*tried, "expression");
            let doubt = strictest.iter().map(|test| format!(", or see that {test} can pass"));
            let help =
                format!("write a part of the expression yourself{}", String::from_iter(doubt));
            if !is_out_of_time {
                let message = format!("none of {tried} fits this hole");
                return Some(Finding::new(Id::NothingFits, message).help(help));
            }
            let time = humantime::format_duration(options.time);
            let message = format!(
                "the search for this hole ran out of time: none of {tried} fitted in {time}"
            );
            let help = format!("give it longer with --time, {help}");
            return Some(Finding::new(Id::Unsearched, message).help(help));
        }
    };
    Some(Finding::new(Id::Unsearched, message).help(help))
}
