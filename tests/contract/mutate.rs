use serde_json::json;

use crate::support::{Output, Project, readme, tests};

pub(crate) const CALC: &str = "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n\npub fn sub(a: i32, b: i32) -> i32 {\n    a - b\n}\n";
pub(crate) const ADDS: &str = "assert_eq!(calc::add(2, 3), 5);";
pub(crate) const SUBTRACTS: &str = "assert_eq!(calc::sub(3, 2), 1);";
const README: &str = "contract/calc/README.md";

#[impish::contract("mutate/A1", "mutate/A2")]
fn the_matrix_shows_who_kills_what_and_who_is_hollow() {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS, ""]);
    let lines = [
        "calc: 10 mutants of 2 functions, 3 tests\n",
        "  src/lib.rs:2:7: replace + with - in add  killed by calc/A1\n",
        "\nSurvivors in sub (src/lib.rs):\n",
        "  src/lib.rs:6:7: replace - with / in sub  SURVIVED\n    - a - b\n    + a / b\n\n",
        "8 killed, 2 survived, 0 timed out, 0 unviable\n\n  obligation  killed  by assertion  unique\n",
        "  calc/A1          5             5       5\n  calc/A2          3             3       3\n",
        "  calc/A3          0             0       0  hollow\n",
        "  unique: caught by no other obligation's tests.\n",
        "untagged tests were not run",
        "calc/A3 is hollow: its tests catch none of the mutants\n  --> contract/calc/README.md:15\n",
        "never reach the covered code",
        "The Contract is not met.\n",
    ];
    project.run("mutate calc").expect(1, &lines);
    let document = project.run("mutate --format json").expect(1, &[]).json();
    let calc = &document["primitives"]["calc"];
    assert_eq!(
        (&document["version"], &calc["mutants"][0]["killed_by"]),
        (&json!(1), &json!(["calc/A1"]))
    );
    let failed = json!([{
        "package": "calc", "target": "contract", "name": "t1", "tags": ["calc/A1"],
        "cause": "assertion", "at": { "file": "tests/contract.rs", "line": 2 },
    }]);
    assert_eq!(calc["mutants"][0]["failed_tests"], failed);
    let counts =
        |tag: &str| ["killed", "unique", "hollow"].map(|key| calc["obligations"][tag][key].clone());
    assert_eq!(json!([counts("calc/A1"), counts("calc/A3")]), json!([[5, 5, false], [0, 0, true]]));
    project.replace("tests/contract.rs", "t3() {", "t3() { calc::add(1, 1);");
    project.run("mutate").expect(1, &["its tests reached 5 mutants and noticed none"]);
}

#[impish::contract("mutate/A1")]
fn every_failing_test_is_credited_and_an_echo_is_pointed_out() {
    let project = Project::calc(CALC, &[ADDS, ADDS, &format!("{ADDS}{SUBTRACTS}")]);
    let lines = [
        "in add  killed by calc/A1, calc/A2, calc/A3",
        "The Contract holds: 3 obligations",
        "every kill of calc/A1",
    ];
    project.run("mutate").expect(0, &lines).lacks("every kill of calc/A3");
}

#[impish::contract("mutate/A7")]
fn a_large_primitive_lists_only_what_needs_a_decision() {
    let library = format!("{CALC}pub fn sum(a: i32) -> i32 {{ a{} }}", " + a".repeat(7));
    let project = Project::calc(&library, &[ADDS, SUBTRACTS, "assert_eq!(calc::sum(3), 24);"]);
    let said = ["27 mutants", "Survivors in sub", "25 killed, 2 survived", "by assertion"];
    project.run("mutate").expect(0, &said).lacks("in add").lacks("in sum");
    project.run("mutate --verbose").expect(0, &["in sum  killed by calc/A3", "Survivors in sub"]);
}

#[impish::contract("mutate/A3")]
fn a_primitive_is_judged_by_its_own_tests_on_its_own_code() {
    let skipped = "#[cfg_attr(mutants, mutants::skip)]\npub fn skipped() -> u8 { 7 }\n\
                   #[cfg(any(test, doc))] mod unit { #[impish::contract(\"calc/A1\")] fn t() { let _ = 1 + 2; } }";
    let project = Project::calc(&format!("{CALC}{skipped}"), &[ADDS]);
    project
        .write("contract/other/README.md", readme(1, "src/lib.rs::sub\nsrc/lib.rs::skipped"))
        .append(
            "tests/contract.rs",
            &format!("#[impish::contract(\"other/A1\")] fn other() {{ {SUBTRACTS} }}"),
        )
        .write("tests/untagged.rs", "#[test] fn red() { panic!() }")
        .write(".cargo/mutants.toml", "exclude_re = [\"with -1\"]");
    let lines = [
        "calc: 8 mutants of 2 functions, 2 tests",
        "replace - with + in sub  SURVIVED (no tagged test reaches it)",
        "other: 4 mutants of 1 function, 1 test",
        "replace - with + in sub  killed by other/A1\n",
        "warning: other: `src/lib.rs::skipped` yields no mutants",
        "methods named `new`",
    ];
    project.run("mutate").expect(0, &lines);
    project.run("mutate other").expect(0, &["other: 4 mutants"]).lacks("calc:");
}

