use crate::mutate::{ADDS, CALC, SUBTRACTS};
use crate::support::{Output, Project, readme, tests};

const README: &str = "contract/calc/README.md";
const TESTS: &str = "tests/contract.rs";

/// Two promises on `main`, and a branch to change them on.
fn branched() -> Project {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS]);
    project.commit().git("checkout -q -b work");
    project
}

fn retire_the_second(project: &Project) -> &Project {
    project.replace(README, "active\n\n```", "retired\n\n```").write(TESTS, tests(&[ADDS]))
}

#[impish::contract("amendments/A1")]
fn a_deleted_obligation_fails() {
    let project = branched();
    project.write(README, readme(1, "src/lib.rs")).write(TESTS, tests(&[ADDS])).commit();
    project.run("check").expect(0, &[]);
    project.run("check --base main").expect(1, &["calc/A2 was deleted", "retired"]);
}

#[impish::contract("amendments/A1")]
fn a_deleted_or_renamed_primitive_fails() {
    let project = branched();
    project
        .git("mv contract/calc contract/sums")
        .write(TESTS, project.read(TESTS).replace("calc/", "sums/"));
    project.run("check --base main").expect(1, &["calc was deleted"]);
}

#[impish::contract("amendments/A1")]
fn moving_the_package_doesnt_hide_a_deletion() {
    let project = branched();
    project.write("inner/.keep", "").git("mv Cargo.toml src tests contract inner");
    project
        .replace("inner/Cargo.toml", "[workspace]", "")
        .write("Cargo.toml", "[workspace]\nmembers = [\"inner\"]");
    project.commit().run("check --base main").expect(0, &["No promise has changed"]);
    project
        .write("inner/contract/calc/README.md", readme(1, "src/lib.rs"))
        .write("inner/tests/contract.rs", tests(&[ADDS]));
    project.run("check --base main").expect(1, &["calc/A2 was deleted"]);
}

#[impish::contract("amendments/A1")]
fn moving_the_whole_workspace_doesnt_hide_a_deletion() {
    let project = branched();
    project.write("rust/.keep", "").git("mv Cargo.toml src tests contract rust");
    let short = "## Obligations\n### A1: Sums\n* **must:** add\n* **kind:** ordering\n* **status:** Active\n";
    project
        .write("rust/contract/calc/README.md", short)
        .write("rust/tests/contract.rs", tests(&[ADDS]));
    let mut check = project.impish("check --base main --manifest-path rust/Cargo.toml");
    Output::of(check.env("CARGO_TARGET_DIR", project.root.join("target")))
        .expect(1, &["calc/A2 was deleted"]);
}

#[impish::contract("amendments/A3")]
fn another_primitive_may_take_up_an_old_wording() {
    let project = branched();
    project.write("contract/more/README.md", readme(1, "")).replace(README, "work", "add");
    project.replace(TESTS, "\"calc/A1\"", "\"calc/A1\", \"more/A1\"");
    project.run("check --base main").expect(0, &["calc/A1 reworded", "more/A1 added"]);
}

#[impish::contract("amendments/A3")]
fn switching_off_a_whole_file_loses_its_tests() {
    let (project, test) = (branched(), tests(&[ADDS]).replace("t1", "again"));
    project
        .write("tests/more.rs", &test)
        .commit()
        .write("tests/more.rs", format!("//! Slow.\n#![cfg(miri)]\n{test}"));
    project.run("check --base HEAD").expect(0, &["calc/A1 lost a test: again"]);
}

#[impish::contract("amendments/A2")]
fn renumbering_fails() {
    let project = branched();
    project.replace(README, "### A2", "### A3").replace(TESTS, "A2", "A3");
    project
        .run("check --base main")
        .expect(1, &["calc/A2 was renumbered to calc/A3", "README.md:10"]);
    project
        .git("checkout -q .")
        .replace(README, "### A2", "### A_")
        .replace(README, "### A1", "### A2");
    project
        .replace(README, "A_", "A1")
        .run("check --base main")
        .expect(1, &["calc/A1 was renumbered"]);
}

