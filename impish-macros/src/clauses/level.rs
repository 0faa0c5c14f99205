//! What a build checks.

use impish_format::protocol::{LEVEL_VARIABLE, OBSERVED_LEVEL, PROVING_LEVEL};
use proc_macro2::TokenStream;
use quote::quote;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    /// `All` with debug assertions, and `Requires` without. Only the compiler knows which.
    Default,
    None,
    Requires,
    /// `All`, but for the promises that have a current proof.
    Unproved,
    All,
    Observed,
    Proving,
}

impl Level {
    pub(super) fn of_this_build() -> Self {
        Self::read().unwrap_or(Self::Default)
    }

    pub(super) fn is_proving() -> bool {
        Self::of_this_build() == Self::Proving
    }

    fn read() -> Option<Self> {
        Some(match std::env::var_os(LEVEL_VARIABLE).unwrap_or_default().to_str()? {
            "" => Self::Default,
            "none" => Self::None,
            "requires" => Self::Requires,
            "unproved" => Self::Unproved,
            "all" => Self::All,
            OBSERVED_LEVEL => Self::Observed,
            PROVING_LEVEL => Self::Proving,
            _ => return None,
        })
    }

    /// A `cfg` predicate: whether the clauses other than `requires` are checked.
    pub(super) fn checks_promises(self, is_fuzzed: bool) -> TokenStream {
        match self {
            // Or else `cargo test --release` would fuzz a function against nothing.
            Self::Default if is_fuzzed => quote!(any(debug_assertions, test)),
            Self::Default => quote!(debug_assertions),
            Self::None | Self::Requires => quote!(any()),
            Self::Unproved | Self::All | Self::Observed | Self::Proving => quote!(all()),
        }
    }
}

/// Picks the first of two blocks under `mutate`. The `impish` crate calls it, so a wrong level is
/// reported there, and once.
pub(crate) fn if_observed(branches: TokenStream) -> TokenStream {
    let wrong = format!("{LEVEL_VARIABLE} must be `all`, `unproved`, `requires` or `none`");
    match Level::read() {
        Some(Level::Observed) => quote!(crate::__first! { #branches }),
        Some(_) => quote!(crate::__second! { #branches }),
        None => quote!(::core::compile_error!(#wrong); crate::__second! { #branches }),
    }
}
