use crate::mutate::{ADDS, CALC, SUBTRACTS};
use crate::support::{Output, Project, readme, repository};

const PACKAGE: &str =
    "[package] # Ours.\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";

const UNIT_TESTS: &str = "
#[test] fn add_small() { assert_eq!(add(2, 3), 5); }

#[cfg(test)]
mod tests {
\tuse super::*;

\t#[test] // Both below zero.
\tfn test_add_negative() { assert_eq!(add(-2, -3), -5); }

\t/// Checks that a larger number
\t/// leaves a debt. Banks rely on it.
\t#[test]
\t#[should_panic]
\tfn overdraws() { assert!(sub(2, 3) >= 0); }

\tmacro_rules! case { ($name:ident) => { #[test] fn $name() { assert_eq!(sub(3, 2), 1); } } }
\tcase!(sub_made);

\t#[test] fn only_calls() { add(1, 1); }
\t#[test] fn is_red() { assert_eq!(add(1, 1), 3); }
\t#[test] fn unrelated() {}
\t#[test] #[ignore] fn add_slowly() { assert_eq!(add(1, 1), 2); }
}
";

/// A committed crate that has never heard of impish.
fn untouched(manifest: &str, library: &str) -> Project {
    let project = Project::empty();
    project.write("Cargo.toml", manifest).write("src/lib.rs", library).commit();
    project
}

#[track_caller]
fn assert_unchanged(project: &Project) {
    assert_eq!(Output::of(&mut project.command("git", "status --porcelain")).stdout, "");
    assert!(!project.root.join("contract").exists());
}

#[impish::contract("adopt/A1")]
fn a_template_passes_check_and_is_hollow() {
    let project = untouched(&format!("{PACKAGE}\n[workspace]\n"), CALC);
    project
        .run("init sums")
        .expect(0, &["Changed Cargo.toml", "Created contract/sums/README.md", "Next:"]);
    assert!(project.read("Cargo.toml").starts_with(PACKAGE));
    project.run("init type").expect(0, &["Changed tests/contract/main.rs"]).lacks("Cargo.toml");
    project.run("check").expect(0, &["2 obligations across 2 primitives"]);
    project.run("mutate sums").expect(1, &["sums/A1 is hollow"]);
}

#[impish::contract("adopt/A1")]
fn a_template_fits_the_layout_that_is_there() {
    let published =
        format!("\u{feff}{PACKAGE}autotests = false\n[workspace]\n").replace('\n', "\r\n");
    let project = untouched(&published, CALC);
    let mut init = project.impish("init my-sums --impish-path");
    Output::of(init.arg(repository())).expect(0, &[]);
    let manifest = project.read("Cargo.toml");
    assert!(manifest.starts_with(published.split("[workspace]").next().unwrap()), "{manifest:?}");
    assert!(!manifest.replace("\r\n", "").contains('\n'));
    project.run("check").expect(0, &["1 obligation"]);
    drop(project);

    let project = Project::calc(CALC, &[ADDS]);
    project
        .run("init more")
        .expect(0, &["Created tests/contract/more.rs", "Changed tests/contract.rs"]);
    project.run("check").expect(0, &["2 obligations"]);
}

#[impish::contract("adopt/A1")]
fn the_dependency_can_come_from_a_repository() {
    let project = untouched(&format!("{PACKAGE}[workspace]\n"), CALC);
    project.run("init sums --impish-path src").expect(2, &["src doesn't hold the `impish` crate"]);
    project.run("init sums --impish-git file:///impish").expect(0, &[]);
    assert!(
        project
            .read("Cargo.toml")
            .ends_with("[dev-dependencies]\nimpish = { git = \"file:///impish\" }\n")
    );
}

#[impish::contract("adopt/A2", "adopt/A3")]
fn a_draft_groups_the_tests_that_catch_bugs_and_only_inserts_tags() {
    let library = format!("\u{feff}{CALC}{UNIT_TESTS}").replace('\n', "\r\n");
    let project = untouched(&format!("{PACKAGE}[workspace]\n"), &library);
    let said = [
        "2 obligations from 4 tests",
        "without a mutant: tests::is_red",
        "this code: tests::only_calls",
    ];
    project.run("init sums --from src").expect(0, &said);
    let drafted = project.read("contract/sums/README.md");
    for part in [
        "The wording is a draft",
        "— `add`\n- **must:** keep the behaviour of `add` that the tests `add_small` and `test_add_negative` define\n",
        "- **tests:** `lib tests::sub_made`\n",
        "```covers\nsrc/lib.rs\n```",
    ] {
        assert!(drafted.contains(part), "no `{part}` in:\n{drafted}");
    }
    let tagged = library
        .replace("#[test] fn add_small", "#[test] #[impish::contract(\"sums/A1\")] fn add_small")
        .replace("\tfn test_add", "\t#[impish::contract(\"sums/A1\")]\r\n\tfn test_add")
        .replace("\t#[should", "\t#[impish::contract(\"sums/A2\")]\r\n\t#[should");
    assert_eq!(project.read("src/lib.rs"), tagged);
    project.cargo("build").expect(0, &[]);
    project.run("check").expect(0, &["2 obligations"]);
    project.run("mutate").expect(0, &["2 obligations"]);
}

#[impish::contract("adopt/A8", "operators/A2")]
fn a_draft_follows_what_the_tests_check_and_what_its_documentation_says() {
    let library = "/// Read a number. It may be negative.
        pub fn parse(text: &str) -> i32 { text.trim().parse().unwrap_or(0) }
        /// Returns the [`i32`] that is twice as large.
        pub fn double(n: i32) -> i32 { scaled(n, 2) }
        fn scaled(n: i32, by: i32) -> i32 { n * by }
        /// The opposite of `n`.
        /// ```
        /// assert_eq!(calc::negate(1), -1);
        /// ```
        pub fn negate(n: i32) -> i32 { -n }
        pub fn halve(n: i32) -> i32 { n / 2 }
        #[test] fn and_another() { assert_eq!(double(parse(\"4\")), 8); }
        #[test] fn less_than() { assert_eq!(double(parse(\"-3\")), -6); }
        #[test] fn spaces() { assert_eq!(parse(\" 7\"), 7); }
        /// Checks that half of an odd number is rounded down.
        #[test] fn odd() { assert_eq!(halve(parse(\"7\")), 3); }";
    let project = untouched(&format!("{PACKAGE}[workspace]\n"), library);
    project.run("init sums --from src").expect(0, &["4 obligations from 5 tests"]);
    let drafted = project.read("contract/sums/README.md");
    for part in [
        "A1 — `parse`\n- **must:** have `parse` read a number\n",
        "A2 — `double`\n- **must:** ensure that `double` returns the `i32` that is twice as large\n",
        "A3 — `negate`\n- **must:** keep `negate` true to its documentation: “The opposite of `n`.”\n",
        "- **tests:** `doc negate`\n",
        "A4 — `halve`\n- **must:** ensure that half of an odd number is rounded down\n",
    ] {
        assert!(drafted.contains(part), "no `{part}` in:\n{drafted}");
    }
    assert_eq!(project.read("impish.toml"), crate::exactness::EXTENDED);
    project
        .run("mutate")
        .expect(0, &["delete .trim() in parse  killed by sums/A1\n", "4 obligations"]);
}

#[impish::contract("adopt/A2", "adopt/A3")]
fn a_second_draft_adds_to_the_tags_that_are_there() {
    let project = Project::calc(
        &format!("{CALC}pub mod twice;"),
        &[ADDS, "assert_eq!(calc::twice::of(4), 8);"],
    );
    project.write("src/twice.rs", "pub fn of(n: i32) -> i32 { crate::add(n, n) }");
    let before = project.read("tests/contract.rs");
    project.run("init twice --from src/twice.rs").expect(0, &["1 obligation from 1 test"]);
    assert_eq!(
        project.read("tests/contract.rs"),
        before.replace("\"calc/A2", "\"twice/A1\", \"calc/A2")
    );
    assert!(!project.root.join("impish.toml").exists());
    project.run("mutate twice").expect(0, &[]);
}

#[impish::contract("adopt/A2")]
fn a_draft_passes_with_features_shared_files_and_a_failing_case() {
    let more = "[features]\nfast = []\n[dev-dependencies]\ntest-case = \"3\"\n[workspace]\nmembers = [\"other\"]\n";
    let project = untouched(&format!("{PACKAGE}{more}"), CALC);
    let cases = "#[cfg(feature = \"fast\")] #[test_case::test_case(5)] #[test_case::test_case(6)]\n\
                 fn add_up(sum: i32) { assert_eq!(calc::add(2, 3), sum) }";
    project
        .write("impish.toml", "[mutate] # Ours.\njobs = 1\n")
        .write("tests/cases.rs", cases)
        .write("tests/shared.rs", format!("#[test] fn sub_one() {{ {SUBTRACTS} }}"))
        .write(
            "other/Cargo.toml",
            PACKAGE.replace("calc", "other") + "[dependencies]\ncalc.path = \"..\"",
        )
        .write("other/src/lib.rs", "#[cfg(test)] #[path = \"../../tests/shared.rs\"] mod shared;");
    project
        .run("init sums --from src --features fast")
        .expect(0, &["without a mutant: add_up::test_case_2_6"]);
    assert_eq!(
        project.read("impish.toml"),
        "[mutate] # Ours.\njobs = 1\noperators = \"extended\"\n\n[build]\nfeatures = [\"fast\"]\n"
    );
    project.run("mutate").expect(0, &["+ with - in add  killed", "- with + in sub  killed"]);
}

#[impish::contract("adopt/A4")]
fn a_dry_run_prints_a_patch_that_applies() {
    let project = untouched(
        &format!("{PACKAGE}[workspace]\n"),
        &format!(
            "{CALC}{UNIT_TESTS}#[test]\nfn add_none() {{\n    ::std::assert_eq!(add(0, 0), 0);\n}}\n"
        ),
    );
    let patch = project.run("init sums --from src/lib.rs --dry-run");
    assert_unchanged(&project);
    project
        .write("../patch", &patch.expect(0, &["+++ b/Cargo.toml", "dry run"]).stdout)
        .git("apply ../patch");
    project.run("check").expect(0, &["2 obligations"]);
}

#[impish::contract("adopt/A4")]
fn init_that_cant_finish_changes_nothing() {
    let project = untouched(&format!("{PACKAGE}[workspace]\n"), CALC);
    project.write("tests", "a file where the folder would go").commit();
    for (words, why) in [
        ("init sums", "no file was changed"),
        ("init ../sums", "can't name a primitive"),
        ("init sums --from nowhere", "nowhere doesn't exist"),
        ("init sums --from ..", "outside the Contract's root"),
        ("init sums --from src", "no passing test catches a mutant"),
    ] {
        project.run(words).expect(2, &[why]);
        assert_unchanged(&project);
    }
    project.git("rm -q tests").write("tests/contract/sums.rs", "// Mine.").commit();
    project.run("init sums").expect(2, &["tests/contract/sums.rs exists already"]);
    assert_unchanged(&project);
}

#[impish::contract("adopt/A5")]
fn add_skips_every_number_that_was_ever_used() {
    let project = Project::calc(CALC, &[ADDS]);
    let path = "contract/calc/README.md";
    project.write(path, readme(4, "src/lib.rs")).commit();
    project.write(path, (readme(1, "src/lib.rs") + "\n## Notes\n").replace('\n', "\r\n")).commit();
    let title = "<b>Odd</b> *text* | `a<b` [x](y)\n::error::no #";
    Output::of(project.impish("add calc --kind security").arg(title))
        .expect(0, &["Added calc/A5."]);
    let checked = project.run("check --format json");
    let added = &checked.expect(1, &["calc/A5 has no test"]).json()["primitives"]["calc"]["obligations"]
        ["calc/A5"];
    assert_eq!([&added["title"], &added["kind"]], [&title.replace('\n', " "), "security"]);
    assert!(
        project
            .read(path)
            .ends_with("active\r\n\r\n```covers\r\nsrc/lib.rs\r\n```\r\n\r\n## Notes\r\n")
    );
    project.run("add clac Title").expect(2, &["did you mean `calc`?"]);
}

#[impish::contract("adopt/A6")]
fn show_prints_tests_code_and_kills() {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS]);
    let head = [
        "calc/A2 — Promise 2",
        "must: work",
        "1 test\n  contract t2  tests/contract.rs:3",
        "src/lib.rs",
    ];
    project.run("show calc/A2").expect(0, &head).expect(0, &["No kills are known"]);
    project.run("mutate").expect(0, &[]);
    project
        .run("show calc/A2")
        .expect(0, &["3 kills in the last run\n", "- with + in sub"])
        .lacks("in add");
    project
        .append("src/lib.rs", "\n")
        .run("show calc/A2")
        .expect(0, &["the sources have changed since"]);
    project.run("show calc/A9").expect(2, &["doesn't declare A9"]);
}

