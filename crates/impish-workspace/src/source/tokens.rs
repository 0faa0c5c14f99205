//! Small tools for code that reads tokens.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// Every token in the order of the text, each group before what it holds. Those that `is_wanted`
/// turns down are left out with all that they hold.
pub fn descendants(
    tokens: TokenStream,
    is_wanted: fn(&TokenTree) -> bool,
) -> impl Iterator<Item = TokenTree> {
    let mut open = vec![tokens.into_iter()];
    std::iter::from_fn(move || {
        loop {
            let Some(token) = open.last_mut()?.find(is_wanted) else {
                open.pop();
                continue;
            };
            if let TokenTree::Group(group) = &token {
                open.push(group.stream().into_iter());
            }
            return Some(token);
        }
    })
}

/// The names among the tokens, at any depth.
pub fn identifiers(tokens: TokenStream) -> impl Iterator<Item = String> {
    let names = descendants(tokens, |_| true).filter(|it| matches!(it, TokenTree::Ident(_)));
    names.map(|name| name.to_string())
}

/// The token as a group, if it has these brackets.
pub fn group(token: &TokenTree, brackets: Delimiter) -> Option<&Group> {
    let TokenTree::Group(group) = token else { return None };
    (group.delimiter() == brackets).then_some(group)
}

pub fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(mark) if mark.as_char() == wanted)
}

pub fn is_word(token: &TokenTree, wanted: &str) -> bool {
    matches!(token, TokenTree::Ident(word) if word == wanted)
}
