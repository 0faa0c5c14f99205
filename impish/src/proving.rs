//! What the macros leave for `cargo impish verify`, which finds these calls in the compiler's MIR.
//! A build that has them is never run.

#![allow(clippy::empty_loop)]

/// Whether to take the branch that holds a function's clauses, and not its body.
pub const fn contract() -> bool {
    false
}

/// Says that the function promises the type's invariant at this place.
pub const fn keeps(_place: &str) {}

/// Stands for the body, among the clauses.
pub const fn body<T>() -> T {
    loop {}
}

/// Ends the branch of the clauses.
pub const fn done() -> ! {
    loop {}
}

/// Whether to take the branch that evaluates one clause. Nothing that it does is kept.
pub const fn clause(_kind: &str, _text: &str, _place: &str, _proves: &str) -> bool {
    false
}

/// Ends that branch with a condition or a measure.
pub const fn evaluates_to<T>(_: T) -> ! {
    loop {}
}

/// Ends it where the clause can't be written out.
pub const fn beyond(_construct: &str) -> ! {
    loop {}
}

/// Lets a `const fn` hold a condition that isn't `const`.
pub const fn evaluate(_: &impl Fn() -> bool) -> bool {
    false
}

/// Follows the clauses of a loop's round.
pub const fn round(_names_the_item: bool) {}

/// Stands first in a function that may be called with any input.
pub const fn fuzzed() {}

/// Stands first in a lemma.
pub const fn lemma() {}

/// `forall` over a whole type.
pub fn for_every<T>(_: impl Fn(T) -> bool) -> bool {
    false
}

/// `exists` over a whole type.
pub fn for_some<T>(_: impl Fn(T) -> bool) -> bool {
    false
}

/// Whether these are integers, and the operator's result doesn't fit.
pub fn overflows<A, B>(_: &A, _operator: char, _: &B) -> bool {
    false
}
