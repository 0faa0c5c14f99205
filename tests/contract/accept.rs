use serde_json::json;

use crate::mutate::{ADDS, CALC, SUBTRACTS};
use crate::review::HOSTILE;
use crate::support::{Output, Project, readme};
use crate::weakened::{ALWAYS_FREE, FREE, NOT_FREE, committed};

const LIST: &str = "contract/calc/accepted.toml";
const DIVIDES: &str = "src/lib.rs:6:7: replace - with / in sub";

/// Two of its mutants survive, which fails it.
fn strict() -> Project {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS]);
    project.write("impish.toml", "[mutate]\nfail-on-survivors = true");
    project
}

fn accept(project: &Project, what: &str, reason: &str) -> Output {
    Output::of(project.impish("accept").args([what, "--reason", reason]))
}

fn id_of(project: &Project, name: &str) -> String {
    let document = project.run("report --format json").json();
    let mut mutants = document["primitives"]["calc"]["mutants"].as_array().unwrap().iter();
    mutants.find(|it| it["name"] == name).unwrap()["id"].as_str().unwrap().to_owned()
}

#[impish::contract("accept/A1", "accept/A2")]
fn only_a_survivor_that_nobody_has_accepted_fails() {
    let project = strict();
    project.run("mutate").expect(1, &["2 mutants survived"]);
    let id = id_of(&project, DIVIDES);
    accept(&project, &id, "3 / 2 is 1 too").expect(0, &["Created contract/calc/accepted.toml"]);
    project.run("mutate").expect(
        1,
        &["in sub  accepted: 3 / 2 is 1 too", "1 survived, 1 accepted", "1 mutant survived"],
    );
    accept(&project, "--all", "there before").expect(0, &["Accepted 1 survivor."]);
    let entry = format!(
        "[[survivor]]\nid = \"{id}\"\nfile = \"src/lib.rs\"\nmutant = \"replace - with / in sub\"\nreason = \"3 / 2 is 1 too\"\n"
    );
    assert!(project.read(LIST).contains(&entry), "{}", project.read(LIST));
    project.run("mutate").expect(0, &["0 survived, 2 accepted"]);

    // Another file, other lines, another layout, and a tested function above.
    let moved = format!(
        "pub fn two() -> i32 {{ 2 }}\n{}",
        CALC.replace("\n    ", " ").replace("\n}", " }")
    );
    project
        .write("src/moved.rs", moved)
        .write("src/lib.rs", "mod moved;\npub use moved::*;")
        .write("contract/calc/README.md", readme(2, "src/*.rs"))
        .replace("tests/contract.rs", ADDS, &format!("{ADDS} assert_eq!(calc::two(), 2);"));
    project.run("mutate").expect(0, &["0 survived, 2 accepted"]);
    project.replace("src/moved.rs", "{ a - b }", "{\nif a == 9 { return a - b; }\na - b }");
    let document = project.run("mutate --format json").expect(1, &["3 mutants survived"]).json();
    let mutants = document["primitives"]["calc"]["mutants"].as_array().unwrap().iter();
    let open = mutants.filter(|it| it["verdict"] == "survived" && it["accepted"].is_null());
    assert_eq!(Vec::from_iter(open.map(|it| &it["line"])), [5, 5, 5]);
}

#[impish::contract("accept/A3")]
fn an_accepted_loss_covers_those_mutants_and_that_obligation_only() {
    let project = committed();
    project.replace("tests/contract.rs", "t2() {", &format!("t2() {{ {NOT_FREE}")).commit();
    project.replace("tests/contract.rs", NOT_FREE, "").run("mutate --since HEAD").expect(1, &[]);
    accept(&project, "calc/A2", "no").expect(2, &["calc/A2 has lost nothing"]);
    accept(&project, "calc/A1", "moved to calc/A2").expect(0, &["Accepted 1 lost kill."]);
    project
        .run("mutate --since HEAD")
        .expect(0, &["calc/A1 has lost 1 kill, which is accepted: moved to calc/A2"]);
    project.replace("tests/contract.rs", NOT_FREE, "").replace(
        "tests/contract.rs",
        FREE,
        "assert!(calc::is_free(50) || calc::is_free(1));",
    );
    let document = project.run("mutate --since HEAD --format json").expect(1, &[]).json();
    let lost = |tag: &str| document["primitives"]["calc"]["obligations"][tag]["lost"].clone();
    let flipped = "src/lib.rs:2:11: replace >= with < in is_free";
    assert_eq!(
        [lost("calc/A1"), lost("calc/A2")],
        [json!([flipped]), json!([ALWAYS_FREE, flipped])]
    );
}

