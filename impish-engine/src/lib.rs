//! Builds alternatives of a crate's code in a scratch copy, and runs tests on them under limits.
//!
//! It knows nothing of obligations. It is an internal part of impish, with no stable interface.

pub mod cargo;
pub mod files;
pub mod interrupt;
pub mod libtest;
mod platform;
pub mod process;
mod refusal;
pub mod source;

pub use cargo::{Cargo, TargetName, TestBinary, TestId};
pub use refusal::Refusal;
