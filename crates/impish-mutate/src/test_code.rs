//! Says whether a place in the workspace, or a frame of a backtrace, belongs to the tests.

use std::collections::{HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::cargo::{Cargo, TestId, is_test_target};
use impish_workspace::os::files::normalised;
use impish_workspace::source::items::{self, Item, Kind, words};
use impish_workspace::source::written;

/// Macros that panic where they are written.
const PANICKING_MACROS: [&str; 11] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "assert_matches",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "panic",
    "todo",
    "unimplemented",
    "unreachable",
];
const UNWRAPPING_METHODS: [&str; 4] = ["unwrap", "unwrap_err", "expect", "expect_err"];
/// The standard library's traits give these `#[track_caller]`, in every `impl`.
const INDEXING_METHODS: [&str; 2] = ["index", "index_mut"];

/// How a test replaces the hook that prints panics.
pub(crate) const SET_HOOK: &str = "panic::set_hook(";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Test,
    /// The code under test.
    Code,
}

#[derive(Default)]
pub(crate) struct TestCode {
    /// By path from the workspace's root.
    files: HashMap<Utf8PathBuf, File>,
    /// The lines of each file on which a test sets a panic hook.
    pub(crate) hooks: HashMap<Utf8PathBuf, Vec<usize>>,
    /// The names of crates and items, on either side.
    test_names: HashSet<String>,
    code_names: HashSet<String>,
    /// Each crate's package.
    crates: HashMap<String, String>,
    /// The functions outside tests that report a panic at their caller's line, with their packages.
    caller_blamers: HashMap<String, Vec<String>>,
    /// The same for exported macros, whose panics stand at the call too.
    macros: HashMap<String, Vec<String>>,
    /// Whether any of those compares values as a test does.
    blamers_compare: bool,
}

#[derive(Default)]
struct File {
    /// Whose items stand on each line, by its number.
    lines: Vec<Line>,
    /// Kept only where some function or macro blames its caller.
    text: Vec<String>,
}

#[derive(Clone, Copy, Default)]
struct Line {
    has_test: bool,
    has_code: bool,
}

impl TestCode {
    pub(crate) fn syntax(cargo: &Cargo) -> Self {
        let mut found = Self::default();
        let workspace = &cargo.metadata.workspace_root;
        let members = cargo.metadata.packages.iter();
        let targets =
            members.flat_map(|it| it.targets.iter().map(|target| (it.name.as_str(), target)));
        let mut targets = Vec::from_iter(targets.filter(|(_, it)| it.test || !is_test_target(it)));
        targets.sort_by_key(|(_, target)| is_test_target(target));
        for (package, target) in targets {
            let is_test = is_test_target(target);
            let name = target.name.replace('-', "_");
            found.names_of(is_test).insert(name.clone());
            found.crates.entry(name).or_insert_with(|| package.to_owned());
            let mut items = items::of_crate(&target.src_path, is_test, &written::from_disk);
            for item in &mut items {
                let file = normalised(&item.file);
                item.file = file.strip_prefix(workspace).unwrap_or(&file).to_owned();
            }
            // A test target may declare a file of the library as a module of its own.
            items.retain(|item| !is_test || !found.files.contains_key(&item.file));
            found.add(package, &items);
        }
        for (path, file) in &mut found.files {
            let text = written::from_disk(&workspace.join(path)).unwrap_or_default();
            if !found.caller_blamers.is_empty() || !found.macros.is_empty() {
                file.text = text.lines().map(str::to_owned).collect();
            }
            for (_, number) in text.lines().zip(1..).filter(|(line, _)| line.contains(SET_HOOK)) {
                if file.lines.get(number).is_some_and(|line| line.has_test && !line.has_code) {
                    found.hooks.entry(path.clone()).or_default().push(number);
                }
            }
        }
        found
    }

    fn names_of(&mut self, is_test: bool) -> &mut HashSet<String> {
        if is_test { &mut self.test_names } else { &mut self.code_names }
    }

