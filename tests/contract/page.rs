use serde_json::json;

use crate::mutate::{ADDS, CALC, SUBTRACTS};
use crate::review::HOSTILE;
use crate::support::{Browser, Project, readme, repository};

pub(crate) fn open(project: &Project, runs: &str, code: i32) -> Browser {
    project
        .run(&format!("report {runs} --html ../page"))
        .expect(code, &["Wrote ../page/index.html."]);
    Browser::open(&project.root.with_file_name("page/index.html"))
}

/// `spin` has a mutant that never ends, and `more.rs` has the most survivors.
const LIBRARY: &str = "pub mod more;
pub fn spin(mut n: u8) -> u8 { while n > 0 { n -= 1; } n + 7 }
#[cfg(test)] mod tests { #[impish::contract(\"calc/A1\")] fn works() { assert_eq!(crate::spin(2), 7); } }
";
const MORE: &str = "pub fn idle(a: i32) -> i32 { a * 2 }\npub fn yes() -> bool { true }\n";
const MUST: &str =
    "return `a + b` for arbitrarily unrepresentative, straightforwardly interchangeable operands";

/// Runs `check` in a narrow and in a wide window, on a report that is met and on one that is not.
fn on_each_page(check: impl Fn(&mut Browser, bool)) {
    let project = Project::calc(&format!("{CALC}{LIBRARY}"), &[ADDS, SUBTRACTS]);
    let idle = String::from_iter((10..50).map(|n| {
        format!(
            "#[impish::contract(\"calc/A1\")] fn t1{n}() {{ assert_eq!(calc::add(0, 0), 0); }}\n"
        )
    }));
    let twin = "mod tests { #[impish::contract(\"calc/A2\")] fn works() { assert_eq!(calc::sub(9, 4), 5); } }";
    let readme = readme(3, "src/*.rs").replacen("work", MUST, 1);
    project.write("src/more.rs", MORE).write("contract/calc/README.md", readme);
    project.append(
        "tests/contract.rs",
        &format!("{idle}{twin}\n#[impish::contract(\"calc/A3\")] fn t3() {{}}"),
    );
    project.run("mutate").expect(1, &["calc/A3 is hollow"]);
    let mut page = open(&project, "", 1);
    project
        .write("impish.toml", "[mutate.exempt]\n\"calc/A3\" = \"it is idle\"")
        .run("mutate")
        .expect(0, &[]);
    project.run("report --html ../met").expect(0, &[]);
    for (folder, is_met) in [("page", false), ("met", true)] {
        for width in [400, 1280] {
            println!("{folder} at {width} px");
            page.load(&project.root.with_file_name(folder).join("index.html"), width);
            check(&mut page, is_met);
        }
    }
}

fn opens_on_what_needs_attention(page: &mut Browser, is_met: bool) {
    assert_eq!(page.texts("h1")[0] == "The Contract is not met.", !is_met);
    assert_eq!(page.texts("h2"), ["Findings", "Survivors"][usize::from(is_met)..]);
    assert!(page.shows("section:first-child h2"));
    assert_eq!(
        page.texts("dfn"),
        ["mutant", "killed", "survived", "hollow"][..4 - usize::from(is_met)]
    );
    page.activate("Promises");
    assert_eq!(page.texts("main dfn"), ["sharp", "hollow", "unique"]);
}

fn promises_keep_their_words_whole_and_set_code_as_code(page: &mut Browser) {
    page.activate("Promises");
    assert_eq!(page.texts(".must code"), ["a + b"]);
    assert_eq!(page.texts(".must")[0], MUST.replace('`', ""));
    let broken = r"const texts = document.createTreeWalker(byId('view'), NodeFilter.SHOW_TEXT), broken = [];
        while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\w+/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
        }
        broken";
    assert_eq!(page.evaluate(&format!("{{ {broken} }}")), json!([]));
}

