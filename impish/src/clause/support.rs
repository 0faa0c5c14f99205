//! Small functions that give the macros' code its types, and the compiler its messages.

/// What a clause may evaluate to.
#[diagnostic::on_unimplemented(
    message = "a clause is a `bool`, and this is `{Self}`",
    label = "compare it with something, as in `… > 0`"
)]
pub trait Condition {
    /// The `bool` itself.
    fn is_true(&self) -> bool;
}

impl Condition for bool {
    #[inline(always)]
    fn is_true(&self) -> bool {
        *self
    }
}

/// What `decreases` may evaluate to.
#[diagnostic::on_unimplemented(
    message = "`decreases` takes an integer, and this is `{Self}`",
    label = "name a count of what is left to do, such as a length"
)]
pub trait Measure: Copy + Ord {
    /// The least that it may be.
    const ZERO: Self;
}

/// A `mut self` that an `ensures` names.
#[diagnostic::on_unimplemented(
    message = "the body may change or move this `self`, and `{Self}` isn't `Copy`",
    label = "take what you need on entry, as in `old(self.len())`"
)]
pub trait EntryValue: Copy {}

impl<T: Copy> EntryValue for T {}

/// A copy that the body can't change.
#[inline(always)]
pub const fn on_entry<T: EntryValue>(value: &T) -> T {
    *value
}

/// Evaluates a clause.
#[inline(always)]
pub fn holds(condition: impl Condition) -> bool {
    condition.is_true()
}

/// The bound is what refuses `items.pop()`, and the name is what the compiler shows.
#[inline(always)]
pub fn a_clause_may_only_read<T>(expression: impl Fn() -> T) -> T {
    expression()
}

/// Runs a body. As `FnOnce`, it can return what it borrows.
#[inline(always)]
pub fn once<T>(body: impl FnOnce() -> T) -> T {
    body()
}

/// A value for code that never runs.
pub const fn never<T>() -> T {
    unreachable!()
}

/// Stands first in a ghost function, whose body only has to compile.
#[track_caller]
pub const fn ghost_was_called() {
    panic!("a #[ghost] function was called: only #[ghost_ensures] may name one")
}

/// A checked trait exports this under its own name. So an implementation that imports the trait
/// over [`second`](crate::__private::second) learns whether there are clauses to inherit.
#[doc(hidden)]
#[macro_export]
macro_rules! __first {
    ({ $($first:tt)* } $second:tt) => { $($first)* };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __second {
    ($first:tt { $($second:tt)* }) => { $($second)* };
}

#[cfg(feature = "fuzz")]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_fuzzing {
    ($($items:tt)*) => { $($items)* };
}

#[cfg(not(feature = "fuzz"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_fuzzing {
    ($($items:tt)*) => {
        #[cfg(test)]
        ::core::compile_error!(
            "#[impish::fuzz] generates no test without the `fuzz` feature\n\
             help: give the `impish` dev-dependency `features = [\"fuzz\"]`"
        );
    };
}
