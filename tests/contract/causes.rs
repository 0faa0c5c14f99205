use std::collections::BTreeMap;

use serde_json::json;

use crate::mutate::{ADDS, CALC};
use crate::support::{Output, Project, manifest, readme};

const README: &str = "contract/calc/README.md";

/// Every mutant of `limit` and of `LIMIT` makes the limit too small. The second needs its own build.
const LIBRARY: &str = r#"pub static LIMIT: usize = 1 + 2;
pub fn limit() -> usize {
    let limit = LIMIT;


    limit
}
pub fn third() -> u8 { vec![7; limit()][2] }
#[cfg(test)]
mod unit {
    #[test] fn assertion_in_a_unit_test() { assert_eq!(super::limit(), 3); }
    #[test] fn crash_in_a_unit_test() { super::third(); }
}
#[track_caller]
pub fn blames_its_caller() { assert_eq!(limit(), 3); }
pub struct Row(pub Vec<u8>);
impl std::ops::Index<usize> for Row {
    type Output = u8;
    fn index(&self, at: usize) -> &u8 { &self.0[at] }
}
pub fn reserves() -> Vec<u8> { Vec::with_capacity(if limit() < 3 { usize::MAX } else { 1 }) }
pub fn unwraps() -> Vec<u8> { [(limit() == 3).then_some(1)].into_iter().map(Option::unwrap).collect() }
pub fn recurses(n: usize) -> usize { if limit() == 3 { n } else { recurses(n + 1) + 1 } }
pub fn exits() { if limit() < 3 { std::process::exit(0) } }
pub fn refuses(n: usize) { assert!(n != limit(), "at the limit"); }
pub fn never() { panic!("never") }
pub fn calls_back(check: impl Fn(usize)) { check(limit()) }
#[macro_export] macro_rules! pick { () => { vec![7; $crate::limit()][2] } }
pub fn leans_on_a_dependency() { used::expect_three(limit()) }
"#;

/// Each test's name starts with the cause that it has to get.
const TESTS: &str = r#"use calc::*;
use std::panic::{catch_unwind, resume_unwind};
mod common;
macro_rules! check { ($call:expr) => { let _ = $call; } }
#[test] fn assertion_by_unwrap() { (limit() == 3).then_some(()).unwrap(); }
#[test] fn assertion_by_an_error() -> Result<(), String> { (limit() == 3).then_some(()).ok_or("no")?; Ok(()) }
#[test] fn assertion_in_a_helper() { common::expect_three(limit()); }
#[test] fn assertion_in_a_dev_dependency() { helper::expect_three(limit()); }
#[test] fn assertion_that_a_dev_dependency_blames_on_it() { helper::check(limit()); }
#[test] fn assertion_in_a_dev_dependencys_macro() { helper::verify!(limit()); }
#[test] fn crash_in_the_codes_macro() { let _ = calc::pick!(); }
#[test] fn assertion_in_a_callback() { calls_back(|n| assert!(n == 3)); }
#[test] fn assertion_by_a_named_function() { [(limit() == 3).then_some(())].into_iter().for_each(Option::unwrap); }
#[test] #[should_panic] fn assertion_by_no_panic() { refuses(3); }
#[test] fn assertion_after_an_expected_panic() { assert!(catch_unwind(never).is_err()); assert_eq!(limit(), 3); }
#[test] fn crash_in_the_code() { assert_eq!(third(), 7); }
#[test] fn crash_after_an_expected_panic() { _ = catch_unwind(|| refuses(limit())); third(); }
#[test] fn crash_in_a_thread() { std::thread::spawn(third).join().unwrap(); }
#[test] fn crash_that_is_caught() { assert!(catch_unwind(third).is_ok()); }
#[test] fn crash_that_is_handed_on() { catch_unwind(third).unwrap_or_else(|panic| resume_unwind(panic)); }
#[test] fn crash_that_blames_its_caller() { blames_its_caller(); }
#[test] fn crash_that_blames_a_macro() { check!(blames_its_caller()); }
#[test] fn crash_in_an_index() { let _ = Row(vec![0; limit()])[2]; }
#[test] fn crash_in_the_standard_library() { reserves(); }
#[test] fn crash_in_a_named_function() { unwraps(); }
#[test] fn crash_in_a_dependency() { leans_on_a_dependency(); }
#[test] fn crash_by_a_stack_overflow() { recurses(0); }
#[test] fn crash_by_an_exit() { exits(); }
"#;

