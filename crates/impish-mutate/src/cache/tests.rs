//! Which edits keep a result, and what the store makes of many versions.

use std::collections::BTreeMap;

use impish_workspace::cargo::TargetName;
use impish_workspace::store::{Digest, Store};

use super::outline::{Crate, Outline, Role};
use super::results::{Dependency, Key, Results};

fn outline(library: &str, test: &str) -> Outline {
    let of = |target, root: &str, role| Crate {
        name: Some(("calc".into(), target)),
        root: root.into(),
        role,
    };
    let crates = vec![
        of(TargetName::Lib, "lib.rs", Role::Shared),
        of(TargetName::Test("t".into()), "t.rs", Role::Alone),
    ];
    Outline::new(
        crates,
        &|file| Some(if file == "lib.rs" { library } else { test }.to_owned()),
        |_| true,
    )
}

/// The text with each `⟨old¦new⟩` as it is before and after the edit.
fn versions(marked: &str) -> [String; 2] {
    let parts = Vec::from_iter(marked.split(['⟨', '¦', '⟩']));
    [2, 1].map(|left_out| {
        parts.iter().enumerate().filter(|(at, _)| at % 3 != left_out).map(|it| *it.1).collect()
    })
}

/// Whether a run of the library's or the other target's tests stays valid, if it entered only `fn entered`.
fn keeps(target: &TargetName, library: &str, test: &str) -> bool {
    let [old, new] = [0, 1].map(|version| {
        let (library, test) = (&versions(library)[version], &versions(test)[version]);
        let outline = outline(library, test);
        let at = library.find("fn entered");
        let entered = outline
            .probes()
            .into_iter()
            .find(|it| it.file == "lib.rs" && at.is_some_and(|at| at < it.opening));
        (entered.map(|it| it.digest), outline.skeletons()[&("calc".to_owned(), target.clone())])
    });
    old == new
}

#[test]
fn what_a_run_never_entered_may_change() {
    for edit in [
        "fn f() { ⟨1¦2⟩ }",
        "⟨¦\n// A comment.\n⟩fn f() {}",
        "/// ⟨Old¦New⟩\n#[inline] pub fn f() {}",
        "⟨¦fn new(a: u8) {}⟩",
        "⟨¦#[test] fn new() {}⟩",
        "impl A { fn f(&self, a: impl B) -> ! { ⟨1¦2⟩ } }",
        "impl A for B { async fn f() { ⟨1¦2⟩ } } trait C { fn f() { ⟨1¦2⟩ } }",
        "fn f() { struct V; impl A for V {} ⟨1¦2⟩ }",
        "fn f() { let used = line != ⟨1¦2⟩; }",
        "macro_rules! m { () => { line!() } } fn f() { m!(⟨1¦2⟩) }",
    ] {
        assert!(keeps(&TargetName::Lib, &format!("{edit}\nfn entered() {{ g() }}"), ""), "{edit}");
    }
}

