//! Finds a file that nests too deep for other tools, which only crash on it.

use std::cell::OnceCell;

use anyhow::Result;
use camino::Utf8Path;

use super::Cargo;
use crate::os::UserError;
use crate::source::{Source, is_too_deep, written};

/// Fails for the first module of the workspace that nests too deep. Other tools only crash on it.
pub fn check_nesting(cargo: &Cargo) -> Result<()> {
    let found = OnceCell::new();
    let read = |file: &Utf8Path| {
        let text = written::from_disk(file)?;
        let error = Source::new(&text).tokens().err().filter(is_too_deep);
        if let Some(error) = error {
            _ = found.set((file.to_owned(), error));
        }
        Some(text)
    };
    for target in cargo.metadata.packages.iter().flat_map(|package| &package.targets) {
        written::modules(&target.src_path, &read);
    }
    let Some((file, error)) = found.into_inner() else { return Ok(()) };
    let file = file.strip_prefix(&cargo.metadata.workspace_root).unwrap_or(&file);
    let too_deep =
        UserError::new(format!("{file} can't be parsed: {error}"), "nest them less deeply");
    Err(too_deep.at(file, error.span().start().line).blaming_the_project().into())
}
