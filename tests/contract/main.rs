//! The tests of impish's own Contract, one module for each primitive.

mod adopt;
mod amendments;
mod changes;
mod check;
mod clauses;
mod compat;
mod conditions;
mod exactness;
mod explain;
mod format;
mod fuzz;
mod manual;
mod mutate;
mod page;
mod proofs;
mod proves;
mod review;
mod safety;
mod shipping;
mod soundness;
mod suites;
mod support;
mod tag;
mod theories;
mod verify;