#[impish::contract("accept/A3")]
fn an_entry_from_an_earlier_change_excuses_no_new_loss() {
    let project = committed();
    let weakened = || project.replace("tests/contract.rs", NOT_FREE, "").run("mutate --since HEAD");
    weakened().expect(1, &[]);
    accept(&project, "calc/A1", "for now").expect(0, &[]);
    project.git("checkout -q tests").commit();
    weakened().expect(1, &["its entry in accepted.toml is from an earlier change"]);
    accept(&project, "calc/A1", "for now").expect(2, &["the base has that reason already"]);
    accept(&project, "calc/A1", "for good").expect(0, &[]);
    project.run("mutate --since HEAD").expect(0, &["accepted: for good"]);
}

#[impish::contract("accept/A4")]
fn pruning_removes_what_is_killed_or_gone() {
    let project = strict();
    project.append("src/lib.rs", "pub fn spare() -> bool { true }").run("mutate").expect(1, &[]);
    accept(&project, "--all", "old").expect(0, &["Accepted 3 survivors."]);
    project.write("src/lib.rs", CALC).replace(
        "tests/contract.rs",
        SUBTRACTS,
        &format!("{SUBTRACTS} assert!(calc::sub(0, 1) != 0);"),
    );
    project.commit().run("mutate --since HEAD").expect(0, &[]);
    project.run("accept --prune").expect(2, &["had --since"]);
    project.run("mutate").expect(0, &[]);
    project.run("accept --prune").expect(0, &["Removed 2 entries"]);
    assert_eq!(
        Vec::from_iter(project.read(LIST).lines().filter(|it| it.starts_with("mutant"))),
        ["mutant = \"replace sub -> i32 with 1\""]
    );
}

#[impish::contract("accept/A5")]
fn bad_input_leaves_the_file_as_it_was() {
    let project = strict();
    accept(&project, "--all", "old").expect(2, &["there is no run", "cargo impish mutate"]);
    project
        .append("src/lib.rs", "pub fn twice(a: u8) -> u8 { a * a * a }")
        .run("mutate")
        .expect(1, &[]);
    accept(&project, DIVIDES, "fine").expect(0, &[]);
    let good = project.read(LIST);
    for (what, reason, said) in [
        ("0badf00d", "x", "the last run has no survivor `0badf00d`"),
        ("replace * with + in twice", "x", "is ambiguous: it fits 2 mutants"),
        ("replace + with - in add", "x", "didn't survive"),
        ("calc/A9", "x", "no obligation"),
        ("--all", " \t", "the reason is empty"),
    ] {
        accept(&project, what, reason).expect(2, &[said]);
        assert_eq!(project.read(LIST), good);
    }
    for (damaged, said) in [
        (
            good.replace("reason", "<<<<<<< HEAD\nreason").replacen("<<<<<<< HEAD\n", "", 1),
            "a merge conflict\n  --> contract/calc/accepted.toml:7",
        ),
        (good.replace("\"fine\"", "\"fine"), "contract/calc/accepted.toml:7"),
        (good.replace("fine", ""), "`reason` is empty"),
    ] {
        project.write(LIST, &damaged).run("mutate").expect(2, &[said]);
        accept(&project, "--all", "x").expect(2, &[said]);
        project.run("check").expect(2, &[said]);
        assert_eq!(project.read(LIST), damaged);
    }
    project.write(LIST, &good).append("src/lib.rs", "\n");
    accept(&project, "--all", "x").expect(2, &["the sources have changed since the last run"]);
    assert_eq!(project.read(LIST), good);
}

#[impish::contract("accept/A6")]
fn a_reason_stays_text_in_every_output() {
    let project = strict();
    let reason = format!("{}\n::error::two\u{1b}[2J", HOSTILE.1);
    project.run("mutate").expect(1, &[]);
    accept(&project, "--all", &reason).expect(0, &[]);
    let document = project.run("mutate --format json").expect(0, &[]).json();
    assert_eq!(document["primitives"]["calc"]["mutants"][6]["accepted"], reason.trim());
    for command in ["mutate --format github", "mutate --format markdown", "show calc/A2"] {
        project.run(command).expect(0, &["::error::two"]).lacks("\n::error").lacks("\u{1b}");
    }
    project.run("mutate --format markdown").lacks("<script").lacks("<img");
    let mut page = crate::page::open(&project, "", 0);
    page.activate("Survivors");
    assert!(page.texts(".mutant:has(.accepted) .reason")[0].contains(HOSTILE.1));
}
