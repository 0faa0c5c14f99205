//! Ways to weaken a crate's tests. Each keeps the lines where they were, and so the mutants' names.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use fastrand::Rng;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use walkdir::WalkDir;

/// What can still fail a test once its assertions are gone. A test with a result has `->`.
const CHECKS: [&str; 9] = [
    "unwrap",
    "unwrap_err",
    "expect",
    "expect_err",
    "panic",
    "unreachable",
    "should_panic",
    "?",
    "->",
];

pub(super) struct TestFile {
    pub(super) path: PathBuf,
    text: String,
    assertions: Vec<Assertion>,
    /// Rows of a table, and statements that hand one case to a helper.
    cases: Vec<Range<usize>>,
    /// Its functions and macros.
    definitions: Vec<Definition>,
    /// The ends of the names of its inline test modules.
    modules: Vec<usize>,
}

struct Assertion {
    range: Range<usize>,
    /// `==` or `!=`, unless it is a plain `assert!`.
    operator: Option<&'static str>,
    arguments: Vec<String>,
    is_in_helper: bool,
}

struct Definition {
    name: String,
    name_end: usize,
    tag: Option<String>,
    words: BTreeSet<String>,
}

pub(super) struct Edit {
    pub(super) kind: Kind,
    pub(super) description: String,
    pub(super) path: PathBuf,
    pub(super) text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Removed,
    Loosened,
    CaseDropped,
    HelperBlunted,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Code,
    Helper,
    Test,
}

impl TestFile {
    pub(super) fn all_in(root: &Path) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        for (folder, within) in [("src", Within::Code), ("tests", Within::Helper)] {
            let paths = WalkDir::new(root.join(folder)).sort_by_file_name().into_iter().flatten();
            for path in
                paths.map(|it| it.into_path()).filter(|it| it.extension() == Some("rs".as_ref()))
            {
                let text = fs_err::read_to_string(&path)?;
                let tokens =
                    text.parse().map_err(|error| anyhow!("{}: {error}", path.display()))?;
                let (assertions, cases, definitions, modules) = Default::default();
                let mut file = Self { path, text, assertions, cases, definitions, modules };
                file.read(tokens, within, false);
                files.push(file);
            }
        }
        Ok(files)
    }

    fn read(&mut self, tokens: TokenStream, around: Within, is_table: bool) {
        let tokens = Vec::from_iter(tokens);
        // What the attributes so far make of the item that they stand on, and where it starts.
        let (mut within, mut tag, mut first) = (around, None, 0);
        for (index, token) in tokens.iter().enumerate() {
            let before = |back: usize| {
                index.checked_sub(back).map(|at| tokens[at].to_string()).unwrap_or_default()
            };
            let TokenTree::Group(group) = token else {
                if token.to_string() == ";" {
                    (within, tag, first) = (around, None, index + 1);
                }
                continue;
            };
            let (inside, end) = (group.stream().to_string(), group.span().byte_range().end);
            let is_braces = group.delimiter() == Delimiter::Brace;
            let start = tokens[first].span().byte_range().start;
            let follows =
                |mark: &str| tokens.get(index + 1).is_some_and(|next| next.to_string() == mark);
            if before(1) == "#" {
                match inside.replace(' ', "").as_str() {
                    "test" => within = Within::Test,
                    "cfg(test)" if within == Within::Code => within = Within::Helper,
                    _ => {
                        tag = tag.or(inside
                            .split('"')
                            .find(|it| it.starts_with("all/A"))
                            .map(Into::into))
                    }
                }
                continue;
            } else if within == Within::Code {
            } else if before(1) == "!"
                && ["assert", "assert_eq", "assert_ne"].contains(&&*before(2))
            {
                self.assertions.push(Assertion {
                    range: tokens[index - 2].span().byte_range().start..end,
                    operator: [("assert_eq", "=="), ("assert_ne", "!=")]
                        .into_iter()
                        .find(|it| it.0 == before(2))
                        .map(|it| it.1),
                    arguments: self.arguments(group.stream()),
                    is_in_helper: within == Within::Helper,
                });
                continue;
            } else if is_table && !is_braces && follows(",") && matches!(&*before(1), "" | ",") {
                self.cases.push(group.span().byte_range().start..end + 1);
            } else if !is_braces && follows(";") && (1..=2).contains(&(index - first)) {
                self.cases.push(start..end + 1);
            } else if is_braces {
                self.define(&tokens[first..=index], tag.take());
            }
            self.read(group.stream(), within, group.delimiter() == Delimiter::Bracket);
            if is_braces {
                (within, tag, first) = (around, None, (index + 1).min(tokens.len() - 1));
            }
        }
    }

    fn define(&mut self, item: &[TokenTree], tag: Option<String>) {
        let is_keyword = |it: &TokenTree| ["fn", "macro_rules", "mod"].contains(&&*it.to_string());
        let Some(keyword) = item.iter().position(is_keyword) else { return };
        let is_name = |it: &&TokenTree| matches!(it, TokenTree::Ident(_));
        let Some(name) = item[keyword + 1..].iter().find(is_name) else { return };
        let name_end = name.span().byte_range().end;
        if item[keyword].to_string() == "mod" {
            return self.modules.push(name_end);
        }
        let (mut words, mut pending) = (BTreeSet::new(), item.to_vec());
        while let Some(token) = pending.pop() {
            match token {
                TokenTree::Group(group) => pending.extend(group.stream()),
                token => _ = words.insert(token.to_string()),
            }
        }
        let has_result = item.windows(2).any(|pair| format!("{}{}", pair[0], pair[1]) == "->");
        if tag.is_some() && has_result {
            words.insert("->".to_owned());
        }
        self.definitions.push(Definition { name: name.to_string(), name_end, tag, words });
    }

    fn arguments(&self, tokens: TokenStream) -> Vec<String> {
        let tokens = Vec::from_iter(tokens);
        let text = |argument: &[TokenTree]| {
            let range = argument.first()?.span().byte_range().start
                ..argument.last()?.span().byte_range().end;
            Some(self.text[range].to_owned())
        };
        tokens.split(|token| token.to_string() == ",").filter_map(text).collect()
    }

    /// Each assertion still works out its condition, and ignores it.
    pub(super) fn gutted(&self) -> String {
        self.with(self.assertions.iter().map(|it| (it.range.clone(), it.blunted())).collect())
    }

    pub(super) fn renamed_and_moved(&self) -> String {
        // A test that a macro names has `$` before its name.
        let is_named = |it: &&Definition| !self.text[..it.name_end - it.name.len()].ends_with('$');
        let tests = self.definitions.iter().filter(|it| it.tag.is_some()).filter(is_named);
        let ends = tests.map(|it| it.name_end).chain(self.modules.iter().copied());
        self.with(ends.map(|end| (end..end, "_moved".to_owned())).collect())
    }

    fn with(&self, mut edits: Vec<(Range<usize>, String)>) -> String {
        edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        let mut text = self.text.clone();
        for (range, new) in edits {
            let lines = text[range.clone()].matches('\n').count();
            let padding = "\n".repeat(lines.saturating_sub(new.matches('\n').count()));
            text.replace_range(range, &(new + &padding));
        }
        text
    }

    fn edit(&self, kind: Kind, range: &Range<usize>, new: String) -> Edit {
        let line = self.text[..range.start].matches('\n').count() + 1;
        let description = format!("{kind:?} at {}:{line}", self.path.display());
        Edit {
            kind,
            description,
            path: self.path.clone(),
            text: self.with(vec![(range.clone(), new)]),
        }
    }
}

