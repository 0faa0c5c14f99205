//! Parses `"price/A1", "price/A2", test = false`.

use proc_macro::{Delimiter, Span, TokenStream, TokenTree};

use crate::Error;

pub(crate) struct Args {
    pub(crate) tags: Vec<WrittenTag>,
    pub(crate) may_add_test: bool,
}

pub(crate) struct WrittenTag {
    pub(crate) text: String,
    pub(crate) span: Span,
}

impl Args {
    pub(crate) fn parse(tokens: TokenStream) -> Result<Self, Error> {
        let mut args = Self { tags: Vec::new(), may_add_test: true };
        let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(p) if *p == ',');
        for arg in flatten(tokens).split(is_comma) {
            let words: Vec<_> = arg.iter().map(TokenTree::to_string).collect();
            let Some(first) = arg.first() else { continue };
            if let [word] = words.as_slice()
                && let Some(text) = string_value(word)
            {
                args.tags.push(WrittenTag { text: text.to_owned(), span: first.span() });
            } else if words == ["test", "=", "false"] {
                args.may_add_test = false;
            } else {
                let message = "expected a tag in quotes, such as \"price/A1\", or `test = false`, \
                               with commas between them";
                return Err(Error::new(first.span(), message));
            }
        }
        if args.tags.is_empty() {
            let message =
                "name the obligation that this test proves: #[impish::contract(\"price/A1\")]";
            return Err(Error::new(Span::call_site(), message));
        }
        Ok(args)
    }
}

/// Opens the invisible groups that `macro_rules!` puts around its fragments.
pub(crate) fn flatten(tokens: TokenStream) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flatten(group.stream()),
        token => vec![token],
    };
    tokens.into_iter().flat_map(open).collect()
}

/// Escapes stay as they are: no tag needs one.
fn string_value(literal: &str) -> Option<&str> {
    literal.trim_start_matches('r').trim_matches('#').strip_prefix('"')?.strip_suffix('"')
}