const EXPECT_THREE: &str = "pub fn expect_three(n: usize) { assert!(n == 3); }";

const BLAMING_HELPERS: &str = "\n#[track_caller] pub fn check(n: usize) { assert!(n == 3); }
    #[macro_export] macro_rules! verify { ($n:expr) => { $crate::check($n) } }";

#[track_caller]
fn assert_named_causes(run: &Output, mutants: usize, tests: usize) {
    let found = Vec::from_iter(run.causes().into_values());
    assert_eq!(Vec::from_iter(found.iter().map(BTreeMap::len)), vec![tests; mutants], "{found:#?}");
    for (test, cause) in found.iter().flatten() {
        assert!(test.trim_start_matches("unit::").starts_with(cause), "{test} is a {cause}");
    }
}

fn listing(tests: &str, covers: &str) -> String {
    readme(1, covers).replace("active\n", &format!("active\n- **tests:** {tests}\n"))
}

#[impish::contract("causes/A1")]
fn every_failure_gets_its_cause_on_every_path() {
    let project = Project::empty();
    let dependencies =
        "helper.path = \"helper\"\n[dependencies]\nused.path = \"../used\"\n[workspace]";
    let package = |name: &str| format!("[package]\nname = {name:?}\nedition = \"2024\"\n");
    project
        .write("Cargo.toml", manifest("calc", dependencies))
        .write("helper/Cargo.toml", package("helper"))
        .write("helper/src/lib.rs", format!("{EXPECT_THREE}{BLAMING_HELPERS}"))
        .write("../used/Cargo.toml", package("used") + "[workspace]")
        .write("../used/src/lib.rs", EXPECT_THREE)
        .write("src/lib.rs", LIBRARY)
        .write("tests/all.rs", TESTS)
        .write("tests/common/mod.rs", EXPECT_THREE)
        .write(
            README,
            listing("`calc/all *`, `calc/lib *`", "src/lib.rs::limit\nsrc/lib.rs::LIMIT"),
        )
        .write(".cargo/mutants.toml", "exclude_re = ['with 1$', 'with -$']");
    for flag in ["", "--rebuild-each"] {
        let run = project.run(&format!("mutate {flag} --format json"));
        let document = run.expect(0, &[]).json();
        assert_named_causes(&run, 2, TESTS.matches("#[test]").count() + 2);
        let failed = &document["primitives"]["calc"]["mutants"][1]["failed_tests"];
        let places = [0, 1].map(|test| failed[test]["at"].clone());
        assert_eq!(
            places,
            [11, 8].map(|line| json!({ "file": "src/lib.rs", "line": line })),
            "{flag}"
        );
    }
}

#[impish::contract("causes/A1")]
fn a_panic_that_a_test_keeps_quiet_still_has_its_cause() {
    let tests = r#"use std::process::Command;
        fn hush() { std::panic::set_hook(Box::new(|_| {})); }
        fn run(mode: &str) -> std::process::Output { Command::new(env!("CARGO_BIN_EXE_calc")).arg(mode).env_clear().output().unwrap() }
        #[test] fn assertion_under_a_hook() { hush(); assert_eq!(calc::limit(), 3); }
        #[test] fn crash_under_a_hook() { hush(); calc::third(); }
        #[test] fn assertion_on_text() { assert_eq!("std::panic::set_hook(h)".split(':').count(), calc::limit() + 2); }
        #[test] fn assertion_on_a_program() { assert_eq!(run("limit").stdout, b"3"); }
        #[test] fn crash_of_a_program() { assert!(run("third").status.success()); }"#;
    let program = r#"fn main() { if std::env::args().any(|it| it == "third") { calc::third(); } print!("{}", calc::limit()); }"#;
    let project = Project::calc(
        "pub fn limit() -> usize { 3 }\npub fn third() -> u8 { vec![7; limit()][2] }",
        &[],
    );
    project
        .write("src/main.rs", program)
        .write("tests/contract.rs", tests)
        .write(README, listing("`contract *`", "src/lib.rs::limit"));
    assert_named_causes(project.run("mutate --format json").lacks("build of its own"), 2, 5);

    let out_of_sight = "use std::panic::set_hook as quiet;\n#[test] fn t() { quiet(Box::new(|_| {})); calc::third(); }";
    project.write("tests/contract.rs", out_of_sight);
    project.run("mutate").expect(2, &["calc/A1 can't be judged", "a panic hook"]).lacks("hollow");
}

