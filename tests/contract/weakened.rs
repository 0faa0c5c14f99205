use serde_json::{Value, json};

use crate::support::{Output, Project, manifest, readme};

const README: &str = "contract/calc/README.md";
const TESTS: &str = "tests/contract.rs";

pub(crate) const LIBRARY: &str = "pub fn is_free(cents: u32) -> bool {\n    cents >= 50\n}\n\n\
    pub fn last(row: &[u8]) -> u8 {\n    row[row.len() - 1]\n}\n";
pub(crate) const FREE: &str = "assert!(calc::is_free(50));";
pub(crate) const NOT_FREE: &str = "assert!(!calc::is_free(49));";
const LAST: &str = "assert_eq!(calc::last(&[3, 4]), 4);";
pub(crate) const ALWAYS_FREE: &str = "src/lib.rs:2:5: replace is_free -> bool with true";

pub(crate) fn committed() -> Project {
    let project = Project::calc(LIBRARY, &[&format!("{FREE}\n{NOT_FREE}\n"), LAST]);
    project.commit();
    project
}

/// Each weakened obligation, with what has become of each kill that it has lost.
#[track_caller]
fn losses(run: &Output) -> Value {
    let document = run.lacks("at the base").lacks("the base doesn't").json();
    let obligations = document["primitives"]["calc"]["obligations"].as_object().unwrap().iter();
    let weakened = obligations.filter(|(_, obligation)| obligation["weakened"] == true);
    let found = weakened.map(|(tag, obligation)| {
        let all = obligation["losses"].as_array().unwrap().iter();
        (tag.clone(), Value::from_iter(all.map(|loss| loss["now"].clone())))
    });
    let found = Value::Object(found.collect());
    assert_eq!(run.code, Some(i32::from(found != json!({}))), "{}", run.stderr);
    found
}

/// It undoes the edit afterwards.
#[track_caller]
fn assert_loses(project: &Project, expected: Value) {
    assert_eq!(losses(&project.run("mutate --since HEAD --format json")), expected);
    project.git("reset -q --hard").git("clean -qfd");
}

#[impish::contract("weakened/A1", "weakened/A6")]
fn a_lost_kill_fails_and_names_the_test_that_made_it() {
    let project = committed();
    project.replace(TESTS, NOT_FREE, "");
    let said = [
        "calc/A1 is weakened: its tests no longer catch 1 mutant\n",
        &format!("  {ALWAYS_FREE}    was caught by t1 (tests/contract.rs:3)\n"),
        "  help: restore the check, or run `cargo impish accept calc/A1 --reason \"…\"`\n",
        "The Contract is not met.\n",
    ];
    let cold = project.run("mutate --since HEAD");
    cold.expect(1, &[&said.concat()]).lacks("calc/A2 is");
    let document = project.run("mutate --since HEAD --format json").json();
    assert_eq!(
        document["primitives"]["calc"]["obligations"]["calc/A1"]["lost"],
        json!([ALWAYS_FREE])
    );
    let annotations = [
        "::error file=contract/calc/README.md,line=5",
        "::warning file=src/lib.rs,line=2,title=Lost kill",
    ];
    project.run("mutate --since HEAD --format github").expect(1, &annotations);
    project
        .run("report --format markdown")
        .expect(1, &["<summary>Lost kills", "with true | was caught by t1"]);
    project.run("show calc/A1").expect(0, &["1 lost kill", ALWAYS_FREE]);
    let mut page = crate::page::open(&project, "", 1);
    let history = "It was caught by t1 (tests/contract.rs:3).";
    assert_eq!(page.texts(".loss .head > *")[..2], ["calc/A1", ALWAYS_FREE]);
    assert_eq!(page.texts(".loss > p:not(.head)")[..2], [history, "Nobody has accepted that."]);
    crate::page::assert_accessible(&mut page);

    // The same from the kills that a full run at the base has stored.
    project.git("stash -q").run("mutate --fresh").expect(0, &[]);
    assert_eq!(project.git("stash pop -q").run("mutate --since HEAD").stderr, cold.stderr);
}

#[impish::contract("weakened/A1")]
fn a_crash_where_a_test_had_objected_is_a_loss() {
    let library = "pub fn get(row: &[u8], at: usize) -> u8 { row[at + 1] }";
    let both = "assert_eq!(calc::get(&[0, 5, 6], 1), 6); calc::get(&[0, 5], 0);";
    let project = Project::calc(library, &[both]);
    project.commit().replace(
        TESTS,
        "assert_eq!(calc::get(&[0, 5, 6], 1), 6);",
        "assert!(calc::get(&[0, 5], 0) == 5);",
    );
    assert_loses(&project, json!({ "calc/A1": ["crash"] }));
}

