//! The tests of impish's own Contract, one module for each primitive.

mod adopt;
mod amendments;
mod changes;
mod check;
mod conditions;
mod exactness;
mod format;
mod manual;
mod mutate;
mod page;
mod review;
mod safety;
mod shipping;
mod suites;
mod support;
mod tag;
