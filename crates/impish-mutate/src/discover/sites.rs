//! Finds every place in a file that could be mutated, and names it by what stands there.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use impish_workspace::source::Source;
use impish_workspace::source::tokens::{descendants, is_punct};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Signature};

use super::Operator;
use super::extended::{self, Edit, Scope};
use super::syntax::nearest_operand;

/// A place that could be mutated.
pub(super) struct Site {
    /// Of its item's name and the tokens that it changes.
    pub(super) key: String,
    /// The branch that it stands in, and its number among its like there.
    pub(super) branch: String,
    pub(super) aliases: Vec<String>,
    pub(super) function: Rc<Function>,
    change: Change,
}

/// What a mutant there would change.
struct Change {
    operator: Operator,
    /// Empty where it is no operator.
    symbol: String,
    tokens: String,
}

/// What tells a function from another of its name.
#[derive(Default)]
pub(super) struct Function {
    pub(super) head: String,
    pub(super) body: String,
    /// Its body without names and literals.
    shape: String,
}

#[derive(Default)]
pub(super) struct Sites<'a> {
    /// Given if the sites of the extended operators are wanted too.
    source: Option<&'a Source>,
    pub(super) all: Vec<Site>,
    /// Indices into `all`, by first byte. A function's body is under its opening brace.
    bodies: BTreeMap<usize, usize>,
    others: HashMap<(Operator, usize), usize>,
    /// While the file is walked, what encloses the present place.
    modules: Vec<String>,
    items: Vec<String>,
    branch: String,
    function: Rc<Function>,
    /// The sites of the present item, each with the head of its branch.
    own: Vec<(usize, String)>,
}

impl<'a> Sites<'a> {
    pub(super) fn of(source: &'a Source, with_extended: bool) -> Self {
        let mut sites = Self { source: with_extended.then_some(source), ..Self::default() };
        if let Ok(file) = source.parse() {
            sites.visit_file(&file);
        }
        let mut counts = HashMap::<_, usize>::new();
        for alias in sites.all.iter().flat_map(|site| &site.aliases) {
            *counts.entry(alias.clone()).or_default() += 1;
        }
        for site in sites.all.iter_mut() {
            site.aliases.retain(|alias| counts[alias] == 1);
        }
        sites
    }

    pub(super) fn find(&self, operator: Operator, start: usize) -> Option<&Site> {
        let index = match operator {
            Operator::FnValue => self.bodies.range(..start).next_back().map(|(_, index)| index),
            _ => self.others.get(&(operator, start)),
        };
        index.map(|&index| &self.all[index])
    }

    fn add(&mut self, operator: Operator, at: Span, symbol: String, tokens: String) {
        let index = self.all.len();
        let start = at.byte_range().start;
        match operator {
            Operator::FnValue => self.bodies.insert(start, index),
            _ => self.others.insert((operator, start), index),
        };
        self.own.push((index, self.branch.clone()));
        self.all.push(Site {
            key: hash(&[&self.items.join("::"), operator.name(), &tokens]),
            branch: String::new(),
            aliases: Vec::new(),
            function: self.function.clone(),
            change: Change { operator, symbol, tokens },
        });
    }

    fn in_item(&mut self, name: String, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.own);
        self.items.push(name);
        self.in_branch(String::new(), walk);
        let own = std::mem::replace(&mut self.own, outer);
        self.number(&own);
        self.items.pop();
    }

    /// Tells apart the sites of one item that change the same tokens, and gives each its aliases.
    fn number(&mut self, own: &[(usize, String)]) {
        let item = self.items.join("::");
        let mut alike = HashMap::<_, Vec<_>>::new();
        for (place, (index, head)) in own.iter().enumerate() {
            let key = self.all[*index].key.clone();
            alike.entry(key).or_default().push((place, *index, head.as_str()));
        }
        for (key, sites) in alike {
            let mut totals = BTreeMap::<_, usize>::new();
            let mut numbers = HashMap::<_, usize>::new();
            for &(.., head) in sites.iter() {
                *totals.entry(head).or_default() += 1;
            }
            let all_branches = hash(&[&format!("{totals:?}")]);
            for (order, &(place, index, head)) in sites.iter().enumerate() {
                let number = numbers.entry(head).or_default();
                *number += 1;
                let site = &mut self.all[index];
                site.branch = format!("{head} {number}");
                let Change { operator, symbol, tokens } = &site.change;
                let kind = format!("{} {symbol}", operator.name());
                let function = &site.function;
                site.aliases = vec![
                    // Its like stand in the same branches, or in the same order, or it in the same branch.
                    hash(&[&key, &site.branch, &all_branches]),
                    hash(&[&key, &format!("{order} of {}", sites.len())]),
                    hash(&[&key, &site.branch, &totals[head].to_string()]),
                    // Its function has another name, or other names inside.
                    hash(&[&function.body, &kind, tokens, &site.branch]),
                    hash(&[&item, &function.shape, &kind, &place.to_string()]),
                    // It is the only such operator there.
                    hash(&[&item, &kind]),
                ];
            }
        }
    }

    fn in_branch(&mut self, head: String, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.branch, hash(&[&head]));
        walk(self);
        self.branch = outer;
    }

    fn in_function(&mut self, attributes: &[Attribute], signature: &Signature, block: &Block) {
        let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        let conditions = String::from_iter(conditions.map(text));
        let body = text(block);
        let is_punctuation = |word: &str| word.len() == 1 && !word.contains(char::is_alphanumeric);
        let shape = body.split(' ').map(|word| if is_punctuation(word) { word } else { "_" });
        let function = Function {
            head: hash(&[&self.modules.join("::"), &conditions, &text(signature)]),
            body: hash(&[&body]),
            shape: hash(&Vec::from_iter(shape)),
        };
        let outer = std::mem::replace(&mut self.function, Rc::new(function));
        self.in_item(signature.ident.to_string(), |sites| {
            let opening = block.brace_token.span.open();
            sites.add(Operator::FnValue, opening, String::new(), text(&signature.output));
            sites.visit_signature(signature);
            sites.visit_block(block);
        });
        // They are numbered apart, so that the others' aliases are the same with them and without.
        if let Some(source) = self.source {
            let edits = extended::edits(Scope { source, skipped_calls: &[] }, signature, block);
            self.in_item(signature.ident.to_string(), |sites| sites.add_extended(source, edits));
        }
        self.function = outer;
    }

    fn add_extended(&mut self, source: &Source, edits: Vec<Edit>) {
        let tokens = |span: Span| text(&source.text[span.byte_range()].parse::<TokenStream>().ok());
        for Edit { operator, first, site, branch, .. } in edits {
            if !self.others.contains_key(&(operator, first.byte_range().start)) {
                self.in_branch(branch.map(tokens).unwrap_or_default(), |sites| {
                    let own = tokens(first);
                    sites.add(operator, first, own.clone(), own + &tokens(site));
                });
            }
        }
    }
}

