//! A Rust file, read as rustc and cargo-mutants read it.

mod functions;
pub mod items;
pub mod names;
mod text;
pub mod tokens;
pub mod written;

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
pub use functions::{Function, Owner, functions};
use proc_macro2::{TokenStream, TokenTree};
pub use text::{Offsets, Position, Spliced, line_at, line_breaks, splice};

use crate::os::UserError;

/// The largest source file that is parsed.
pub const MAX_SOURCE_BYTES: u64 = 64 << 20;
pub const MAX_NESTING: usize = 1000;
/// The stack that a thread needs to parse and walk any file within the limits. Chains of operators
/// and of `else if` nest without brackets.
pub const STACK_BYTES: usize = 1 << 30;

/// The text of a file, with CRLF as LF and no byte-order mark.
pub struct Source {
    pub text: String,
    pub offsets: Offsets,
    /// cargo-mutants counts the mark as a column.
    had_mark: bool,
}

impl Source {
    pub fn read(path: &Utf8Path) -> Result<Self> {
        let message = format!("{path} is larger than {} MiB", MAX_SOURCE_BYTES >> 20);
        let is_small = fs_err::metadata(path)?.len() <= MAX_SOURCE_BYTES;
        ensure!(is_small, UserError::new(message, "leave it out of `covers`"));
        Ok(Self::new(&fs_err::read_to_string(path)?))
    }

    pub fn new(text: &str) -> Self {
        let had_mark = text.starts_with('\u{feff}');
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        Self { offsets: Offsets::new(&text), text, had_mark }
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

    /// A span of its tokens, as cargo-mutants would give it.
    pub fn span_of(&self, span: proc_macro2::Span) -> Range<Position> {
        let position = |at: Position| Position {
            column: at.column + usize::from(self.had_mark && at.line == 1),
            ..at
        };
        position(span.start().into())..position(span.end().into())
    }

    /// The bytes of a span that cargo-mutants gave.
    pub fn bytes_of(&self, span: &Range<Position>) -> Result<Range<usize>> {
        let offset = |at: Position| {
            let mark = usize::from(self.had_mark && at.line == 1);
            self.offsets.get(Position { column: at.column.checked_sub(mark)?, ..at })
        };
        let bytes = offset(span.start).zip(offset(span.end)).map(|(start, end)| start..end);
        bytes.context("a source file changed while it was being read")
    }
}

/// Whether this error of [`Source::tokens`] is for [`MAX_NESTING`].
pub(crate) fn is_too_deep(error: &syn::Error) -> bool {
    error.to_string().starts_with("brackets nest")
}
