//! The attributes of impish. Depend on the `impish` crate, which re-exports and documents them.
//!
//! Every user compiles the tag, so it reads tokens by hand. Only the `clauses` feature has `syn`.

mod args;
#[cfg(feature = "clauses")]
mod clauses;
mod expand;
mod function;
mod neighbours;
mod readmes;
mod source;

use proc_macro::TokenStream;

#[proc_macro_attribute]
pub fn contract(args: TokenStream, item: TokenStream) -> TokenStream {
    expand::contract(args, item)
}

macro_rules! gathered {
    ($($name:ident)*) => {$(
        #[cfg(feature = "clauses")]
        #[proc_macro_attribute]
        pub fn $name(args: TokenStream, item: TokenStream) -> TokenStream {
            clauses::gather(stringify!($name), args.into(), item.into()).into()
        }
    )*};
}

gathered!(requires ensures invariant decreases example ghost_ensures ghost refined checked fuzz);

#[cfg(feature = "clauses")]
#[proc_macro_attribute]
pub fn theory(args: TokenStream, item: TokenStream) -> TokenStream {
    clauses::theory(args.into(), item.into()).into()
}

#[cfg(feature = "clauses")]
#[proc_macro_attribute]
pub fn lemma(args: TokenStream, item: TokenStream) -> TokenStream {
    clauses::lemma(args.into(), item.into()).into()
}

macro_rules! of_a_theory {
    ($($name:ident)*) => {$(
        #[cfg(feature = "clauses")]
        #[proc_macro_attribute]
        pub fn $name(_: TokenStream, item: TokenStream) -> TokenStream {
            clauses::stray(stringify!($name), item.into()).into()
        }
    )*};
}

of_a_theory!(declare define assume verify falsify import total);

#[cfg(feature = "clauses")]
#[proc_macro_attribute]
pub fn apply(args: TokenStream, item: TokenStream) -> TokenStream {
    clauses::apply(args.into(), item.into()).into()
}

#[cfg(feature = "clauses")]
#[proc_macro_derive(Generate)]
pub fn generate(item: TokenStream) -> TokenStream {
    clauses::derive(item.into()).into()
}

#[cfg(feature = "clauses")]
#[proc_macro]
pub fn if_observed(branches: TokenStream) -> TokenStream {
    clauses::if_observed(branches.into()).into()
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
