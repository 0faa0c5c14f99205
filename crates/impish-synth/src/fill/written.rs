//! What stands around a hole in the text.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::Result;
use impish_workspace::scratch::instrumented::InstrumentedCopy;
use impish_workspace::source::{Position, Source, tokens};
use proc_macro2::Span;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Pat};

use super::Hole;
use super::scout::BLOCKED;
use crate::enumerate::own::Literal;
use crate::enumerate::spelling::Binding;

/// The function that stands for a hole while the compiler describes the crate.
pub(super) const MARKER: &str = "__impish_hole";

#[derive(Default)]
pub(super) struct Written {
    pub(super) is_at_compile_time: bool,
    /// The type in the hole's brackets.
    pub(super) ty: Option<String>,
    /// The other operand, where the hole is one of a sum or the like. It tells the hole's type.
    twin: Option<String>,
    /// The operator that the hole is an operand of, and what follows the hole if that is on the left.
    operator: Option<(Binding, Option<String>)>,
    /// The outermost come first.
    pub(super) bindings: Vec<Bound>,
    pub(super) imports: HashSet<String>,
    /// How often each word stands in the function.
    pub(super) words: HashMap<String, usize>,
    pub(super) literals: Vec<Literal>,
}

pub(super) struct Bound {
    pub(super) name: String,
    pub(super) at: Position,
    pub(super) is_mutable: bool,
}

/// Goes down to the hole.
struct Walk {
    hole: Range<Position>,
    found: Written,
}

impl Written {
    pub(super) fn read(instrumented: &InstrumentedCopy, hole: &Hole) -> Result<Self> {
        let found = Self { ty: hole.ty.clone(), ..Self::default() };
        let mut walk = Walk { hole: hole.span.clone(), found };
        if let Ok(file) = Source::new(&instrumented.original(&hole.file)?).parse() {
            walk.visit_file(&file);
        }
        Ok(walk.found)
    }

    /// An expression that ends a test as blocked. It has any type, which MIR then shows.
    /// One that nothing constrains falls back as `!` does.
    pub(super) fn exit(&self, number: usize) -> String {
        let exit =
            format!("extern crate std as ours; if true {{ ours::process::exit({BLOCKED}) }}");
        let (other, ty) = match &self.ty {
            Some(ty) => ("loop {}", &**ty),
            None => (self.twin.as_deref().unwrap_or("loop {}"), "_"),
        };
        format!(
            "({{ {{ {exit} }} if true {{ {other} }} else {{ const fn {MARKER}<T>(_: usize) -> T {{ loop {{}} }} {MARKER}::<{ty}>({number}) }} }})"
        )
    }

    /// Whether the code around the hole gives a candidate its type.
    pub(super) fn gives_a_type(&self) -> bool {
        self.ty.is_none() && self.operator.is_none()
    }

    /// In brackets, if it needs them here.
    pub(super) fn fitted(&self, code: &str) -> String {
        match &self.operator {
            Some((binding, Some(follows))) => binding.before(code, follows),
            Some((binding, None)) => binding.around(code),
            None => code.to_owned(),
        }
    }
}

impl Walk {
    fn is_in(&self, span: Span) -> bool {
        (Position::from(span.start())..span.end().into()).contains(&self.hole.start)
    }

    fn is_after(&self, span: Span) -> bool {
        Position::from(span.end()) <= self.hole.start
    }

    fn is_the_hole(&self, expression: &Expr) -> bool {
        matches!(expression, Expr::Macro(it) if Position::from(it.mac.path.span().start()) == self.hole.start)
    }

    fn enter(&mut self, signature: &syn::Signature, block: &syn::Block) {
        if !self.is_in(block.brace_token.span.join()) {
            return;
        }
        self.found.is_at_compile_time = signature.constness.is_some();
        (self.found.bindings, self.found.words) = Default::default();
        self.found.literals = Literal::all_in(block.to_token_stream());
        for word in tokens::identifiers(quote::quote!(#signature #block)) {
            *self.found.words.entry(word).or_default() += 1;
        }
        for input in &signature.inputs {
            match input {
                syn::FnArg::Typed(typed) => self.bind(&typed.pat),
                syn::FnArg::Receiver(it) => self.found.bindings.push(Bound {
                    name: "self".to_owned(),
                    at: it.self_token.span.start().into(),
                    is_mutable: it.reference.is_none() && it.mutability.is_some(),
                }),
            }
        }
    }

    fn bind(&mut self, pattern: &Pat) {
        struct Names<'a>(&'a mut Vec<Bound>);
        impl Visit<'_> for Names<'_> {
            fn visit_pat_ident(&mut self, it: &syn::PatIdent) {
                let is_mutable = it.mutability.is_some() && it.by_ref.is_none();
                let at = it.ident.span().start().into();
                self.0.push(Bound { name: it.ident.to_string(), at, is_mutable });
                visit::visit_pat_ident(self, it);
            }

            fn visit_pat_or(&mut self, it: &syn::PatOr) {
                if let Some(first) = it.cases.first() {
                    self.visit_pat(first);
                }
            }
        }
        Names(&mut self.found.bindings).visit_pat(pattern);
    }

