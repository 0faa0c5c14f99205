use crate::exactness::assert_both_paths_agree;
use crate::page;
use crate::support::{Output, Project, readme};

const DOUBLE: &str = r#"#[impish::fuzz]
#[impish::requires(n < 100)]
#[impish::ensures(result % 2 == 0, proves = "calc/A3")]
#[impish::ensures(result >= n, proves = "calc/A4")]
pub fn double(n: u8) -> u8 { n + n }
"#;

/// A1 only calls the function, and A2 asserts. A3 and A4 rest on clauses.
fn project() -> Project {
    let project =
        Project::with_clauses(DOUBLE, &["calc::double(3);", "assert_eq!(calc::double(3), 6);"]);
    project.write("contract/calc/README.md", readme(4, "src/lib.rs"));
    project
}

#[impish::contract("proves/A1")]
fn a_clause_is_evidence_only_with_a_generated_test() {
    let project = project();
    let document = project.run("check --format json").expect(0, &[]).json();
    let obligation = &document["primitives"]["calc"]["obligations"]["calc/A3"];
    assert_eq!(obligation["tests"][0]["name"], "double_fuzz");
    let clause = serde_json::json!({
        "text": "ensures(result % 2 == 0)", "on": "double", "file": "src/lib.rs", "line": 3, "tested": true,
    });
    assert_eq!(obligation["clauses"][0], clause);
    let off = Output::of(project.impish("check").env("IMPISH_CLAUSES", "requires"));
    off.expect(1, &["calc/A3 has no test", "double_fuzz names it, but is ignored"]);
    project.replace("src/lib.rs", "#[impish::fuzz]", "");
    project
        .run("check")
        .expect(1, &["calc/A3 has no test", "the clause at src/lib.rs:3 proves nothing"]);
    project.replace("src/lib.rs", "ensures(result % 2 == 0", "example(double(1) == 2");
    project.run("check").expect(1, &["calc/A4 has no test"]).lacks("calc/A3");
}

#[impish::contract("proves/A1")]
fn a_wrong_tag_on_a_clause_is_reported_once_at_its_line() {
    let project = project();
    project.replace("src/lib.rs", "calc/A4", "calc/A9").append(
        "src/lib.rs",
        "use impish::ensures as promises;\n#[cfg_attr(test, promises(true, proves = \"other/A1\"))] pub fn f() {}",
    );
    let run = project.run("check");
    run.expect(1, &["doesn't declare A9", "src/lib.rs:4", "`other/A1`", "src/lib.rs:7"]);
    assert_eq!(run.stderr.matches("doesn't declare A9").count(), 1);
}

#[impish::contract("proves/A2")]
fn an_implementation_inherits_its_traits_tags_and_cant_escape_them() {
    let library = r#"#[impish::checked]
pub trait Shape { #[impish::ensures(result > 0, proves = "calc/A1")] fn area(&self) -> u8; }
#[impish::checked] impl Shape for u8 { #[impish::fuzz] fn area(&self) -> u8 { *self | 1 } }
pub mod other { pub trait Shape { fn sides(&self); } impl Shape for u8 { fn sides(&self) {} } }
"#;
    let project = Project::with_clauses(library, &[]);
    project.write("contract/calc/README.md", readme(1, "src/lib.rs"));
    project.run("mutate").expect(0, &["area -> u8 with 0  killed by calc/A1"]);
    project.append(
        "src/lib.rs",
        "use Shape as Form;\nimpl<T: Fn() -> u8> Form for Vec<T> { fn area(&self) -> u8 { 0 } }",
    );
    let said = [
        "this implementation of Shape escapes the trait's clauses",
        "src/lib.rs:6",
        "#[impish::checked]",
    ];
    project.run("check").expect(1, &said).lacks("src/lib.rs:4");
}

#[impish::contract("proves/A3")]
fn a_broken_clause_credits_its_own_tag_and_not_its_caller() {
    let project = project();
    project.append("src/lib.rs", "#[impish::ghost] fn is_small(n: u8) -> bool { n < 9 }");
    let said = [
        "calc: 4 mutants of 1 function",
        "double -> u8 with 0  killed by calc/A2, calc/A4\n",
        "double -> u8 with 1  killed by calc/A2, calc/A3, calc/A4\n",
        "+ with - in double  killed by calc/A2, calc/A4\n",
        "calc/A1 is hollow",
    ];
    project.run("mutate").expect(1, &said).lacks("calc/A3 is hollow");
    let unsealed = "fn t1() { std::thread::sleep(std::time::Duration::from_millis(1));";
    project.replace("tests/contract.rs", "fn t1() {", unsealed);
    project.run("mutate").expect(1, &said);
    project.run("mutate --rebuild-each").expect(1, &said);
}

#[impish::contract("proves/A3")]
fn clauses_on_loops_and_recursion_get_the_same_matrix_from_both_paths() {
    let library = r#"use impish::*;
#[decreases(n)]
pub fn depth(n: u8) -> u8 { if n == 0 { 0 } else { depth(n - 1).wrapping_add(1) } }
#[ensures(result > 1, proves = "calc/A2")]
pub const fn two() -> u8 { 2 }
#[checked]
pub fn climb(end: u8) { let mut n = 0; #[invariant(n <= end)] while n < end { n += 1 } }
"#;
    let descends = "assert!(std::panic::catch_unwind(|| calc::depth(2)).is_ok());";
    let project = Project::with_clauses(library, &["calc::two(); calc::climb(2);", descends]);
    assert_both_paths_agree(&project, 2)
        .verdicts(&[("- with / in depth", "killed t2"), ("< with <= in climb", "killed t1")]);
    let said = [
        "two -> u8 with 1  killed by calc/A2\n",
        "< with <= in climb  killed by a clause",
        "+= with -= in climb  killed by calc/A1 (crash)\n",
        "calc/A1 is hollow",
    ];
    project.run("mutate").expect(1, &said);
}

#[impish::contract("proves/A4")]
fn reviewers_see_the_clauses_and_the_loss_of_one() {
    let project = project();
    project.commit().run("mutate").expect(1, &[]);
    let clause = "ensures(result >= n) on double";
    project
        .run("show calc/A4")
        .expect(0, &["double_fuzz", "1 clause", clause, "src/lib.rs:4", "kills in the last run"]);
    project
        .run("report --format markdown")
        .expect(1, &["| Tag | Clause | Where |", "calc/A4", "on double"]);
    let mut page = page::open(&project, "", 1);
    page.activate("Promises");
    assert!(page.texts(".clause").contains(&clause.to_owned()));
    project.replace("src/lib.rs", "result >= n", "true");
    project.run("check --base HEAD").expect(0, &[&format!("calc/A4 lost a test: {clause}")]);
}
