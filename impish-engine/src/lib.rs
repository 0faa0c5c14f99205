//! Builds alternatives of a crate's code in a scratch copy, and runs tests on them under limits.
//!
//! It knows nothing of obligations. It is an internal part of impish, with no stable interface.

pub mod cargo;
pub mod files;
pub mod interrupt;
pub mod lab;
pub mod libtest;
mod mutant;
mod platform;
pub mod process;
mod refusal;
pub mod rig;
mod scratch;
pub mod source;
mod switch;

pub use cargo::{Cargo, TargetName, TestBinary, TestId};
pub use mutant::{Function, ID_DIGITS, Identity, Mutant, sites_in};
pub use refusal::Refusal;
pub use scratch::{Fingerprint, Revision, path_dependencies};
