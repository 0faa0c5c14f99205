//! `cargo impish init`: starts a primitive, from a template or from existing tests.

mod draft;
mod functions;
mod groups;
mod tagging;
mod template;
mod trial;
mod unbuilt;
mod wording;

use anyhow::Result;
use impish_format::PrimitiveName;

use crate::args;
use crate::project::Project;
use crate::project::edits::{Edited, Edits};
use crate::project::finding::{Findings, bad_argument};
use crate::project::manifest::{self, Origin, Use};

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
    findings: &mut Findings,
) -> Result<Edited> {
    let name = PrimitiveName::new(&options.primitive).ok_or_else(|| {
        bad_argument(
            format!("`{}` can't name a primitive", options.primitive),
            "use letters, digits, `-` and `_`",
        )
    })?;
    let mut edits = Edits::default();
    let readme = project.root.join(name.readme_path());
    // These come before the slow part, so that an error comes quickly.
    edits.create(project, readme.clone())?;
    let origin = Origin::given(&options.source)?;
    let mut started = match options.from.as_slice() {
        [] => template::write(project, &name, &mut edits)?,
        paths => draft::write(project, &name, paths, &mut edits, findings)?,
    };
    *edits.text(&readme)? = started.readme;
    let is_local =
        manifest::add_dependency(&project.cargo, &started.packages, Use::Tags, origin, &mut edits)?;
    manifest::keep_features(project, &mut edits)?;
    if !project.has_a_contract() {
        manifest::choose_extended_operators(project, &mut edits)?;
    }
    let reminder = "Give each command --no-default-features too: impish.toml can't keep that flag.";
    if project.arguments.no_default_features {
        started.next_steps.push(reminder.to_owned());
    }
    let edited = edits.finish(project, options.dry_run)?;
    findings.extend(manifest::update_lockfile(project, &edited));
    if is_local {
        started.next_steps.push(manifest::LOCAL_SOURCE.to_owned());
    }
    Ok(Edited { summary: started.summary, next_steps: started.next_steps, ..edited })
}
