//! `cargo impish init`: starts a primitive, from a template or from existing tests.

mod draft;
mod groups;
mod manifest;
mod origin;
mod tagging;
mod template;
mod trial;
mod wording;

use anyhow::Result;
use impish_format::PrimitiveName;

use crate::args::{self, CargoArguments};
use crate::config;
use crate::edits::{Edited, Edits};
use crate::finding::{Finding, Findings, Id};
use crate::project::Project;
use origin::Origin;

/// What either way of starting leaves to do.
struct Started {
    readme: String,
    /// The packages whose tests now carry a tag.
    packages: Vec<String>,
    summary: String,
    next_steps: Vec<String>,
}

pub(crate) fn run(
    project: &Project,
    options: &args::Init,
    flags: &CargoArguments,
    findings: &mut Findings,
) -> Result<Edited> {
    let name = PrimitiveName::new(&options.primitive).ok_or_else(|| {
        Finding::new(Id::BadArgument, format!("`{}` can't name a primitive", options.primitive))
            .help("use letters, digits, `-` and `_`")
    })?;
    let (mut edits, readme) = (Edits::default(), project.root.join(name.readme_path()));
    // These come before the slow part, so that a refusal is quick.
    edits.create(project, readme.clone())?;
    let origin = Origin::given(options)?;
    let started = match options.from.as_slice() {
        [] => template::write(project, &name, &mut edits)?,
        paths => draft::write(project, &name, paths, &mut edits, findings)?,
    };
    *edits.text(&readme)? = started.readme;
    manifest::add_dependency(project, &started.packages, origin, &mut edits)?;
    keep_features(project, flags, &mut edits)?;
    let edited = edits.finish(project, options.dry_run)?;
    Ok(Edited { summary: started.summary, next_steps: started.next_steps, ..edited })
}

/// Tests behind these features would be missing from a later `check` without the flags.
fn keep_features(project: &Project, flags: &CargoArguments, edits: &mut Edits) -> Result<()> {
    let line = match flags.features.iter().flat_map(|list| list.split([',', ' '])) {
        _ if flags.all_features => "all-features = true".to_owned(),
        _ if flags.features.is_empty() => return Ok(()),
        names => format!("features = {:?}", Vec::from_iter(names.filter(|name| !name.is_empty()))),
    };
    let file = project.root.join(config::FILE);
    if !file.exists() {
        *edits.create(project, file)? = format!("[build]\n{line}\n");
    }
    Ok(())
}
