//! Looks for a failing input in this process, and shrinks it.

use std::format;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::string::String;
use std::vec::Vec;

use super::draw::Draw;
use super::{Target, Value, steer, value};

/// The cases of a generated test under `cargo test`.
pub(super) const CASES: u64 = 100;
/// A search gives up when it has discarded this many inputs for each valid one, after the first thousand.
const DISCARDS_FOR_A_CASE: u64 = 100;
const MAX_SHRINK_CALLS: usize = 20_000;

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) cases: u64,
    pub(super) discards: u64,
}

pub(super) enum Ending {
    Passed,
    TooFewCases,
    /// The simplest arguments that were found to panic.
    Failed(Vec<Value>),
}

/// Is told how the search goes.
pub(super) trait Watcher {
    /// The user's code is about to run with these arguments.
    fn trying(&self, _arguments: &[Value], _tally: Tally) {}
    fn has_time(&self) -> bool {
        true
    }
}

/// With no watcher, and a panic as it comes.
pub(super) fn plainly(target: &Target<'_>) {
    struct Nobody;
    impl Watcher for Nobody {}
    let (ending, tally) = search(target, 0, CASES, &Nobody, |arguments| {
        ControlFlow::Continue(attempt(target, arguments))
    });
    assert!(matches!(ending, Ending::Passed), "{}", tally.too_few());
}

pub(super) fn shrinking(
    target: &Target<'_>,
    seed: u64,
    cases: u64,
    watcher: &dyn Watcher,
) -> (Ending, Tally) {
    let caught =
        |arguments: &[Value]| catch_unwind(AssertUnwindSafe(|| attempt(target, arguments)));
    let (ending, tally) = search(target, seed, cases, watcher, |arguments| {
        caught(arguments).map_or(ControlFlow::Break(()), ControlFlow::Continue)
    });
    let Ending::Failed(mut least) = ending else { return (ending, tally) };
    let mut calls = 0..MAX_SHRINK_CALLS;
    loop {
        let next = value::simpler(&least).zip(calls.by_ref()).find(|(arguments, _)| {
            watcher.trying(arguments, tally);
            caught(arguments).is_err()
        });
        let Some((simpler, _)) = next else {
            // Once more, so that the last panic is this input's.
            watcher.trying(&least, tally);
            _ = caught(&least);
            return (Ending::Failed(least), tally);
        };
        least = simpler;
    }
}

/// `attempt` says whether the arguments were valid, or breaks on a failure.
fn search(
    target: &Target<'_>,
    seed: u64,
    cases: u64,
    watcher: &dyn Watcher,
    attempt: impl Fn(&[Value]) -> ControlFlow<(), bool>,
) -> (Ending, Tally) {
    let mut draw = Draw::new(seed, target.literals);
    let mut tally = Tally::default();
    let (mut good_mood, mut was_valid) = (None, true);
    while tally.cases < cases && watcher.has_time() {
        if tally.discards > 1000 + DISCARDS_FOR_A_CASE * tally.cases {
            return (Ending::TooFewCases, tally);
        }
        // What was valid once, such as a sorted slice, is likely to be so again.
        match good_mood.filter(|_| !was_valid && !draw.one_in(4)) {
            Some(mood) => draw.mood = mood,
            None => draw.choose_mood(tally.cases + tally.discards),
        }
        was_valid = false;
        if let Some(mut arguments) = draw.arguments(target.inputs) {
            let trying = |arguments: &[Value]| watcher.trying(arguments, tally);
            steer::toward_the_requires(target, &mut arguments, &mut draw, &trying);
            trying(&arguments);
            let ControlFlow::Continue(is_valid) = attempt(&arguments) else {
                return (Ending::Failed(arguments), Tally { cases: tally.cases + 1, ..tally });
            };
            was_valid = is_valid;
        }
        good_mood = if was_valid { Some(draw.mood) } else { good_mood };
        *if was_valid { &mut tally.cases } else { &mut tally.discards } += 1;
    }
    (Ending::Passed, tally)
}

/// Calls the function if the arguments meet its `requires`.
fn attempt(target: &Target<'_>, arguments: &[Value]) -> bool {
    (target.admits)(arguments) == Some(true) && (target.call)(arguments).is_some()
}

impl Tally {
    pub(super) fn too_few(self) -> String {
        format!(
            "too few valid cases: {} of {} inputs met the `requires`",
            self.cases,
            self.cases + self.discards
        )
    }
}

impl Target<'_> {
    /// A call that can be pasted.
    pub(super) fn write(&self, arguments: &[Value]) -> String {
        let arguments =
            self.inputs.iter().zip(arguments).map(|(shape, value)| shape().write(value));
        format!("{}({})", self.callee, Vec::from_iter(arguments).join(", "))
    }
}