#[impish::contract("weakened/A1")]
fn a_refactoring_hides_no_loss() {
    let project = committed();
    for (old, new) in [("is_free", "ships_free"), ("cents", "amount")] {
        project.replace(TESTS, NOT_FREE, "").replace(
            TESTS,
            FREE,
            "assert!(calc::is_free(50) || calc::is_free(1));",
        );
        for file in [TESTS, "src/lib.rs"] {
            project.write(file, project.read(file).replace(old, new));
        }
        assert_loses(&project, json!({ "calc/A1": ["missed", "missed"] }));
    }
}

#[impish::contract("weakened/A1")]
fn a_loss_is_found_after_another_mutant_has_had_its_own_build() {
    let checks = format!("assert_eq!(calc::LIMIT, 3); {FREE} {NOT_FREE}");
    let project = Project::calc(&format!("{LIBRARY}pub static LIMIT: u8 = 2 + 1;"), &[&checks]);
    project.commit().replace(TESTS, NOT_FREE, "");
    assert_loses(&project, json!({ "calc/A1": ["missed"] }));
}

#[impish::contract("weakened/A2")]
fn every_road_through_the_tests_counts() {
    let project = committed();
    let tests = "mod common;\nmacro_rules! not { ($it:expr) => { assert!(!$it) } }\n\
        #[impish::contract(\"calc/A1\")] fn free() { assert!(calc::is_free(50)); }\n\
        #[impish::contract(\"calc/A1\")] fn dear() { for cents in common::cheap() { not!(helper::same(calc::is_free(cents))); } }\n";
    project
        .write("Cargo.toml", manifest("calc", "helper.path = \"helper\"\n[workspace]"))
        .write("helper/Cargo.toml", "[package]\nname = \"helper\"\nedition = \"2024\"")
        .write("helper/src/lib.rs", "pub fn same(it: bool) -> bool { it }")
        .write("tests/common/mod.rs", "pub fn cheap() -> Vec<u32> { include_str!(\"cents\").lines().map(|it| it.parse().unwrap()).collect() }")
        .write("tests/common/cents", "49")
        .write(TESTS, tests)
        .write(README, readme(1, "src/lib.rs::is_free"))
        .commit();
    for (file, old, new) in [
        (TESTS, "assert!(!$it)", "_ = $it"),
        (TESTS, "#[impish::contract(\"calc/A1\")] fn dear", "#[allow(unused)] fn dear"),
        (TESTS, "fn dear", "#[ignore] fn dear"),
        ("tests/common/mod.rs", "lines()", "lines().skip(1)"),
        ("tests/common/cents", "49", ""),
        ("helper/src/lib.rs", "{ it }", "{ it && false }"),
    ] {
        println!("{file}: {old} becomes {new}");
        assert_loses(project.replace(file, old, new), json!({ "calc/A1": ["missed"] }));
    }
}

#[impish::contract("weakened/A2")]
fn a_helper_beside_the_workspace_is_taken_from_the_base_and_left_alone() {
    let project = Project::empty();
    let blunted = "pub fn refute(_: bool) {}";
    project
        .write("app/Cargo.toml", manifest("calc", "helper.path = \"../helper\"\n[workspace]"))
        .write("app/.cargo/config.toml", "")
        .write("app/src/lib.rs", LIBRARY)
        .write(
            "app/tests/contract.rs",
            crate::support::tests(&[&format!("{FREE} helper::refute(calc::is_free(49));")]),
        )
        .write("app/contract/calc/README.md", readme(1, "src/lib.rs::is_free"))
        .write("helper/Cargo.toml", "[package]\nname = \"helper\"\nedition = \"2024\"\n[workspace]")
        .write("helper/src/lib.rs", "pub fn refute(it: bool) { assert!(!it); }")
        .commit()
        .write("helper/src/lib.rs", blunted);
    let run = project.run("mutate --since HEAD --manifest-path app/Cargo.toml --format json");
    assert_eq!(losses(&run), json!({ "calc/A1": ["missed"] }));
    assert_eq!(project.read("helper/src/lib.rs"), blunted);
}

#[impish::contract("weakened/A3")]
fn what_the_settings_give_up_is_a_loss() {
    let project = committed();
    project.replace(TESTS, "calc/A2", "calc/A1").write(README, readme(1, "src/lib.rs")).commit();
    let all = |now: &str, count| json!({ "calc/A1": vec![now; count] });
    assert_loses(project.write(README, readme(1, "src/lib.rs::last")), all("not_covered", 3));
    let skipped = "#[cfg_attr(mutants, mutants::skip)]\npub fn is_free";
    assert_loses(project.replace("src/lib.rs", "pub fn is_free", skipped), all("excluded", 3));
    project.write(".cargo/mutants.toml", "exclude_re = ['with true']");
    assert_loses(&project, all("excluded", 1));
    let (is_free, last) = LIBRARY.split_once("\n\n").unwrap();
    project
        .write("src/out.rs", is_free)
        .write("src/lib.rs", format!("mod out;\npub use out::*;\n{last}"));
    assert_loses(&project, all("not_covered", 3));
    project.write("impish.toml", "[mutate.exempt]\ncalc = \"too slow\"");
    assert_loses(&project, all("exempt", 7));
}

