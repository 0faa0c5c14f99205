//! The hidden methods through which an implementation reaches its trait's clauses.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::Path;

use super::tokens::PRIVATE;

pub(super) fn hook(role: &str, method: &Ident) -> Ident {
    format_ident!("__impish_{role}_{}", method, span = Span::call_site().located_at(method.span()))
}

/// A block that holds one of two pieces of code, by whether the trait is checked.
pub(super) fn if_checked(path: &Path, checked: TokenStream, plain: TokenStream) -> TokenStream {
    let start = path.leading_colon;
    let names = path.segments.iter().map(|segment| &segment.ident);
    quote!({
        #[allow(unused_imports)]
        use #PRIVATE::second as __impish_choose;
        {
            #[allow(unused_imports)]
            use #start #(#names)::* as __impish_choose;
            __impish_choose! { { #checked } { #plain } }
        }
    })
}
