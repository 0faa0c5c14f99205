//! A Rust file, read as rustc and cargo-mutants read it.

pub mod items;
pub(crate) mod test_code;
pub mod written;

use std::cell::OnceCell;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use proc_macro2::{TokenStream, TokenTree};
use serde::{Deserialize, Serialize};

use crate::{Cargo, Refusal};
pub use test_code::{is_test_target, normalised};

/// The largest source file that is parsed.
pub const MAX_SOURCE_BYTES: u64 = 64 << 20;
/// How deep brackets may nest.
pub const MAX_NESTING: usize = 1000;
/// The stack that a thread needs to parse and walk any file within the limits. Chains of operators
/// and of `else if` nest without brackets.
pub const STACK_BYTES: usize = 1 << 30;

/// A place in a file. Both count from 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

/// The text of a file, with CRLF as LF and no byte-order mark.
pub struct Source {
    pub(crate) text: String,
    line_starts: Vec<usize>,
    /// cargo-mutants counts the mark as a column.
    had_mark: bool,
}

impl Source {
    /// Reads the file at `path`.
    pub fn read(path: &Utf8Path) -> Result<Self> {
        let message = format!("{path} is larger than {} MiB", MAX_SOURCE_BYTES >> 20);
        let is_small = fs_err::metadata(path)?.len() <= MAX_SOURCE_BYTES;
        ensure!(is_small, Refusal::new(message, "leave it out of `covers`"));
        Ok(Self::new(&fs_err::read_to_string(path)?))
    }

    /// From what a file holds.
    pub fn new(text: &str) -> Self {
        let had_mark = text.starts_with('\u{feff}');
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset + 1);
        Self { line_starts: std::iter::once(0).chain(line_ends).collect(), text, had_mark }
    }

    /// The text that mutants' spans count in, where a byte-order mark is a column.
    pub fn into_text(self) -> String {
        if self.had_mark { format!("\u{feff}{}", self.text) } else { self.text }
    }

    /// The file's syntax. Its spans hold for the calling thread.
    pub fn parse(&self) -> syn::Result<syn::File> {
        syn::parse2(self.tokens()?)
    }

    /// The file's tokens. Their spans hold for the calling thread.
    pub fn tokens(&self) -> syn::Result<TokenStream> {
        let has_shebang = self.text.starts_with("#!/");
        let tokens: TokenStream = if has_shebang {
            self.text.replacen("#!", "//", 1).parse()
        } else {
            self.text.parse()
        }?;
        let mut open = vec![tokens.clone().into_iter()];
        while let Some(innermost) = open.last_mut() {
            match innermost.next() {
                Some(TokenTree::Group(group)) if open.len() > MAX_NESTING => {
                    let message = format!("brackets nest more than {MAX_NESTING} deep");
                    return Err(syn::Error::new(group.span_open(), message));
                }
                Some(TokenTree::Group(group)) => open.push(group.stream().into_iter()),
                Some(_) => {}
                None => _ = open.pop(),
            }
        }
        Ok(tokens)
    }

    /// Of a position that [`Source::parse`] gave.
    pub(crate) fn offset_in_text(&self, at: Position) -> usize {
        let start = self.line_starts[at.line - 1];
        start + self.text[start..].chars().take(at.column - 1).map(char::len_utf8).sum::<usize>()
    }

    pub(crate) fn bytes_of(&self, span: &Range<Position>) -> Result<Range<usize>> {
        let offset = |Position { line, column }: Position| {
            let start = *self.line_starts.get(line.checked_sub(1)?)?;
            let rest = &self.text[start..];
            let mut offsets = rest.char_indices().map(|(offset, _)| offset).chain([rest.len()]);
            Some(
                start
                    + offsets
                        .nth(column.checked_sub(1 + usize::from(self.had_mark && line == 1))?)?,
            )
        };
        let bytes = offset(span.start).zip(offset(span.end)).map(|(start, end)| start..end);
        bytes.context("a source file changed while it was being read")
    }
}

/// Fails for the first module of the workspace that nests too deep. Other tools only crash on it.
pub(crate) fn check_nesting(cargo: &Cargo) -> Result<()> {
    let found = OnceCell::new();
    let read = |file: &Utf8Path| {
        let text = written::from_disk(file)?;
        let error = Source::new(&text).tokens().err().filter(is_too_deep);
        error.into_iter().for_each(|error| _ = found.set((file.to_owned(), error)));
        Some(text)
    };
    for target in cargo.metadata.packages.iter().flat_map(|package| &package.targets) {
        written::modules(&target.src_path, &read);
    }
    let Some((file, error)) = found.into_inner() else { return Ok(()) };
    let file = file.strip_prefix(&cargo.metadata.workspace_root).unwrap_or(&file);
    let refusal = Refusal::new(format!("{file} can't be parsed: {error}"), "nest them less deeply");
    Err(refusal.at(file, error.span().start().line).blaming_the_project().into())
}

/// Whether this error of [`Source::tokens`] is for [`MAX_NESTING`].
pub(crate) fn is_too_deep(error: &syn::Error) -> bool {
    error.to_string().starts_with("brackets nest")
}

impl From<proc_macro2::LineColumn> for Position {
    fn from(at: proc_macro2::LineColumn) -> Self {
        Self { line: at.line, column: at.column + 1 }
    }
}
