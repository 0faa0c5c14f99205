//! Keeps each result with all that it depended on, so that an edit costs only the runs that it can affect.
//!
//! A run depends on the functions that it entered, the inputs that it read, and the *skeleton*,
//! which is everything that can matter without being entered or read.

pub(crate) mod outline;
mod pieces;
pub(crate) mod results;
#[cfg(test)]
mod tests;
