use crate::support::{Output, Project, repository};

/// The contents of a page's fenced blocks in this language.
pub(crate) fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository().join(page)).unwrap().replace("\r\n", "\n");
    let opener = format!("\n```{language}\n");
    text.split(&opener).skip(1).map(|rest| rest.split("```").next().unwrap().to_owned()).collect()
}

#[impish::contract("manual/A1")]
fn the_example_prints_what_the_readme_shows() {
    let transcripts = blocks("README.md", "text").concat();
    let shown: Vec<_> = transcripts.split("$ cargo impish ").skip(1).collect();
    assert_eq!(shown.len(), 3);
    for (transcript, example) in shown.into_iter().zip(["cart", "price", "price"]) {
        let project = Project::copy_of(&format!("examples/{example}"));
        let lines: Vec<_> = transcript.lines().filter(|line| line.trim() != "…").collect();
        project.run(lines[0]).expect(0, &lines[1..]);
    }
}

#[impish::contract("manual/A1")]
fn the_commands_in_the_docs_work_on_the_example() {
    let project = Project::copy_of("examples/price");
    project.commit();
    let pages = ["check", "mutate", "accept", "report", "reference", "audit", "adopt"];
    let script = pages.map(|page| blocks(&format!("docs/{page}.md"), "sh").concat()).concat();
    let script = script.replace("cargo impish", "\"$0\"");
    let mut shell = project.command("sh", "-ec");
    let run = Output::of(shell.args([&script, env!("CARGO_BIN_EXE_cargo-impish")]));
    let said = [
        "Wrote contract/coverage.json",
        "(changed since main)",
        "unique:",
        "Accepted 1 survivor.",
        "Added price/A4",
    ];
    run.expect(0, &said);
}

#[impish::contract("manual/A1")]
fn each_page_opens_with_what_the_example_prints() {
    for page in ["adopt", "check", "mutate", "accept", "report"] {
        let project = Project::copy_of("examples/price");
        _ = std::fs::remove_dir_all(project.root.join("target/report"));
        replay(&project, &format!("docs/{page}.md"));
        if page == "accept" {
            let entry = blocks("docs/accept.md", "toml").concat();
            assert!(project.read("contract/price/accepted.toml").ends_with(&entry));
        }
        assert_eq!(project.root.join("target/report/index.html").exists(), page == "report");
    }
}

/// Runs each command of a page's `console` blocks, and expects the lines that stand below it.
pub(crate) fn replay(project: &Project, page: &str) {
    let transcripts = blocks(page, "console").concat();
    assert!(!transcripts.is_empty(), "{page}");
    for transcript in transcripts.split("$ cargo impish ").skip(1) {
        let lines = Vec::from_iter(transcript.lines().filter(|line| *line != "…"));
        let mut shell = project.command("sh", "-c");
        shell.args([&format!("\"$0\" {}", lines[0]), env!("CARGO_BIN_EXE_cargo-impish")]);
        let code = i32::from(transcript.contains("is not met"));
        Output::of(&mut shell).expect(code, &lines[1..]);
    }
}

#[impish::contract("manual/A1")]
fn the_example_is_weakened_as_the_docs_show() {
    let project = Project::copy_of("examples/price");
    project.commit().replace("tests/contract/price.rs", "assert_eq!(shipping(2000), 490);", "");
    let transcript = blocks("docs/gate.md", "text").concat();
    let (command, said) = transcript.split_once("\n…\n").unwrap();
    project.run(command.trim_start_matches("$ cargo impish")).expect(1, &[said]);
}

#[impish::contract("manual/A1")]
fn the_clauses_in_the_docs_do_what_they_show() {
    let code = ["fuzz", "clauses"].map(|page| blocks(&format!("docs/{page}.md"), "rust").concat());
    let project = Project::with_clauses(&code.concat(), &[]);
    project.run("fuzz discounted --time 1s --seed 7").expect(0, &["discounted", "ok"]);
    let transcript = blocks("docs/fuzz.md", "text").concat();
    let shown = Vec::from_iter(transcript.split(['\n', '…']));
    project.run(shown[0].trim_start_matches("$ cargo impish")).expect(1, &shown[1..]);
}

#[impish::contract("manual/A2")]
fn every_command_has_an_example_and_a_completion() {
    let project = Project::empty();
    let help = project.run("--help").stdout;
    let listed =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!(commands[..2], ["check", "mutate"]);
    for command in commands.into_iter().filter(|&command| command != "help") {
        project
            .run(&format!("{command} --help"))
            .expect(0, &[&format!("Examples:\n  cargo impish {command}")]);
        project.run("completions fish").expect(0, &[&format!("-a \"{command}\"")]);
    }
}

#[impish::contract("manual/A1", "manual/A3")]
fn the_wallet_has_every_level_of_evidence() {
    let project = Project::copy_of("examples/wallet");
    project.commit();
    let script = blocks("docs/evidence.md", "sh").concat().replace("cargo impish", "\"$0\"");
    let mut shell = project.command("sh", "-ec");
    let run = Output::of(shell.args([&script, env!("CARGO_BIN_EXE_cargo-impish")]));
    run.expect(0, &[&blocks("docs/evidence.md", "text").concat()]);
    project.run("report --format markdown").expect(0, &["A3", "fuzzed, proved, compatible"]);
    let mut page = crate::page::open(&project, "", 0);
    page.activate("Promises");
    let levels = page.texts(".promise:last-child .level");
    assert_eq!(levels, ["tested", "sharp", "fuzzed", "proved", "compatible"]);

    project.replace("src/lib.rs", "saturating_sub(4)", "saturating_sub(3)");
    project.run("report").expect(0, &["have changed"]).lacks("compatible");
    project.replace("tests/contract.rs", "****5678", "*****678");
    project.run("compat --base HEAD").expect(1, &["masked", "differs"]);
    project.run("mutate").expect(0, &["wallet/A3", "fuzzed\n"]).lacks("compatible").lacks("proved");
}
