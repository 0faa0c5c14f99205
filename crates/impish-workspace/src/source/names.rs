//! The named things in a Rust file, and where each stands.

use std::collections::HashMap;
use std::ops::Range;

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{Attribute, Ident, ImplItem, Item, TraitItem, Type};

use super::Position;

#[derive(Default)]
pub struct NamedItems {
    by_name: HashMap<String, Vec<Named>>,
    pub tests: Vec<Range<Position>>,
    /// While the file is walked, the items that enclose the present one.
    open: Vec<Names>,
}

/// An `impl` block goes by its type's name and by its trait's.
type Names = Vec<String>;

struct Named {
    inside: Vec<Names>,
    extent: Range<Position>,
}

impl NamedItems {
    pub fn of(file: &syn::File) -> Self {
        let mut items = Self::default();
        items.visit_file(file);
        items
    }

    /// The items whose own path ends in `path`.
    pub fn named(&self, path: &[String]) -> Vec<Range<Position>> {
        let Some((last, outer)) = path.split_last() else { return Vec::new() };
        let fits = |item: &&Named| {
            let mut pairs = item.inside.iter().rev().zip(outer.iter().rev());
            item.inside.len() >= outer.len() && pairs.all(|(names, name)| names.contains(name))
        };
        let namesakes = self.by_name.get(last).into_iter().flatten();
        namesakes.filter(fits).map(|item| item.extent.clone()).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    fn enter(&mut self, head: Head<'_>, walk: impl FnOnce(&mut Self)) {
        let extent = head.first.start().into()..head.last.end().into();
        if head.attributes.iter().any(marks_a_test) {
            return self.tests.push(extent);
        }
        let names: Names = head.names.iter().map(|name| name.unraw().to_string()).collect();
        for name in &names {
            let item = Named { inside: self.open.clone(), extent: extent.clone() };
            self.by_name.entry(name.clone()).or_default().push(item);
        }
        self.open.push(names);
        walk(self);
        self.open.pop();
    }
}

/// An item runs from the span `first` to the span `last`.
struct Head<'a> {
    attributes: &'a [Attribute],
    names: Vec<&'a Ident>,
    first: Span,
    last: Span,
}

impl<'a> Head<'a> {
    fn new(attributes: &'a [Attribute], name: &'a Ident, last: Span) -> Self {
        Self { attributes, names: vec![name], first: name.span(), last }
    }
}

impl Visit<'_> for NamedItems {
    fn visit_item(&mut self, item: &Item) {
        let head = match item {
            Item::Fn(it) => Head::new(&it.attrs, &it.sig.ident, it.block.brace_token.span.close()),
            Item::Const(it) => Head::new(&it.attrs, &it.ident, it.semi_token.span),
            Item::Static(it) => Head::new(&it.attrs, &it.ident, it.semi_token.span),
            Item::Enum(it) => Head::new(&it.attrs, &it.ident, it.brace_token.span.close()),
            Item::Trait(it) => Head::new(&it.attrs, &it.ident, it.brace_token.span.close()),
            Item::Struct(it) => Head::new(&it.attrs, &it.ident, it.ident.span()),
            Item::Union(it) => Head::new(&it.attrs, &it.ident, it.ident.span()),
            Item::Type(it) => Head::new(&it.attrs, &it.ident, it.semi_token.span),
            Item::Mod(syn::ItemMod { attrs, ident, content: Some((braces, _)), .. }) => {
                Head::new(attrs, ident, braces.span.close())
            }
            Item::Impl(it) => {
                let of_trait = it.trait_.as_ref().and_then(|(_, path, _)| path.segments.last());
                let names = name_of(&it.self_ty).into_iter().chain(of_trait.map(|s| &s.ident));
                let first = it.impl_token.span;
                let last = it.brace_token.span.close();
                Head { attributes: &it.attrs, names: names.collect(), first, last }
            }
            _ => return,
        };
        self.enter(head, |items| visit::visit_item(items, item));
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        let head = match item {
            ImplItem::Fn(f) => Head::new(&f.attrs, &f.sig.ident, f.block.brace_token.span.close()),
            ImplItem::Const(it) => Head::new(&it.attrs, &it.ident, it.semi_token.span),
            _ => return,
        };
        self.enter(head, |items| visit::visit_impl_item(items, item));
    }

    fn visit_trait_item(&mut self, item: &TraitItem) {
        let head = match item {
            TraitItem::Fn(it) => {
                let last = it.default.as_ref().map(|body| body.brace_token.span.close());
                Head::new(&it.attrs, &it.sig.ident, last.unwrap_or(it.sig.ident.span()))
            }
            TraitItem::Const(it) => Head::new(&it.attrs, &it.ident, it.semi_token.span),
            _ => return,
        };
        self.enter(head, |items| visit::visit_trait_item(items, item));
    }
}

fn name_of(ty: &Type) -> Option<&Ident> {
    match ty {
        Type::Path(ty) => ty.path.segments.last().map(|segment| &segment.ident),
        Type::Reference(ty) => name_of(&ty.elem),
        Type::Paren(ty) => name_of(&ty.elem),
        Type::TraitObject(ty) => ty.bounds.iter().find_map(|bound| match bound {
            syn::TypeParamBound::Trait(bound) => bound.path.segments.last().map(|s| &s.ident),
            _ => None,
        }),
        _ => None,
    }
}

/// A ghost function is no more the covered code than a test is.
fn marks_a_test(attribute: &Attribute) -> bool {
    let path: Vec<_> = attribute.path().segments.iter().map(|s| s.ident.to_string()).collect();
    match path.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
        ["cfg"] => attribute.parse_args::<Ident>().is_ok_and(|predicate| predicate == "test"),
        [.., "test"] | ["impish", "contract" | "ghost"] | ["ghost"] => true,
        // Other crates have a `contract` attribute too, but theirs takes no tag.
        ["contract"] => {
            attribute.meta.require_list().is_ok_and(|l| l.tokens.to_string().contains("/A"))
        }
        _ => false,
    }
}
