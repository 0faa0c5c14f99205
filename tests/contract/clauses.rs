use crate::support::{Output, Project};

#[impish::contract("clauses/A1")]
fn every_clause_is_checked_on_every_shape_of_function() {
    let project = Project::copy_of("tests/fixtures/clauses");
    let passed = [
        "generated::search_fuzz ... ok",
        "logic::smallest_example_2 ... ok",
        " passed; 0 failed; 0 ignored",
    ];
    project.cargo("test --lib -- --test-threads=1").expect(0, &passed).lacks_own_warnings();
    project.cargo("build").expect(0, &[]).lacks_own_warnings();
}

#[impish::contract("clauses/A1")]
fn a_failed_example_prints_both_sides() {
    let library =
        "#[impish::example(double(2) == 5, \"twice\")]\npub fn double(n: u8) -> u8 { 2 * n }";
    let said = [
        "contract violated: example double(2) == 5 (\"twice\") in double, at src/lib.rs:1:19",
        "  left: 4\n right: 5",
    ];
    Project::with_clauses(library, &[]).cargo("test --lib").expect(101, &said);
}

#[impish::contract("clauses/A2")]
fn the_level_says_what_is_checked() {
    let program = r#"
        #[impish::requires(n != 0)]
        #[impish::ensures(result != 1)]
        fn same(n: u8) -> u8 { n }
        fn main() {
            println!("broken: {:?}", [0, 1].map(|n| std::panic::catch_unwind(|| same(n)).is_err()));
        }"#;
    let project = Project::with_clauses("", &[]);
    project.write("src/main.rs", program).append("Cargo.toml", "[profile.dev.package.calc]\n");
    let run =
        |level| Output::of(project.command(env!("CARGO"), "run").env("IMPISH_CLAUSES", level));
    run("").expect(0, &["[true, true]"]);
    run("none").expect(0, &["[false, false]"]).lacks_own_warnings();
    run("requires").expect(0, &["[true, false]"]);
    run("some").expect(101, &["IMPISH_CLAUSES must be `all`, `unproved`, `requires` or `none`"]);
    project.append("Cargo.toml", "debug-assertions = false\n");
    run("").expect(0, &["[true, false]"]);
    run("all").expect(0, &["[true, true]"]);
    project.replace("src/main.rs", "result != 1", "result != \"1\"");
    run("none").expect(101, &["mismatched types", "src/main.rs:3:37"]);
}

