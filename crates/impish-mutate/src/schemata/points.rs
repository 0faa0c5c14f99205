//! Finds each mutant in its file's syntax, and the stretches of text that can stand in for it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Arm, AttrStyle, Attribute, Block, Expr, Signature, Stmt, Type};

use super::constant::Constant;
use super::extent::{self, Frame, Narrow};
use super::signature::{self, Copies};
use crate::discover::Operator;

/// What a file's syntax says about its mutants.
#[derive(Default)]
pub(super) struct SyntaxIndex {
    /// By operator and first byte. A `FnValue` mutant is under its function instead.
    pub(super) points: HashMap<(Operator, usize), MutationPoint>,
    /// Outer functions come before those nested in them.
    pub(super) bodies: Vec<Body>,
    /// The end of the opening brace of each loop that can't run at compile time.
    pub(super) loops: Vec<usize>,
    /// Functions and macros whose result depends on the line that calls them.
    pub(super) line_readers: HashSet<String>,
}

#[derive(Clone, Default)]
pub(super) struct MutationPoint {
    pub(super) narrow: Narrow,
    pub(super) body: Option<usize>,
    pub(super) constant: Option<Constant>,
    /// The `cfg` predicates that it stands under.
    pub(super) conditions: Vec<String>,
}

pub(super) struct Body {
    /// Between the braces, after any inner attribute.
    pub(super) inside: Range<usize>,
    pub(super) is_const: bool,
    pub(super) copies: Copies,
    pub(super) conditions: Vec<String>,
}

pub(super) fn syntax(file: &syn::File, wanted: &HashSet<(Operator, usize)>) -> SyntaxIndex {
    let (syntax, conditions, context) = Default::default();
    let has_extended = wanted.iter().any(|(operator, _)| operator.is_ours());
    let mut walker = Walker { wanted, has_extended, syntax, conditions, context };
    walker.visit_file(file);
    walker.syntax
}

struct Walker<'a> {
    wanted: &'a HashSet<(Operator, usize)>,
    has_extended: bool,
    syntax: SyntaxIndex,
    conditions: Vec<String>,
    context: Context<'a>,
}

/// What starts afresh in each function and each constant.
#[derive(Default)]
struct Context<'a> {
    is_run_time: bool,
    body: Option<usize>,
    constant: Option<Constant>,
    is_in_inherent_impl: bool,
    frames: Vec<Frame<'a>>,
    /// Variables whose type is left to inference.
    untyped: HashSet<String>,
    /// Those of them whose first value may not settle it.
    open: HashSet<String>,
}

impl<'a> Walker<'a> {
    /// Attributes are visited first, and hold until the end of their node.
    fn node(&mut self, frame: Option<Frame<'a>>, walk: impl FnOnce(&mut Self)) {
        let conditions = self.conditions.len();
        let frames = self.context.frames.len();
        self.context.frames.extend(frame);
        walk(self);
        self.conditions.truncate(conditions);
        self.context.frames.truncate(frames);
    }

    fn within(&mut self, context: Context<'a>, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.context, context);
        self.node(None, walk);
        self.context = outer;
    }

    fn constant(&mut self, walk: impl FnOnce(&mut Self)) {
        self.within(Context::default(), walk);
    }

    fn function(
        &mut self,
        attributes: &'a [Attribute],
        signature: &'a Signature,
        block: &'a Block,
    ) {
        for attribute in attributes.iter() {
            self.visit_attribute(attribute);
        }
        self.visit_signature(signature);
        if attributes.iter().any(|attribute| attribute.path().is_ident("track_caller")) {
            self.syntax.line_readers.insert(signature.ident.to_string());
        }
        let inner = attributes.iter().filter(|found| matches!(found.style, AttrStyle::Inner(_)));
        let braces = block.brace_token.span;
        let start = inner.map(Spanned::span).fold(braces.open(), |_, last| last).byte_range().end;
        self.syntax.bodies.push(Body {
            inside: start..braces.close().byte_range().start,
            is_const: signature.constness.is_some(),
            copies: signature::copies(signature, block),
            conditions: self.conditions.clone(),
        });
        let body = Some(self.syntax.bodies.len() - 1);
        self.within(Context { is_run_time: true, body, ..Context::default() }, |walker| {
            walker.visit_block(block);
        });
    }