#[impish::contract("amendments/A2")]
fn a_retired_number_stays_retired() {
    let project = branched();
    retire_the_second(&project).commit().git("checkout -q main -- .");
    project.run("check --base work").expect(1, &["calc/A2 was retired, and can't be revived"]);
    project.replace(README, "2\n- **must:** work", "2\n- **must:** do something else");
    project.run("check --base work").expect(1, &["calc/A2 reuses the number"]);
}

#[impish::contract("amendments/A2")]
fn a_number_from_before_the_base_stays_taken() {
    let project = branched();
    project.write(README, readme(1, "src/lib.rs")).commit().git("checkout -q main -- .");
    project.run("check --base work").expect(0, &["calc/A2 added"]);
    project.replace(README, "2\n- **must:** work", "2\n- **must:** do something else");
    project.run("check --base work").expect(1, &["calc/A2 reuses the number"]);
}

#[impish::contract("amendments/A3")]
fn allowed_changes_are_listed() {
    let project = branched();
    let second = "#[impish::contract(\"calc/A1\")]\nfn again() {}\n";
    project.append(TESTS, second).commit();
    retire_the_second(&project)
        .replace(README, "work", "add exactly")
        .replace(README, "src/lib.rs", "src/lib.rs::add")
        .append(TESTS, "#[impish::contract(\"calc/A3\")]\nfn t3() {}\n")
        .run("add calc Third");
    let listed = [
        "calc/A2 retired: work",
        "calc/A1 reworded (must)\n    was: work\n    now: add exactly",
        "calc/A1 lost a test: again",
        "calc lost covered code: src/lib.rs\n",
        "calc/A3 added: Third",
    ];
    project.run("check --base HEAD").expect(0, &listed).lacks("t2");
    let changes = &project.run("check --base HEAD --format json").json()["amendments"]["changes"];
    assert_eq!(
        [&changes[1]["change"], &changes[1]["old"], &changes[1]["new"]],
        ["reworded", "work", "add exactly"]
    );
}

#[impish::contract("amendments/A3")]
fn respelling_a_readme_and_moving_a_test_change_nothing() {
    let project = branched();
    let respelt =
        project.read(README).replace(" — ", ": ").replace("- **", "* **").replace("lib.rs", "*.rs");
    project
        .write(README, respelt.replace('\n', "\r\n"))
        .write("tests/moved.rs", project.read(TESTS))
        .write(TESTS, "");
    project.run("check --base main").expect(0, &["No promise has changed since main."]);
}

#[impish::contract("amendments/A4")]
fn what_the_reference_gained_later_is_no_deletion() {
    let project = branched();
    project
        .git("checkout -q main")
        .write(README, readme(3, "src/lib.rs"))
        .commit()
        .git("checkout -q work");
    project
        .replace(README, "work", "add")
        .run("check --base main")
        .expect(0, &["calc/A1 reworded"])
        .lacks("A3");
    project.run("check --base nowhere").expect(2, &["`nowhere`", "git fetch origin nowhere"]);
}

#[impish::contract("amendments/A5")]
fn two_branches_cant_give_one_number_to_two_promises() {
    let project = Project::calc(crate::mutate::CALC, &[""]);
    let tag = "#[impish::contract(\"calc/A2\")] fn t2() {}";
    project.commit().git("branch other").run("add calc Theirs").expect(0, &["calc/A2"]);
    project.append("tests/contract.rs", tag).commit().git("checkout -q other");
    project.run("add calc Ours").expect(0, &["calc/A3"]);
    project.replace("contract/calc/README.md", "A3", "A2").append("tests/contract.rs", tag);
    project
        .run("check --base main")
        .expect(1, &["calc/A2 is the number of another promise on main"]);
    project.replace("contract/calc/README.md", "Ours", "Theirs").replace(
        "contract/calc/README.md",
        "Ours",
        "Theirs",
    );
    project.run("check --base main").expect(0, &[]);
}

