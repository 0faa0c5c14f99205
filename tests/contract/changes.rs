use crate::mutate::{ADDS, CALC, SUBTRACTS};
use crate::support::{Output, Project, manifest};

/// Counts its runs in a file that is no part of the project.
const COUNTS: &str = r#"let runs = std::env::var("COUNT_RUNS_IN").unwrap();
    std::io::Write::write_all(&mut std::fs::File::options().create(true).append(true).open(runs).unwrap(), b".").unwrap();"#;

fn count_runs(project: &Project, command: &mut std::process::Command) -> (Output, usize) {
    project.write("../runs", "");
    let output = Output::of(command.env("COUNT_RUNS_IN", project.root.join("../runs")));
    (output, project.read("../runs").len())
}

#[impish::contract("changes/A1")]
fn since_runs_the_mutants_in_changed_lines() {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS]);
    project.commit().git("checkout -q -b ahead").replace("src/lib.rs", "a + b", "b + a").commit();
    project.git("checkout -q -b work main").replace("src/lib.rs", "a - b", "a - b + 0").commit();
    project.append(
        "src/lib.rs",
        "\n// A comment.\npub struct Id;\nimpl Id {\n    pub fn new() -> Id { Id }\n}\n",
    );
    let lines = [
        "calc: 7 mutants of 1 function, 2 tests (changed since ahead)",
        "src/lib.rs:10-12  changed, but not judged",
        "  obligation  killed  by assertion\n  calc/A1          1             1\n",
    ];
    project.run("mutate --since ahead").expect(0, &lines).lacks("in add").lacks("unique");
    project.write("src/new.rs", "pub fn two() -> u8 { 2 }").append("src/lib.rs", "pub mod new;");
    project.replace("contract/calc/README.md", "src/lib.rs", "src/*.rs");
    project.run("mutate --since HEAD").expect(0, &["calc: 2 mutants", "src/new.rs:1:"]);
}

#[impish::contract("changes/A2")]
fn weakening_a_test_or_its_data_fails_since() {
    let from_data = "if include_str!(\"strict\") == \"yes\" { assert_eq!(calc::sub(3, 2), 1); }";
    let project = Project::calc(CALC, &[ADDS, from_data]);
    project.write("tests/strict", "yes").commit();
    project.run("mutate --since HEAD").expect(0, &["calc: 0 mutants"]);
    project.replace("tests/contract.rs", ADDS, "calc::add(2, 3);");
    project
        .run("mutate --since HEAD")
        .expect(1, &["calc/A1 is hollow", "reached 5 mutants"])
        .lacks("A2 is");
    // Its last killer is of no use now, but another is.
    project.replace("tests/contract.rs", "calc::add(2, 3);", "assert!(calc::add(2, 3) != 6);");
    project
        .write("tests/strict", "no")
        .run("mutate --since HEAD")
        .expect(1, &["calc/A2 is hollow"])
        .lacks("A1 is hollow");
}

#[impish::contract("changes/A2")]
fn a_mutant_that_another_target_cant_compile_is_no_kill() {
    let library = format!("{CALC}pub const N: usize = 2 + 2;\npub static TABLE: [u8; N] = [0; N];");
    let project = Project::calc(&library, &[ADDS, "assert_eq!(calc::TABLE.len(), 4);"]);
    project.write("tests/other.rs", "const _: [u8; 4] = [0; calc::N];").commit();
    project.run("mutate --since HEAD").expect(1, &["calc/A2 is hollow"]).lacks("A1 is");
    project.write("tests/other.rs", "").run("mutate --since HEAD").expect(0, &[]);
}

#[impish::contract("changes/A3")]
fn a_reference_that_isnt_there_says_how_to_fetch_it() {
    let project = Project::calc(CALC, &[ADDS]);
    project
        .commit()
        .run("mutate --since nowhere")
        .expect(2, &["`nowhere`", "git fetch origin nowhere"]);
    project.run("mutate --since=--output=x").expect(2, &["`--output=x`"]);
    project.git("checkout -q -b work").append("src/lib.rs", "\n").commit();
    project.git(&format!("clone -q --depth 1 file://{} ../shallow", project.root.display()));
    let run = project.run("mutate --since origin/main --manifest-path ../shallow/Cargo.toml");
    run.expect(2, &["shallow", "git fetch --unshallow origin main", "fetch-depth: 0"]);
}

#[impish::contract("changes/A4")]
fn a_stored_verdict_lasts_until_anything_that_matters_changes() {
    let test = format!("{COUNTS} let _ = std::env::var(\"NAMED_IN_CODE\"); assert!(calc::yes());");
    let project = Project::calc("pub fn yes() -> bool { std::hint::black_box(true) }", &[&test]);
    project
        .write("../helper/Cargo.toml", manifest("helper", "[workspace]"))
        .write("../helper/src/lib.rs", "")
        .append("Cargo.toml", "[dependencies]\nhelper.path = \"../helper\"\n[features]\nx = []");
    let runs_tests = |words: &str, variable: &str| {
        let (output, runs) = count_runs(&project, project.impish(words).env(variable, "1"));
        output.expect(0, &["1 killed, 1 survived"]);
        runs > 0
    };
    assert!(runs_tests("mutate", "UNRELATED"));
    assert!(!runs_tests("mutate -j1", "ALSO_UNRELATED"));
    assert!(runs_tests("mutate --fresh", "UNRELATED"));
    for file in ["data.txt", "../helper/src/lib.rs"] {
        project.write(file, "// changed");
        assert!(runs_tests("mutate", "UNRELATED"), "{file}");
    }
    assert!(runs_tests("mutate", "NAMED_IN_CODE"));
    assert!(runs_tests("mutate --features x", "NAMED_IN_CODE"));
}

