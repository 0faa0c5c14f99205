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
fn the_summary_has_changes_then_the_matrix_then_the_promises() {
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
            "| calc/A1 | reworded (must) | work | add exactly |",
            "### Matrix",
            "| calc/A2 | Promise 2 | 3 |",
            "replace - with / in sub",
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
    let mut rendered = String::new();
    for event in Parser::new_ext(&summary, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(text) => rendered += &text,
            Event::Start(Tag::TableCell) => rendered.push('\n'),
            Event::Start(Tag::Heading { .. } | Tag::Table(_) | Tag::TableHead | Tag::TableRow)
            | Event::End(_) => {}
            markup => panic!("{markup:?} in:\n{summary}"),
        }
    }
    assert_eq!(rendered.lines().filter(|cell| *cell == meant).count(), 2, "{rendered}");
}