#[impish::contract("amendments/A6")]
fn a_test_that_the_manifest_leaves_out_is_lost() {
    let project = Project::calc(crate::mutate::CALC, &[""]);
    let more =
        "#[cfg(feature = \"slow\")] #[impish::contract(\"calc/A1\")] fn second() {}\nfn main() {}";
    project
        .write("tests/more.rs", more)
        .append("Cargo.toml", "[features]\ndefault = [\"slow\"]\nslow = []\nrare = []\n");
    let manifest = project.commit().read("Cargo.toml");
    let target = |line: &str| format!("{manifest}[[test]]\nname = \"more\"\n{line}");
    for changed in [
        target("test = false"),
        target("required-features = [\"rare\"]"),
        manifest.replace("[\"slow\"]", "[]"),
        manifest.replace("edition", "autotests = false\nedition") + "[[test]]\nname = \"contract\"",
    ] {
        let run = project.write("Cargo.toml", changed).run("check --base HEAD");
        run.expect(0, &["calc/A1", "lost a test", "second"]);
    }
    project.write("Cargo.toml", target("")).run("check --base HEAD").expect(0, &[]).lacks("lost");
}

/// A macro makes a test of each name, and calc/A2 has `entries`.
fn with_cases(project: &Project, names: &[String], entries: &[String]) {
    let declare = "macro_rules! cases { ($($name:ident)*) => { $(#[test] fn $name() { assert_eq!(calc::sub(3, 2), 1); })* } }";
    let entries = String::from_iter(entries.iter().map(|entry| format!("  - `cases {entry}`\n")));
    project.write("tests/cases.rs", format!("{declare}\ncases! {{ {} }}", names.join(" "))).write(
        README,
        readme(2, "src/lib.rs")
            .replace("\n```covers", &format!("- **tests:**\n{entries}\n```covers")),
    );
}

fn case_names() -> Vec<String> {
    let names = |kind: &'static str, count| (0..count).map(move |n| format!("{kind}_{n:03}"));
    names("match", 100).chain(names("other", 35)).collect()
}

#[impish::contract("amendments/A7")]
fn the_tests_that_a_glob_has_lost_are_listed() {
    let (project, names, glob) = (branched(), case_names(), ["match*".to_owned()]);
    with_cases(&project, &names, &glob);
    project.commit();
    with_cases(&project, &[&names[34..], &["match_new".to_owned()]].concat(), &glob);
    let listed = [
        "calc/A2 lost 34 tests:\n    cases::match_000\n",
        "match_033\n  calc/A2 gained a test: cases::match_new",
    ];
    project.run("check --base HEAD").expect(0, &listed);
    let run = project.run("mutate --since HEAD --format github");
    assert_eq!(run.expect(0, &listed).stdout.matches("title=Changed promise").count(), 2);

    project.append("tests/cases.rs", "broken!();").commit().replace(
        "tests/cases.rs",
        "broken!();",
        "",
    );
    project
        .run("check --base HEAD")
        .expect(0, &["the base doesn't build, so a lost test may go unlisted"]);
}

#[impish::contract("amendments/A7")]
fn another_spelling_of_the_same_tests_loses_nothing() {
    let (project, names) = (branched(), case_names());
    let globs = ["match_*".to_owned(), "other_*".to_owned()];
    for (before, after) in [(&names[..], &globs[..]), (&globs, &names)] {
        with_cases(&project, &names, before);
        project.commit();
        with_cases(&project, &names, after);
        project.run("check --base HEAD").expect(0, &["No promise has changed"]);
        with_cases(&project, &names, &[&after[..after.len() - 1], &names[100..134]].concat());
        project
            .run("check --base HEAD")
            .expect(0, &["calc/A2 lost a test: cases::other_034"])
            .lacks("gained");
    }

    // A tag and an entry are two ways to say the same.
    project.git("checkout -q main -- .").git("rm -qf tests/cases.rs");
    project.write("tests/more.rs", "#[impish::contract(\"calc/A2\")] fn moved() {}").commit();
    project.write("tests/more.rs", "#[test] fn moved() {}");
    project.replace(README, "\n```covers", "- **tests:** `more moved`\n\n```covers");
    project.run("check --base HEAD").expect(0, &["No promise has changed"]);
    project
        .commit()
        .git("checkout -q HEAD~ -- .")
        .run("check --base HEAD")
        .expect(0, &["No promise has changed"]);
}

