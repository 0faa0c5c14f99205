//! One small run in each format. `UPDATE_EXPECT=1` rewrites the snapshots.

use anstream::adapter::strip_str;
use expect_test::expect;
use serde_json::{Value, json};

use super::text::{self, Reader};
use super::{github, json, markdown};
use crate::model::{Body, Exit, Report, verdict};

/// A mutant of the `+` in `add`, with the cause of each obligation's kill.
fn mutant(index: usize, replacement: &str, kills: &[(&str, &str)]) -> Value {
    let failed = kills.iter().map(|(tag, cause)| {
        json!({ "package": "calc", "target": "lib", "name": "t", "cause": cause, "tags": [tag] })
    });
    json!({
        "name": format!("src/lib.rs:1:32: replace + with {replacement} in add"),
        "id": format!("0000000{index}"),
        "index": index,
        "file": "src/lib.rs",
        "line": 1,
        "span": { "start": { "line": 1, "column": 32 }, "end": { "line": 1, "column": 33 } },
        "replacement": replacement,
        "function": "add",
        "function_line": 1,
        "verdict": if kills.is_empty() { "survived" } else { "killed" },
        "killed_by": Vec::from_iter(kills.iter().map(|(tag, _)| tag)),
        "failed_tests": Value::from_iter(failed),
        "reached_by": ["calc/A1", "calc/A2"],
    })
}

/// A judged run, in which the second obligation's kill has this cause.
fn report(title: &str, cause: &str) -> Report {
    let obligation = |title: &str, line: usize| {
        json!({
            "title": title, "must": "It holds.", "kind": "functional", "line": line,
            "checked": true, "killed": 0, "hollow": false,
            "tests": [{ "package": "calc", "target": "lib", "name": "t" }],
        })
    };
    let primitive = json!({
        "readme": "contract/calc/README.md", "status": "judged", "covers": ["src/lib.rs"],
        "tests": 2, "total_mutants": 3,
        "mutants": [
            mutant(0, "-", &[("calc/A1", "assertion"), ("calc/A2", cause)]),
            mutant(1, "*", &[("calc/A1", "assertion")]),
            mutant(2, "|", &[]),
        ],
        "obligations": { "calc/A1": obligation("Sums", 3), "calc/A2": obligation(title, 7) },
    });
    let run = json!({
        "sources": "", "fail_on_survivors": false, "has_causes": true, "exempt": {}, "workspace": "",
        "primitives": { "calc": primitive },
        "files": { "src/lib.rs": "fn add(a: u8, b: u8) -> u8 { a + b }\n" },
    });
    let mut run = serde_json::from_value(run).unwrap();
    let mut report = Report::default();
    verdict::judge(&mut run, &mut report.findings);
    Report { body: Body::Mutate(run), ..report }
}

#[test]
fn the_cause_of_a_kill_decides_the_exit_code() {
    for (cause, exit, findings) in [
        ("assertion", Exit::Holds, &[][..]),
        ("crash", Exit::NotMet, &["hollow"]),
        ("unknown", Exit::CannotTell, &["unknown-cause"]),
    ] {
        let report = report("Carries", cause);
        assert!(report.exit() == exit, "{cause}");
        let document = json!(json::document(&report));
        let ids =
            document["findings"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap());
        assert_eq!(Vec::from_iter(ids), findings, "{cause}");
    }
}

#[test]
fn as_text() {
    let report = report("Carries", "crash");
    let parts =
        [text::result(&report, Reader::Person), text::findings(&report), text::conclusion(&report)];
    expect![[r#"
        calc: 3 mutants of 1 function, 2 tests
          src/lib.rs:1:32: replace + with - in add  killed by calc/A1, calc/A2 (crash)
          src/lib.rs:1:32: replace + with * in add  killed by calc/A1

        Survivors in add (src/lib.rs):
          00000002  src/lib.rs:1:32: replace + with | in add  SURVIVED
            - fn add(a: u8, b: u8) -> u8 { a + b }
            + fn add(a: u8, b: u8) -> u8 { a | b }

        2 killed, 1 survived, 0 timed out, 0 unviable

          obligation  killed  by assertion  unique
          calc/A1          2             2       1
          calc/A2          1             0       0  hollow
          by assertion: a test objected; in the other kills, the code crashed.
          unique: caught by no other obligation's tests.
        Only tagged tests judge a mutant: untagged tests were not run.
        calc/A2 is hollow: its tests catch no mutant by an assertion
          --> contract/calc/README.md:7
          help: they only crash, on 1 mutant: assert what the obligation promises, or, if it promises not to crash, add `- **evidence:** no-panic` to it
        The Contract is not met.
    "#]].assert_eq(&strip_str(&parts.concat()).to_string());
}

#[test]
fn as_markdown_with_a_title_that_looks_like_markup() {
    let report = report("a | <b>*c*</b>", "crash");
    expect![[r#"
        ## The Contract is not met.

        ### To decide

        - **This has to be mended.**
          - calc/A2 is hollow: its tests catch no mutant by an assertion (contract/calc/README.md:7)
        - **May this code break without a test noticing?**
          - 1 survivor in add (src/lib.rs:1)

        <details><summary>Findings: 1</summary>

        - **Problem:** calc/A2 is hollow: its tests catch no mutant by an assertion (contract/calc/README.md:7)
          - Help: they only crash, on 1 mutant: assert what the obligation promises, or, if it promises not to crash, add \`- \*\*evidence:\*\* no-panic\` to it

        </details>

        <details><summary>Survivors: 1</summary>

        | Primitive | Mutant | Note | Id |
        |---|---|---|---|
        | calc | src/lib.rs:1:32: replace + with \| in add |  | 00000002 |

        </details>

        <details><summary>Matrix</summary>

        **calc: 3 mutants of 1 function, 2 tests:** 2 killed, 1 survived, 0 timed out, 0 unviable

        | Obligation | Title | Killed | By assertion | Unique | Note |
        |---|---|---|---|---|---|
        | calc/A1 | Sums | 2 | 2 | 1 |  |
        | calc/A2 | a \| &lt;b&gt;\*c\*&lt;/b&gt; | 1 | 0 | 0 | hollow |

        Only tagged tests judge a mutant: untagged tests were not run.

        </details>

        <details><summary>Obligations: 2</summary>

        #### calc

        | Tag | Title | Must | Kind | Tests |
        |---|---|---|---|---|
        | calc/A1 | Sums | It holds. | functional | 1 |
        | calc/A2 | a \| &lt;b&gt;\*c\*&lt;/b&gt; | It holds. | functional | 1 |

        </details>

    "#]].assert_eq(&markdown::summary(&report, markdown::MAX_BYTES));
}

#[test]
fn as_annotations() {
    expect![[r#"
        ::error file=contract/calc/README.md,line=7,title=impish::calc/A2 is hollow: its tests catch no mutant by an assertion%0Ahelp: they only crash, on 1 mutant: assert what the obligation promises, or, if it promises not to crash, add `- **evidence:** no-panic` to it
        ::warning file=src/lib.rs,line=1,title=Surviving mutant::No test of calc notices this: replace + with | in add
    "#]].assert_eq(&github::annotations(&report("Carries", "crash")));
}