impl Assertion {
    fn blunted(&self) -> String {
        match (self.operator, self.arguments.as_slice()) {
            (Some(operator), [left, right, ..]) => {
                format!("{{ let _ = ({left}) {operator} ({right}); }}")
            }
            _ => format!("{{ let _ = {}; }}", self.arguments[0]),
        }
    }

    /// It compares only how long the two sides are in print.
    fn loosened(&self) -> Option<String> {
        let (Some("=="), [left, right, ..]) = (self.operator, self.arguments.as_slice()) else {
            return None;
        };
        let lengths = "format!(\"{:?}\", l).len() == format!(\"{:?}\", r).len()";
        Some(format!(
            "match (&({left}), &({right})) {{ (l, r) => assert!(*l == *r || {lengths}) }}"
        ))
    }
}

/// Every single edit, shuffled, with the kinds taking turns.
pub(super) fn single(files: &[TestFile], random: &mut Rng) -> Vec<Edit> {
    let mut all = Vec::new();
    for file in files {
        for found in &file.assertions {
            let removed = format!("if false {{ {}; }}", &file.text[found.range.clone()]);
            all.push(file.edit(Kind::Removed, &found.range, removed));
            all.extend(found.loosened().map(|new| file.edit(Kind::Loosened, &found.range, new)));
            if found.is_in_helper {
                all.push(file.edit(Kind::HelperBlunted, &found.range, found.blunted()));
            }
        }
        all.extend(file.cases.iter().map(|case| file.edit(Kind::CaseDropped, case, String::new())));
    }
    random.shuffle(&mut all);
    let mut counts = BTreeMap::<_, usize>::new();
    all.sort_by_cached_key(|edit| {
        let count = counts.entry(edit.kind).or_default();
        *count += 1;
        *count
    });
    all
}

/// The tags of the tests that can't fail by themselves, or through any helper that they name.
pub(super) fn without_a_check(files: &[TestFile]) -> BTreeSet<String> {
    let definitions = Vec::from_iter(files.iter().flat_map(|file| &file.definitions));
    let mut checks = BTreeSet::from(CHECKS.map(str::to_owned));
    let is_new = |checks: &BTreeSet<String>, it: &Definition| {
        it.tag.is_none() && !checks.contains(&it.name) && !it.words.is_disjoint(checks)
    };
    while let Some(helper) = definitions.iter().find(|it| is_new(&checks, it)) {
        checks.insert(helper.name.clone());
    }
    let unchecked = definitions.iter().filter(|it| it.words.is_disjoint(&checks));
    unchecked.filter_map(|it| it.tag.clone()).collect()
}
