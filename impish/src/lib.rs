//! Tag tests with the promises that they prove.
//!
//! A crate writes its promises as numbered obligations in `contract/<primitive>/README.md`, and
//! puts [`macro@contract`] on the tests that prove them. `cargo impish check` fails when the two
//! drift apart, and `cargo impish mutate` shows which obligation's tests catch which bug.
//!
//! Two features add stronger evidence. `clauses` states promises beside the code and checks them
//! as it runs, and `fuzz`, among the dev-dependencies, turns them into tests.

#![no_std]
#![warn(missing_docs)]

#[cfg(feature = "fuzz")]
extern crate std;

#[cfg(feature = "clauses")]
mod attributes;
#[cfg(feature = "clauses")]
mod clause;
#[cfg(feature = "fuzz")]
mod fuzzing;
#[cfg(feature = "clauses")]
mod logic;
#[cfg(feature = "clauses")]
mod proving;

#[cfg(feature = "clauses")]
pub use {attributes::*, clause::Violation, logic::*};

/// What the macros' code calls. It may change in any release.
#[cfg(feature = "clauses")]
#[doc(hidden)]
pub mod __private {
    pub use impish_macros::apply;

    pub use crate::clause::overflow::*;
    pub use crate::clause::support::*;
    pub use crate::clause::{Clause, LEVEL};
    #[cfg(feature = "fuzz")]
    pub use crate::fuzzing::*;
    pub mod proving {
        pub use crate::proving::*;
    }
    pub use crate::{__first as first, __if_fuzzing as if_fuzzing, __second as second};
}

/// Names the obligations that a test proves.
///
/// ```
/// #[impish::contract("check/A1", "check/A2")]
/// fn an_oversized_discount_leaves_zero() {
///     assert_eq!(5_u32.saturating_sub(9), 0);
/// }
/// ```
///
/// On its own it makes the function a test. Beside `#[test]`, `#[tokio::test]`, rstest,
/// test-case or proptest, above or below, the test still runs once, and every case of a
/// parameterised test counts for the tags. Where a macro adds `#[test]` out of sight, write
/// `#[impish::contract("check/A1", test = false)]`.
///
/// A malformed, undeclared or retired tag is a compile error.
pub use impish_macros::contract;

/// Stands for an expression that `cargo impish fill` is to find, from the tests that reach it.
///
/// ```should_panic
/// fn remaining(budget: u32, spent: u32) -> u32 {
///     impish::hole!()
/// }
///
/// assert_eq!(remaining(5, 9), 0);
/// ```
///
/// It has any type, and panics when it is reached. Where the type isn't clear, write it in the
/// brackets: `impish::hole!(u32) + 1`. `cargo impish check` fails on a hole in covered code.
#[macro_export]
macro_rules! hole {
    () => {
        $crate::hole!(_)
    };
    // With a branch that never returns, a statement's type falls back and needs no annotation.
    ($ty:ty) => {
        if true { $crate::__reach_a_hole() } else { $crate::__any::<$ty>() }
    };
}

#[doc(hidden)]
#[track_caller]
pub const fn __reach_a_hole() -> ! {
    panic!("reached a hole: write the expression, or try `cargo impish fill`")
}

#[doc(hidden)]
pub const fn __any<T>() -> T {
    __reach_a_hole()
}
