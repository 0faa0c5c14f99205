//! The `when` and `tests` fields of the `check` primitive.

use crate::mutate::{ADDS, CALC};
use crate::support::{Project, manifest, readme};

const README: &str = "contract/calc/README.md";

/// A2 has no tagged test, and has this field.
fn with_field(field: &str) -> Project {
    let project = Project::calc(CALC, &[ADDS]);
    project.write("Cargo.toml", manifest("calc", "[features]\nfast = []\n[workspace]")).write(
        README,
        readme(2, "src/lib.rs").replace("Promise 2\n", &format!("Promise 2\n{field}\n")),
    );
    project
}

#[impish::contract("check/A12")]
fn an_obligation_needs_a_test_only_where_its_condition_holds() {
    let project = with_field("- **when:** `feature = \"fast\"`");
    let listed = ["calc/A2 is not checked in this build", "holds: 2 obligations"];
    project.run("check --write").expect(0, &listed);
    assert!(project.read("contract/coverage.json").contains("\"obligations\": 2"));
    project.run("mutate").expect(0, &listed);
    project.run("check --features fast").expect(1, &["calc/A2 has no test"]);
    project.replace(README, "feature = \"fast\"", "all(unix, not(windows))");
    project.run("check").expect(1, &["calc/A2 has no test"]);
}

#[impish::contract("check/A12")]
fn a_feature_counts_in_a_package_that_has_no_tests() {
    let project = with_field("- **when:** feature = \"quick\"");
    let inner = "[package]\nname = \"inner\"\nedition = \"2024\"\n[lib]\ntest = false\n[features]\nquick = []";
    project.write("inner/Cargo.toml", inner).write("inner/src/lib.rs", "");
    project.append(
        "Cargo.toml",
        "[dependencies]\ninner = { path = \"inner\", features = [\"quick\"] }",
    );
    project.run("check").expect(1, &["calc/A2 has no test"]);
}

#[impish::contract("check/A12")]
fn a_slip_in_a_condition_doesnt_switch_the_promise_off() {
    for slip in ["feature = \"fats\"", "widnows", "target_os = \"linx\"", "all(unix", "on Windows"]
    {
        let project = with_field(&format!("- **when:** {slip}"));
        project.run("check").expect(1, &["calc/A2: `when`", "README.md:11"]);
    }
}

#[impish::contract("check/A12")]
fn mutate_passes_over_a_primitive_that_this_build_doesnt_check() {
    let project =
        Project::calc(&format!("{CALC}#[cfg(windows)] pub fn one() -> u8 {{ 1 }}"), &[ADDS]);
    let elsewhere =
        readme(1, "src/lib.rs::one").replace("- **kind", "- **when:** windows\n- **kind");
    project.write("contract/win/README.md", elsewhere);
    project.run("mutate").expect(0, &["win/A1 is not checked", "across 1 primitive"]);
    project.run("mutate win").expect(2, &["win can't be judged"]);
}

#[impish::contract("check/A13")]
fn tests_that_a_readme_names_count_as_tagged() {
    let project = with_field("- **tests:** `lib cases::sub_*`, `calc/contract made`");
    let declare = "macro_rules! case { ($name:ident, $holds:expr) => { #[test] fn $name() { assert!($holds); } } }\n";
    project
        .append("src/lib.rs", &format!("#[cfg(test)] mod cases {{ {declare} case!(sub_one, crate::sub(3, 2) == 1); case!(other, true); }}"))
        .append("tests/contract.rs", &format!("{declare} case!(made, true);"));
    let tests = &project.run("check --format json").expect(0, &[]).json()["primitives"]["calc"]["obligations"]
        ["calc/A2"]["tests"];
    assert_eq!([&tests[0]["name"], &tests[1]["name"]], ["cases::sub_one", "made"]);
    assert!(tests[2].is_null());
    project.run("mutate").expect(0, &["replace - with + in sub  killed by calc/A2"]);
    project.replace(README, "sub_*", "mul_*");
    project
        .run("check")
        .expect(1, &["calc/A2: `lib cases::mul_*` matches no built test", "README.md:11"]);
}