#[impish::contract("changes/A5")]
fn merged_shards_give_the_report_of_one_run() {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS, ""]);
    for index in 0..3 {
        let shard = project.run(&format!("mutate --fresh --shard {index}/3 --format json"));
        assert!((3..=4).contains(&shard.expect(0, &[]).lacks("is hollow").matrix().len()));
        project.write(format!("{index}.json"), &shard.stdout);
    }
    for format in ["text", "json"] {
        let whole = project.run(&format!("mutate --fresh --format {format}"));
        let merged = project.run(&format!("report 2.json 0.json 1.json --format {format}"));
        merged.expect(1, &["calc/A3 is hollow"]);
        assert_eq!((merged.stdout, merged.stderr), (whole.stdout, whole.stderr));
    }
    project.run("report 0.json 2.json").expect(2, &["shard 1/3 is missing"]);
    project.run("report 0.json 1.json 2.json 1.json").expect(2, &["1.json repeats"]);
    project
        .write("cut.json", &project.read("1.json")[..90])
        .run("report cut.json")
        .expect(2, &["is not JSON"]);
    project.write("check.json", project.run("check --format json").stdout);
    project.run("report check.json").expect(2, &["check.json holds no run"]);
    project
        .replace("2.json", "\"version\": 1", "\"version\": 2")
        .run("report 2.json")
        .expect(2, &["version 2"]);
    project
        .append("src/lib.rs", "\n")
        .write("2.json", project.run("mutate --shard 2/3 --format json").stdout);
    project
        .run("report 0.json 1.json 2.json")
        .expect(2, &["2.json is not part of the same run as 0.json"]);
    project.run("mutate --shard 3/3").expect(2, &["K from 0 to N-1"]);
}

#[impish::contract("changes/A6")]
fn a_hook_in_a_linked_worktree_gets_the_same_answer() {
    let project = Project::empty();
    project
        .write("app/Cargo.toml", manifest("calc", "[workspace]"))
        .write("app/src/lib.rs", CALC)
        .write("app/tests/contract.rs", crate::support::tests(&[ADDS]))
        .write("app/contract/calc/README.md", crate::support::readme(1, "src/lib.rs"))
        .commit()
        .git("worktree add -q ../linked")
        .replace("../linked/app/contract/calc/README.md", "A1", "A2")
        .replace("../linked/app/tests/contract.rs", "A1", "A2");
    let own = project.root.join(".git/worktrees/linked");
    let mut hook = project.impish("check --base main");
    hook.current_dir(project.root.join("../linked/app"))
        .env("CARGO_TARGET_DIR", project.root.join("target"));
    hook.env("GIT_DIR", &own).env("GIT_INDEX_FILE", own.join("index"));
    Output::of(&mut hook).expect(1, &["calc/A1 was renumbered"]);
}

#[impish::contract("changes/A6")]
fn a_change_inside_a_submodule_is_judged() {
    let project = Project::calc("mod inner; pub use inner::*;", &[ADDS]);
    project
        .with_submodule("src/inner", "mod.rs", &format!("{CALC}\n"))
        .write("contract/calc/README.md", crate::support::readme(1, "src/inner/mod.rs"))
        .write("impish.toml", "mutate.fail-on-survivors = true")
        .commit()
        .append("src/inner/mod.rs", "pub fn untested() -> bool { true }\n");
    let fails =
        || _ = project.run("mutate --since main").expect(1, &["untested", "1 mutant survived"]);
    fails();
    project.git("-C src/inner commit -q -am more").git("checkout -q -b other").commit();
    fails();
}

#[impish::contract("changes/A4")]
fn a_stored_verdict_dies_with_its_cargo_mutants() {
    let project = Project::calc(CALC, &[ADDS, "calc::add(2, 3);"]);
    project.run("mutate").expect(1, &["calc/A2 is hollow"]);

    let path = std::env::var("PATH").unwrap();
    let newer = "#!/bin/sh\ncase $2 in --version) echo cargo-mutants 99.0.0;; *) echo '[]';; esac";
    project.write("../bin/cargo-mutants", newer);
    Output::of(&mut project.command("chmod", "+x ../bin/cargo-mutants")).expect(0, &[]);
    let path = format!("{}:{path}", project.root.join("../bin").display());
    Output::of(project.impish("mutate").env("PATH", path)).expect(2, &["no viable mutant"]);
}

#[impish::contract("changes/A5")]
fn the_shards_report_keeps_what_compat_found() {
    let project = Project::calc(CALC, &[ADDS]);
    project.commit().run("compat --base HEAD").expect(0, &[]);
    for index in 0..2 {
        let shard = project.run(&format!("mutate --shard {index}/2 --format json"));
        project.write(format!("../{index}.json"), &shard.expect(0, &[]).stdout);
    }
    let report = project.run("report ../0.json ../1.json --format json").json();
    let rungs = &report["primitives"]["calc"]["obligations"]["calc/A1"]["rungs"];
    assert_eq!(*rungs, serde_json::json!(["tested", "sharp", "compatible"]));
}
