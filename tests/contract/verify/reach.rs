//! The kinds of code that the prover reads.

use super::verdicts;
use crate::support::Project;

#[impish::contract("verify/A10")]
fn a_call_into_a_dependency_is_read_as_it_was_built() {
    let money = "mod units { #[derive(Clone, Copy, PartialEq)] pub struct Cents(pub(crate) u32);
        impl Cents { pub fn new(n: u16) -> Self { Self(n.into()) } pub fn get(self) -> u32 { self.0 } }
        pub fn halve(n: u8) -> u8 { n / 2 } }
        pub use units::{Cents, halve as half};
        pub mod a { pub use crate::hidden::step as other; }
        pub mod b { pub use crate::hidden::step as another; pub fn step(n: u8) -> u8 { n } }
        mod hidden { pub fn step(n: u8) -> u8 { n | 1 } }
        pub enum Fault { Zero }
        pub fn share(n: u8) -> Result<u8, Fault> { if n == 0 { Err(Fault::Zero) } else { Ok(100 / n) } }
        pub fn next(n: u8) -> u8 { n + 1 }
        pub fn clear(all: &mut [u8]) { if let Some(first) = all.first_mut() { *first = 0 } }
        pub fn limit() -> u8 { if cfg!(feature = \"wide\") { 200 } else { 100 } }";
    let library = "use {impish::ensures, money::*};
        #[ensures(result <= n)] pub fn holds_half(n: u8) -> u8 { half(n) }
        #[ensures(result == u32::from(n))] pub fn holds_cents(n: u16) -> u32 { Cents::new(n).get() }
        #[ensures(result <= 100)] pub fn holds_share(n: u8) -> u8 { match share(n) { Ok(it) => it, Err(Fault::Zero) => 0 } }
        #[ensures(result.is_some() == (n > 0))] pub fn holds_ok(n: u8) -> Option<u8> { share(n).ok() }
        #[ensures(result > n / 2)] pub fn holds_next(n: u8) -> u8 { next(n / 2) }
        #[ensures(all[0] == 0)] pub fn holds_clear(all: &mut [u8; 2]) { clear(all) }
        #[ensures(result == 200)] pub fn holds_limit() -> u8 { limit() }
        #[ensures(result <= 9)] pub fn panics(n: u8) -> u8 { next(n) % 10 }
        #[ensures(result > n)] pub fn wraps(n: u8) -> u8 { next(n) }
        #[ensures(result == n)] pub fn renamed(n: u8) -> u8 { b::another(n) }
        #[ensures(result == 100)] pub fn narrow() -> u8 { limit() }";
    for members in ["exclude = [\"money\"]", "members = [\"money\"]"] {
        let project = Project::with_clauses(library, &[]);
        let manifest = project.read("Cargo.toml").replace("[workspace]", "");
        project
            .write("Cargo.toml", format!("{manifest}\n[dependencies.money]\npath = \"money\"\nfeatures = [\"wide\"]\n[workspace]\n{members}"))
            .write("money/Cargo.toml", "[package]\nname = \"money\"\nedition = \"2024\"\n[features]\nwide = []")
            .write("money/src/lib.rs", money);
        for (name, goals) in verdicts(&project.run("verify --format json")) {
            let expected = match &*name {
                "panics" => ["proved", "unknown"],
                "wraps" => ["unknown", "unknown"],
                "narrow" => ["unknown", "proved"],
                "renamed" => ["unknown", goals[1].1.as_str()],
                _ => ["proved", "proved"],
            };
            assert_eq!(Vec::from_iter(goals.iter().map(|it| &it.1)), expected, "{name}, {members}");
        }
        project.replace("money/src/lib.rs", "n / 2", "n | 1");
        project.run("verify holds_half").expect(1, &["counterexample", "holds_half(0)"]);
    }
}

#[impish::contract("verify/A3")]
fn a_formatters_writer_is_trusted_only_where_that_is_said() {
    let library = "use std::fmt::*;
        pub struct Id(u8); pub struct Odd(u8);
        impl Display for Id { fn fmt(&self, f: &mut Formatter<'_>) -> Result { write!(f, \"#{}\", self.0)?; f.write_str(\"!\") } }
        impl Display for Odd { fn fmt(&self, f: &mut Formatter<'_>) -> Result { if self.0 == 7 { Err(Error) } else { Display::fmt(&self.0, f) } } }
        pub fn calm(id: &Id) -> String { format!(\"{id}\") }
        pub fn fails(odd: &Odd) -> String { odd.to_string() }
        pub fn given(arguments: Arguments<'_>) -> String { format(arguments) }";
    let project = Project::with_clauses(library, &[]);
    project
        .run("verify Id::fmt")
        .expect(0, &["proved", "assumes", "the writer behind the `Formatter`"]);
    project.run("verify calm --strict").expect(0, &["proved"]).lacks("assumes");
    project.run("verify fails").expect(1, &["counterexample", "Odd(7)"]);
    project.run("verify given").expect(0, &["unknown"]);
}

#[impish::contract("verify/A1")]
fn generics_recursion_and_a_macros_impls_are_read() {
    let library = "pub struct Size(u16);
        macro_rules! from { ($($ty:ty: $factor:literal),*) => {$(impl From<$ty> for Size { fn from(n: $ty) -> Self { Self(u16::from(n) * $factor) } })*} }
        from!(u8: 2, bool: 9);
        fn same<I: IntoIterator<Item = T>, T: PartialEq>(all: I) -> bool { let mut all = all.into_iter(); all.next() == all.next() }
        fn steps(n: u8) -> u8 { if n == 0 { 0 } else { steps(n - 1).saturating_add(1) } }
        fn falls(n: u8) -> u8 { if n == 9 { 0 } else { falls(n - 1) } }
        #[impish::ensures(result % 2 == 0)] pub fn holds_byte(n: u8) -> u16 { Size::from(n).0 }
        #[impish::ensures(result == (a == b))] pub fn holds_same(a: u8, b: u8) -> bool { same([a, b]) }
        #[impish::ensures(result <= 9)] pub fn holds_steps(n: u8) -> u8 { steps(n) % 10 }
        pub struct Mark<const C: char, const ON: bool>;
        impl<const C: char, const ON: bool> Mark<C, ON> {
            fn is(&self, c: char) -> bool { ON && c == C }
            #[impish::ensures(result == ON)] pub fn holds_own(&self) -> bool { self.is(C) }
            #[impish::ensures(!result)] pub fn fails_any(&self, c: char) -> bool { self.is(c) }
        }
        #[impish::ensures(result == (c == '*'))] pub fn holds_star(c: char) -> bool { Mark::<'*', true>.is(c) || Mark::<'?', false>.is(c) }
        #[impish::ensures(result % 2 == 0)] pub fn fails_flag(flag: bool) -> u16 { Size::from(flag).0 }
        #[impish::checked] pub fn fails_falls(n: u8) -> u8 { falls(n | 1) }";
    let document = Project::with_clauses(library, &[]).run("verify --format json").json();
    for function in document["functions"].as_array().unwrap() {
        let holds = function["name"].as_str().unwrap().contains("holds");
        assert_eq!(
            function["verdict"],
            if holds { "proved" } else { "counterexample" },
            "{function:#}"
        );
    }
}

/// Each function whose name has `holds` in it is proved, and no other.
fn expect_only_what_holds_proved(library: &str) {
    let document = Project::with_clauses(library, &[]).run("verify --format json").json();
    let functions = document["functions"].as_array().unwrap();
    assert_eq!(
        functions.len(),
        library.matches("fn holds").count() + library.matches("fn fails").count()
    );
    for function in functions {
        let holds = function["name"].as_str().unwrap().contains("holds");
        assert_eq!(function["verdict"] == "proved", holds, "{function:#}");
    }
}

#[impish::contract("verify/A11")]
fn a_private_generic_function_is_proved_at_every_type_in_use() {
    let start = "use impish::ensures;
        pub trait Size { fn size(&self) -> u8; }
        impl Size for bool { fn size(&self) -> u8 { u8::from(*self) } }
        impl Size for char { fn size(&self) -> u8 { 4 } }
        impl Size for u8 { fn size(&self) -> u8 { *self } }
        #[ensures(result <= 4)] fn small<T: Size>(it: T) -> u8 { it.size() }
        fn by_way_of<U: Size>(it: U) -> u8 { Some(it).map_or(0, |it| small(it)) }
        pub fn known(flag: bool) -> u8 { small(flag) + by_way_of('x') }";
    let project = Project::with_clauses(start, &[]);
    let instances = ["as used with    T = bool", "as used with    T = char"];
    project.run("verify --strict").expect(0, &instances);
    for (more, code, said) in [
        ("pub fn wide() -> u8 { by_way_of(9_u8) }", 1, "small(5)"),
        ("pub const WIDE: fn(u8) -> u8 = small;", 1, "small(5)"),
        ("pub fn named() -> u8 { let f = small; f(9_u8) }", 1, "small(5)"),
        ("pub fn given() -> impl Fn(u8) -> u8 { small }", 1, "small(5)"),
        (
            "pub fn inline() -> fn(u8) -> u8 { const { small::<u8> as fn(u8) -> u8 } }",
            1,
            "small(5)",
        ),
        (
            "fn outer<U: Size>(_: U) -> u8 { (|| { fn inner<U: Size>(it: U) -> u8 { small(it) } inner(9_u8) })() } pub fn nested() -> u8 { outer(true) }",
            0,
            "`T::size` is out of reach",
        ),
        ("pub fn open<T: Size>(it: T) -> u8 { by_way_of(it) }", 0, "`T::size` is out of reach"),
    ] {
        project.write("src/lib.rs", format!("{start} {more}"));
        project.run("verify").expect(code, &[said]).lacks("proved          ensures");
    }
    project.write("src/lib.rs", start.replace("fn small", "pub fn small"));
    project
        .run("verify")
        .expect(0, &["`T::size` is out of reach"])
        .lacks("proved          ensures");
}

#[impish::contract("verify/A3")]
fn a_clone_or_a_drop_is_trusted_only_beside_the_laws_of_an_order() {
    let library = "use impish::ensures;
        #[ensures(result >= *a)] pub fn later<T: Ord + Clone>(a: &T, b: T) -> T { if *a < b { b } else { a.clone() } }
        #[ensures(result == 1)] pub fn dropped<T: Ord>(_: T) -> u8 { 1 }
        #[ensures(result == 1)] pub fn copied<T: Copy>(all: Vec<T>) -> u8 { drop(all); 1 }";
    let project = Project::with_clauses(library, &[]);
    project.run("verify later --strict").expect(0, &["assumes", "a clone equals its original"]);
    project.run("verify dropped").expect(0, &["the drop of a `T`"]).lacks("assumes");
    project.run("verify copied --strict").expect(0, &["proved"]).lacks("assumes");
}

#[impish::contract("verify/A1")]
fn a_tree_is_proved_by_induction() {
    expect_only_what_holds_proved("use impish::ensures;
        pub enum Tree { Leaf, Node(Box<Tree>, u8, Box<Tree>) } use Tree::*;
        pub struct Link { next: Option<Box<Link>> }
        pub enum Shared<'a> { End, Twice(&'a Shared<'a>, &'a Shared<'a>) }
        fn has(t: &Tree, x: u8) -> bool { match t { Leaf => false, Node(l, v, r) => *v == x || has(l, x) || has(r, x) } }
        fn size(t: &Tree) -> usize { match t { Leaf => 0, Node(l, _, r) => size(l) + 1 + size(r) } }
        fn spins(t: &Tree) -> bool { !spins(t) }
        fn total(t: &Tree) -> u8 { match t { Leaf => 0, Node(l, v, _) => total(l) + v } }
        fn first(row: &[u8]) -> u8 { match row { [] => 0, [x] => *x, [rest @ .., _] => first(rest) } }
        #[ensures(has(&result, x))] pub fn holds_insert(t: Tree, x: u8) -> Tree { match t {
            Leaf => Node(Box::new(Leaf), x, Box::new(Leaf)),
            Node(l, v, r) if x < v => Node(Box::new(holds_insert(*l, x)), v, r),
            Node(l, v, r) => Node(l, v, Box::new(holds_insert(*r, x))) } }
        #[ensures(has(&result, x))] pub fn fails_insert(t: Tree, x: u8) -> Tree { match t {
            Leaf => Node(Box::new(Leaf), x, Box::new(Leaf)),
            Node(l, v, r) if x < v => Node(Box::new(fails_insert(*l, x)), v, r),
            whole => whole } }
        #[ensures(result <= size(t))] pub fn holds_depth(t: &Tree) -> usize { match t { Leaf => 0, Node(l, _, r) => holds_depth(l).max(holds_depth(r)) + 1 } }
        #[ensures(result == size(t))] pub fn fails_depth(t: &Tree) -> usize { match t { Leaf => 0, Node(l, _, r) => fails_depth(l).max(fails_depth(r)) + 1 } }
        #[ensures(result >= 1)] pub fn holds_length(link: &Link) -> u64 { link.next.as_deref().map_or(1, |it| holds_length(it) + 1) }
        #[ensures(result >= 1)] pub fn fails_narrow(link: &Link) -> u8 { link.next.as_deref().map_or(1, |it| fails_narrow(it) + 1) }
        #[ensures(result >= 1)] pub fn fails_doubling(link: &Link) -> u64 { link.next.as_deref().map_or(1, |it| fails_doubling(it) * 2) }
        #[ensures(result >= 1)] pub fn fails_shared(it: &Shared) -> u64 { match it { Shared::End => 1, Shared::Twice(a, b) => fails_shared(a) + fails_shared(b) } }
        pub trait Start { const AT: u64; } impl Start for u8 { const AT: u64 = 0; } impl Start for u16 { const AT: u64 = u64::MAX; }
        #[impish::checked] fn fails_other<T: Start>(link: &Link) -> u64 { match &link.next { None => T::AT, Some(it) if T::AT == 0 => fails_other::<u16>(it) + 1, _ => 0 } }
        pub fn from_zero(link: &Link) -> u64 { fails_other::<u8>(link) }
        pub struct Named { pub name: std::path::PathBuf, pub next: Option<Box<Named>> }
        #[ensures(result == 1)] pub fn fails_opaque(it: &Named) -> usize { match &it.next { None => 1, Some(next) => fails_opaque(next) + 1 } }
        fn pick() -> Option<u8> { std::collections::HashSet::from([1, 2]).into_iter().next() }
        fn picked(t: &Tree) -> Option<u8> { match t { Leaf => pick(), Node(l, ..) => picked(l) } }
        #[ensures(result)] pub fn fails_picked(t: &Tree) -> bool { picked(t) == picked(t) }
        #[ensures(result)] pub fn fails_total(t: &Tree) -> bool { total(t); true }
        #[impish::ghost_ensures(spins(t))] pub fn fails_spins(t: &Tree) {}
        #[ensures(result)] pub fn fails_changed(t: &mut Tree) -> bool { let had = has(t, 1); if let Node(_, v, _) = t { *v = 1 } had == has(t, 1) }
        #[ensures(rows.iter().all(|row| first(row) == first(&rows[0]) || row.len() != rows[0].len()))] pub fn fails_rows(rows: &[Vec<u8>]) {}");
}

#[impish::contract("verify/A1")]
fn a_types_invariant_keeps_only_its_own_trees_out_of_reach() {
    expect_only_what_holds_proved("use impish::ensures;
        pub struct Link { next: Option<Box<Link>> }
        pub struct Step { by: u8 }
        fn ends(link: &Link) -> bool { match &link.next { None => true, Some(next) => ends(next) } }
        #[ensures(result >= 1)] pub fn holds_length(link: &Link) -> u64 { link.next.as_deref().map_or(1, |it| holds_length(it) + 1) }
        #[impish::requires(ends(&link))] #[ensures(ends(&result))] pub fn holds_longer(link: Link) -> Link { Link { next: Some(Box::new(link)) } }
        pub fn share(link: &Link, step: &Step) -> u8 { match &link.next { None => 9 / step.by, Some(next) => share(next, step) } }
        #[impish::invariant(self.by > 0)] impl Step {
            pub fn holds_new(by: u8) -> Self { Self { by: by.max(1) } }
        }
        #[ensures(result)] pub fn fails_midway(link: &Link) -> bool { share(link, &Step { by: 0 }); true }");
}

#[impish::contract("verify/A1")]
fn a_write_through_a_box_is_seen_wherever_the_box_is() {
    let places = [
        ("it: &mut Box<u8>", "**it"),
        ("mut it: (u8, Box<u8>)", "*it.1"),
        ("it: &mut (u8, Box<(u8, u8)>)", "it.1.0"),
        ("it: &mut Box<Box<u8>>", "***it"),
        ("it: &mut Box<[u8; 2]>", "it[1]"),
        ("it: &mut [Box<u8>; 2]", "*it[1]"),
        ("it: &mut Link", "match &mut it.next { Some(next) => next, None => return None }.value"),
    ];
    let functions = places.iter().enumerate().flat_map(|(index, (parameter, place))| {
        [("holds", "false"), ("fails", "true")].map(|(name, is_unchanged)| {
            format!(
                "#[impish::ensures(result.is_none_or(|it| it == {is_unchanged}))] pub fn {name}{index}({parameter}) -> Option<bool> {{
                    let before = ({place}); ({place}) ^= 1; Some(before == ({place})) }}\n"
            )
        })
    });
    let link = "pub struct Link { pub value: u8, pub next: Option<Box<Link>> }";
    expect_only_what_holds_proved(&(String::from_iter(functions) + link));
}

#[impish::contract("verify/A1")]
fn an_index_of_one_path_says_nothing_of_another() {
    let functions = ["(i - 1) / 2", "(i - 1) * 2", "(i - 1) % 7", "64 >> ((i - 1) % 4)"].iter().enumerate().map(|(at, index)| {
        format!(
            "#[impish::requires(v.len() > 200 && (0..v.len()).all(|k| v[k] == k))] #[impish::ensures(result <= 5000)]
            pub fn fails{at}(v: &[usize], i: usize) -> usize {{ if i == 0 {{ 9999 }} else if i < 100 {{ v[{index}] }} else {{ 0 }} }}\n"
        )
    });
    let project = Project::with_clauses(&String::from_iter(functions), &[]);
    let found = verdicts(&project.run("verify --format json --timeout 0.5"));
    assert!(found.len() == 4 && found.values().all(|goals| goals[0].1 != "proved"), "{found:#?}");
}

#[impish::contract("verify/A1")]
fn a_model_is_not_used_where_the_real_code_goes_another_way() {
    expect_only_what_holds_proved("use {impish::ensures, std::collections::*};
        #[ensures(result != 8)] pub fn fails_rfind() -> u8 { let mut all = 0..10; all.rfind(|it| *it == 8); all.end }
        #[ensures(result.is_none())] pub fn fails_resumed() -> Option<u8> {
            let mut all = [1, 5, 2].into_iter().map_while(|it| (it < 3).then_some(it)); all.next(); all.next(); all.next() }
        #[ensures(result == 0)] pub fn fails_rest(all: &[u8]) -> usize {
            let mut all = all.iter().map_while(|it| it.checked_sub(1)); for _ in &mut all {} all.count() }
        #[ensures(result < 255)] pub fn holds_ended(all: &[u8]) -> u8 {
            let mut last = 0; for it in all.iter().map_while(|it| it.checked_sub(1)) { last = it } last }
        #[ensures(result != 1)] pub fn fails_leak() -> usize { let mut all = vec![1, 2, 3]; std::mem::forget(all.drain(1..2)); all.len() }
        pub struct Score(u8);
        impl<'a> std::iter::Sum<&'a Score> for u8 { fn sum<I: Iterator<Item = &'a Score>>(_: I) -> u8 { 9 } }
        #[ensures(result == 0)] pub fn fails_sum() -> u8 { Vec::<Score>::new().iter().sum() }
        #[ensures(result)] pub fn fails_shrunk(set: &mut HashSet<u8>) -> bool {
            let first = set.iter().next().copied(); set.shrink_to_fit(); first == set.iter().next().copied() }
        #[automatically_derived] impl Clone for Score { fn clone(&self) -> Self { Self(0) } }
        #[ensures(result == 7)] pub fn fails_clone() -> u8 { vec![Score(7)].clone()[0].0 }
        #[derive(Debug, ::core::clone::Clone)] pub struct Plain(u8);
        #[ensures(result == 7)] pub fn holds_clone() -> u8 { vec![Plain(7)].clone()[0].0 }");
    expect_only_what_holds_proved("macro_rules! id { ($name:ident) => { #[derive(Clone, PartialEq)] pub struct $name(u8); } } id!(User);
        #[impish::ensures(result)] pub fn holds_made(all: Vec<User>) -> bool { all.clone() == all }");
}

#[impish::contract("verify/A3")]
fn an_invariant_is_not_assumed_if_a_box_or_an_iterator_gets_round_it() {
    let start = "pub struct Even(Box<u8>);
        #[impish::invariant(*self.0 % 2 == 0)] impl Even { pub fn zero() -> Self { Self(Box::new(0)) } }
        #[impish::ensures(result % 2 == 0)] pub fn get(it: &Even) -> u8 { *it.0 }";
    let project = Project::with_clauses(start, &[]);
    project.run("verify --strict").expect(0, &[]);
    for more in [
        "pub fn odd(it: &mut Even) { *it.0 = 1 }",
        "pub fn odd(it: &mut Even) -> &mut u8 { &mut it.0 }",
        "pub fn odd() -> impl Iterator<Item = Even> { (1..2).map(|n| Even(Box::new(n))) }",
        "pub fn odd() -> std::rc::Rc<[Even]> { (1..2).map(Box::new).map(Even).collect() }",
    ] {
        let run =
            project.write("src/lib.rs", format!("{start} {more}")).run("verify --format json");
        assert_ne!(verdicts(&run)["get"][0].1, "proved", "{more}");
    }
}

#[impish::contract("verify/A7")]
fn loops_and_floats_need_no_hint_beyond_their_clauses() {
    let pairs = [
        ("requires(x < 8 && y < 8)", "result <= 8", "(mines: &[[bool; 8]; 8], x: usize, y: usize) -> u8 { let mut n = 0;
            for r in y.saturating_sub(1)..=(y + 1).min(7) { for c in x.saturating_sub(1)..=(x + 1).min(7) { if (r, c) != (y, x) && mines[r][c] { n += 1 } } } n }", "(r, c) != (y, x)", "true"),
        ("requires(each > 0)", "u64::from(result) * u64::from(each) >= u64::from(debt)", "(debt: u32, each: u32) -> u32 {
            let (mut owed, mut months) = (debt, 0); while owed > 0 { owed = owed.saturating_sub(each); months += 1 } months }", "owed > 0", "owed > 1"),
        ("requires(true)", "result.0.len() + result.1.len() == old(all.len())", "(all: Vec<u8>) -> (Vec<u8>, Vec<u8>) {
            let (mut low, mut high) = (vec![], vec![]); for n in all { if n < 9 { low.push(n) } else if n >= 9 { high.push(n) } } (low, high) }", "n >= 9", "n > 9"),
        ("requires(cents <= 999)", "result.iter().sum::<u32>() == cents", "(cents: u32) -> Vec<u32> { let (mut coins, mut rest) = (vec![], cents);
            for coin in [5, 1] { while rest >= coin { coins.push(coin); rest -= coin } } coins }", "rest >= coin", "rest > coin"),
        ("requires(all.is_sorted())", "result.is_some() || !all.contains(&x)", "(all: &[u32], x: u32) -> Option<usize> { let (mut lo, mut hi) = (0, all.len());
            while lo < hi { let mid = lo + (hi - lo) / 2; if all[mid] == x { return Some(mid) } else if all[mid] < x { lo = mid + 1 } else { hi = mid } } None }", "hi = mid", "hi = mid.saturating_sub(1)"),
        ("requires(true)", "text.starts_with(&result) && result.chars().count() <= n", "(text: &str, n: usize) -> String { text.chars().take(n).collect() }", "take", "skip"),
        ("requires((0.0..=1e6).contains(&dollars))", "result <= 100_000_000", "(dollars: f64) -> i64 { (dollars * 100.0).round() as i64 }", "100.0", "100.001"),
    ];
    let functions = pairs.iter().enumerate().map(|(index, (first, ensures, rest, old, new))| {
        let clauses = format!("#[impish::{first}] #[impish::ensures({ensures})]");
        format!(
            "{clauses} pub fn holds{index}{rest}\n{clauses} pub fn fails{index}{}\n",
            rest.replacen(old, new, 1)
        )
    });
    expect_only_what_holds_proved(&String::from_iter(functions));
}

#[impish::contract("verify/A1")]
fn a_hash_maps_order_is_never_taken_for_known() {
    let library = "use {impish::ensures, std::collections::*};
        #[ensures(result)] pub fn sorted(set: &HashSet<u8>) -> bool { set.iter().is_sorted() }
        #[ensures(result)] pub fn shared(a: &HashSet<u8>, b: &HashSet<u8>) -> bool { !a.is_subset(b) || a.intersection(b).next() == a.iter().next() }
        #[ensures(result)] pub fn grown(map: &mut HashMap<u8, u8>) -> bool { let first = map.keys().next().copied(); map.entry(7); first == map.keys().next().copied() }
        #[ensures(result)] pub fn rebuilt(set: &HashSet<u8>) -> bool { set.iter().next() == HashSet::<u8>::from_iter(set.iter().copied()).iter().next() }
        #[ensures(result)] pub fn tree(set: &BTreeSet<u8>) -> bool { set.iter().is_sorted() }";
    let found =
        verdicts(&Project::with_clauses(library, &[]).run("verify --format json --timeout 0.3"));
    assert_eq!(
        Vec::from_iter(found.iter().filter(|it| it.1[0].1 == "proved").map(|it| it.0)),
        ["tree"]
    );
}

#[impish::contract("verify/A1")]
fn only_a_count_of_items_in_memory_is_taken_to_fit() {
    let library = "pub fn less(all: &[u8], n: usize) -> Vec<u64> { (0..(n / 4).saturating_sub(all.len())).map(|_| 0).collect() }
        pub fn chosen(all: &[u8]) -> Vec<u64> { std::iter::repeat_n(0, if all.is_empty() { 1 << 62 } else { 0 }).collect() }
        pub fn nested(all: &[u8], n: u64) -> Vec<u64> { all.iter().flat_map(|it| 0..n / 4 + u64::from(*it)).collect() }
        pub fn arrays(n: u64) -> Vec<u64> { (0..n / 8).flat_map(|_| [0; 4]).collect() }
        pub fn fits(all: &[u8], rows: &[Vec<u8>]) -> Vec<u64> { all.iter().skip(1).chain(rows.iter().flatten()).map(|_| 0).collect() }";
    let found =
        verdicts(&Project::with_clauses(library, &[]).run("verify :: --format json --timeout 0.5"));
    let proved = found.iter().filter(|it| it.1.iter().all(|goal| goal.1 == "proved"));
    assert_eq!(Vec::from_iter(proved.map(|it| it.0)), ["fits"]);
}

#[impish::contract("verify/A7")]
fn everyday_functions_are_proved_without_hints_and_their_twins_refuted() {
    let library =
        std::fs::read_to_string(crate::support::repository().join("tests/fixtures/everyday.rs"))
            .unwrap();
    let project = Project::with_clauses(&library, &[]);
    let count = |verdict: &str| {
        let document = project.run("verify --format json --timeout 2").json();
        let functions = document["functions"].as_array().unwrap();
        assert_eq!(functions.len(), 60);
        functions.iter().filter(|it| it["verdict"] == verdict).count()
    };
    assert!(count("proved") >= 56);
    assert_eq!(count("counterexample"), 0);

    let mut parts = library.split("// twin: ");
    let start = parts.next().unwrap().to_owned();
    let twins = parts.fold(start, |text, part| {
        let (edit, rest) = part.split_once('\n').unwrap();
        let ((old, new), (clauses, body)) =
            (edit.split_once(" => ").unwrap(), rest.split_once("pub fn").unwrap());
        text + clauses + "pub fn" + &body.replacen(old, new, 1)
    });
    project.write("src/lib.rs", twins);
    assert_eq!(count("counterexample"), 60);
}
