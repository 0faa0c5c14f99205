//! What the rewriter makes of one file. `UPDATE_EXPECT=1` rewrites the snapshots.

use std::collections::HashSet;

use expect_test::expect;
use impish_workspace::source::{Position, Source};

use super::file::{File, Placement};
use super::render;
use crate::discover::{Identity, Mutant, Operator};

/// Each mutant is written in place, as `«old→new»`.
fn file_of(marked: &str, operator: Operator) -> File {
    let mut pieces = marked.split('«');
    let mut text = pieces.next().unwrap().to_owned();
    let end_of = |text: &str| Position {
        line: text.split('\n').count(),
        column: text.rsplit('\n').next().unwrap().chars().count() + 1,
    };
    let mut mutants = Vec::new();
    for piece in pieces {
        let (change, rest) = piece.split_once('»').unwrap();
        let (old, new) = change.split_once('→').unwrap();
        mutants.push(Mutant {
            name: change.into(),
            package: "calc".into(),
            file: "src/lib.rs".into(),
            span: end_of(&text)..end_of(&format!("{text}{old}")),
            replacement: new.into(),
            function: None,
            identity: Identity::default(),
            operator,
            is_extended: false,
        });
        text.extend([old, rest]);
    }
    let mut file =
        File::new(Source::new(&text), &Vec::from_iter(mutants.iter().enumerate())).unwrap();
    let line_readers = HashSet::from_iter(file.syntax.line_readers.iter().cloned());
    file.choose_placements(&line_readers);
    file
}

/// The user's part of the file. It must parse, and keep every line where it was.
fn rewritten(marked: &str, operator: Operator) -> String {
    let text = render::render(&file_of(marked, operator), &[], true).text;
    syn::parse_file(&text).unwrap();
    let own = Vec::from_iter(text.lines().take(marked.lines().count()));
    assert_eq!(own.last().unwrap().chars().last(), marked.chars().last());
    own.join("\n").replace("crate::__impish::", "")
}

#[test]
fn an_operator_is_switched_in_the_least_expression_that_holds_it() {
    let text = rewritten("fn f(a: u8) -> u8 {\n    g(a «+→-» 1)\n}", Operator::Binary);
    expect![[r#"
        fn f(a: u8) -> u8 {
            g((match on(0) { 0 => {a + 1} _ => {a -  1}}))
        }"#]]
    .assert_eq(&text);
}

#[test]
fn a_change_of_precedence_takes_in_the_neighbours() {
    let text = rewritten("fn f(a: u8) -> u8 {\n    a - 2 «*→+» a\n}", Operator::Binary);
    expect![[r#"
        fn f(a: u8) -> u8 {
            (match on(0) { 0 => {a - 2 * a} _ => {a - 2 +  a}})
        }"#]]
    .assert_eq(&text);
}

#[test]
fn a_new_body_returns_before_the_old_one() {
    let text = rewritten("fn f() -> u8 {\n    «g();\n    7→0»\n}", Operator::FnValue);
    expect![[r#"
        fn f() -> u8 {match on(1) { 1 => return { 0 }, _ => {} } {
            g();
            7
        }}"#]]
    .assert_eq(&text);
}

#[test]
fn a_deleted_arm_gets_a_guard_and_a_loop_counts_its_steps() {
    let marked = "fn f(a: u8) {\n    loop { match a { «0 => break,→» _ => {} } }\n}";
    expect![[r#"
        fn f(a: u8) {match on(1) { _ if false => return { loop {tick(); match a {   _ => {} } }}, _ => {} } {
            loop {tick(); match a { 0  if on(0) == 0 => break, _ => {} } }
        }}"#]].assert_eq(&rewritten(marked, Operator::MatchArm));
}

#[test]
fn a_mutant_is_placed_where_it_keeps_its_meaning() {
    for (marked, operator, expected) in [
        ("fn f() -> u8 { 1 «+→-» 2 }", Operator::Binary, Placement::Narrow),
        ("const N: u8 = 1 «+→-» 2;", Operator::Binary, Placement::Evaluated),
        ("fn f() -> [u8; 1 «+→-» 2] { g() }", Operator::Binary, Placement::Separate),
        ("fn f() -> bool { a as u8 «>→<» b }", Operator::Binary, Placement::Separate),
        ("fn f() -> u8 { «g()→0» }", Operator::FnValue, Placement::Body),
        ("fn f() -> impl Sized { «g()→0» }", Operator::FnValue, Placement::Separate),
        ("fn f() -> u32 { 1 «+→-»\n line!() }", Operator::Binary, Placement::Separate),
        ("fn f() -> u8 { 1 «+→-» 2 }", Operator::Unknown, Placement::Separate),
        ("fn f( -> u8 { 1 «+→-» 2 }", Operator::Binary, Placement::Separate),
    ] {
        assert_eq!(file_of(marked, operator).changes[0].placement, expected, "{marked}");
    }
}

#[test]
fn a_build_of_its_own_keeps_the_line_numbers() {
    let file = file_of("fn f() -> u8 {\n    «g();\n    7→0»\n}", Operator::FnValue);
    assert_eq!(file.alone(file.changes.first(), &[]), "fn f() -> u8 {\n    0 \n\n}");
}
