//! Builds alternatives of a crate's code in a scratch copy, and runs tests on them under limits.
//!
//! It knows nothing of obligations. It is an internal part of impish, with no stable interface.

pub mod cargo;
pub mod files;
pub mod interrupt;
pub mod lab;
pub mod libtest;
mod lock;
mod mutant;
mod platform;
pub mod process;
mod refusal;
pub mod rig;
pub mod sandbox;
mod scratch;
pub mod source;
mod switch;
mod temporary;

pub use cargo::{Cargo, TargetName, TestBinary, TestId};
pub use lock::{Lock, tidy};
pub use mutant::{Function, ID_DIGITS, Identity, Mutant, change_of, mutants_version, sites_in};
pub use refusal::Refusal;
pub use scratch::{Fingerprint, Revision, TestCopy, path_dependencies};
pub use temporary::TempFolder;
