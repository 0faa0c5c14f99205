use crate::exactness::EXTENDED;
use crate::support::Project;

const LIBRARY: &str =
    "pub fn clamp(mut n: u8) -> u8 {\n    if n >= 9 {\n        n = 9;\n    }\n    n.max(2)\n}\n";
const CLAMPS: &str = "assert_eq!([0, 5, 200].map(calc::clamp), [2, 5, 9]);";

#[impish::contract("operators/A1", "operators/A2")]
fn the_setting_and_the_flag_choose_the_mutants() {
    let project = Project::calc(LIBRARY, &[CLAMPS]);
    let standard = project.run("mutate --format json");
    assert_eq!(standard.matrix().len(), 3);
    project.write("impish.toml", EXTENDED);
    let extended = project.run("mutate --format json");
    extended.verdicts(&[
        ("replace condition with true", "killed t1"),
        ("replace >= with > in", "survived"),
        ("delete statement n = 9", "killed t1"),
        ("replace 9 with 10", "killed t1"),
        ("replace max with min", "killed t1"),
    ]);
    let ids = |run: &crate::support::Output| {
        let mutants = run.json()["primitives"]["calc"]["mutants"].as_array().unwrap().clone();
        Vec::from_iter(mutants.into_iter().map(|it| (it["name"].clone(), it["id"].clone())))
    };
    assert!(ids(&standard).iter().all(|it| ids(&extended).contains(it)));
    assert_eq!(
        project.run("mutate --operators standard --format json").matrix(),
        standard.matrix()
    );
    project.run("accept --prune").expect(2, &["fewer operators"]);
    project.write("impish.toml", "[mutate]\noperators = \"all\"");
    project.run("mutate").expect(2, &["`standard` or `extended`", "impish.toml:2"]);
}

#[impish::contract("operators/A3")]
fn what_cargo_mutants_is_told_to_skip_is_skipped() {
    let more = "pub mod other;\npub fn calls() -> u8 { clamp(3u8.min(4)) }";
    let project = Project::calc(&format!("{LIBRARY}{more}"), &[CLAMPS]);
    let settings =
        "exclude_globs = ['other.rs']\nexclude_re = ['condition']\nskip_calls = ['clamp']";
    project.write("src/other.rs", LIBRARY).write(".cargo/mutants.toml", settings);
    project
        .run("audit --format json")
        .expect(0, &["max with min"])
        .lacks("other.rs:")
        .lacks("condition with")
        .lacks("in calls");
}

#[impish::contract("operators/A2")]
fn turning_them_off_in_a_pull_request_loses_their_kills() {
    let project = Project::calc(LIBRARY, &[CLAMPS]);
    project.commit().write("impish.toml", EXTENDED);
    project.run("mutate --since HEAD").expect(0, &[]);
    project.commit().write("impish.toml", "");
    project
        .run("mutate --since HEAD")
        .expect(1, &["calc/A1 is weakened", "delete statement n = 9", "skipped or excluded"]);
}