    fn add(&mut self, package: &str, items: &[Item]) {
        let macros = Vec::from_iter(items.iter().filter(|item| item.kind == Kind::Macro));
        let test_makers = macros.iter().filter(|item| item.holds_a_test());
        let test_makers: HashSet<_> = test_makers.filter_map(|item| item.name.clone()).collect();
        for item in items {
            let may_make_tests = item.kind == Kind::Macro
                && !item.is_test_code
                && (item.holds_a_test() || !item.mentions().is_disjoint(&test_makers));
            let lines = &mut self.files.entry(item.file.clone()).or_default().lines;
            lines.resize(lines.len().max(item.span.end.line + 1), Line::default());
            for line in &mut lines[item.span.start.line..=item.span.end.line] {
                line.has_test |= item.is_test_code || may_make_tests;
                line.has_code |= !item.is_test_code;
            }
            // What such an attribute generates, a mock for one, panics at the attribute.
            let for_tests =
                item.attributes.iter().filter(|it| it.text.starts_with("cfg_attr (test"));
            for attribute in for_tests {
                lines[attribute.start.line].has_test = true;
            }
            if item.kind != Kind::Import {
                self.names_of(item.is_test_code).extend(item.name.clone());
            }
            if !item.is_test_code {
                self.add_blamer(package, item);
            }
        }
    }

    /// A method inherits `#[track_caller]` from its trait, and shares its name with it.
    fn add_blamer(&mut self, package: &str, item: &Item) {
        // An exported assertion is there to object for its callers.
        let is_exported = item.attributes.iter().any(|attribute| attribute.name == "macro_export");
        if let Some(name) =
            item.name.as_ref().filter(|name| is_exported && !name.contains("assert"))
        {
            self.macros.entry(name.clone()).or_default().push(package.to_owned());
        }
        let is_indexing = item.kind == Kind::OfATrait
            && item.name.as_deref().is_some_and(|name| INDEXING_METHODS.contains(&name));
        let is_marked = item.attributes.iter().any(|it| it.text.contains("track_caller"));
        if !is_indexing && !is_marked && item.kind != Kind::Macro {
            return;
        }
        let mentions = item.mentions();
        let writes_one =
            ["track_caller", "Index", "IndexMut"].iter().any(|it| mentions.contains(*it));
        if is_indexing || is_marked || writes_one {
            self.blamers_compare |= mentions.iter().any(|word| word.contains("assert_"));
            // What a macro writes has no name that we could know.
            let name = item.name.clone().filter(|_| item.kind != Kind::Macro).unwrap_or_default();
            self.caller_blamers.entry(name).or_default().push(package.to_owned());
        }
    }

    pub(crate) fn has(&self, file: &Utf8Path) -> bool {
        self.files.contains_key(file)
    }

    /// `None` for a line that both share.
    pub(crate) fn owner_of_line(&self, file: &Utf8Path, line: usize) -> Option<Owner> {
        match self.files.get(file)?.lines.get(line)? {
            Line { has_test: true, has_code: false } => Some(Owner::Test),
            Line { has_test: false, has_code: true } => Some(Owner::Code),
            _ => None,
        }
    }

    /// Of a panic that names this column of a line of test code. `None` where a function under test may be
    /// blaming its caller.
    pub(crate) fn owner_of_call(
        &self,
        line: &str,
        column: usize,
        message: &str,
        is_under_test: &dyn Fn(&str) -> bool,
    ) -> Option<Owner> {
        let counts = |packages: &Vec<String>| packages.iter().any(|it| is_under_test(it));
        let (name, next) = name_at(line, column).unwrap_or_default();
        if next == '!'
            && self.macros.get(&name).is_some_and(counts)
            && !self.test_names.contains(&name)
        {
            return Some(Owner::Code);
        }
        let is_comparison = message.starts_with("assertion `left");
        if is_comparison && !self.blamers_compare || !self.caller_blamers.values().any(counts) {
            return Some(Owner::Test);
        }
        let is_unwrapping = UNWRAPPING_METHODS.contains(&&*name);
        match (next, self.caller_blamers.get(&name).is_some_and(counts)) {
            ('!', _) if PANICKING_MACROS.contains(&&*name) => Some(Owner::Test),
            ('(', false) if is_unwrapping => Some(Owner::Test),
            // It may be inlined, and then a backtrace wouldn't show it.
            ('(', true) if !is_unwrapping && !self.test_names.contains(&name) => Some(Owner::Code),
            _ => None,
        }
    }

