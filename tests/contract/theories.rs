use std::path::Path;

use crate::manual::{blocks, replay};
use crate::support::{Output, Project, readme};

fn project() -> Project {
    Project::with_clauses(&blocks("docs/theories.md", "rust").concat(), &[])
}

fn cargo_test(project: &Project) -> Output {
    let folder = Path::new(env!("CARGO_BIN_EXE_cargo-impish")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    Output::of(project.command(env!("CARGO"), "test --lib -- --test-threads=1").env("PATH", path))
}

#[impish::contract("theories/A1", "manual/A1")]
fn a_goal_is_decided_and_lists_its_axioms() {
    let project = project();
    replay(&project, "docs/theories.md");
    for solver in ["z3", "cvc5"] {
        let said = [
            "proved          verify nothing_is_below_the_least\n  assumes         order::antisymmetric\n  assumes         order::least\n",
            "proved          falsify all_are_equal",
            "proved          verify there_is_no_greatest\n  assumes         steps::grows\n",
        ];
        project.run(&format!("verify --strict --solver {solver}")).expect(0, &said);
    }
    project.replace("src/lib.rs", "let _ = next(a);", "").replace(
        "src/lib.rs",
        "#[falsify]",
        "#[verify]",
    );
    project.replace("src/lib.rs", "#[verify]", "#[falsify]");
    let said = [
        "nothing_is_below_the_least fails: it follows",
        "all_are_equal fails: it doesn't follow",
        "there_is_no_greatest fails: it doesn't follow",
        "let _ = f(x);",
    ];
    for solver in ["z3", "cvc5"] {
        project.run(&format!("verify --solver {solver}")).expect(1, &said);
    }
}

#[impish::contract("theories/A1")]
fn a_name_of_the_modules_own_is_not_taken_for_an_imported_one() {
    let project = project();
    project.replace(
        "src/lib.rs",
        "use super::order::*;",
        "use super::order::*; fn below(_: Rank, _: Rank) -> bool { false }",
    );
    project
        .run("verify greatest")
        .expect(0, &["unknown", "`below` is no part of the theory"])
        .lacks("panics");
}

#[impish::contract("theories/A2")]
fn a_cycle_or_a_contradiction_is_refused_by_name() {
    let project = project();
    project.replace("src/lib.rs", "pub fn next", "#[total] pub fn next");
    project
        .run("verify")
        .expect(2, &["the sorts form a cycle, Rank -> Rank, by the total function `next`"]);
    project.replace("src/lib.rs", "#[total]", "").replace(
        "src/lib.rs",
        "below(a, next(a))",
        "exists(|b: Rank| below(a, b))",
    );
    project
        .run("verify")
        .expect(2, &["Rank -> Rank, by an `exists` under a `forall` in `steps::grows`"]);
    project.replace("src/lib.rs", "exists(|b: Rank| below(a, b))", "!le(LEAST, a)");
    project
        .run("verify")
        .expect(2, &["these axioms contradict each other", "order::least"])
        .lacks("proved          verify there");
}

#[impish::contract("theories/A3")]
fn goals_and_fuzzed_axioms_are_tests() {
    let project = project();
    cargo_test(&project)
        .expect(
            0,
            &["order::antisymmetric_axiom_fuzz ... ok", "steps::there_is_no_greatest_goal ... ok"],
        )
        .lacks_own_warnings();
    project.replace("src/lib.rs", "let _ = next(a);", "").replace(
        "src/lib.rs",
        "a <= b",
        "a / 2 <= b / 2",
    );
    cargo_test(&project).expect(
        101,
        &[
            "antisymmetric_axiom_fuzz ... FAILED",
            "there_is_no_greatest_goal ... FAILED",
            "it doesn't follow",
        ],
    );
}

#[impish::contract("proofs/A1")]
fn a_goal_that_rests_on_an_axiom_is_no_evidence() {
    let project = project();
    project.write("contract/calc/README.md", readme(2, "src/lib.rs"));
    let goal = "#[verify(proves = \"calc/A2\")] fn strict(a: Rank) -> bool { !below(a, a) }\n#[verify(proves = \"calc/A1\")]";
    project.replace("src/lib.rs", "#[verify]", goal).run("verify --write").expect(0, &[]);
    project.run("check").expect(1, &["calc/A1 has no test", "rests on axioms"]).lacks("calc/A2");
}
