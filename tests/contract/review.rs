use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::mutate::{ADDS, CALC, SUBTRACTS};
use crate::support::{Output, Project, readme};

const README: &str = "contract/calc/README.md";

/// As a README spells it, and what that means.
pub(crate) const HOSTILE: (&str, &str) = (
    "\\</script\\>\\<img src=x onerror=\"document.title=1\"\\> `a | b` \\*c\\* \\[d\\](e) 100%0A ::error::f \u{1b}\\[2J",
    "</script><img src=x onerror=\"document.title=1\"> `a | b` *c* [d](e) 100%0A ::error::f \\u{1b}[2J",
);

/// The run, and its job summary.
fn on_github(project: &Project, words: &str) -> (Output, String) {
    project.write("../summary", "");
    let mut command = project.impish(&format!("{words} --format github"));
    let output = Output::of(command.env("GITHUB_STEP_SUMMARY", project.root.join("../summary")));
    (output, project.read("../summary"))
}

fn commands<'o>(output: &'o Output, start: &str) -> Vec<&'o str> {
    let lines = output.stdout.lines().chain(output.stderr.lines());
    lines.filter(|line| line.trim_start().starts_with(start)).collect()
}

#[impish::contract("review/A1")]
fn annotations_name_paths_from_the_repositorys_root() {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS, ""]);
    project.write("a,b/.keep", "").commit().git("mv Cargo.toml src tests contract a,b");
    let (output, _) = on_github(&project, "mutate --manifest-path a,b/Cargo.toml");
    output.expect(
        1,
        &[
            "::error file=a%2Cb/contract/calc/README.md,line=15,title=impish::calc/A3 is hollow",
            "%0Ahelp: its tests never reach",
            "::warning file=a%2Cb/src/lib.rs,line=6,title=Surviving mutant::",
            "replace - with / in sub\n",
        ],
    );
}

#[impish::contract("review/A2")]
fn the_summary_has_the_verdict_then_the_decisions_then_the_rest() {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS]);
    project.commit().replace(README, "work", "add exactly").replace(
        "src/lib.rs",
        "a - b",
        "(a - b)",
    );
    let (output, summary) = on_github(&project, "mutate --since main");
    output.expect(0, &["::notice file=contract/calc/README.md,line=5,title=Changed promise::"]);
    project.run("mutate --since main --format markdown").expect(
        0,
        &[
            "## The Contract holds: 2 obligations across 1 primitive, but 2 new mutants survive.",
            "### To decide",
            "calc/A1 reworded (must), while its tests stayed the same: add exactly",
            "2 survivors in sub (src/lib.rs:6)",
            "<details><summary>Changes to promises: 1",
            "| calc/A1 | reworded (must) | work | add exactly |",
            "replace - with / in sub",
            "<details><summary>Matrix",
            "| calc/A2 | Promise 2 | 3 |",
            "| calc/A1 | Promise 1 | add exactly | functional | 1 |",
        ],
    );
    assert_eq!(project.run("report --format markdown").stdout, summary);
}

#[impish::contract("review/A3")]
fn what_doesnt_fit_is_counted() {
    let project = Project::calc(CALC, &[ADDS]);
    project
        .commit()
        .write(README, readme(2000, "src/lib.rs").replace("work", &"long ".repeat(150)));
    let (output, summary) = on_github(&project, "check --base main");
    assert_eq!([commands(&output, "::error").len(), commands(&output, "::notice").len()], [10, 10]);
    output.expect(1, &["Left out of the annotations: 1989 more errors, 1991 more notices."]);
    assert!((1_040_000..=1 << 20).contains(&summary.len()), "{}", summary.len());
    let missing = 2000 - summary.matches("\n| calc/A").count();
    let note = format!("{missing} changed promises, 1999 findings, 2000 obligations.");
    assert!(summary.lines().last().unwrap().contains(&note), "{:?}", summary.lines().last());

    let mut unwritable = project.impish("check --format github");
    Output::of(unwritable.env("GITHUB_STEP_SUMMARY", "src"))
        .expect(2, &["the job summary can't be written"]);
}