fn a_unique_count_leads_to_its_mutants_and_no_filter_carries_over(page: &mut Browser) {
    page.activate("Survivors");
    let survivors = page.texts(".mutant").len();
    page.activate("Promises");
    assert_eq!(page.texts(".evidence")[1], "5 killed · 5 by an assertion · 5 unique");
    page.activate("5 unique");
    let rows = page.texts("tbody th a");
    assert!(rows.len() == 5 && rows.iter().all(|name| name.contains("sub")), "{rows:?}");
    assert!(
        page.shows("#filtered p") && page.texts("#filtered")[0].contains("unique kills of calc/A2")
    );
    page.activate("Survivors");
    assert_eq!((page.texts(".mutant").len(), page.texts("#filtered p").len()), (survivors, 0));
    page.paste("idle");
    assert!(page.texts(".mutant").len() < survivors && page.shows("#filtered p"));
    page.activate("Show all");
    assert_eq!(page.texts(".mutant").len(), survivors);
}

fn the_matrix_keeps_its_names_and_headings_in_view(page: &mut Browser) {
    page.activate("Matrix");
    assert!(page.texts("tr:has(.verdict.timed_out) .cell").concat() == "◷");
    page.activate("By test");
    page.evaluate("scrollTo(0, 1e5); document.querySelector('.matrix').scrollTo(1e5, 1e5)");
    assert_eq!(page.evaluate("document.querySelector('.matrix').scrollTop > 0"), true);
    assert!(page.shows("tbody tr:last-child > :is(:first-child, :last-child)"));
    assert!(page.shows("thead tr > :is(:first-child, :last-child)"));
}

fn a_mutant_shows_its_killers_and_its_diff(page: &mut Browser) {
    page.activate("Matrix");
    page.activate("By test");
    page.paste("replace - with / in sub");
    assert_eq!(page.texts("tbody tr").len(), 1);
    page.evaluate("scrollTo(0, 1e5)");
    assert!(page.shows(".cell.killed"));
    assert_eq!(page.texts(".column")[0], "tests::works (contract)");
    page.activate("replace - with / in sub");
    assert!(page.shows(":focus"));
    assert_eq!(page.texts(":focus .row"), ["−    a - b", "+    a / b"]);
    assert_eq!(page.texts(":focus .verdict"), ["● killed"]);
    let killers = ["Killed by 1 promise: calc/A2", "Killed by 1 test: tests::works (contract)"];
    assert_eq!(page.texts(":focus .names"), killers);
    page.back();
    assert_eq!(page.texts("tbody :focus"), ["src/lib.rs:6:7: replace - with / in sub"]);
    assert!(page.texts("#filtered")[0].contains("replace - with /"));
}

fn a_tests_name_finds_exactly_that_test(page: &mut Browser) {
    page.activate("Matrix");
    let twins = ["tests::works (contract)", "tests::works (lib)"];
    for (pasted, found) in [
        ("t1", &["t1"][..]),
        ("test t110 ... ok", &["t110"]),
        ("tests::works", &twins),
        ("lib tests::works", &twins[1..]),
        ("calc/contract tests::works", &twins[..1]),
        (twins[1], &twins[1..]),
    ] {
        page.paste(pasted);
        assert_eq!(page.texts(".column"), found, "{pasted}");
        assert_eq!(page.texts("tbody tr:not(:has(.cell[aria-label]))"), [""; 0], "{pasted}");
    }
}

fn a_key_walks_through_the_survivors_from_the_worst_file(page: &mut Browser) {
    page.activate("Survivors");
    let mut survivors = page.texts(".mutant .head a");
    survivors.sort_by_key(|name| name.starts_with("src/lib.rs"));
    page.activate("Source");
    assert_eq!(page.texts("tbody th"), ["src/more.rs", "src/lib.rs"]);
    for survivor in &survivors {
        page.jump("n");
        assert!(
            page.shows(":focus") && page.texts(":focus .head a") == [survivor.clone()],
            "{survivor}"
        );
    }
    page.jump("p");
    assert_eq!(page.texts(":focus .head a")[0], survivors[survivors.len() - 2]);
}