#[impish::contract("causes/A1")]
fn a_crash_after_a_broken_promise_is_still_a_crash() {
    let library = "#[impish::ensures(result == 3, proves = \"calc/A2\")]\npub fn limit() -> usize { 3 }\n\
        pub fn third() -> u8 { vec![7; limit()][2] }";
    let project = Project::with_clauses(library, &["calc::third();", "calc::limit();"]);
    project.write(README, readme(2, "src/lib.rs::limit"));
    let said = ["with 0  killed by calc/A1 (crash), calc/A2\n", "calc/A1 is hollow"];
    project.run("mutate").expect(1, &said).lacks("A2 is hollow");
}

#[impish::contract("causes/A2", "causes/A3")]
fn crashes_alone_are_hollow_unless_the_promise_is_not_to_crash() {
    let library = format!("{CALC}pub fn last(row: &[u8]) -> u8 {{ row[row.len() - 1] }}");
    let project = Project::calc(&library, &[ADDS, "calc::last(&[1, 2]);"]);
    let hollow = [
        "calc/A2 is hollow: its tests catch no mutant by an assertion",
        "on 2 mutants",
        "**evidence:** no-panic",
    ];
    let table = "  obligation  killed  by assertion  unique\n  calc/A1          5             5       5\n  calc/A2          2             0       2  hollow\n";
    project.run("mutate").expect(1, &[&["killed by calc/A2 (crash)", table], &hollow[..]].concat());
    project.run("show calc/A2").expect(0, &["2 kills", "in last  (crash)"]);
    project.commit().run("mutate --since HEAD").expect(1, &hollow).lacks("A1 is");
    for index in 0..2 {
        let shard = project.run(&format!("mutate --shard {index}/2 --format json"));
        project.write(format!("../{index}.json"), &shard.expect(0, &[]).stdout);
    }
    project.run("report ../0.json ../1.json").expect(1, &hollow);

    project.replace(README, "active\n\n```", "active\n- **evidence:** no-panic\n\n```");
    let document = project.run("mutate --format json").expect(0, &[]).json();
    let found = &document["primitives"]["calc"]["obligations"]["calc/A2"];
    let facts = ["killed", "assertion_kills", "hollow", "evidence"].map(|key| found[key].clone());
    assert_eq!(json!(facts), json!([2, 0, false, "no-panic"]));
    project.run("mutate --since HEAD").expect(0, &["calc/A2 reworded (evidence): no-panic"]);
    project.replace(README, "no-panic", "none").run("check").expect(1, &["`evidence`", "no-panic"]);
    project.replace(README, "- **evidence:** none", "\n**Evidence:** see the notes.");
    project.run("check").expect(0, &[]);
}

#[impish::contract("causes/A4")]
fn a_draft_leaves_out_a_test_that_only_crashes() {
    let project = Project::empty();
    project
        .write("Cargo.toml", manifest("calc", "[workspace]"))
        .write(
            "src/lib.rs",
            format!("{CALC}pub fn last(row: &[u8]) -> u8 {{ row[row.len() - 1] }}"),
        )
        .write(
            "tests/all.rs",
            format!("#[test]\nfn add() {{ {ADDS} }}\n#[test]\nfn last() {{ calc::last(&[1]); }}"),
        );
    project
        .run("init calc --from src")
        .expect(0, &["1 obligation", "1 test left out", "last", "no-panic"]);
    project.run("mutate").expect(0, &[]);
}

#[impish::contract("causes/A5")]
fn runs_from_before_causes_still_open() {
    let project = Project::copy_of("tests/fixtures/stored");
    for files in ["run.json", "shard-0.json shard-1.json"] {
        let said = [
            "killed by price/A1, price/A2",
            "SURVIVED",
            "price/A1        10       8",
            "The Contract holds",
        ];
        project.run(&format!("report {files}")).expect(0, &said).lacks("by assertion");
    }
    let mut page = crate::page::open(&project, "run.json", 0);
    page.activate("Promises");
    assert_eq!(page.texts(".evidence")[0], "10 killed · 8 unique");
}