#[impish::contract("review/A4")]
fn a_hostile_promise_renders_as_itself() {
    let (project, (written, meant)) = (Project::calc(CALC, &[ADDS]), HOSTILE);
    project.commit().replace(README, "work", written).replace(
        README,
        "Promise 1",
        "a&#10;::error::b",
    );
    let (output, summary) = on_github(&project, "check --base main");
    output.expect(0, &["100%250A"]).lacks("\u{1b}");
    assert_eq!(commands(&output, "::"), commands(&output, "::notice file="));
    let (mut rendered, mut questions) = (String::new(), 0);
    for event in Parser::new_ext(&summary, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(text) => rendered += &text,
            Event::Start(Tag::TableCell) => rendered.push('\n'),
            Event::Start(Tag::Heading { .. } | Tag::Table(_) | Tag::TableHead | Tag::TableRow)
            | Event::Start(Tag::List(None) | Tag::Item | Tag::Paragraph | Tag::HtmlBlock)
            | Event::End(_) => {}
            Event::Start(Tag::Strong) => questions += 1,
            Event::Html(html)
                if html.starts_with("<details><summary>") || &*html == "</details>\n" => {}
            markup => panic!("{markup:?} in:\n{summary}"),
        }
    }
    assert_eq!(questions, 1);
    assert_eq!(rendered.lines().filter(|cell| *cell == meant).count(), 2, "{rendered}");
}

#[impish::contract("review/A2")]
fn the_summary_of_fifty_changed_functions_is_one_screen() {
    let project = Project::calc(CALC, &[ADDS]);
    let functions = (0..50).map(|n| format!("pub fn new{n}(a: i32) -> i32 {{ a + {n} }}\n"));
    let tests =
        (0..20).map(|n| format!("#[test] fn plain{n}() {{ assert_eq!(new{n}(2), 2 + {n}); }}\n"));
    project.commit().append("src/lib.rs", &String::from_iter(functions.chain(tests)));
    let (output, summary) = on_github(&project, "mutate --since main");
    output.expect(0, &["250 new mutants survive"]);
    let (open, folded) = summary.split_once("<details>").unwrap();
    assert!(open.lines().count() <= 15 && open.contains("Here are 3 of 50"), "{open}");
    let between =
        folded.split("</details>").skip(1).filter_map(|rest| rest.split("<details>").next());
    assert_eq!(String::from_iter(between).trim(), "");
    assert_eq!(folded.matches("\n| calc | src/lib.rs:").count(), 250);
}

#[impish::contract("review/A5")]
fn the_last_line_counts_the_survivors_of_a_new_function() {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS]);
    let function = "
/// The mean of two numbers.
/** It is rounded
    toward zero. */
#[must_use]
pub fn mean(
    a: i32,
    b: i32,
) -> i32 {
    (a + b) / 2
}
";
    project.commit().append("src/lib.rs", function);
    let run = project.run("mutate --since main");
    let last = run.expect(0, &["0 killed, 7 survived"]).lacks("not judged").stdout.lines().last();
    assert_eq!(
        last,
        Some("The Contract holds: 2 obligations across 1 primitive, but 7 new mutants survive.")
    );
    project.append("src/lib.rs", "/** A\n    name. */\npub struct Name;\n");
    project.run("mutate --since main").expect(0, &["  src/lib.rs:21  changed, but not judged"]);
}

#[impish::contract("review/A6")]
fn a_plain_test_that_kills_survivors_is_named_with_its_tag() {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS]);
    project.write("tests/old.rs", "#[test] fn untouched() { panic!() }").commit();
    project.replace("src/lib.rs", "a - b", "if a == i32::MIN { return a; }\n    a - b");
    let tests = "#[test] fn unrelated() {}\n#[test]\nfn no_overflow() { assert_eq!(calc::sub(9, 4), 5); }\n\
                 #[test] fn red() { assert_eq!(calc::sub(9, 4), 0); }";
    project.write("tests/fixes.rs", tests);
    let named = "::warning file=tests/fixes.rs,line=3,title=impish::fixes::no_overflow kills 1 survivor, \
                 but has no tag: add #[impish::contract(\"calc/A2\")]";
    let (output, summary) = on_github(&project, "mutate --since main");
    output.expect(0, &[named, "Only an untagged test, fixes::no_overflow, notices this"]);
    output.lacks("No test of calc").lacks("unrelated").lacks("untouched").lacks("fixes::red");
    assert!(
        summary.split("<details>").next().unwrap().contains("fixes::no\\_overflow kills"),
        "{summary}"
    );
    project.replace("tests/fixes.rs", "#[test]\n", "#[impish::contract(\"calc/A2\")]\n");
    let gained = "calc/A2 gained a test: no_overflow";
    project
        .run("mutate --since main")
        .expect(0, &[gained, "0 survived"])
        .lacks("no tag")
        .lacks("new mutant");
    project
        .run("check --base main --format markdown")
        .expect(0, &["To decide", "calc/A2 gained a test"]);
}
