//! The attributes of impish. Depend on the `impish` crate, which re-exports and documents them.
//!
//! Every user compiles this crate, so it reads tokens by hand and does without `syn`.

mod args;
mod expand;
mod function;
mod neighbours;
mod readmes;
mod source;

use proc_macro::TokenStream;

#[expect(missing_docs, reason = "rustdoc would append this to the re-export's text")]
#[proc_macro_attribute]
pub fn contract(args: TokenStream, item: TokenStream) -> TokenStream {
    expand::contract(args, item)
}

/// A compile error at the tokens that cause it.
struct Error {
    span: proc_macro::Span,
    message: String,
}

impl Error {
    fn new(span: proc_macro::Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }
}
