//! The Contract format: one parser and model for the attribute and the command.
//!
//! This crate does no I/O. It is an internal part of impish, with no stable interface.

mod cover;
mod marker;
mod obligation;
mod proofs;
pub mod protocol;
mod readme;
mod spelling;
mod statement;
mod surface;
mod tag;
mod test_entry;

pub use cover::Cover;
pub use marker::Marker;
pub use obligation::{EvidenceRule, Kind, Obligation, Status};
pub use proofs::{PROOFS_FILE, PROOFS_VERSION, proofs_hash};
pub use readme::{MAX_README_BYTES, Readme};
pub use spelling::closest;
pub use statement::{Role, Statement};
pub use surface::Surface;
pub use tag::{Number, PrimitiveName, Tag, TagError};
pub use test_entry::TestEntry;

/// The folder that holds a Contract.
pub const CONTRACT_FOLDER: &str = "contract";

/// A value with the line that it was read from, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located<T> {
    pub line: usize,
    pub value: T,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub message: String,
    pub help: String,
}

impl Problem {
    /// A problem and its way out.
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into() }
    }
}
