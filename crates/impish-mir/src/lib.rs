//! Reads the compiler's descriptions of a crate: its MIR, and rustdoc's JSON.
//!
//! It is an internal part of impish, with no stable interface.

pub mod clause;
pub mod items;
pub mod mir;
pub mod program;
pub mod range;
pub mod ty;
