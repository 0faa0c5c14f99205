//! The tests of impish's own Contract, one module for each primitive.

mod changes;
mod check;
mod exactness;
mod format;
mod manual;
mod mutate;
mod safety;
mod suites;
mod support;
mod tag;
