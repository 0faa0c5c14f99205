//! Has each function note that a run has entered it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::cargo::Build;
use impish_workspace::scratch::Scratch;
use impish_workspace::source::splice;
use impish_workspace::store::Digest;

use super::numbers::Numbers;
use super::render::{self, Probe};
use super::{Plan, blame};
use crate::cache::outline::Outline;

/// A file whose functions note that they are entered.
pub(super) struct Probed {
    text: String,
    pub(super) probes: Vec<Probe>,
    /// Of each probe's function.
    digests: Vec<Digest>,
}

impl Probed {
    /// By file, and a bound on the probes' numbers.
    pub(super) fn all(
        outline: &Outline,
        scratch: &Scratch,
    ) -> Result<(BTreeMap<Utf8PathBuf, Self>, usize)> {
        let found = outline.probes();
        let numbers = Numbers::of(&Vec::from_iter(found.iter().map(|it| it.name)));
        let mut files = BTreeMap::new();
        for (probe, &number) in found.iter().zip(&numbers.given) {
            let file = match files.entry(probe.file.to_owned()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(entry) => entry.insert(Self {
                    text: scratch.read(probe.file)?.text,
                    probes: Vec::new(),
                    digests: Vec::new(),
                }),
            };
            file.probes.push(Probe { at: probe.opening, number });
            file.digests.push(probe.digest);
        }
        Ok((files, numbers.limit))
    }

    pub(super) fn with_probes(&self) -> String {
        let calls = self.probes.iter().map(|it| (it.at..it.at, render::entering(it.number)));
        splice(&self.text, calls).text
    }
}

impl Plan {
    /// By the number of its probe, each function whose entry the shared build notes.
    pub(crate) fn functions(&self) -> HashMap<usize, Digest> {
        let files = self.probes.values();
        files
            .flat_map(|it| {
                it.probes.iter().map(|probe| probe.number).zip(it.digests.iter().copied())
            })
            .collect()
    }

    /// By the number of its probe, the file and the line in which each function's body starts.
    pub(crate) fn openings(&self) -> HashMap<usize, (&Utf8Path, usize)> {
        let mut openings = HashMap::new();
        for (path, Probed { text, probes, .. }) in &self.probes {
            let breaks = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
            let line = |probe: &Probe| breaks.partition_point(|&at| at < probe.at) + 1;
            openings.extend(probes.iter().map(|it| (it.number, (path.as_path(), line(it)))));
        }
        openings
    }

    /// By file and number, the lines that hold a probe, as they now stand.
    pub(crate) fn shifted_lines(&self) -> HashMap<(Utf8PathBuf, usize), String> {
        let mut shifted = HashMap::new();
        for (path, probed) in &self.probes {
            let text = probed.with_probes();
            let lines = text.lines().zip(1..).filter(|(line, _)| line.contains(render::ENTER));
            shifted.extend(lines.map(|(line, number)| ((path.clone(), number), line.to_owned())));
        }
        shifted
    }

    /// Takes the probes out of the files that can't have them, and returns those files.
    pub(crate) fn drop_probes(&mut self, build: &Build, scratch: &Scratch) -> Vec<Utf8PathBuf> {
        let mut paths = Vec::from_iter(
            self.files.iter().filter(|(_, it)| !it.is_switched).map(|(path, _)| path.clone()),
        );
        for span in build.errors().flat_map(|error| blame::spans(&error.message)) {
            let is_at_a_probe = span.text.first().is_some_and(|line| {
                let before = String::from_iter(
                    line.text.chars().take(line.highlight_start.saturating_sub(1)),
                );
                let start = before.rfind(['{', ';']).map_or(0, |at| at + 1);
                line.text[start..].starts_with(render::ENTER)
            });
            paths.extend(scratch.own_path(span.file_name.as_ref()).filter(|_| is_at_a_probe));
        }
        paths.retain(|path| self.probes.remove(path).is_some());
        paths
    }
}
