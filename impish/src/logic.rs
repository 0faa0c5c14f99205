//! The words that clauses are written in. A clause needs no import for them.

/// Whether every item meets the condition. It stops at the first that doesn't.
///
/// ```
/// assert!(impish::forall(1..4, |n| n > 0));
/// ```
#[inline(always)]
pub fn forall<I: IntoIterator>(items: I, holds: impl Fn(I::Item) -> bool) -> bool {
    items.into_iter().all(holds)
}

/// Whether some item meets the condition. It stops at the first that does.
///
/// ```
/// assert!(impish::exists(1..4, |n| n == 3));
/// ```
#[inline(always)]
pub fn exists<I: IntoIterator>(items: I, holds: impl Fn(I::Item) -> bool) -> bool {
    items.into_iter().any(holds)
}

/// Whether the conclusion holds, or the premise doesn't. In a clause, and only there, a false
/// premise leaves the conclusion unevaluated.
///
/// ```
/// assert!(impish::implies(1 > 2, false));
/// ```
#[inline(always)]
pub const fn implies(premise: bool, conclusion: bool) -> bool {
    !premise || conclusion
}
