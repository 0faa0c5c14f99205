//! Formulas, their text in SMT-LIB, and the solver that decides them.

mod instances;
mod script;
pub(crate) mod solver;
pub(crate) mod term;

pub use solver::{Deadline, Solver};