impl Visit<'_> for Sites<'_> {
    fn visit_item(&mut self, item: &syn::Item) {
        let name = match item {
            syn::Item::Fn(it) => return self.in_function(&it.attrs, &it.sig, &it.block),
            syn::Item::Mod(it) => {
                self.modules.push(it.ident.to_string());
                visit::visit_item(self, item);
                return self.modules.truncate(self.modules.len() - 1);
            }
            syn::Item::Impl(it) => {
                let of_trait = it.trait_.as_ref().and_then(|(_, path, _)| path.segments.last());
                format!("{} for {}", text(&of_trait), text(&it.self_ty))
            }
            syn::Item::Const(it) => it.ident.to_string(),
            syn::Item::Static(it) => it.ident.to_string(),
            syn::Item::Enum(it) => it.ident.to_string(),
            syn::Item::Struct(it) => it.ident.to_string(),
            syn::Item::Trait(it) => it.ident.to_string(),
            syn::Item::Type(it) => it.ident.to_string(),
            _ => String::new(),
        };
        self.in_item(name, |sites| visit::visit_item(sites, item));
    }

    fn visit_impl_item_fn(&mut self, it: &syn::ImplItemFn) {
        self.in_function(&it.attrs, &it.sig, &it.block);
    }

    fn visit_trait_item_fn(&mut self, it: &syn::TraitItemFn) {
        if let Some(block) = &it.default {
            self.in_function(&it.attrs, &it.sig, block);
        }
    }

    fn visit_impl_item_const(&mut self, it: &syn::ImplItemConst) {
        self.in_item(it.ident.to_string(), |sites| visit::visit_impl_item_const(sites, it));
    }

    fn visit_variant(&mut self, it: &syn::Variant) {
        self.in_item(it.ident.to_string(), |sites| visit::visit_variant(sites, it));
    }

    fn visit_expr_if(&mut self, it: &syn::ExprIf) {
        self.visit_expr(&it.cond);
        self.in_branch(text(&it.cond), |sites| sites.visit_block(&it.then_branch));
        match it.else_branch.as_ref().map(|(_, otherwise)| &**otherwise) {
            Some(Expr::If(next)) => self.visit_expr_if(next),
            Some(last) => self.in_branch("else".into(), |sites| sites.visit_expr(last)),
            None => {}
        }
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        // rustfmt drops the `|` before the first pattern.
        let pattern = text(&arm.pat).replace("| ", "");
        let guard = arm.guard.as_ref().map(|(_, guard)| guard);
        let head = format!("{pattern} if {}", text(&guard));
        let start = arm.attrs.first().map_or_else(|| arm.pat.span(), Spanned::span);
        self.add(Operator::MatchArm, start, String::new(), head.clone());
        if let Some(guard) = guard {
            self.add(Operator::MatchArmGuard, guard.span(), String::new(), head.clone());
        }
        self.in_branch(head, |sites| visit::visit_arm(sites, arm));
    }

    fn visit_expr_binary(&mut self, it: &syn::ExprBinary) {
        self.visit_expr(&it.left);
        let left = nearest_operand(&it.left, |inner| &inner.right);
        let right = nearest_operand(&it.right, |inner| &inner.left);
        let tokens = [text(left), text(&it.op), text(right)].concat();
        self.add(Operator::Binary, it.op.span(), text(&it.op), tokens);
        self.visit_expr(&it.right);
    }

    fn visit_expr_unary(&mut self, it: &syn::ExprUnary) {
        self.add(Operator::Unary, it.op.span(), text(&it.op), text(&it.op) + &text(&it.expr));
        self.visit_expr(&it.expr);
    }

    fn visit_expr_struct(&mut self, it: &syn::ExprStruct) {
        for field in it.fields.iter().filter(|_| it.rest.is_some()) {
            let name = text(&field.member);
            self.add(Operator::StructField, field.span(), name.clone(), text(&it.path) + &name);
        }
        visit::visit_expr_struct(self, it);
    }
}

/// Without what rustfmt may add or drop: brackets, commas and semicolons.
fn text(node: &impl ToTokens) -> String {
    let mut text = String::new();
    for token in descendants(node.to_token_stream(), |it| !is_punct(it, ',') && !is_punct(it, ';'))
    {
        if !matches!(token, TokenTree::Group(_)) {
            text += &format!("{token} ");
        }
    }
    text
}

pub(super) fn hash(parts: &[&str]) -> String {
    blake3::hash(parts.join("\0").as_bytes()).to_hex()[..16].to_owned()
}
