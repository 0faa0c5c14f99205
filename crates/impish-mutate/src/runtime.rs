//! The code that is compiled into the user's crates, and our side of talking to it.
//!
//! The files in `runtime/injected` are no modules of this crate: they are that code.

pub(crate) mod hooks;
pub(crate) mod slot;