#[impish::contract("mutate/A4")]
fn each_verdict_means_what_it_says() {
    let library = "pub struct Id(pub u8);\npub fn id() -> Id { Id(1) }\n\
        pub fn count(n: u64) -> u64 { let mut i = 0; while i < n { i += 1; } i }\n\
        pub fn depth(n: u64) -> u64 { if n == 0 { return 7; } depth(n - 1) }\n\
        pub fn stays(n: u8) { if n == 9 { std::process::exit(0) } }\n\
        #[cfg(feature = \"x\")] pub fn off() -> u8 { 3 }";
    let project = Project::calc(
        library,
        &["assert_eq!(calc::count(3), 3);", "assert_eq!(calc::depth(3), 7);", "calc::stays(1);"],
    );
    project.append("Cargo.toml", "[features]\nx = []");
    project.replace(README, "active\n\n```", "active\n- **evidence:** no-panic\n\n```");
    project.run("mutate --format json").verdicts(&[
        ("replace id ", "unviable"),
        ("+= with *=", "timed_out"),
        ("- with / in depth", "killed t2"),
        ("== with != in stays", "killed t3"),
        ("replace stays ", "survived"),
        ("replace off ", "not_built"),
    ]);
    project.run("mutate").expect(0, &["1 timed out, 1 unviable, 2 not built"]);
    project
        .run("mutate --features x")
        .expect(0, &["off -> u8 with 0  SURVIVED"])
        .lacks("not built");
}

#[impish::contract("mutate/A5")]
fn what_cant_be_judged_exits_2_and_says_why() {
    let project = Project::calc(CALC, &[ADDS, "assert_eq!(1, 2, \"oh no\");"]);
    let red =
        ["the baseline is red: t2 fails without a mutant\n  --> tests/contract.rs:3", "oh no"];
    project.run("mutate").expect(2, &red).lacks("killed");
    project.replace("tests/contract.rs", "1, 2", "1, 1").write(README, readme(2, ""));
    project.run("mutate").expect(2, &["calc can't be judged: it has no `covers` block"]);
    project
        .write(README, readme(2, "src/lib.rs::id"))
        .append("src/lib.rs", "pub struct Id; pub fn id() -> Id { Id }");
    project
        .run("mutate")
        .expect(2, &["calc can't be judged: it has no viable mutant"])
        .lacks("hollow");
    project.commit().run("mutate --since HEAD").expect(2, &["no viable mutant", "the features"]);
    project.run("mutate clac").expect(2, &["no primitive `clac`", "did you mean `calc`?"]);
    project
        .append("src/lib.rs", "\npub fn broken() -> u8 { \"\" }")
        .write(README, readme(2, "src/lib.rs"));
    project.run("mutate").expect(2, &["the tests don't build", "src/lib.rs:9"]).lacks("__impish");
}

#[impish::contract("mutate/A5")]
fn a_missing_cargo_mutants_says_how_to_install_it() {
    let project = Project::calc(CALC, &[ADDS]);
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    let mut command = project.impish("mutate");
    command.env("PATH", toolchain).env("CARGO_HOME", project.root.join("target/empty"));
    let message = ["cargo-mutants is not installed", "cargo install --locked cargo-mutants@27.1.0"];
    Output::of(&mut command).expect(2, &message);
}

#[impish::contract("mutate/A6")]
fn impish_toml_decides_what_fails() {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS, ""]);
    project
        .write("contract/api/README.md", readme(1, ""))
        .append("tests/contract.rs", "#[impish::contract(\"api/A1\")] fn api() {}")
        .write(
            "impish.toml",
            "[mutate.exempt]\n\"calc/A3\" = \"the compiler's job\"\napi = \"no code\"",
        );
    project
        .run("mutate")
        .expect(0, &["api is exempt: no code", "calc/A3 is exempt: the compiler's job"]);
    project.replace(
        "impish.toml",
        "[mutate.exempt]",
        "[mutate]\nfail-on-survivors = true\n[mutate.exempt]",
    );
    project.run("mutate").expect(1, &["calc: 2 mutants survived\n  --> src/lib.rs:6"]);
    project.replace("impish.toml", "calc/A3", "calc/A4").replace("impish.toml", "no code", " ");
    project
        .run("mutate")
        .expect(2, &["`api` has no reason", "`calc/A4` is neither", "impish.toml:4"]);
    project.write("impish.toml", "").write(README, readme(4, "src/lib.rs"));
    project.run("mutate calc").expect(1, &["calc/A4 has no test"]).lacks("calc/A4 is hollow");
}

#[impish::contract("mutate/A8")]
fn the_log_explains_a_run_and_keeps_no_secret() {
    let library = "pub const SIZE: usize = 2 + 3;\npub fn size() -> usize { [0; SIZE].len() }";
    let project = Project::calc(library, &["assert_eq!(calc::size(), 5);", ""]);
    let logged = |level| {
        Output::of(project.impish("mutate").env("IMPISH_LOG", level).env("TOKEN", "made-up-token"))
    };
    logged("loud").expect(2, &["IMPISH_LOG names no level", "`debug`"]);
    logged("debug").expect(
        1,
        &[
            "starting [",
            "round 1 of the shared build",
            "t1 passes without a mutant",
            "all stored results depend on",
            "replace + with *` gets a build of its own: it is in a constant",
        ],
    );

    let leaks = "panic!(\"{}\", std::env::var(\"TOKEN\").unwrap())";
    project.write("tests/contract.rs", tests(&["assert_eq!(calc::size(), 5);", leaks]));
    let red = logged("debug");
    red.expect(2, &["t2 fails without a mutant", "$TOKEN"]);
    red.lacks("made-up-token");
    let runs = red.stderr.matches("t1 passes without a mutant").count();
    assert_eq!(runs, 1, "only the red test runs again without the switch");
}