#[test]
fn what_takes_effect_without_being_entered_may_not() {
    for edit in [
        "fn entered() { ⟨1¦2⟩ }",
        "const N: u8 = ⟨1¦2⟩;",
        "static F: fn() = || ⟨1¦2⟩;",
        "struct A(⟨u8¦u16⟩);",
        "use ⟨a¦b⟩::*;",
        "#![⟨no_std¦no_main⟩] fn f() {}",
        "#[cfg(⟨a¦b⟩)] mod m { impl A for B {} }",
        "macro_rules! m { () => { ⟨1¦2⟩ } }",
        "m! { fn f() { ⟨1¦2⟩ } }",
        "pub const unsafe fn f() { ⟨1¦2⟩ }",
        "extern \"C\" fn f() { ⟨1¦2⟩ }",
        "fn f() -> Option<impl A> { ⟨1¦2⟩ }",
        "fn f() -> opaque!() { ⟨1¦2⟩ }",
        "#[generate] fn f() { ⟨1¦2⟩ }",
        "#[cfg_attr(a, generate)] fn f() { ⟨1¦2⟩ }",
        "#[generate] mod m { fn f() { ⟨1¦2⟩ } }",
        "/// ⟨Old¦New⟩\n#[derive(Parser)] struct A;",
        "impl A { ⟨¦fn new() {}⟩ }",
        "impl A for B { ⟨¦fn new() {}⟩ }",
        "fn f() { ⟨¦impl A for B {}⟩ }",
        "fn f() { ⟨¦#[unsafe(no_mangle)] fn g() {}⟩ }",
        "fn f() { ⟨¦inventory::submit!(A);⟩ }",
        "macro_rules! a { () => { impl A {} } } macro_rules! b { () => { a!() } } fn f() { ⟨¦b!();⟩ }",
        "fn entered() { g() } ⟨¦fn g() {}⟩",
        "fn entered() { g; } fn g() -> ⟨u8¦u16⟩ {}",
        "const F: usize = size(g); fn g() -> ⟨u8¦u16⟩ {}",
        "⟨¦fn drop() {}⟩",
        "fn entered() { now() } ⟨¦#[cfg(test)] fn now() {}⟩",
        "#[rstest] fn pays(⟨strict¦lax⟩: Cart) {}",
        "#[test_case(parse(⟨1¦2⟩))] fn t(n: u8) {}",
        "fn f() { paste::paste!() } ⟨¦fn new() {}⟩",
        "⟨¦\n⟩fn entered() { line!() }",
        "⟨¦\n⟩const N: u32 = line!();",
        "⟨¦\n⟩macro_rules! m { () => { column!() } } fn entered() { m!() }",
        "⟨¦\n⟩fn entered() { Location::caller() }",
        "⟨¦// A comment.\n⟩fn f() { include_str!(\"lib.rs\") }",
        "⟨¦// A comment.\n⟩fn f() { include_str!(concat!(\"../\", file!())) }",
    ] {
        assert!(!keeps(&TargetName::Lib, edit, ""), "{edit}");
    }
}

#[test]
fn the_tests_of_one_target_are_nothing_to_another() {
    let other = TargetName::Test("t".into());
    let unit =
        "#[cfg(test)] mod tests { const N: u8 = ⟨1¦2⟩; ⟨¦#[test] fn g() {}⟩ } fn entered() { g() }";
    assert!(keeps(&other, unit, "") && !keeps(&TargetName::Lib, unit, ""));
    let test = "const N: u8 = ⟨1¦2⟩;";
    assert!(keeps(&TargetName::Lib, "", test) && !keeps(&other, "", test));
    assert!(!keeps(&other, "#[cfg(feature = \"test-utils\")] const N: u8 = ⟨1¦2⟩;", ""));
}

#[test]
fn a_line_is_found_again_while_its_item_is_unchanged() {
    let anchor = outline("fn f() {\n    g()\n}", "").anchor("lib.rs".as_ref(), 2).unwrap();
    let line_in = |text| outline(text, "").places().find(anchor).map(|(_, line)| line);
    assert_eq!(line_in("fn e() {}\n/// Doc.\nfn f() {\n    g()\n}"), Some(4));
    assert_eq!(line_in("fn f() {\n\n    g()\n}"), None);
}

#[test]
fn a_result_holds_exactly_while_its_dependencies_do_and_is_dropped_in_time() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::at(folder.path().to_owned().try_into().unwrap(), vec!["calc".into()]);
    let mut random = fastrand::Rng::with_seed(3);
    let mut functions = Vec::from_iter((0..100).map(Digest));
    let mut expected = BTreeMap::<(u64, u64), (u32, Vec<Digest>)>::new();
    let mut sizes = Vec::new();
    for version in 0..60 {
        functions[random.usize(..100)] = Digest(1000 + version);
        let holds = |it: &Dependency| matches!(it, Dependency::Code(it) if functions.contains(it));
        let mut results = Results::<u32>::open(&store, holds).unwrap();
        expected.retain(|_, (_, on)| on.iter().all(|it| functions.contains(it)));
        for pair in (0..30).flat_map(|mutant| (0..5).map(move |test| (mutant, test))) {
            let key = Key { mutant: Digest(pair.0), test: Digest(pair.1) };
            assert_eq!(results.get(key), expected.get(&pair).map(|it| &it.0), "{version}");
            if let std::collections::btree_map::Entry::Vacant(entry) = expected.entry(pair) {
                let on = Vec::from_iter(functions.iter().copied().filter(|_| random.u8(..4) == 0));
                let (result, on) = entry.insert((random.u32(..), on));
                results.add(key, Some(*result), on.iter().copied().map(Dependency::Code));
                results.flush().unwrap();
            }
        }
        sizes.push(folder.path().join("outcomes").metadata().unwrap().len());
    }
    assert!(sizes[59] < sizes[15] * 3 / 2, "{sizes:?}");
}