    fn found(
        &mut self,
        operator: Operator,
        start: usize,
        narrow: impl FnOnce(&Context<'a>) -> Narrow,
    ) {
        if self.wanted.contains(&(operator, start)) {
            let context = &self.context;
            let narrow = if context.is_run_time { narrow(context) } else { Narrow::None };
            let (constant, conditions) = (context.constant.clone(), self.conditions.clone());
            let point = MutationPoint { narrow, constant, body: context.body, conditions };
            self.syntax.points.insert((operator, start), point);
        }
    }

    fn found_loop(&mut self, body: &Block) {
        let in_const_fn = self.context.body.is_some_and(|body| self.syntax.bodies[body].is_const);
        if self.context.is_run_time && !in_const_fn {
            self.syntax.loops.push(body.brace_token.span.open().byte_range().end);
        }
    }

    fn expression(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Const(_) => return self.constant(|walker| visit::visit_expr(walker, expr)),
            Expr::Repeat(repeat) => {
                self.visit_expr(&repeat.expr);
                return self.constant(|walker| walker.visit_expr(&repeat.len));
            }
            // The compiler never calls a closure, not even one in a `static`.
            Expr::Closure(_) if !self.context.is_run_time => {
                let frames = vec![Frame::Expr(expr)];
                let context = Context { is_run_time: true, frames, ..Context::default() };
                return self.within(context, |walker| visit::visit_expr(walker, expr));
            }
            _ => visit::visit_expr(self, expr),
        }
        match expr {
            Expr::Binary(it) => {
                self.found(Operator::Binary, start_of(&it.op), |c| extent::binary(&c.frames));
            }
            Expr::Unary(it) => {
                self.found(Operator::Unary, start_of(&it.op), |c| extent::unary(&c.frames));
            }
            Expr::Struct(it) if it.rest.is_some() => {
                for field in &it.fields {
                    self.node(None, |walker| {
                        for attribute in field.attrs.iter() {
                            walker.visit_attribute(attribute);
                        }
                        walker.found(Operator::StructField, start_of(field), |c| {
                            extent::whole(&c.frames)
                        });
                    });
                }
            }
            Expr::Loop(it) => self.found_loop(&it.body),
            Expr::While(it) => self.found_loop(&it.body),
            Expr::ForLoop(it) => self.found_loop(&it.body),
            _ => {}
        }
        if self.has_extended {
            self.extended(expr);
        }
    }

    fn extended(&mut self, expr: &'a Expr) {
        let whole = |context: &Context<'a>| extent::whole(&context.frames);
        match expr {
            Expr::If(syn::ExprIf { cond, .. }) | Expr::While(syn::ExprWhile { cond, .. }) => {
                self.found(Operator::Condition, start_of(cond), |c| {
                    extent::guard(cond).dropping(cond, &c.open)
                });
            }
            Expr::Try(it) => {
                self.found(Operator::Try, start_of(&it.question_token), |c| {
                    extent::question_mark(&c.frames)
                });
            }
            Expr::Range(it) => {
                self.found(Operator::Range, start_of(&it.limits), |c| extent::retyped(&c.frames));
            }
            Expr::Lit(it) => self.found(Operator::Literal, start_of(&it.lit), whole),
            Expr::MethodCall(it) => {
                self.found(Operator::Method, start_of(&it.method), whole);
                self.found(Operator::Adapter, start_of(&it.dot_token), |c| {
                    extent::retyped(&c.frames).dropping(&it.args, &c.open)
                });
            }
            Expr::Call(call) => {
                if let Expr::Path(function) = &*call.func
                    && let Some(last) = function.path.segments.last()
                {
                    self.found(Operator::Method, start_of(&last.ident), whole);
                }
            }
            Expr::Struct(it) => {
                for field in &it.fields {
                    self.found(Operator::Field, start_of(&field.member), |c| {
                        whole(c).dropping(&field.expr, &c.open)
                    });
                }
            }
            _ => {}
        }
    }
}

