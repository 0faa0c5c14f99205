//! Copies of source text on a single line, so that the lines after them keep their numbers.

use std::collections::HashSet;
use std::ops::Range;

use impish_workspace::source::Source;
use proc_macro2::{Literal, TokenStream, TokenTree};

pub(super) const TICK: &str = "crate::__impish::tick();";

/// Where each token of a file stands. Comments are the gaps between them.
#[derive(Default)]
pub(super) struct Tokens(Vec<Range<usize>>);

impl Tokens {
    pub(super) fn new(source: &Source, stream: TokenStream) -> Self {
        fn collect(stream: TokenStream, text: &str, ranges: &mut Vec<Range<usize>>) {
            for token in stream {
                let range = token.span().byte_range();
                let rest = &text[range.start..];
                match token {
                    // A doc comment comes as an attribute whose tokens all point at it.
                    _ if rest.starts_with("//") || rest.starts_with("/*") => {}
                    TokenTree::Group(group) => {
                        ranges.push(group.span_open().byte_range());
                        collect(group.stream(), text, ranges);
                        ranges.push(group.span_close().byte_range());
                    }
                    _ => ranges.push(range),
                }
            }
        }
        let mut ranges = Vec::new();
        collect(stream, &source.text, &mut ranges);
        Self(ranges)
    }

    /// Appends the tokens in `range`, with a step counted at each of the sorted `loops`.
    pub(super) fn flatten(
        &self,
        text: &str,
        range: Range<usize>,
        loops: &[usize],
        out: &mut String,
    ) {
        let mut last_end = range.start;
        for token in self.within(&range) {
            // Spacing shows in `stringify!`.
            if token.start > last_end {
                out.push(' ');
            }
            match &text[token.clone()] {
                literal if literal.contains('\n') => out.push_str(&escaped(literal)),
                plain => out.push_str(plain),
            }
            if loops.binary_search(&token.end).is_ok() {
                out.push_str(TICK);
            }
            last_end = token.end;
        }
    }

    pub(super) fn mention(
        &self,
        text: &str,
        range: &Range<usize>,
        names: &HashSet<String>,
    ) -> bool {
        self.within(range).any(|token| match &text[token.clone()] {
            "line" => text[token.end..].starts_with('!'),
            "Location" => text[token.end..].starts_with("::caller"),
            word => names.contains(word),
        })
    }

    fn within(&self, range: &Range<usize>) -> impl Iterator<Item = &Range<usize>> {
        let first = self.0.partition_point(|token| token.start < range.start);
        let end = range.end;
        self.0[first..].iter().take_while(move |token| token.end <= end)
    }
}

fn escaped(literal: &str) -> String {
    match syn::parse_str(literal) {
        Ok(syn::Lit::Str(text)) => Literal::string(&text.value()).to_string(),
        Ok(syn::Lit::ByteStr(bytes)) => Literal::byte_string(&bytes.value()).to_string(),
        Ok(syn::Lit::CStr(text)) => Literal::c_string(&text.value()).to_string(),
        _ => literal.to_owned(),
    }
}
