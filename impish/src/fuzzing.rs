//! The generated tests. Inputs are [`Value`]s, which are drawn, steered, shrunk and printed without
//! their types, and become Rust values only for a call.

mod draw;
mod generate;
mod search;
mod shape;
mod steer;
mod supervisor;
mod value;

use core::pin::pin;
use core::task::{Context, Poll, Waker};
pub use std::vec::Vec;

pub use generate::{Generate, InvariantOnOneImplOnly, Probe, WithInvariant, WithoutInvariant};
pub use shape::{Field, Shape, Variant};
pub use steer::{Number, Numeric, OfNumbers, OfTheRest, Place, Relation};
pub use value::Value;

use crate::clause::observed;

/// A function under test. Each closure returns `None` if the values make no valid arguments.
pub struct Target<'a> {
    /// The test's path, with the crate's name.
    pub test: &'static str,
    /// How a call to the function starts.
    pub callee: &'static str,
    /// Its parameters.
    pub inputs: &'a [fn() -> Shape],
    /// The literals in its clauses.
    pub literals: &'a [Value],
    /// The comparisons that its `requires` ask for.
    pub relations: &'a [Relation],
    /// The two sides of the relation with this index.
    pub sides: fn(&[Value], usize) -> Option<[Number; 2]>,
    /// Whether the arguments meet the `requires`.
    pub admits: fn(&[Value]) -> Option<bool>,
    /// Calls it.
    pub call: fn(&[Value]) -> Option<()>,
}

impl Target<'_> {
    /// The body of the test.
    #[track_caller]
    pub fn run(&self) {
        // `mutate` has limits of its own, and no use for a shrunk input.
        if observed::IS_ON { search::plainly(self) } else { supervisor::run(self) }
    }
}

/// A value that makes its type's own condition panic is not a valid one.
pub fn unless_it_panics<T>(build: impl FnOnce() -> Option<T>) -> Option<T> {
    std::panic::catch_unwind(core::panic::AssertUnwindSafe(build)).ok().flatten()
}

/// Runs an `async fn` with no runtime.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(value) => return value,
            Poll::Pending => std::thread::yield_now(),
        }
    }
}