impl<'a> Visit<'a> for Walker<'a> {
    fn visit_attribute(&mut self, attribute: &'a Attribute) {
        self.conditions.extend(condition_of(&attribute.meta));
    }

    fn visit_item(&mut self, item: &'a syn::Item) {
        self.constant(|walker| match item {
            syn::Item::Fn(it) => walker.function(&it.attrs, &it.sig, &it.block),
            syn::Item::Const(it) => {
                walker.context.constant = Some(Constant::of(it, false));
                visit::visit_item(walker, item);
            }
            syn::Item::Impl(it) => {
                walker.context.is_in_inherent_impl = it.trait_.is_none();
                visit::visit_item(walker, item);
            }
            syn::Item::Macro(syn::ItemMacro { ident: Some(name), mac, .. })
                if mac.tokens.to_string().replace(' ', "").contains("line!(") =>
            {
                walker.syntax.line_readers.insert(name.to_string());
            }
            _ => visit::visit_item(walker, item),
        });
    }

    fn visit_impl_item(&mut self, item: &'a syn::ImplItem) {
        let is_inherent = self.context.is_in_inherent_impl;
        self.constant(|walker| match item {
            syn::ImplItem::Fn(it) => walker.function(&it.attrs, &it.sig, &it.block),
            syn::ImplItem::Const(it) if is_inherent => {
                let as_item = syn::parse2(quote::ToTokens::to_token_stream(it)).ok();
                walker.context.constant = as_item.map(|item| Constant::of(&item, true));
                visit::visit_impl_item(walker, item);
            }
            _ => visit::visit_impl_item(walker, item),
        });
    }

    fn visit_trait_item(&mut self, item: &'a syn::TraitItem) {
        self.constant(|walker| match item {
            syn::TraitItem::Fn(syn::TraitItemFn { attrs, sig, default: Some(block), .. }) => {
                walker.function(attrs, sig, block);
            }
            _ => visit::visit_trait_item(walker, item),
        });
    }

    fn visit_block(&mut self, block: &'a Block) {
        self.node(Some(Frame::Block(block)), |walker| visit::visit_block(walker, block));
    }

    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        self.node(Some(Frame::Stmt(stmt)), |walker| visit::visit_stmt(walker, stmt));
        match stmt {
            Stmt::Local(local) => {
                let names = extent::untyped_names(local);
                if extent::is_open(local, &self.context.open) {
                    self.context.open.extend(names.clone());
                }
                self.context.untyped.extend(names);
            }
            Stmt::Expr(_, Some(_)) | Stmt::Expr(Expr::Return(_), _) | Stmt::Macro(_)
                if self.has_extended =>
            {
                self.found(Operator::Statement, start_of(stmt), |c| {
                    extent::statement(stmt).dropping(stmt, &c.open)
                });
            }
            _ => {}
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        self.node(Some(Frame::Expr(expr)), |walker| walker.expression(expr));
    }

    fn visit_arm(&mut self, arm: &'a Arm) {
        self.node(Some(Frame::Arm), |walker| {
            visit::visit_arm(walker, arm);
            let start = arm.attrs.first().map_or_else(|| start_of(&arm.pat), start_of);
            walker.found(Operator::MatchArm, start, |c| extent::arm(&c.frames, arm, &c.untyped));
            if let Some((_, guard)) = &arm.guard {
                walker.found(Operator::MatchArmGuard, start_of(guard), |_| extent::guard(guard));
            }
        });
    }

    fn visit_field_value(&mut self, field: &'a syn::FieldValue) {
        self.node(None, |walker| visit::visit_field_value(walker, field));
    }

    fn visit_variant(&mut self, variant: &'a syn::Variant) {
        self.node(None, |walker| visit::visit_variant(walker, variant));
    }

    fn visit_field(&mut self, field: &'a syn::Field) {
        self.node(None, |walker| visit::visit_field(walker, field));
    }

    fn visit_signature(&mut self, signature: &'a Signature) {
        self.constant(|walker| visit::visit_signature(walker, signature));
    }

    fn visit_type(&mut self, ty: &'a Type) {
        self.constant(|walker| visit::visit_type(walker, ty));
    }

    fn visit_pat(&mut self, pat: &'a syn::Pat) {
        self.constant(|walker| visit::visit_pat(walker, pat));
    }

    fn visit_generic_argument(&mut self, argument: &'a syn::GenericArgument) {
        self.constant(|walker| visit::visit_generic_argument(walker, argument));
    }
}

fn start_of(node: &impl Spanned) -> usize {
    node.span().byte_range().start
}

/// The predicate under which an attribute keeps its item.
fn condition_of(meta: &syn::Meta) -> Option<String> {
    let list = meta.require_list().ok()?;
    if list.path.is_ident("cfg") {
        return Some(format!("all({})", list.tokens));
    } else if !list.path.is_ident("cfg_attr") {
        return None;
    }
    let parts = syn::punctuated::Punctuated::<syn::Meta, syn::Token![,]>::parse_terminated;
    let parts = list.parse_args_with(parts).ok()?;
    let inner: Vec<_> = parts.iter().skip(1).filter_map(condition_of).collect();
    let predicate = quote::ToTokens::to_token_stream(parts.first()?);
    (!inner.is_empty()).then(|| format!("any(not({predicate}), all({}))", inner.join(", ")))
}
