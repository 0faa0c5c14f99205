//! The user's workspace: its sources, its builds, copies of it, and processes under limits.
//! It knows nothing of mutants or obligations.
//!
//! It is an internal part of impish, with no stable interface.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux watches processes"))]

pub mod cargo;
pub mod os;
pub mod process;
pub mod scratch;
pub mod source;
pub mod store;