fn the_theme_outlasts_a_reload_and_going_back(page: &mut Browser) {
    let paper = "getComputedStyle(document.body).backgroundColor";
    let light = page.evaluate(paper);
    page.activate("Matrix");
    page.activate("Switch theme");
    let dark = page.evaluate(paper);
    assert_ne!(dark, light);
    page.back();
    page.reload();
    assert_eq!(page.evaluate(paper), dark);
}

/// It also fails where the page is wider than its window.
pub(crate) fn assert_accessible(page: &mut Browser) {
    let axe = repository().join(".tools/npm/node_modules/axe-core/axe.min.js");
    page.evaluate(&std::fs::read_to_string(axe).expect("`cargo xtask test` installs axe-core"));
    let check = "axe.run().then(({ violations }) => violations
        .map(it => `${it.id}: ${it.nodes[0].html} ${it.nodes[0].failureSummary}`)
        .concat(document.documentElement.scrollWidth > innerWidth ? ['too wide'] : []))";
    for _ in ["light", "dark"] {
        for view in page.texts("#views a") {
            page.activate(&view);
            assert_eq!(page.evaluate(check), json!([]), "{view}");
        }
        if page.evaluate("run.mutants.some(it => it.verdict == 'survived')") == true {
            page.jump("n");
            assert_eq!(page.evaluate(check), json!([]), "a file");
        }
        page.activate("Matrix");
        page.paste("t1");
        assert_eq!(page.evaluate(check), json!([]), "a filter");
        page.activate("Switch theme");
    }
}

#[impish::contract("page/A1", "page/A2", "page/A6", "page/A7", "page/A8")]
fn a_reviewer_finds_what_they_came_for() {
    on_each_page(|page, is_met| {
        opens_on_what_needs_attention(page, is_met);
        promises_keep_their_words_whole_and_set_code_as_code(page);
        a_unique_count_leads_to_its_mutants_and_no_filter_carries_over(page);
        the_matrix_keeps_its_names_and_headings_in_view(page);
        a_mutant_shows_its_killers_and_its_diff(page);
        a_tests_name_finds_exactly_that_test(page);
        a_key_walks_through_the_survivors_from_the_worst_file(page);
        the_theme_outlasts_a_reload_and_going_back(page);
    });
}

#[impish::contract("page/A9")]
fn axe_finds_no_violation() {
    on_each_page(|page, _| assert_accessible(page));
}

#[impish::contract("page/A1")]
fn the_keyboard_filters_and_follows_a_survivor_to_its_line() {
    let project = Project::calc(&format!("{}{CALC}", "// é\r\n".repeat(700)), &[ADDS, SUBTRACTS]);
    project.run("mutate").expect(0, &[]);
    let mut page = open(&project, "", 0);
    page.activate("Survivors");
    assert_eq!(page.texts(".mutant").len(), 2);
    page.type_text("/with /");
    assert_eq!(page.texts(".mutant a"), ["src/lib.rs:706:7: replace - with / in sub"]);
    page.activate("replace - with /");
    assert_eq!(page.texts(".row.marked > *"), ["706", "    a - b"]);
    assert_eq!(page.texts(":focus .row"), ["−    a - b", "+    a / b"]);
    assert!(page.shows(":focus"));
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
    assert_eq!(page.texts(".pager span")[0], "101–200 of 10000 mutants");
    page.type_text("/mutant-9999");
    assert_eq!(page.texts("tbody th a"), ["mutant-9999"]);
}

#[impish::contract("page/A4")]
fn hostile_text_is_shown_as_it_is() {
    let comment = "// </script><!-- <img src=x> /* data */ /* script */";
    let project = Project::calc(&format!("{comment}\n{CALC}"), &[ADDS]);
    project.replace("contract/calc/README.md", "work", HOSTILE.0).run("mutate").expect(0, &[]);
    let mut page = open(&project, "", 0);
    page.activate("Promises");
    assert_eq!(page.texts(".must"), [HOSTILE.1.replace('`', "")]);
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
