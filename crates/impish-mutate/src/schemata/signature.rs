//! Whether a function can hold several bodies.

use std::collections::HashSet;
use std::ops::Range;

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{
    Block, Expr, GenericArgument, Item, PathArguments, ReturnType, Signature, Type, TypeParamBound,
};

/// Besides `Iterator`, the bounds that the runtime's `Either` meets.
const BOUNDS_OF_EITHER: [&str; 4] = ["Clone", "DoubleEndedIterator", "Send", "Sync"];

/// How a second body can stand in a function, and compile exactly when it would alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Copies {
    /// It can't: `impl Trait` is one type for all bodies, and an `impl` may reach out of its body.
    Never,
    AsTheyAre,
    /// The function returns `impl Iterator` over the type that is written here. Each body's
    /// iterator becomes one case of an enum.
    InEither(Range<usize>),
}

pub(super) fn copies(signature: &Signature, block: &Block) -> Copies {
    let mut found = Finder::default();
    found.visit_return_type(&signature.output);
    found.visit_block(block);
    let is_local =
        |name: &Option<String>| name.as_ref().is_some_and(|n| found.declared.contains(n));
    let is_plain = signature.constness.is_none() && !found.returns_early;
    match (found.opaque_types, item_type(&signature.output)) {
        _ if !found.implemented.iter().all(is_local) => Copies::Never,
        (0, _) => Copies::AsTheyAre,
        (1, Some(item)) if is_plain => Copies::InEither(item.span().byte_range()),
        _ => Copies::Never,
    }
}

fn item_type(output: &ReturnType) -> Option<&Type> {
    let ReturnType::Type(_, ty) = output else { return None };
    let Type::ImplTrait(opaque) = &**ty else { return None };
    let mut traits = opaque.bounds.iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => bound.path.segments.last(),
        _ => None,
    });
    let first = traits.next().filter(|first| first.ident == "Iterator")?;
    let PathArguments::AngleBracketed(arguments) = &first.arguments else { return None };
    let GenericArgument::AssocType(item) = arguments.args.first()? else { return None };
    traits.all(|other| BOUNDS_OF_EITHER.iter().any(|name| other.ident == name)).then_some(&item.ty)
}

#[derive(Default)]
struct Finder {
    opaque_types: usize,
    returns_early: bool,
    declared: HashSet<String>,
    implemented: Vec<Option<String>>,
}

impl Visit<'_> for Finder {
    fn visit_type_impl_trait(&mut self, ty: &syn::TypeImplTrait) {
        self.opaque_types += 1;
        visit::visit_type_impl_trait(self, ty);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let outside = self.returns_early;
        visit::visit_expr(self, expr);
        match expr {
            Expr::Closure(_) | Expr::Async(_) => self.returns_early = outside,
            Expr::Return(_) => self.returns_early = true,
            _ => {}
        }
    }

    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Struct(it) => _ = self.declared.insert(it.ident.to_string()),
            Item::Enum(it) => _ = self.declared.insert(it.ident.to_string()),
            Item::Impl(it) => self.implemented.push(match &*it.self_ty {
                Type::Path(ty) => ty.path.segments.first().map(|first| first.ident.to_string()),
                _ => None,
            }),
            _ => {}
        }
    }
}
