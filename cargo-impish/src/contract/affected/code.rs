//! What has changed in the Rust files of the workspace's crates.

use std::collections::{HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::os::files::normalised;
use impish_workspace::source::items::{self, Item, Kind};
use impish_workspace::source::tokens::{group, is_punct};
use impish_workspace::source::written;
use proc_macro2::{Delimiter, TokenTree};

use super::diff::{self, Entry, Side};
use super::hybrid::{self, NewCode};
use super::reach::Reach;
use crate::contract::covers::Covered;
use crate::contract::test_name::TestName;
use crate::project::Project;
use crate::project::git::Base;

/// Attributes that are evidence, though they stand in covered code.
const CLAUSES: [&str; 10] = [
    "requires",
    "ensures",
    "invariant",
    "decreases",
    "example",
    "ghost_ensures",
    "ghost",
    "refined",
    "checked",
    "fuzz",
];

#[derive(Default)]
pub(super) struct Code {
    /// The modules of either version, by absolute path.
    pub(super) files: HashSet<Utf8PathBuf>,
    pub(super) has_new_skip: bool,
    pub(super) has_changed_outside_tests: bool,
    /// Whether test code has changed, or something that may make tests.
    pub(super) may_list_other_tests: bool,
    pub(super) new_code: NewCode,
    /// The parts between the slashes of every string in the sources.
    path_parts: HashSet<String>,
    has_lost_a_clause: bool,
    has_left_the_covers: bool,
    reach: Reach,
}

impl Code {
    /// `lists_tests` says whether the base's Contract names tests that carry no tag.
    pub(super) fn compare(
        project: &Project,
        base: &Base<'_>,
        covered: &[Covered],
        lists_tests: bool,
    ) -> Self {
        let mut code = Self::default();
        if base.differing().next().is_none() && base.outside.is_empty() {
            return code;
        }
        let old_texts = old_texts(base);
        let read_old = |file: &Utf8Path| match old_texts.get(&normalised(file)) {
            Some(text) => text.clone(),
            None => written::from_disk(file),
        };
        let crates = diff::crates(project, covered, &read_old);
        let entries = || crates.iter().flat_map(|found| &found.entries);
        for entry in entries() {
            code.add_strings(&entry.item);
        }
        code.has_changed_outside_tests =
            entries().any(|entry| entry.side != Side::Both && !entry.item.is_test_code);
        code.may_list_other_tests = entries().filter(|it| it.side != Side::Both).any(|it| {
            it.item.is_test_code
                || matches!(it.item.kind, Kind::Test | Kind::Macro | Kind::Head)
                || project.cargo.runs_own_code_in_builds()
        });
        code.compare_attributes(entries());
        code.files = entries().map(|entry| entry.item.file.clone()).collect();
        code.has_left_the_covers = has_left_the_covers(entries());
        code.reach = Reach::of(&crates, lists_tests);
        if !code.has_lost_a_clause {
            code.new_code = hybrid::new_code(&crates, &read_old);
        }
        code
    }

    pub(super) fn affects_the_base(&self) -> bool {
        self.affects_all() || self.has_lost_a_clause || self.reach.has_a_tagged_test
    }

    pub(super) fn affects(&self, test: &TestName) -> bool {
        self.affects_all() || self.has_edited(test)
    }

    fn affects_all(&self) -> bool {
        self.reach.is_everything || self.has_new_skip || self.has_left_the_covers
    }

    pub(super) fn has_edited(&self, test: &TestName) -> bool {
        self.has_lost_a_clause || self.reaches(test)
    }

    pub(super) fn reaches(&self, test: &TestName) -> bool {
        self.reach.has(test)
    }

    /// Whether a string names the file, a folder above it, or its extension.
    pub(super) fn may_name(&self, path: &Utf8Path) -> bool {
        let forms = |it: &str| [it.to_owned(), format!(".{it}"), format!("*.{it}")];
        let extensions = path.extension().into_iter().flat_map(forms);
        path.iter().map(str::to_owned).chain(extensions).any(|part| self.path_parts.contains(&part))
    }

    fn add_strings(&mut self, item: &Item) {
        for token in item.all_tokens().filter(|it| matches!(it, TokenTree::Literal(_))) {
            let text = token.to_string();
            if text.contains('"') {
                self.path_parts.extend(text.split(['"', '/', '\\']).map(str::to_owned));
            }
        }
    }

    /// Clauses and skips stand in covered code, and still decide what is caught.
    fn compare_attributes<'e>(&mut self, entries: impl Iterator<Item = &'e Entry>) {
        let (mut clauses, mut skips) = (HashMap::<_, isize>::new(), HashMap::<_, isize>::new());
        for Entry { item, side, .. } in entries.filter(|entry| entry.side != Side::Both) {
            let gain = if *side == Side::New { 1 } else { -1 };
            let mut follows_a_hash = false;
            for token in item.all_tokens() {
                if let Some(group) = group(&token, Delimiter::Bracket).filter(|_| follows_a_hash) {
                    let text = group.to_string();
                    let has = |word: &str| items::words(&text).any(|found| found == word);
                    // A ghost function is part of the clauses that call it.
                    let owner = if has("ghost") { item.tokens.to_string() } else { String::new() };
                    let key = (item.name.clone(), owner, text.replace(' ', ""));
                    if has("mutants") {
                        *skips.entry(key).or_default() += gain;
                    } else if CLAUSES.into_iter().any(has) {
                        *clauses.entry(key).or_default() += gain;
                    }
                }
                follows_a_hash = is_punct(&token, '#') || is_punct(&token, '!');
            }
            // A skip on a whole file is part of each item's context.
            let of_file = item.context.matches("mutants").count() as isize;
            *skips.entry((item.name.clone(), item.module.clone(), String::new())).or_default() +=
                gain * of_file;
        }
        self.has_lost_a_clause = clauses.values().any(|&gain| gain < 0);
        self.has_new_skip = skips.values().any(|&gain| gain > 0);
    }
}

/// Whether a function has moved from a covered file to one that isn't.
fn has_left_the_covers<'e>(entries: impl Iterator<Item = &'e Entry> + Clone) -> bool {
    let functions = entries.filter(|it| matches!(it.item.kind, Kind::Function | Kind::OfATrait));
    let gone = functions.clone().filter(|it| it.side == Side::Old && it.is_covered);
    let gone: HashSet<_> = gone.map(|it| &it.item.name).collect();
    let mut new = functions.filter(|it| it.side == Side::New && !it.is_covered);
    new.any(|it| !it.item.is_test_code && gone.contains(&it.item.name))
}

/// What the base has in place of each Rust file that differs. `None` where it has nothing.
fn old_texts(base: &Base<'_>) -> HashMap<Utf8PathBuf, Option<String>> {
    let files = base.differing().filter(|file| file.extension() == Some("rs"));
    files.map(|file| (file.to_owned(), base.read(file))).collect()
}
