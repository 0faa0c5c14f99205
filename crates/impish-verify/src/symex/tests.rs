//! Holds the executor's formulas against the same code, run on every `u8`. No solver takes part:
//! once the input is a number, a formula folds to true or false.

use std::io::Write;
use std::process::{Command, Stdio};

use impish_mir::items::Items;
use impish_mir::program::Program;
use impish_workspace::cargo::{AS_MIR, CHECKED};

use super::executor::{Aim, Found, SymbolicExecutor, Task};
use super::goal::Claim;
use super::value::Value;
use crate::smt::term::int;

type Condition = fn(u8) -> bool;

/// Runs the first function of `source`.
fn explore(source: &str, aim: Aim) -> Found {
    let mut rustc = Command::new("rustc");
    rustc
        .args(["-", "--crate-type=lib", "--edition=2024", "-Awarnings"])
        .args(AS_MIR)
        .args(CHECKED);
    rustc.env("RUSTC_BOOTSTRAP", "1").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut rustc = rustc.spawn().unwrap();
    rustc.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let mir = String::from_utf8(rustc.wait_with_output().unwrap().stdout).unwrap();
    let mut items = Items::default();
    items.names.pointer_bits = 64;
    let program = Program::new(&mir, items, String::new());
    SymbolicExecutor::explore(&program, Task::new(0, aim))
}

/// The inputs on which a function of one `u8` is found to panic.
fn panicking_inputs(source: &str, aim: Aim) -> Vec<u8> {
    let found = explore(source, aim);
    let Value::Int(input, _) = found.inputs[0].1 else { panic!("the input is no integer") };
    let panics = |number: &u8| {
        found.goals.iter().any(|goal| {
            let failure = goal.failure.replacing(&[(input, int(*number))].into());
            assert!(failure.is(true) || failure.is(false), "{:?} is open at {number}", goal.claim);
            assert!(
                failure.is(false) || matches!(goal.claim, Claim::NoPanic(..)),
                "{:?}",
                goal.claim
            );
            failure.is(true)
        })
    };
    (0..=u8::MAX).filter(panics).collect()
}

fn inputs_where(holds: Condition) -> Vec<u8> {
    (0..=u8::MAX).filter(|&number| holds(number)).collect()
}

#[test]
fn a_function_panics_on_exactly_the_inputs_that_its_goals_allow() {
    let table: [(&str, Condition); 9] = [
        ("n + 200", |n| n > 55),
        ("if n < 10 { 9 - n } else { n * 2 }", |n| n > 127),
        ("100 / (n % 7)", |n| n % 7 == 0),
        ("1 << (n & 15)", |n| n & 15 > 7),
        ("-(n as i8) as u8", |n| n == 128),
        ("[1, 2, 3][n as usize]", |n| n > 2),
        ("let mut pair = (n, 0); let second = &mut pair.1; *second = 3; pair.0 - pair.1", |n| {
            n < 3
        }),
        ("n.saturating_sub(250) - 1", |n| n <= 250),
        ("half(n) - 1", |n| n < 2),
    ];
    for (body, panics) in table {
        let source = format!("pub fn f(n: u8) -> u8 {{ {body} }} fn half(n: u8) -> u8 {{ n / 2 }}");
        assert_eq!(panicking_inputs(&source, Aim::Proof), inputs_where(panics), "{body}");
    }
}

#[test]
fn a_search_for_a_witness_sees_only_as_many_rounds_as_it_is_given() {
    let source = "pub fn f(mut n: u8) { let mut fuel = 2u8; while n > 0 { n -= 1; fuel -= 1; } }";
    assert_eq!(panicking_inputs(source, Aim::Witness(1)), [0_u8; 0]);
    assert_eq!(panicking_inputs(source, Aim::Witness(5)), inputs_where(|n| n > 2));
}

#[test]
fn code_that_isnt_modelled_leaves_a_goal_that_cant_be_met() {
    let found = explore("pub fn f(n: *const u8) -> u8 { unsafe { *n } }", Aim::Proof);
    let is_unmet = |goal: &super::goal::Goal| {
        matches!(goal.claim, Claim::Unsupported(..)) && goal.failure.is(true)
    };
    assert!(found.goals.iter().any(is_unmet));
}
