//! The code that a draft can't speak for, since this build leaves it out.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use impish_workspace::os::files::normalised;
use impish_workspace::source::written;

use crate::project::Project;
use crate::project::finding::{Finding, Id};

/// A file that has mutants which aren't built.
pub(super) struct Unbuilt {
    /// From the workspace's root.
    pub(super) file: Utf8PathBuf,
    pub(super) is_whole: bool,
    /// Those that are off, and that it depends on.
    features: BTreeSet<String>,
}

/// `mutants` has the absolute path of each one's file, and whether it is built.
pub(super) fn find(
    project: &Project,
    mutants: impl Iterator<Item = (Utf8PathBuf, bool)>,
) -> Vec<Unbuilt> {
    let mut files = BTreeMap::<_, BTreeSet<bool>>::new();
    mutants.for_each(|(file, is_built)| _ = files.entry(file).or_default().insert(is_built));
    files.retain(|_, built| built.contains(&false));
    let mut features = features_that_are_off(project, &files);
    let unbuilt = |(file, built): (Utf8PathBuf, BTreeSet<bool>)| Unbuilt {
        features: features.remove(&file).unwrap_or_default(),
        file: project.locate(file, None).file,
        is_whole: !built.contains(&true),
    };
    files.into_iter().map(unbuilt).collect()
}

fn features_that_are_off<T>(
    project: &Project,
    files: &BTreeMap<Utf8PathBuf, T>,
) -> BTreeMap<Utf8PathBuf, BTreeSet<String>> {
    let mut found = BTreeMap::<_, BTreeSet<_>>::new();
    for package in project.cargo.chosen().filter(|_| !files.is_empty()) {
        let on = project.cargo.features_of(package);
        let is_off = |name: &String| package.features.contains_key(name) && !on.contains(name);
        for target in &package.targets {
            for module in written::modules(&target.src_path, &written::from_disk) {
                let file = normalised(&module.file);
                if !files.contains_key(&file) {
                    continue;
                }
                let [outer, inner] = module.named_features();
                let around = target.required_features.iter().cloned().chain(outer);
                let mut off = Vec::from_iter(around.filter(is_off));
                if off.is_empty() {
                    off.extend(inner.into_iter().filter(is_off));
                }
                found.entry(file).or_default().extend(off);
            }
        }
    }
    found
}

impl Unbuilt {
    /// `consequence` ends the message.
    pub(super) fn finding(&self, id: Id, consequence: &str) -> Finding {
        let part = if self.is_whole { "" } else { "part of " };
        let names = Vec::from_iter(self.features.iter().map(String::as_str));
        let reason = match names.as_slice() {
            [] => "is not in this build".to_owned(),
            [only] => format!("is behind the feature `{only}`, which is off"),
            _ => format!("is behind the features `{}`, which are off", names.join("`, `")),
        };
        let help = match names.as_slice() {
            [] => "it may be for another system, or behind a feature that --features turns on"
                .to_owned(),
            _ => {
                format!("to draft promises for it, run this with `--features {}`", names.join(","))
            }
        };
        Finding::new(id, format!("{part}{} {reason}, {consequence}", self.file)).help(help)
    }
}
