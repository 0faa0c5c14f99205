//! Symbolic execution: runs a function on every input at once, and gathers its goals.

pub(crate) mod executor;
pub(crate) mod goal;
mod models;
#[cfg(test)]
mod tests;
pub(crate) mod value;
