//! The code that is compiled into the user's crates, and our side of talking to it.
//!
//! `runtime/injected.rs` is not a module of this crate: it is that code.

pub(crate) mod hooks;
pub(crate) mod slot;
