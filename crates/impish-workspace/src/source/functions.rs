//! Finds the functions of a file that have a body.

use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use super::Position;

pub struct Function<'a> {
    /// `None` in a trait.
    pub visibility: Option<&'a syn::Visibility>,
    pub signature: &'a syn::Signature,
    pub body: &'a syn::Block,
    pub owner: Owner,
    whole: &'a dyn Spanned,
}

/// The outermost thing that holds a function, modules and inherent `impl` blocks aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    None,
    Trait,
    TraitImpl,
    Function,
}

/// A function comes before those that are nested in it.
pub fn functions(file: &syn::File) -> Vec<Function<'_>> {
    let mut finder = Finder { found: Vec::new(), owner: Owner::None };
    finder.visit_file(file);
    finder.found
}

impl Function<'_> {
    /// Where its attributes start.
    pub fn start(&self) -> Position {
        self.whole.span().start().into()
    }

    pub fn body_span(&self) -> std::ops::Range<Position> {
        let braces = self.body.brace_token.span.join();
        braces.start().into()..braces.end().into()
    }
}

struct Finder<'a> {
    found: Vec<Function<'a>>,
    owner: Owner,
}

impl<'a> Finder<'a> {
    fn add(
        &mut self,
        whole: &'a dyn Spanned,
        visibility: Option<&'a syn::Visibility>,
        signature: &'a syn::Signature,
        body: &'a syn::Block,
    ) {
        self.found.push(Function { visibility, signature, body, owner: self.owner, whole });
        self.inside(Owner::Function, |finder| finder.visit_block(body));
    }

    fn inside(&mut self, owner: Owner, walk: impl FnOnce(&mut Self)) {
        let outer = self.owner;
        if outer == Owner::None {
            self.owner = owner;
        }
        walk(self);
        self.owner = outer;
    }
}

impl<'a> Visit<'a> for Finder<'a> {
    fn visit_item_fn(&mut self, function: &'a syn::ItemFn) {
        self.add(function, Some(&function.vis), &function.sig, &function.block);
    }

    fn visit_item_impl(&mut self, block: &'a syn::ItemImpl) {
        let owner = if block.trait_.is_some() { Owner::TraitImpl } else { Owner::None };
        self.inside(owner, |finder| visit::visit_item_impl(finder, block));
    }

    fn visit_impl_item_fn(&mut self, function: &'a syn::ImplItemFn) {
        self.add(function, Some(&function.vis), &function.sig, &function.block);
    }

    fn visit_trait_item_fn(&mut self, function: &'a syn::TraitItemFn) {
        if let Some(body) = &function.default {
            self.inside(Owner::Trait, |finder| finder.add(function, None, &function.sig, body));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Owner, functions};

    #[test]
    fn each_body_is_found_with_what_holds_it() {
        let text = "mod m { fn a() { fn b() {} } } impl T { fn c() {} } impl U for T { fn d() {} }
                    trait U { fn bare(); fn e() {} }";
        let file = syn::parse_file(text).unwrap();
        let found = functions(&file);
        let names = String::from_iter(found.iter().map(|it| it.signature.ident.to_string()));
        assert_eq!(names, "abcde");
        let owners = [Owner::None, Owner::Function, Owner::None, Owner::TraitImpl, Owner::Trait];
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.owner)), owners);
    }
}
