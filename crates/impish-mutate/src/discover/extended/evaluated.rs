//! Finds each `const fn` that the compiler may run. A mutant there would cost a build of its own.

use std::collections::{HashMap, HashSet};

use impish_workspace::source::tokens::identifiers;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Block, Signature};

/// It goes by names alone, and so takes in their namesakes.
#[derive(Default)]
pub(super) struct Evaluated {
    in_constants: Vec<String>,
    /// By the name of a `const fn`, those in its body.
    in_functions: HashMap<String, Vec<String>>,
}

impl Evaluated {
    pub(super) fn names(mut self) -> HashSet<String> {
        let mut found = HashSet::new();
        while let Some(name) = self.in_constants.pop() {
            if let Some(callees) = self.in_functions.remove(&name) {
                self.in_constants.extend(callees);
                found.insert(name);
            }
        }
        found
    }

    fn constant(&mut self, value: &impl ToTokens) {
        self.in_constants.extend(identifiers(value.to_token_stream()));
    }

    fn function(&mut self, signature: &Signature, body: &Block) {
        if signature.constness.is_some() {
            let names = self.in_functions.entry(signature.ident.to_string()).or_default();
            names.extend(identifiers(body.to_token_stream()));
        }
        self.visit_block(body);
    }
}

impl Visit<'_> for Evaluated {
    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Const(it) => self.constant(&it.expr),
            syn::Item::Static(it) => self.constant(&it.expr),
            syn::Item::Fn(it) => self.function(&it.sig, &it.block),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        match item {
            syn::ImplItem::Const(it) => self.constant(&it.expr),
            syn::ImplItem::Fn(it) => self.function(&it.sig, &it.block),
            _ => {}
        }
    }

    fn visit_expr_const(&mut self, it: &syn::ExprConst) {
        self.constant(&it.block);
    }

    fn visit_expr_repeat(&mut self, it: &syn::ExprRepeat) {
        self.constant(&it.len);
        self.visit_expr(&it.expr);
    }
}
