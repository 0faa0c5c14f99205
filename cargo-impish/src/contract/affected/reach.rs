//! Follows each changed item, by its name, to the tests that use it.

use std::collections::{HashMap, HashSet};

use impish_workspace::source::items::{self, Item, Kind};
use proc_macro2::TokenTree;

use super::diff::{Crate, Entry, Side};
use crate::contract::test_name::TestName;

/// With one of these attributes, an item takes effect though nothing names it.
const SELF_ACTING: [&str; 9] = [
    "ctor",
    "dtor",
    "distributed_slice",
    "export_name",
    "global_allocator",
    "macro_use",
    "no_mangle",
    "proc_macro_derive",
    "used",
];

/// The tests that a change reaches.
#[derive(Default)]
pub(super) struct Reach {
    /// Whether it is something that any test may run.
    pub(super) is_everything: bool,
    /// Whether it reaches a test that may have had a tag at the base.
    pub(super) has_a_tagged_test: bool,
    /// By package and target.
    targets: HashMap<(String, String), Reached>,
}

#[derive(Default)]
struct Reached {
    is_all: bool,
    /// The paths of the functions.
    functions: HashSet<String>,
}

/// The index of a crate, and that of an entry in it.
type Place = (usize, usize);

struct Graph<'a> {
    crates: &'a [Crate],
    /// By name, the items that mention it.
    users: HashMap<String, Vec<Place>>,
}

impl Reach {
    /// `lists_tests` says whether the base's Contract names tests that carry no tag.
    pub(super) fn of(crates: &[Crate], lists_tests: bool) -> Self {
        let (graph, mut pending) = Graph::with_changes(crates);
        let mut seen: HashSet<_> = pending.iter().copied().collect();
        let (mut reach, mut followed) = (Self::default(), HashSet::new());
        let was_tagged = |it: &Entry| it.side != Side::New && (lists_tests || has_a_tag(&it.item));
        while let Some(place) = pending.pop() {
            let home = &crates[place.0];
            let entry = graph.entry(place);
            let item = &entry.item;
            let reached = reach.targets.entry(home.key.clone()).or_default();
            // An attribute that we don't know may make a test of any function.
            if matches!(item.kind, Kind::Test | Kind::Function) && !item.attributes.is_empty() {
                let name = item.name.as_deref().unwrap_or_default();
                reached.functions.insert(format!("{}{name}", item.module));
                reach.has_a_tagged_test |=
                    was_tagged(entry) && (item.is_test_code || has_a_tag(item));
            }
            if item.kind != Kind::Test && graph.acts_unnamed(place) {
                reach.is_everything |= !item.is_test_code;
                reach.has_a_tagged_test |= !reached.is_all && home.entries.iter().any(was_tagged);
                reached.is_all = true;
            }
            let name = (item.is_test_code.then_some(place.0), item.kind == Kind::Test, &item.name);
            if followed.insert(name) {
                for user in graph.users_of(place) {
                    if seen.insert(user) {
                        pending.push(user);
                    }
                }
            }
        }
        reach
    }

    pub(super) fn has(&self, test: &TestName) -> bool {
        let reached = self.targets.get(&(test.package.clone(), test.target.clone()));
        // A parameterised function becomes a module of cases.
        let name = test.name.replace("r#", "");
        let mut ends = [name.len()].into_iter().chain(name.match_indices("::").map(|(at, _)| at));
        reached.is_some_and(|it| it.is_all || ends.any(|end| it.functions.contains(&name[..end])))
    }
}

impl<'a> Graph<'a> {
    /// Covered code is no part of it, and neither is other code under test that is gone.
    fn with_changes(crates: &'a [Crate]) -> (Self, Vec<Place>) {
        let (mut users, mut changed) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (home, found) in crates.iter().enumerate() {
            for (index, Entry { item, side, is_covered }) in found.entries.iter().enumerate() {
                if *is_covered || *side == Side::Old && !item.is_test_code {
                    continue;
                }
                for word in item.mentions() {
                    users.entry(word).or_default().push((home, index));
                }
                if *side != Side::Both {
                    changed.push((home, index));
                }
            }
        }
        (Self { crates, users }, changed)
    }