/// Each line of a library, with the start of its error and the text that the error points at.
const WRONG: [(&str, &str, &str); 22] = [
    ("#[requires(true)] pub struct A;", "#[requires] goes on a function", "#[requires"),
    (
        "#[invariant(true)] pub fn b() {}",
        "#[invariant] goes on a loop or an `impl` block",
        "#[invariant",
    ),
    (
        "#[checked] pub fn c() { #[decreases(1)] for _ in 0..1 {} }",
        "#[decreases] goes on a `while`",
        "decreases",
    ),
    ("#[requires(n + 1)] pub fn d(n: u8) {}", "a clause is a `bool`, and this is `u8`", "n + 1"),
    (
        "#[requires(n = 1)] pub fn e(n: u8) {}",
        "a clause may only read: to compare, write `==`",
        "n = 1",
    ),
    ("#[ensures(take(&mut n) > 0)] pub fn f(n: u8) {}", "a clause may only read", "&mut n"),
    (
        "#[requires(v.pop().is_some())] pub fn g(v: &mut Vec<u8>) {}",
        "cannot borrow `*v` as mutable",
        "v.pop",
    ),
    ("#[requires(old(n) > 0)] pub fn h(n: u8) {}", "`old` works only in `ensures`", "old"),
    (
        "#[ensures(true)] pub fn i(result: u8) {}",
        "`ensures` calls the returned value `result`: rename",
        "result",
    ),
    (
        "#[requires(result > 0)] pub fn j() -> u8 { 1 }",
        "there is no `result` on entry: write #[ensures",
        "result",
    ),
    (
        "#[checked] pub trait K { fn k(n: u8); } #[checked] impl K for u8 { #[requires(n > 0)] fn k(n: u8) {} }",
        "an implementation can't add a `requires`",
        "n > 0",
    ),
    ("#[fuzz] pub fn l(_: std::fs::File) {}", "#[fuzz] can't generate a `File`", "std::fs"),
    (
        "pub trait M { #[ensures(true)] fn m(); }",
        "put #[impish::checked] on the trait",
        "#[ensures",
    ),
    (
        "pub struct N; impl N { #[fuzz] pub fn n(&self) {} }",
        "put #[impish::checked] on the `impl` block",
        "#[fuzz",
    ),
    (
        "#[refined(self.0 > 0)] pub struct O(pub(crate) u8);",
        "a refined type's fields must be private",
        "pub(crate)",
    ),
    (
        "#[ghost] fn p() -> bool { true } #[ensures(p() && true)] pub fn q() {}",
        "use of deprecated function `p`: it is #[ghost]",
        "p() &&",
    ),
    (
        "#[ensures(forall(|n: u8| n > 0))] pub fn r() {}",
        "this can't run: write `forall(0..n, |i| …)`",
        "forall",
    ),
    (
        "#[ghost_ensures(result)] pub fn s() -> u8 { 1 }",
        "a clause is a `bool`, and this is `u8`",
        "result",
    ),
    ("#[ensures(true, proves = \"calc/1\")] pub fn t() {}", "`calc/1` is not a tag", "\"calc/1"),
    (
        "#[requires(true, false)] pub fn u() {}",
        "after the clause, write a message in quotes",
        "false",
    ),
    ("#[decreases(n)] pub fn v(n: u8) {}", "this function doesn't call itself by name", "n)]"),
    (
        "#[fuzz] pub unsafe fn w() {}",
        "generated inputs could break what an `unsafe fn` relies on",
        "unsafe",
    ),
];

#[impish::contract("clauses/A3")]
fn a_wrong_clause_is_one_compile_error_at_its_tokens() {
    let project = Project::with_clauses("", &[]);
    for (line, message, at) in WRONG {
        project.write("src/lib.rs", format!("#![allow(unused)] use impish::*;\n{line}"));
        let place = format!("src/lib.rs:2:{}\n", line.find(at).unwrap() + 1);
        let run = project.cargo("check --lib --profile test");
        run.expect(101, &[message, &place, "due to 1 previous error"]);
    }
}

#[impish::contract("clauses/A4")]
fn clauses_show_in_rustdoc_as_text() {
    let library = "/// Halves.\n#[impish::requires(n < 9, \"a <b>digit</b>\")]\n\
                   #[impish::ensures(result <= n, proves = \"calc/A1\")]\npub fn half(n: u8) -> u8 { n / 2 }";
    let project = Project::with_clauses(library, &[""]);
    project.cargo("doc --no-deps").expect(0, &[]).lacks_own_warnings();
    let page = project.read("target/doc/calc/fn.half.html");
    for shown in ["Halves.", "<code>n &lt; 9</code>: a &lt;b&gt;digit", "<code>calc/A1</code>"] {
        assert!(page.contains(shown), "no `{shown}` in {page}");
    }
}

#[impish::contract("clauses/A5")]
fn only_those_who_ask_for_a_feature_compile_its_dependencies() {
    let crates = |project: Project, edges: &str| {
        let tree = project.cargo(&format!("tree --prefix none --edges {edges}")).stdout;
        let names = tree.lines().filter_map(|line| Some(line.split_once(' ')?.0.to_owned()));
        Vec::from_iter(std::collections::BTreeSet::from_iter(names)).join(" ")
    };
    let tagging = "bitflags calc impish impish-format impish-macros memchr pulldown-cmark unicase";
    assert_eq!(crates(Project::calc("", &[]), "normal,dev,build"), tagging);
    let shipped = crates(Project::with_clauses("", &[]), "normal");
    assert!(shipped.contains(" syn ") && !shipped.contains("quickcheck"), "{shipped}");
}