#[impish::contract("weakened/A4")]
fn code_changes_and_rearranged_tests_weaken_nothing() {
    let project = committed();
    let split = format!(
        "mod moved {{\n#[impish::contract(\"calc/A1\")]\nfn free() {{ {FREE} }}\n\
         #[impish::contract(\"calc/A1\")] fn dear() {{\n{NOT_FREE}\n}} }}"
    );
    project
        .write("tests/other.rs", split)
        .write(TESTS, crate::support::tests(&[LAST]).replace("A1", "A2"));
    assert_loses(&project, json!({}));

    // Now no test can tell `is_free` from `true`, through no fault of the tests.
    let through = "pub fn ships_free(cents: u32) -> bool {\n    is_free(cents)\n}\n";
    project
        .append("src/lib.rs", through)
        .write(TESTS, project.read(TESTS).replace("is_free", "ships_free"))
        .commit();
    let masked =
        || project.replace("src/lib.rs", "    is_free(cents)", "    cents > 49 && is_free(cents)");
    assert_loses(masked(), json!({}));
    assert_loses(
        masked().replace(TESTS, "t1() {", "t1() { assert!(calc::ships_free(99));"),
        json!({}),
    );

    // With the old manifest, this code doesn't build.
    masked()
        .append("src/lib.rs", "#[cfg(not(feature = \"x\"))] compile_error!(\"it needs x\");")
        .append("Cargo.toml", "[features]\ndefault = [\"x\"]\nx = []");
    assert_loses(&project, json!({}));

    project.replace(README, "active\n\n```", "retired\n\n```");
    assert_loses(
        project.replace(TESTS, "#[impish::contract(\"calc/A2\")]", "#[allow(unused)]"),
        json!({}),
    );
}

#[impish::contract("weakened/A4")]
fn a_lucky_kill_is_no_loss() {
    // Of its runs on the mutant that makes everything free, only the first notices.
    let lucky = r#"let seen = std::path::PathBuf::from(std::env::var("LUCK_IN").unwrap());
        std::fs::File::options().create(true).append(true).open(&seen).unwrap();
        if calc::is_free(49) && calc::is_free(50) { let runs = std::fs::read(&seen).unwrap_or_default();
        std::fs::write(&seen, [&runs[..], b"."].concat()).unwrap(); assert!(runs.len() > 3); }"#;
    let project = Project::calc(LIBRARY, &[&format!("{FREE} {lucky}")]);
    project.commit().replace(TESTS, lucky, "");
    let run = Output::of(
        project
            .impish("mutate --since HEAD --format json")
            .env("LUCK_IN", project.root.join("../luck")),
    );
    assert_eq!(losses(&run), json!({}));
    assert!(project.read("../luck").len() > 4, "the kill wasn't tried again");
}

#[impish::contract("weakened/A5")]
fn a_broken_base_is_said_so_and_hollow_still_fails() {
    let project = Project::calc(LIBRARY, &[&format!("{FREE} panic!(\"oh no\");"), LAST]);
    project.commit().replace(TESTS, "panic!(\"oh no\");", "");
    project.run("mutate --since HEAD").expect(0, &["warning: t1 is red at the base", "oh no"]);
    project.append(TESTS, "compile_error!(\"not yet\");").commit();
    project.replace(TESTS, "compile_error!(\"not yet\");", "").replace(TESTS, FREE, "");
    project
        .run("mutate --since HEAD")
        .expect(1, &["warning: the base doesn't build", "not yet", "calc/A1 is hollow"]);
}

#[impish::contract("changes/A2")]
fn what_was_hollow_at_the_base_stays_so_until_it_gets_a_check() {
    let project = Project::calc(LIBRARY, &[FREE, "calc::last(&[3, 4]);"]);
    let hollow = ["calc/A2 is hollow", "they only crash, on 2 mutants"];
    project.commit().run("mutate").expect(1, &hollow);
    project.replace(TESTS, FREE, &format!("{FREE} {NOT_FREE}"));
    project.run("mutate --since HEAD").expect(1, &hollow);
    project.write("tests/more.rs", crate::support::tests(&[LAST]).replace("A1", "A2"));
    project.run("mutate --since HEAD").expect(0, &[]);
}

#[impish::contract("weakened/A7")]
fn a_new_promise_with_old_tests_is_pointed_out() {
    let project = committed();
    project.write(README, project.read(README).replace("** work", "** work harder"));
    project.replace(TESTS, LAST, &format!("{LAST} assert_eq!(calc::last(&[9]), 9);"));
    for command in ["mutate --since", "check --base"] {
        let summary = project.run(&format!("{command} HEAD --format markdown"));
        summary
            .expect(0, &["The wording of calc/A1 changed, but its tests didn't"])
            .lacks("of calc/A2");
    }
}