    fn entry(&self, (home, index): Place) -> &'a Entry {
        &self.crates[home].entries[index]
    }

    /// Test code is seen in its own crate only.
    fn users_of(&self, place: Place) -> Vec<Place> {
        let item = &self.entry(place).item;
        let Some(name) = &item.name else { return Vec::new() };
        let mut users = self.users.get(name).cloned().unwrap_or_default();
        users.retain(|user| !item.is_test_code || user.0 == place.0);
        if item.kind == Kind::Test {
            // Its name, such as `parse`, is often that of the function that its neighbours test.
            let call = format!("{name} ()");
            users.retain(|&user| self.entry(user).item.tokens.to_string().contains(&call));
        }
        users
    }

    /// Whether an item can change what a test does without a chain of names between the two.
    fn acts_unnamed(&self, place: Place) -> bool {
        let Entry { item, side, .. } = self.entry(place);
        let is_self_acting = |text: &str| items::words(text).any(|it| SELF_ACTING.contains(&it));
        if item.attributes.iter().any(|attribute| is_self_acting(&attribute.text)) {
            return true;
        }
        let is_other = |user: Place| self.entry(user).item.name != item.name;
        let mut old_items = self.crates[place.0].entries.iter().filter(|it| it.side != Side::New);
        // It stands among the code, which may call it in tests.
        let is_beside_code = item.is_test_code && item.attributes.iter().any(|it| it.name == "cfg");
        match (item.kind, item.name.as_deref()) {
            (Kind::Head, _) => false,
            (Kind::OfATrait, _) => *side != Side::Both || item.is_test_code,
            (Kind::Import, None) => {
                is_beside_code || old_items.any(|it| it.item.module == item.module)
            }
            (_, None | Some("main")) => true,
            // Nothing names a trait that is imported for its methods, or what a macro pastes together.
            _ => {
                is_beside_code
                    || *side == Side::Old && !self.users_of(place).into_iter().any(is_other)
            }
        }
    }
}

fn has_a_tag(item: &Item) -> bool {
    item.all_tokens()
        .any(|it| matches!(it, TokenTree::Literal(text) if text.to_string().contains("/A")))
}

#[cfg(test)]
mod tests {
    use impish_workspace::source::items;

    use super::super::diff::{Crate, Entry, merged};
    use super::{Reach, TestName};

    const LIBRARY: &str = "fn covered() {} fn other() {} impl Eq for T { fn eq() {} }
        #[cfg(test)] const MOCKED: u8 = 1;
        #[cfg(test)] mod t { use a::{x, Trait};
            fn helper() { m!() } macro_rules! m { () => { x() } }
            #[test] fn a() { helper(); } #[test] fn b() { other(); covered(); MOCKED }
            #[test] fn c() { b(); } #[custom] fn d() { a(1); } }";

    /// The tests that are reached when `old` becomes `new`.
    fn reached(old: &str, new: &str) -> String {
        assert!(LIBRARY.contains(old));
        let [before, after] = [LIBRARY.to_owned(), LIBRARY.replacen(old, new, 1)]
            .map(|text| items::of_crate("lib.rs".as_ref(), false, &|_| Some(text.clone())));
        let entries = merged(before, after).into_iter().map(|(item, side)| Entry {
            is_covered: item.name.as_deref() == Some("covered"),
            item,
            side,
        });
        let key = (String::new(), String::new());
        let reach = Reach::of(&[Crate { key, entries: entries.collect() }], true);
        let test =
            |name| TestName { package: "".into(), target: "".into(), name: format!("t::{name}") };
        "abcd".chars().filter(|&name| reach.has(&test(name))).collect()
    }

    #[test]
    fn a_change_reaches_the_tests_that_use_it() {
        assert_eq!(reached("helper();", ""), "a");
        assert_eq!(reached("{ x() }", "{}"), "a");
        assert_eq!(reached("{x,", "{y as x,"), "a");
        assert_eq!(reached("fn other() {}", "fn other() { 1 }"), "bc");
    }

    #[test]
    fn covered_code_layout_and_additions_reach_none() {
        assert_eq!(reached("fn covered() {}", "fn covered() { 1 }"), "");
        assert_eq!(reached("helper();", "\n// Why.\nhelper( ) ;"), "");
        assert_eq!(
            reached("use a::{", "#[test] fn e() {} mod n { use super::*; } use a::{z, "),
            ""
        );
    }

    #[test]
    fn what_acts_without_a_name_reaches_all() {
        for (old, new) in
            [("fn eq() {}", "fn eq() { true }"), ("= 1", "= 2"), (", Trait", ""), ("a(1)", "")]
        {
            assert_eq!(reached(old, new), "abcd", "{old}");
        }
    }
}
