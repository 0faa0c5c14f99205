//! `cargo impish fill`: expressions for the holes, which pass the tests that reach them.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use impish_synth::fill::{Filler, Filling, Fits};
use impish_workspace::scratch::instrumented::InstrumentedCopy;
use impish_workspace::source::{Offsets, written};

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
    let (cargo, stages) = (&project.cargo, Stages::start(false));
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
    let none = Finding::new(Id::NothingToJudge, "there is no hole to fill");
    ensure!(
        !holes.is_empty(),
        none.help(
            "write `impish::hole!()` where an expression is missing, in a library or a program"
        )
    );

    let (copy, jobs) = (instrumented.cargo(cargo)?, project.jobs(options.jobs));
    let filler =
        Filler { cargo: &copy, holes: &holes, jobs, budget: options.time, observer: &stages };
    let fillings = filler.fill(&mut instrumented).map_err(with_a_hint)?;
    findings.extend(Finding::refused_writes("a candidate", instrumented.policy().refused()));
    findings.extend(
        holes
            .iter()
            .zip(&fillings)
            .filter_map(|(hole, it)| Some(finding(it, options)?.at(Location::from(hole)))),
    );
    let mut edited = None;
    if options.apply && fillings.iter().any(|it| it.best().is_some()) {
        if let Some(test) = filler.confirm(&mut instrumented, &fillings)? {
            let message = format!("{} fails once the best candidates stand in the text", test.name);
            bail!(
                Finding::new(Id::Failure, message)
                    .help("no file was changed; run this without --apply, and choose by hand")
            );
        }
        let mut edits = Edits::default();
        for (hole, code) in
            holes.iter().zip(&fillings).rev().filter_map(|(hole, it)| Some((hole, it.best()?)))
        {
            let text = edits.as_read(
                &project.workspace().join(&hole.file),
                instrumented.original(&hole.file)?,
            )?;
            let offsets = Offsets::new(text);
            text.replace_range(offsets.of(hole.span.start)..offsets.of(hole.span.end), code);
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
    let (id, message, help) = match filling {
        Filling::Found(Fits { candidates, .. }) if candidates.len() > 1 => (
            Id::SeveralFit,
            "more than one expression fits this hole".to_owned(),
            "a test that tells them apart is missing".to_owned(),
        ),
        Filling::Found(_) => return None,
        Filling::Unbuilt => (
            Id::Unsearched,
            "no library or program of this build compiles this hole".into(),
            "turn its features on; a hole in a test isn't filled".into(),
        ),
        Filling::AtCompileTime => (
            Id::Unsearched,
            "this hole is in a constant or a `const fn`".into(),
            "move it into a function that isn't `const` until it is filled".into(),
        ),
        Filling::Unreached => (
            Id::Unsearched,
            "no test reaches this hole".into(),
            "write a test, or give its function an #[impish::example(…)]; doctests don't count"
                .into(),
        ),
        Filling::Blocked => (
            Id::Unsearched,
            "no test judges this hole: none reaches it, or each runs into another too".into(),
            "give it a test of its own".into(),
        ),
        Filling::Missed { tried, strictest, is_out_of_time } => {
            let tried = counted(*tried, "expression");
            let time = humantime::format_duration(options.time);
            let doubt = strictest
                .as_ref()
                .map_or(String::new(), |test| format!(", or see that {test} can pass"));
            if *is_out_of_time {
                (
                    Id::Unsearched,
                    format!(
                        "the search for this hole ran out of time: none of {tried} fitted in {time}"
                    ),
                    format!(
                        "give it longer with --time, write a part of the expression yourself{doubt}"
                    ),
                )
            } else {
                (
                    Id::NothingFits,
                    format!("none of {tried} fits this hole"),
                    format!("write a part of the expression yourself{doubt}"),
                )
            }
        }
    };
    Some(Finding::new(id, message).help(help))
}
