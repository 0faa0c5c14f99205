//! An error that the user can act on.

use std::fmt;

use camino::Utf8PathBuf;

/// Why impish can't go on, and the way out.
#[derive(Debug)]
pub struct UserError {
    /// What went wrong, in one line.
    pub message: String,
    pub help: String,
    /// What the program at fault printed.
    pub output: String,
    /// The file at fault, from the workspace's root, and the line.
    pub place: Option<(Utf8PathBuf, usize)>,
    /// Whether the project's own files are to blame, and not the machine.
    pub is_the_projects_fault: bool,
}

impl UserError {
    /// An error with no output to show.
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        let (message, help) = (message.into(), help.into());
        Self { message, help, output: String::new(), place: None, is_the_projects_fault: false }
    }

    pub fn at(self, file: impl Into<Utf8PathBuf>, line: usize) -> Self {
        Self { place: Some((file.into(), line)), ..self }
    }

    pub fn blaming_the_project(self) -> Self {
        Self { is_the_projects_fault: true, ..self }
    }

    /// Adds what the program at fault printed.
    pub fn showing(self, output: impl Into<String>) -> Self {
        Self { output: output.into(), ..self }
    }
}

impl fmt::Display for UserError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for UserError {}
