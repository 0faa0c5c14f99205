//! Puts the new covered code together with the base's tests.

use std::collections::{BTreeMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::source::written::ReadFile;
use impish_workspace::source::{Offsets, items, written};

use super::diff::{Crate, Entry, Side};

/// By absolute path, files as they are now, but with the test code that they had.
#[derive(Default)]
pub(crate) struct NewCode {
    /// Those whose covered code has changed.
    pub(crate) covered: BTreeMap<Utf8PathBuf, String>,
    /// Those with any change outside their tests.
    pub(crate) all: BTreeMap<Utf8PathBuf, String>,
}

pub(super) fn new_code(crates: &[Crate], read_old: ReadFile<'_>) -> NewCode {
    NewCode {
        covered: with_old_tests(crates, |entry| entry.is_covered, read_old),
        all: with_old_tests(crates, |entry| !entry.item.is_test_code, read_old),
    }
}

fn with_old_tests(
    crates: &[Crate],
    counts: fn(&Entry) -> bool,
    read_old: ReadFile<'_>,
) -> BTreeMap<Utf8PathBuf, String> {
    let entries = crates.iter().flat_map(|found| &found.entries);
    let changed = entries.filter(|entry| counts(entry) && entry.side != Side::Both);
    let mut texts = BTreeMap::new();
    for file in HashSet::<&Utf8PathBuf>::from_iter(changed.map(|entry| &entry.item.file)) {
        let Some(new) = written::from_disk(file) else { continue };
        let old_tests = read_old(file).map(|old| split_off_tests(file, &old).1).unwrap_or_default();
        texts.insert(file.clone(), split_off_tests(file, &new).0 + &old_tests);
    }
    texts
}

/// A file's text without its test code, and that test code.
fn split_off_tests(file: &Utf8Path, text: &str) -> (String, String) {
    let read = |path: &Utf8Path| (path == file).then(|| text.to_owned());
    let mut code = String::new();
    let mut tests = String::new();
    let mut done = 0;
    let (offsets, mut done_to) = (Offsets::new(text), None);
    for item in items::of_crate(file, false, &read).iter().filter(|item| item.is_test_code) {
        if done_to.is_some_and(|end| item.span.start < end) {
            continue;
        }
        let start = offsets.of(item.span.start);
        let end = offsets.of(item.end);
        code += &text[done..start];
        tests += &format!("\n{}\n", &text[start..end]);
        (done, done_to) = (end, Some(item.end));
    }
    (code + &text[done..], tests)
}
