//! Small expressions, built by type and run here on values that real runs have shown.
//!
//! That only sifts them. Whatever is proposed has also been compiled, and run for real.

pub(crate) mod bank;
pub(crate) mod catalogue;
pub(crate) mod component;
pub(crate) mod datum;
mod library;
pub(crate) mod own;
mod signatures;
pub(crate) mod spelling;
