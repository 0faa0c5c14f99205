//! Mutation testing: lists mutants, compiles them into one build, and runs tests on them.
//! It knows nothing of obligations.
//!
//! It is an internal part of impish, with no stable interface.

mod cache;
pub mod discover;
pub mod run;
mod runtime;
mod schemata;
mod test_code;
