//! The code that a primitive covered in the base, and no longer does.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use impish_format::Readme;

use super::{Amendment, Change};
use crate::contract::Contract;
use crate::contract::covers::Resolver;
use crate::project::Project;
use crate::project::finding::Findings;
use crate::project::git::Base;

/// The old `covers` lines whose code, as it is today, the new ones don't take in.
pub(super) fn lost(
    project: &Project,
    before: &Contract,
    now: &Contract,
    base: &Base<'_>,
    resolver: &mut Resolver<'_>,
) -> Vec<Amendment> {
    let mut found = Vec::new();
    for (name, new) in &now.primitives {
        let Some(old) = before.primitives.get(name) else { continue };
        let kept: BTreeSet<_> = new.covers.iter().map(|line| line.value.to_string()).collect();
        let mut dropped =
            old.covers.iter().filter(|line| !kept.contains(&line.value.to_string())).peekable();
        if dropped.peek().is_none() {
            continue;
        }
        let covered = resolver.resolve(name, new, &mut Findings::new());
        for line in dropped {
            let mut alone = Readme { covers: vec![line.clone()], ..Readme::default() };
            let file = project.root.join(&line.value.files);
            let moved = base.changed.iter().find(|it| it.was.as_ref() == Some(&file));
            if let Some(path) = moved.and_then(|it| it.path.strip_prefix(&project.root).ok()) {
                alone.covers[0].value.files = Vec::from_iter(path.iter()).join("/");
            }
            let is_held = |(file, spans): (&Utf8PathBuf, &Vec<_>)| {
                spans.iter().all(|span| covered.iter().any(|line| line.holds(file, span)))
            };
            let was = resolver.resolve(name, &alone, &mut Findings::new()).pop();
            let is_kept = was.is_some_and(|was| was.stretches.iter().all(is_held));
            let at = project.locate(name.readme_path(), new.covers.first().map(|line| line.line));
            if !is_kept {
                found.push(Amendment::new(name, Change::LostCode, at).old(&line.value));
            }
        }
    }
    found
}
