//! What the command keeps in the store, beside the runner's results. Whatever is missing is done again.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;
use camino::Utf8Path;
use impish_format::CONTRACT_FOLDER;
use impish_workspace::scratch::{Fingerprint, Inputs, is_only_for_people};
use impish_workspace::store::{Digest, Store};
use serde::{Deserialize, Serialize};

use super::Since;
use crate::args;
use crate::model::run::Run;
use crate::project::config;
use crate::project::finding::{Findings, Id, Level};

/// The last whole run, so that the same question needs no build.
const FINISHED: &str = "finished";
/// For each tag, the id of a mutant that its tests killed last time. It only says where to look first.
const KILLERS: &str = "killers";

#[derive(Serialize, Deserialize)]
struct Finished<'a> {
    question: Digest,
    inputs: Inputs,
    run: Cow<'a, Run>,
    findings: Findings,
}

/// Of all that a run depends on, but for the inputs that it is seen to read.
pub(super) fn state(project: &Fingerprint, options: &args::Mutate) -> Digest {
    let is_ours = |path: &Utf8Path| {
        path.ends_with(config::FILE) || path.iter().any(|it| it == CONTRACT_FOLDER)
    };
    Digest::of((
        project.digest(|path| is_ours(path) || !is_only_for_people(path)),
        options.run.rebuild_each,
        options.run.operators,
    ))
}

/// What tells one run from another.
pub(super) fn question(state: Digest, blank: &Run, since: Option<&Since<'_>>) -> Digest {
    let primitives =
        blank.primitives.iter().map(|(name, found)| (name, &found.readme, found.status));
    let since = since.map(|it| (&it.base.commit, &it.changes));
    let request = serde_json::json!([
        Vec::from_iter(primitives),
        blank.shard,
        blank.since,
        since,
        blank.workspace
    ]);
    Digest::of((state, request.to_string()))
}

pub(super) fn finished(
    store: &Store,
    question: Digest,
    project: &Fingerprint,
) -> Option<(Run, Findings)> {
    let stored = store.read::<Finished<'_>>(FINISHED).filter(|it| it.question == question)?;
    let run = Run { sources: project.sources.clone(), ..stored.run.into_owned() };
    stored.inputs.hold_in(project).then_some((run, stored.findings))
}

/// A run that couldn't tell is never repeated from memory: the cause may lie outside the project.
pub(super) fn finish(
    store: &Store,
    question: Digest,
    inputs: Inputs,
    run: &Run,
    findings: &Findings,
) -> Result<()> {
    let could_tell =
        findings.iter().all(|it| it.id.level() < Level::Error && it.id != Id::BrokenBase);
    if could_tell && run.unfinished.is_none() {
        store.write(
            FINISHED,
            &Finished { question, inputs, run: Cow::Borrowed(run), findings: findings.clone() },
        )?;
    }
    Ok(())
}

pub(super) fn killers(store: &Store) -> BTreeMap<String, String> {
    store.read(KILLERS).unwrap_or_default()
}

pub(super) fn add_killers(store: &Store, new: Vec<(String, String)>) -> Result<()> {
    let mut killers = killers(store);
    killers.extend(new);
    store.write(KILLERS, &killers).map(drop)
}
