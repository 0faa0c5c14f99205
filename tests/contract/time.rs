use crate::mutate::{ADDS, CALC, SUBTRACTS};
use crate::reuse::mutants_run_in;
use crate::support::{Output, Project};

/// While `../slow` is there, this never ends on a mutant of `sub`. It takes no steps, so only the clock stops it.
fn stalls(project: &Project) -> String {
    let slow = project.root.join("../slow");
    format!(
        "while calc::sub(3, 2) != 1 && std::fs::exists({slow:?}).unwrap() {{ std::thread::sleep(std::time::Duration::from_secs(600)) }}"
    )
}

/// A project that is built, so that its time goes to the mutants.
fn built(bodies: &[&str]) -> Project {
    let project = Project::calc(CALC, bodies);
    project.replace("tests/contract.rs", "STALLS", &stalls(&project));
    assert_ne!(project.commit().run("mutate").code, Some(2));
    std::fs::remove_dir_all(project.root.join("target/impish/store")).unwrap();
    project.write("../slow", "");
    project
}

#[impish::contract("time/A1", "time/A2")]
fn an_open_question_exits_2_and_the_next_run_goes_on() {
    let project = built(&[ADDS, &format!("STALLS {SUBTRACTS}")]);
    project.run("mutate --time 0s").expect(2, &["the time ran out before any mutant"]);
    let open = ["the time ran out, with 7 mutants left", "calc/A2 has shown no kill yet"];
    project.run("mutate --time 5s -j1").expect(2, &open).lacks("hollow").lacks("A1 has shown");
    project.run("accept --prune").expect(2, &["ran out of time"]);
    std::fs::remove_file(project.root.join("../slow")).unwrap();
    let done = project.run("mutate --time 10m --format json");
    assert_eq!(done.expect(0, &[]).stdout, project.run("mutate --fresh --format json").stdout);
}

#[impish::contract("time/A1")]
fn a_question_that_is_settled_gets_its_answer_though_mutants_are_left() {
    let project = built(&[&format!("{ADDS} STALLS"), "calc::add(2, 3);"]);
    let run = project.run("mutate --time 5s -j1 --format json");
    let document =
        run.expect(1, &["reached 5 mutants", "calc/A2 is hollow", "with 3 mutants left"]).json();
    assert_eq!(document["unfinished"]["undecided"], serde_json::json!([]));
    project.write("impish.toml", "mutate.exempt.\"calc/A2\" = \"a call\"");
    project
        .run("mutate --time 5s -j1")
        .expect(0, &["(so far)", "holds", "warning: the time ran out"]);
    project.run("accept --all --reason later").expect(0, &[]);
    project.append("impish.toml", "\nmutate.fail-on-survivors = true");
    project.run("mutate --time 5s -j1").expect(2, &["sets fail-on-survivors"]);
}

#[impish::contract("time/A1", "time/A2")]
fn a_lost_kill_is_confirmed_before_the_rest() {
    let project = built(&[ADDS, &format!("STALLS {SUBTRACTS}")]);
    project.replace("tests/contract.rs", ADDS, "assert!(calc::add(2, 3) > 1);").replace(
        "src/lib.rs",
        "a - b",
        "(a - b)",
    );
    std::fs::remove_file(project.root.join("../slow")).unwrap();
    let timed = project.run("mutate --since HEAD --time 10m");
    timed.expect(1, &["5 mutants", "calc/A1 is weakened"]).lacks("ran out");
    // The runs that confirm it are stored too, so a short limit gets through them in the end.
    std::fs::remove_file(project.root.join("target/impish/store/finished")).unwrap();
    let again =
        Output::of(project.impish("mutate --since HEAD --time 10m").env("IMPISH_LOG", "debug"));
    assert_eq!(mutants_run_in(again.expect(1, &["calc/A1 is weakened"])), 0);
}

#[impish::contract("time/A2")]
fn a_search_that_goes_on_builds_no_mutant_again() {
    let library = format!("{CALC}pub const N: usize = 2 + 3;\npub static TABLE: [u8; N] = [0; N];");
    let project = Project::calc(&library, &[&format!("{ADDS}{SUBTRACTS}"), ADDS, ""]);
    let search =
        || Output::of(project.impish("mutate --since HEAD -j1").env("IMPISH_LOG", "debug"));
    project.commit();
    search().expect(1, &["gets a build of its own", "calc/A3 is hollow"]);
    std::fs::remove_file(project.root.join("target/impish/store/finished")).unwrap();
    search().expect(1, &["calc/A3 is hollow"]).lacks("gets a build of its own");
}

#[impish::contract("time/A1")]
fn a_red_test_is_no_matter_of_time() {
    let project = Project::calc(CALC, &[ADDS, "panic!()"]);
    project.run("mutate --time 10m").expect(2, &["the baseline is red"]).lacks("ran out");
}
