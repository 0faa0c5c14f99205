//! Synthesises expressions: code for a hole, and clauses for a function.
//! It knows nothing of obligations.
//!
//! It is an internal part of impish, with no stable interface.

mod enumerate;
pub mod fill;
pub mod suggest;