#[impish::contract("adopt/A7")]
fn the_lockfile_fits_the_manifest_that_init_leaves() {
    let project = Project::empty();
    project.write("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2024\"\n[workspace]");
    project.write("src/lib.rs", "").cargo("generate-lockfile").expect(0, &[]);
    project.run("init calc").expect(0, &[]);
    project.run("check --locked").expect(0, &[]);
}

#[impish::contract("adopt/A9")]
fn code_behind_a_feature_that_is_off_is_named_and_left_out() {
    let project = Project::empty();
    let gated = "#[cfg(all(unix, feature = \"extra\"))] pub mod extra;\n\
                 #[cfg(feature = \"small\")] pub fn small() -> u8 { 2 }\n\
                 #[test] fn adds() { assert_eq!(add(2, 3), 5); }";
    project
        .write("Cargo.toml", format!("{PACKAGE}[workspace]\n[features]\nextra = []\nsmall = []"))
        .write("src/lib.rs", format!("{CALC}{gated}"))
        .write(
            "src/extra.rs",
            "pub fn two() -> u8 { 2 }\n#[test] fn is_two() { assert_eq!(two(), 2); }",
        );
    let off = "src/extra.rs is behind the feature `extra`, which is off";
    project.run("init calc --from src/extra.rs").expect(2, &[off, "--features extra"]);
    project.run("init calc --from src --dry-run").expect(
        0,
        &["+```covers\n+src/lib.rs\n+```", off, "left out", "part of src/lib.rs", "`small`"],
    );
    project
        .run("init calc --from src --features extra,small --dry-run")
        .expect(0, &["+src/extra.rs"])
        .lacks("is off");
}
