//! The little that we need to know of the function under the attribute.

use proc_macro::{Delimiter, Group, Span, TokenStream, TokenTree};

use crate::Error;
use crate::args::flatten;
use crate::neighbours::makes_a_test;

pub(crate) struct Function {
    pub(crate) name: String,
    /// Whether one of the attributes that it still carries makes it a test.
    pub(crate) is_test: bool,
    pub(crate) attributes: TokenStream,
    signature: TokenStream,
    body: Group,
}

impl Function {
    pub(crate) fn parse(item: TokenStream) -> Result<Self, Error> {
        let mut tokens: Vec<_> = item.into_iter().collect();
        // A whole item from `macro_rules!` arrives as one invisible group.
        if let [TokenTree::Group(group)] = tokens.as_slice() {
            return Self::parse(group.stream());
        }
        let misplaced =
            || Error::new(Span::call_site(), "#[impish::contract] goes on a test function");
        let body = match flatten(tokens.pop().into_iter().collect()).pop() {
            Some(TokenTree::Group(body)) if body.delimiter() == Delimiter::Brace => body,
            _ => return Err(misplaced()),
        };
        let is_attribute = |pair: &&[TokenTree]| pair[0].to_string() == "#";
        let attribute_count = tokens.chunks_exact(2).take_while(is_attribute).count();
        let signature: TokenStream = tokens.split_off(attribute_count * 2).into_iter().collect();
        let mut words = flatten(signature.clone()).into_iter().map(|token| token.to_string());
        let name =
            words.find(|word| word == "fn").and_then(|_| words.next()).ok_or_else(misplaced)?;
        let is_test = tokens.iter().any(|token| match token {
            TokenTree::Group(attribute) => makes_a_test(&attribute.stream().to_string()),
            _ => false,
        });
        Ok(Self { name, is_test, attributes: tokens.into_iter().collect(), signature, body })
    }

    /// The function, with `statement` ahead of the body's own.
    pub(crate) fn starting_with(self, statement: TokenStream) -> TokenStream {
        let inner: Vec<_> = self.body.stream().into_iter().collect();
        let is_inner_attribute = |tokens: &&[TokenTree]| matches!(tokens, [TokenTree::Punct(hash), TokenTree::Punct(bang), _] if *hash == '#' && *bang == '!');
        let (attributes, own) =
            inner.split_at(inner.chunks_exact(3).take_while(is_inner_attribute).count() * 3);
        // Tokens that are put together anew lose the groups that keep a macro's fragments together.
        let is_a_fragment = |token: &TokenTree| matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::None);
        let own = if attributes.is_empty() {
            self.body.stream()
        } else if own.iter().any(is_a_fragment) {
            TokenTree::from(self.body.clone()).into()
        } else {
            own.iter().cloned().collect()
        };
        let parts = [attributes.iter().cloned().collect(), statement, own];
        let mut body = Group::new(Delimiter::Brace, parts.into_iter().collect());
        body.set_span(self.body.span());
        [self.attributes, self.signature, TokenTree::from(body).into()].into_iter().collect()
    }
}