    /// The `let`s of a condition that have been passed.
    fn bind_in(&mut self, condition: &Expr) {
        match condition {
            Expr::Let(it) if self.is_after(it.span()) => self.bind(&it.pat),
            Expr::Binary(it) => [&it.left, &it.right].into_iter().for_each(|it| self.bind_in(it)),
            _ => {}
        }
    }

    fn import(&mut self, tree: &syn::UseTree, last: &str) {
        match tree {
            syn::UseTree::Path(it) => self.import(&it.tree, &it.ident.to_string()),
            syn::UseTree::Group(it) => it.items.iter().for_each(|it| self.import(it, last)),
            syn::UseTree::Name(it) => _ = self.found.imports.insert(it.ident.to_string()),
            syn::UseTree::Glob(_) => _ = self.found.imports.insert(format!("{last}::*")),
            syn::UseTree::Rename(_) => {}
        }
    }

    fn open_module(&mut self, items: &[syn::Item]) {
        self.found.imports.clear();
        self.found.is_at_compile_time = true;
        for item in items {
            if let syn::Item::Use(it) = item {
                self.import(&it.tree, "");
            }
        }
    }

    fn note_operator(&mut self, expression: &Expr) {
        let own = Binding::of(expression);
        let operand = match expression {
            Expr::Binary(it) if self.is_the_hole(&it.left) => {
                return self.note_binary(it, &it.right, Some(&it.op));
            }
            Expr::Binary(it) if self.is_the_hole(&it.right) => {
                return self.note_binary(it, &it.left, None);
            }
            Expr::Cast(syn::ExprCast { expr, .. })
            | Expr::Unary(syn::ExprUnary { expr, .. })
            | Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Try(syn::ExprTry { expr, .. })
            | Expr::Index(syn::ExprIndex { expr, .. })
            | Expr::Field(syn::ExprField { base: expr, .. })
            | Expr::MethodCall(syn::ExprMethodCall { receiver: expr, .. }) => expr,
            _ => return,
        };
        if self.is_the_hole(operand) {
            self.found.operator = Some((own, Some(String::new())));
        }
    }

    fn note_binary(&mut self, whole: &syn::ExprBinary, other: &Expr, follows: Option<&syn::BinOp>) {
        let binding = Binding::of(&whole.clone().into());
        let twin = other.to_token_stream().to_string();
        self.found.operator = Some((binding, follows.map(|it| it.to_token_stream().to_string())));
        let is_open =
            binding > Binding::Comparison || binding == Binding::Loose || follows.is_some();
        self.found.twin =
            Some(twin).filter(|it| is_open && !it.contains("hole !") && !it.contains('\n'));
    }
}

impl Visit<'_> for Walk {
    fn visit_file(&mut self, file: &syn::File) {
        self.open_module(&file.items);
        visit::visit_file(self, file);
    }

    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            _ if !self.is_in(item.span()) => return,
            syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => {
                self.open_module(items)
            }
            syn::Item::Fn(it) => self.enter(&it.sig, &it.block),
            _ => self.found.is_at_compile_time = true,
        }
        visit::visit_item(self, item);
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        self.enter(&function.sig, &function.block);
        self.visit_block(&function.block);
    }

    fn visit_trait_item_fn(&mut self, function: &syn::TraitItemFn) {
        if let Some(block) = &function.default {
            self.enter(&function.sig, block);
            self.visit_block(block);
        }
    }

    fn visit_block(&mut self, block: &syn::Block) {
        for statement in &block.stmts {
            match statement {
                _ if !self.is_in(block.brace_token.span.join()) => return,
                syn::Stmt::Local(it) if self.is_after(it.semi_token.span) => self.bind(&it.pat),
                _ => self.visit_stmt(statement),
            }
        }
    }

    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Closure(it) if self.is_in(it.body.span()) => {
                it.inputs.iter().for_each(|it| self.bind(it))
            }
            Expr::ForLoop(it) if self.is_in(it.body.brace_token.span.join()) => self.bind(&it.pat),
            Expr::If(syn::ExprIf { cond, then_branch: body, .. })
            | Expr::While(syn::ExprWhile { cond, body, .. })
                if self.is_in(body.brace_token.span.join()) || self.is_in(cond.span()) =>
            {
                self.bind_in(cond)
            }
            _ => self.note_operator(expression),
        }
        visit::visit_expr(self, expression);
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        if self.is_in(arm.span()) {
            self.bind(&arm.pat);
            if let Some((_, guard)) = &arm.guard {
                self.bind_in(guard);
            }
            visit::visit_arm(self, arm);
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = call.parse_body_with(Punctuated::<Expr, syn::Token![,]>::parse_terminated);
        for it in arguments.iter().flatten() {
            self.visit_expr(it);
        }
    }
}