#[impish::contract("amendments/A7")]
fn a_test_whose_tag_a_macro_writes_can_be_lost() {
    let project = branched();
    let declare = "macro_rules! tagged { ($($name:ident)*) => { $(#[impish::contract(\"calc/A1\")] fn $name() {})* } }";
    project.append(TESTS, &format!("{declare} tagged!(first second);")).commit();
    project
        .replace(TESTS, "first second", "second")
        .run("check --base HEAD")
        .expect(0, &["calc/A1 lost a test: first"]);
}

#[impish::contract("amendments/A8")]
fn a_named_test_that_is_gone_is_reported_at_its_entry() {
    let (project, names) = (branched(), case_names());
    with_cases(&project, &names, &names[..4]);
    project.commit();
    with_cases(&project, &[&names[..2], &names[3..]].concat(), &names[..4]);
    let gone = ["calc/A2: this test is gone: `cases match_002`", "README.md:17"];
    project.run("check --base HEAD").expect(1, &gone).lacks("--list");
    project.run("mutate --since HEAD").expect(1, &gone);
    project.run("check").expect(1, &["README.md:17", "if this test is gone"]);
}

#[impish::contract("amendments/A7")]
fn a_test_of_the_same_name_that_was_there_before_is_another_test() {
    let project = branched();
    let modules = "mod old { #[test] fn same() {} } mod other { #[test] fn same() {} }";
    project.write("tests/twins.rs", modules);
    project.replace(README, "\n```covers", "- **tests:** `twins old::same`\n\n```covers").commit();
    for entry in ["other::same", "other::*"] {
        project.git("checkout -q .").replace(README, "old::same", entry);
        let listed = ["lost a test: old::same", "gained a test: other::same"];
        project.run("check --base HEAD").expect(0, &listed);
    }
    project.write("tests/twins.rs", "mod other { #[test] fn same() {} }");
    project.run("check --base HEAD").expect(0, &["lost a test"]);
    project
        .replace(README, "other::*", "new::same")
        .write("tests/twins.rs", modules.replace("old", "new"));
    project.run("check --base HEAD").expect(0, &["No promise has changed"]);
}

#[impish::contract("amendments/A7")]
fn an_ignored_case_is_the_only_one_that_is_lost() {
    let project = branched();
    let cases = "#[cfg(any())] #[impish::contract(\"calc/A1\")] #[rstest] #[case(1)] #[case(2)] #[case(3)] fn each() {}";
    project.append(TESTS, cases).commit().replace(TESTS, "#[case(2)]", "#[ignore] #[case(2)]");
    project.run("check --base HEAD").expect(0, &["calc/A1 lost a test: each with case (2)"]);
}

#[impish::contract("amendments/A7")]
fn a_covered_file_that_is_renamed_is_not_lost() {
    let project = branched();
    project.write("src/old.rs", "pub fn one() -> u8 { 1 }").append("src/lib.rs", "pub mod old;");
    project.replace(README, "```covers\n", "```covers\nsrc/old.rs\n").commit();
    project.git("mv src/old.rs src/new.rs").replace("src/lib.rs", "mod old", "mod new");
    project.replace(README, "src/old.rs", "src/new.rs");
    project.run("check --base HEAD").expect(0, &["No promise has changed"]);
}
