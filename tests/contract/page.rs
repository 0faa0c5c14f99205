use crate::mutate::{ADDS, CALC, SUBTRACTS};
use crate::review::HOSTILE;
use crate::support::{Browser, Project};

pub(crate) fn open(project: &Project, runs: &str, code: i32) -> Browser {
    project
        .run(&format!("report {runs} --html ../page"))
        .expect(code, &["Wrote ../page/index.html."]);
    Browser::open(&project.root.with_file_name("page/index.html"))
}

#[impish::contract("page/A1")]
fn the_keyboard_filters_and_follows_a_survivor_to_its_line() {
    let project = Project::calc(&format!("{}{CALC}", "// é\r\n".repeat(700)), &[ADDS, SUBTRACTS]);
    project.run("mutate").expect(0, &[]);
    let mut page = open(&project, "", 0);
    page.activate("Survivors");
    assert_eq!(page.texts(".survivor").len(), 2);
    page.type_text("/with /");
    assert_eq!(page.texts(".survivor a"), ["src/lib.rs:706:7: replace - with / in sub"]);
    page.activate("replace - with /");
    assert_eq!(page.texts(":focus > *"), ["706", "    a - b"]);
    assert_eq!(page.texts(":focus + .survivor .row"), ["−    a - b", "+    a / b"]);
    let is_in_sight = "(({ top, bottom }) => top > 0 && bottom < innerHeight)(document.activeElement.getBoundingClientRect())";
    assert_eq!(page.evaluate(is_in_sight), true);
}

#[impish::contract("page/A2")]
fn promises_lead_to_their_kills() {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS, ""]);
    project.run("mutate").expect(1, &[]);
    let mut page = open(&project, "", 1);
    assert_eq!(page.texts("h1"), ["The Contract is not met.\n"]);
    assert_eq!(
        page.texts("td:nth-child(4)"),
        ["5 killed, 5 unique", "3 killed, 3 unique", "hollow"]
    );
    page.activate("Matrix");
    assert_eq!(page.texts("thead .cell"), ["5", "3", "0"]);
    page.activate("Promises");
    page.activate("3 killed");
    page.activate("By test");
    assert_eq!(page.texts("thead .column"), ["t1", "t2", "t3"]);
    assert_eq!(page.texts("tbody .cell").concat(), "●●●");
    assert_eq!(page.texts("thead .cell"), ["0", "3", "0"]);
    let paper = "getComputedStyle(document.body).backgroundColor";
    let before = page.evaluate(paper);
    page.activate("Switch theme");
    assert_ne!(page.evaluate(paper), before);
}

#[impish::contract("page/A3")]
fn ten_thousand_mutants_are_paged() {
    let project = Project::calc(CALC, &[ADDS]);
    let mut run = project.run("mutate --format json").json();
    let mutants = &mut run["primitives"]["calc"]["mutants"];
    let copy = |number: usize| {
        let mut mutant = mutants[number % 10].clone();
        mutant["name"] = format!("mutant-{number}").into();
        mutant
    };
    *mutants = Vec::from_iter((0..10_000).map(copy)).into();
    project.write("../run.json", run.to_string());
    let mut page = open(&project, "../run.json", 0);
    page.activate("Matrix");
    page.activate("Next");
    assert_eq!(page.texts("tbody th").len(), 100);
    assert_eq!(page.texts("[role=status]")[0], "101–200 of 10000 mutants");
    page.type_text("/mutant-9999");
    assert_eq!(page.texts("tbody th"), ["mutant-9999"]);
}

#[impish::contract("page/A4")]
fn hostile_text_is_shown_as_it_is() {
    let comment = "// </script><!-- <img src=x> /* data */ /* script */";
    let project = Project::calc(&format!("{comment}\n{CALC}"), &[ADDS]);
    project.replace("contract/calc/README.md", "work", HOSTILE.0).run("mutate").expect(0, &[]);
    let mut page = open(&project, "", 0);
    assert_eq!(page.texts("td strong + p"), [HOSTILE.1]);
    assert!(page.texts("img").is_empty());
    page.activate("Source");
    page.activate("src/lib.rs");
    assert_eq!(page.texts(".source > :first-child > *"), ["1", comment]);
}

#[impish::contract("page/A5")]
fn a_page_needs_a_run_and_a_place() {
    let project = Project::calc(CALC, &[ADDS]);
    project
        .run("report --html ../page")
        .expect(2, &["there is no run to show", "cargo impish mutate"]);
    let run = project.run("mutate --format json").stdout;
    project.write("../run.json", run.replace("\"version\": 1", "\"version\": 2"));
    project.run("report ../run.json --html ../page").expect(2, &["has version 2"]);
    assert!(!project.root.join("../page").exists());
    project
        .run("report --html src/lib.rs/page")
        .expect(2, &["src/lib.rs/page", "a folder that can be written"]);
    project.run("report").expect(0, &["calc: 10 mutants"]).lacks("have changed");
    project.append("src/lib.rs", "\n").run("report").expect(0, &["have changed since this run"]);
}
