//! An `impl` block: its invariant, its methods' tests, and the clauses that it inherits.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{ImplItem, ItemImpl, Result};

use super::clause::{Kind, Stated};
use super::function::{self, Instrumented, ON_A_FUNCTION};
use super::invariant::Invariant;
use super::level::Level;
use super::tests::{Owner, Subject};
use super::tokens::as_written;
use super::{generate, inherit, proving};

pub(super) fn expand(mut block: ItemImpl, stated: Stated) -> Result<TokenStream> {
    stated.allow_only(&[Kind::Checked, Kind::Invariant])?;
    let original = block.clone();
    let invariant = Invariant::new(&original, stated.of(Kind::Invariant).collect());
    let may_inherit = block.trait_.is_some() && stated.find(Kind::Checked).is_some();
    let (mut tests, mut siblings, mut added_requires) =
        (TokenStream::new(), Vec::new(), Vec::new());
    stated.document(&mut block.attrs);
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let stated = Stated::take(&mut method.attrs)?;
        let signature = method.sig.clone();
        stated.allow_only(&ON_A_FUNCTION)?;
        stated.document(&mut method.attrs);
        added_requires.extend(stated.of(Kind::Requires).map(|clause| clause.span));
        let name =
            format!("{}::{}", as_written(original.self_ty.to_token_stream()), signature.ident);
        let site = function::site(method, name, &stated);
        let invariants = invariant.after(method, &site)?;
        let kept = invariant
            .clauses
            .iter()
            .filter(|_| !invariants.is_empty())
            .map(|&clause| clause.clone());
        let kept = Vec::from_iter(kept);
        let Instrumented { siblings: more, loop_clauses } =
            function::instrument(method, &stated, &site, invariants)?;
        siblings.extend(more.into_iter().map(ImplItem::Fn));
        let conditions =
            Vec::from_iter(method.attrs.iter().filter(|found| found.path().is_ident("cfg")));
        let owner =
            Some(Owner { block: &original, invariant: &invariant, may_inherit, conditions });
        let further = [kept, loop_clauses].concat();
        tests.extend(Subject { signature: &signature, stated: &stated, further, owner }.tests()?);
    }
    block.items.extend(siblings);
    let validity = generate::validity(&original, &invariant.clauses)?;
    let conditions = invariant.clauses.iter().copied().filter(|_| Level::is_proving());
    let conditions = proving::conditions_of(&original.self_ty, &original.generics, conditions)?;
    let block = if may_inherit {
        inherit::implement(&block, &added_requires)
    } else {
        block.into_token_stream()
    };
    Ok(quote!(#block #validity #conditions #tests))
}
