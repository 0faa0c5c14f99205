//! Proves clauses and compares versions, by symbolic execution and with an SMT solver.
//! It knows nothing of obligations.
//!
//! It is an internal part of impish, with no stable interface.

pub mod equivalence;
pub mod harness;
pub mod prove;
pub mod smt;
mod symex;