    /// Empty where no line's text is needed.
    pub(crate) fn line(&self, file: &Utf8Path, line: usize) -> &str {
        self.files
            .get(file)
            .and_then(|it| it.text.get(line.checked_sub(1)?))
            .map_or("", String::as_str)
    }

    /// Of the innermost frame that is the test's or the code's.
    pub(crate) fn owner_of_stack(
        &self,
        frames: &[String],
        test: &TestId,
        is_under_test: &dyn Fn(&str) -> bool,
    ) -> Option<Owner> {
        let is_ours = |symbol: &String| {
            let paths = symbol.trim_start_matches(['<', '&']).split(" as ");
            let mut packages = paths.filter_map(|path| self.crates.get(words(path).next()?));
            packages.any(|package| is_under_test(package))
        };
        let symbol = frames.iter().map(|symbol| without_generics(symbol)).find(is_ours)?;
        let own_name = words(&test.name).last();
        let is_the_tests = words(&symbol).any(|word| {
            (self.test_names.contains(word) || Some(word) == own_name)
                && !self.code_names.contains(word)
        });
        Some(if is_the_tests { Owner::Test } else { Owner::Code })
    }
}

/// The last name of the path that starts there, and the character after it.
fn name_at(line: &str, column: usize) -> Option<(String, char)> {
    // The compiler counts a tab as four columns.
    let text = String::from_iter(line.replace('\t', "    ").chars().skip(column.checked_sub(1)?));
    let is_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let (path, rest) = text.split_at(text.find(|c| !is_path(c))?);
    Some((words(path).last()?.to_owned(), rest.chars().next()?))
}

/// `<a::B<c::D> as e::F>::g::<H>` becomes `<a::B as e::F>::g::`.
fn without_generics(symbol: &str) -> String {
    let (mut kept, mut depth) = (String::new(), 0);
    for (at, c) in symbol.replace("->", "").char_indices() {
        match c {
            '<' if at > 0 => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => kept.push(c),
            _ => {}
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use impish_workspace::cargo::{TargetName, TestId};

    use super::{Owner, TestCode, items};

    const LIBRARY: &str = "#[track_caller] fn at() {}\n#[cfg(test)] mod tests {\n\
        fn t() { lib::at(); x.unwrap(); check!(); assert!(a); }\n}\nfn a() {} #[test] fn b() {}";

    fn library() -> TestCode {
        let mut found =
            TestCode { crates: [("lib".into(), "lib".into())].into(), ..TestCode::default() };
        found.add("lib", &items::of_crate("lib.rs".as_ref(), false, &|_| Some(LIBRARY.to_owned())));

        found
    }

    #[test]
    fn a_line_is_the_tests_or_the_codes_or_shared() {
        let owners = [1, 3, 5].map(|line| library().owner_of_line("lib.rs".as_ref(), line));
        assert_eq!(owners, [Some(Owner::Code), Some(Owner::Test), None]);
    }

    #[test]
    fn a_call_in_a_test_may_be_blamed_for_the_codes_panic() {
        let owner = |call: &str| {
            let line = LIBRARY.lines().nth(2).unwrap();
            library().owner_of_call(line, line.find(call).unwrap() + 1, "boom", &|_| true)
        };
        let owners = ["lib::at", "unwrap", "check!", "assert!"].map(owner);
        assert_eq!(owners, [Some(Owner::Code), Some(Owner::Test), None, Some(Owner::Test)]);
    }

    #[test]
    fn the_innermost_frame_of_the_workspace_decides() {
        let test = TestId { package: "lib".into(), target: TargetName::Lib, name: "made".into() };
        let owner = |frames: &[&str]| {
            library().owner_of_stack(
                &Vec::from_iter(frames.iter().map(|&it| it.into())),
                &test,
                &|_| true,
            )
        };
        let indexing = "<lib::Grid<lib::tests::Cell> as core::ops::Index<usize>>::index";
        assert_eq!(owner(&["core::panic", indexing, "lib::tests::t"]), Some(Owner::Code));
        assert_eq!(owner(&["<alloc::Vec<lib::Grid>>::pop", "lib::tests::t"]), Some(Owner::Test));
        assert_eq!(owner(&["lib::made::{{closure}}", "lib::at"]), Some(Owner::Test));
        assert_eq!(owner(&["core::panic"]), None);
    }
}
