//! The items of each crate, as the base and the working tree have them.

use std::collections::HashMap;

use impish_workspace::cargo::{TargetName, is_test_target};
use impish_workspace::os::files::normalised;
use impish_workspace::source::items::{self, Item};
use impish_workspace::source::written;
use impish_workspace::source::written::ReadFile;
use proc_macro2::TokenTree;

use crate::contract::covers::{Covered, WHOLE_FILE};
use crate::project::Project;

pub(super) struct Crate {
    /// Its package and its target.
    pub(super) key: (String, String),
    pub(super) entries: Vec<Entry>,
}

/// An item that has been edited is there twice, once for each side.
pub(super) struct Entry {
    pub(super) item: Item,
    pub(super) side: Side,
    pub(super) is_covered: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Old,
    New,
    Both,
}

pub(super) fn crates(project: &Project, covered: &[Covered], read_old: ReadFile<'_>) -> Vec<Crate> {
    let is_covered = |item: &Item, side: Side| {
        // The old lines are no longer known, so only a file that is covered whole holds an old item.
        let place = if side == Side::Old { WHOLE_FILE } else { item.span.end..item.span.end };
        !item.is_test_code && covered.iter().any(|line| line.holds(&item.file, &place))
    };
    let mut crates = Vec::new();
    for package in &project.cargo.metadata.packages {
        for target in package.targets.iter().filter(|target| !target.is_custom_build()) {
            let [old, new] = [read_old, &written::from_disk]
                .map(|read| items::of_crate(&target.src_path, is_test_target(target), read));
            let entries = merged(old, new).into_iter().map(|(item, side)| {
                let item = Item { file: normalised(&item.file), ..item };
                Entry { is_covered: is_covered(&item, side), item, side }
            });
            let key = (package.name.to_string(), TargetName::of(target).to_string());
            crates.push(Crate { key, entries: entries.collect() });
        }
    }
    crates
}

pub(super) fn merged(old: Vec<Item>, new: Vec<Item>) -> Vec<(Item, Side)> {
    let mut unmatched = HashMap::<_, Vec<_>>::new();
    for item in old {
        unmatched.entry(key(&item)).or_default().push(item);
    }
    let mut all = Vec::new();
    for item in new {
        let is_old = unmatched.get_mut(&key(&item)).and_then(Vec::pop).is_some();
        all.push((item, if is_old { Side::Both } else { Side::New }));
    }
    all.extend(unmatched.into_values().flatten().map(|item| (item, Side::Old)));
    all
}

/// An item is the same if its tokens and all that it stands in are, whatever its file or line.
fn key(item: &Item) -> String {
    let mut text = format!("{} {} {}", item.module, item.context, item.is_test_code);
    for token in item.all_tokens() {
        text += &match token {
            TokenTree::Group(it) => {
                format!(" {:?}{}", it.delimiter(), it.stream().into_iter().count())
            }
            _ => format!(" {token}"),
        };
    }
    text
}
