//! Gives each mutant an id that outlasts edits elsewhere.
//!
//! It is a hash of the item's name, the branch that the mutant stands in, the tokens that it
//! changes and what it puts there. Files, modules, lines and layout are no part of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;
use camino::Utf8Path;
use proc_macro2::{Span, TokenTree};
use quote::ToTokens;
use serde::{Deserialize, Serialize};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Signature};

use super::{Genre, Mutant};
use crate::source::Source;

/// An id has this many hexadecimal digits. Mutants that would share them get more.
pub const ID_DIGITS: usize = 8;
const MORE_DIGITS: usize = 4;

/// What a mutant is known by while the code around it changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Identity {
    /// No other mutant of its package has it.
    pub id: String,
    /// Names the tokens that it changes and their item, whatever branch they stand in.
    pub site: String,
    /// Whether its file has no other such site.
    pub is_sole: bool,
}

/// A place that cargo-mutants could change.
struct Site {
    key: String,
    /// The branch that it stands in, and its number among its like there.
    branch: String,
    function: Rc<Function>,
}

/// What tells a function from another of its name.
#[derive(Default)]
struct Function {
    head: String,
    body: String,
}

pub(crate) fn identify(
    mutants: &mut [Mutant],
    read: impl Fn(&Utf8Path) -> Result<Source>,
) -> Result<()> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for (index, mutant) in mutants.iter().enumerate() {
        by_file.entry(mutant.file.clone()).or_default().push(index);
    }
    let mut functions = vec![Rc::<Function>::default(); mutants.len()];
    for (file, indices) in by_file {
        let source = read(&file)?;
        let sites = Sites::of(&source);
        for index in indices {
            let mutant = &mut mutants[index];
            let site = sites.find(mutant.genre, source.bytes_of(&mutant.span)?.start);
            // What we can't parse has only its name to go by.
            let (key, branch) = site.map_or((mutant.change(), ""), |it| (&it.key, &it.branch));
            let replacement = mutant.replacement.replace(char::is_whitespace, "");
            mutant.identity = Identity {
                id: hash(&[&mutant.package, key, branch, &replacement])[..ID_DIGITS].to_owned(),
                site: key.to_owned(),
                is_sole: sites.counts.get(key) == Some(&1),
            };
            if let Some(site) = site {
                functions[index] = site.function.clone();
            }
        }
    }
    tell_namesakes_apart(mutants, &functions);
    Ok(())
}

/// The [`Identity::site`] of everything in a file that could be mutated, excluded or not.
pub fn sites_in(source: &Source) -> HashSet<String> {
    Sites::of(source).counts.into_keys().collect()
}

/// By their functions' heads, or else their bodies, or else their order.
fn tell_namesakes_apart(mutants: &mut [Mutant], functions: &[Rc<Function>]) {
    let mut by_id = HashMap::<_, Vec<_>>::new();
    for (index, mutant) in mutants.iter().enumerate() {
        by_id.entry((mutant.package.clone(), mutant.identity.id.clone())).or_default().push(index);
    }
    for namesakes in by_id.into_values().filter(|indices| indices.len() > 1) {
        let mut heads = HashMap::<_, usize>::new();
        for &index in &namesakes {
            *heads.entry(&functions[index].head).or_default() += 1;
        }
        let (mut taken, mut numbers) = (HashSet::new(), HashMap::<_, usize>::new());
        for index in namesakes {
            let Function { head, body } = &*functions[index];
            let body = if heads[head] > 1 { body.as_str() } else { "" };
            let number = numbers.entry((head, body)).or_default();
            let more = loop {
                *number += 1;
                let more = hash(&[head, body, &number.to_string()]);
                let more =
                    more[..MORE_DIGITS.max(taken.len().max(1).ilog(4) as usize + 1)].to_owned();
                if taken.insert(more.clone()) {
                    break more;
                }
            };
            mutants[index].identity.id += &more;
        }
    }
}

#[derive(Default)]
struct Sites {
    /// By first byte. A function's body is under its opening brace.
    bodies: BTreeMap<usize, Site>,
    others: HashMap<(Genre, usize), Site>,
    counts: HashMap<String, usize>,
    /// While the file is walked, what encloses the present place.
    modules: Vec<String>,
    items: Vec<String>,
    branch: String,
    function: Rc<Function>,
    numbers: HashMap<(String, String), usize>,
}

impl Sites {
    fn of(source: &Source) -> Self {
        let mut sites = Self::default();
        if let Ok(file) = source.parse() {
            sites.visit_file(&file);
        }
        sites
    }

    fn find(&self, genre: Genre, start: usize) -> Option<&Site> {
        match genre {
            Genre::FnValue => self.bodies.range(..start).next_back().map(|(_, site)| site),
            _ => self.others.get(&(genre, start)),
        }
    }

    fn add(&mut self, genre: Genre, at: Span, tokens: &str) {
        let key = hash(&[&self.items.join("::"), &format!("{genre:?}"), tokens]);
        *self.counts.entry(key.clone()).or_default() += 1;
        let number = self.numbers.entry((key.clone(), self.branch.clone())).or_default();
        *number += 1;
        let branch = format!("{} {number}", self.branch);
        let (site, start) =
            (Site { key, branch, function: self.function.clone() }, at.byte_range().start);
        match genre {
            Genre::FnValue => self.bodies.insert(start, site),
            _ => self.others.insert((genre, start), site),
        };
    }

    fn in_item(&mut self, name: String, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.numbers);
        self.items.push(name);
        self.in_branch(String::new(), walk);
        self.items.pop();
        self.numbers = outer;
    }

    fn in_branch(&mut self, head: String, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.branch, hash(&[&head]));
        walk(self);
        self.branch = outer;
    }

    fn in_function(&mut self, attributes: &[Attribute], signature: &Signature, block: &Block) {
        let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        let conditions = String::from_iter(conditions.map(text));
        let head = hash(&[&self.modules.join("::"), &conditions, &text(signature)]);
        let function = Rc::new(Function { head, body: hash(&[&text(block)]) });
        let outer = std::mem::replace(&mut self.function, function);
        self.in_item(signature.ident.to_string(), |sites| {
            sites.add(Genre::FnValue, block.brace_token.span.open(), &text(&signature.output));
            sites.visit_signature(signature);
            sites.visit_block(block);
        });
        self.function = outer;
    }
}

impl Visit<'_> for Sites {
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
        self.add(
            Genre::MatchArm,
            arm.attrs.first().map_or_else(|| arm.pat.span(), Spanned::span),
            &head,
        );
        if let Some(guard) = guard {
            self.add(Genre::MatchArmGuard, guard.span(), &head);
        }
        self.in_branch(head, |sites| visit::visit_arm(sites, arm));
    }

    fn visit_expr_binary(&mut self, it: &syn::ExprBinary) {
        self.visit_expr(&it.left);
        let left = nearest_operand(&it.left, |inner| &inner.right);
        let right = nearest_operand(&it.right, |inner| &inner.left);
        self.add(
            Genre::BinaryOperator,
            it.op.span(),
            &[text(left), text(&it.op), text(right)].concat(),
        );
        self.visit_expr(&it.right);
    }

    fn visit_expr_unary(&mut self, it: &syn::ExprUnary) {
        self.add(Genre::UnaryOperator, it.op.span(), &(text(&it.op) + &text(&it.expr)));
        self.visit_expr(&it.expr);
    }

    fn visit_expr_struct(&mut self, it: &syn::ExprStruct) {
        for field in it.fields.iter().filter(|_| it.rest.is_some()) {
            self.add(Genre::StructField, field.span(), &(text(&it.path) + &text(&field.member)));
        }
        visit::visit_expr_struct(self, it);
    }
}

/// In a chain of operators, the operand next to one. The rest of the chain may change freely.
fn nearest_operand(mut operand: &Expr, toward: fn(&syn::ExprBinary) -> &Expr) -> &Expr {
    while let Expr::Binary(inner) = operand {
        operand = toward(inner);
    }
    operand
}

/// Without what rustfmt may add or drop: brackets, commas and semicolons.
fn text(node: &impl ToTokens) -> String {
    let (mut text, mut open) = (String::new(), vec![node.to_token_stream().into_iter()]);
    while let Some(innermost) = open.last_mut() {
        match innermost.next() {
            Some(TokenTree::Group(group)) => open.push(group.stream().into_iter()),
            Some(TokenTree::Punct(mark)) if matches!(mark.as_char(), ',' | ';') => {}
            Some(token) => text += &format!("{token} "),
            None => _ = open.pop(),
        }
    }
    text
}

fn hash(parts: &[&str]) -> String {
    blake3::hash(parts.join("\0").as_bytes()).to_hex()[..16].to_owned()
}

#[cfg(test)]
mod tests {
    use super::{Genre, Identity, Mutant, Source, identify};
    use crate::source::Position;

    /// The id of the mutant of each `+`, in files of one line each.
    fn ids(files: &[&str]) -> Vec<String> {
        let mut mutants = Vec::new();
        for (file, text) in files.iter().enumerate() {
            let at = |offset: usize| Position { line: 1, column: offset + 1 };
            mutants.extend(text.match_indices('+').map(|(offset, _)| Mutant {
                name: String::new(),
                package: "calc".into(),
                file: file.to_string().into(),
                span: at(offset)..at(offset + 1),
                replacement: "-".into(),
                function: None,
                identity: Identity::default(),
                genre: Genre::BinaryOperator,
            }));
        }
        identify(&mut mutants, |file| Ok(Source::new(files[file.as_str().parse::<usize>()?])))
            .unwrap();
        mutants.into_iter().map(|mutant| mutant.identity.id).collect()
    }

    #[test]
    fn an_id_is_the_same_in_every_release() {
        assert_eq!(ids(&["fn f() { a + b }"]), ["01678f4f"]);
    }

    #[test]
    fn an_id_outlasts_edits_elsewhere() {
        let old = ids(&["fn f() { match x { A | B => g(|y| y, 1) + 1, } }"]);
        for edited in [
            &["fn e() { a + 1 } fn f() { match x { A | B => g(|y| y, 1) + 1, } }"][..],
            &["", "mod m { pub fn f() { match x { | A | B => { g(|y| { y }, 1,) + 1 } } } }"],
            &["fn f() { if z { g(|y| y, 1) + 1; } match x { A | B => g(|y| y, 1) + 1 < 2 } }"],
        ] {
            assert_eq!(ids(edited).last(), old.last(), "{edited:?}");
        }
    }

    #[test]
    fn no_two_mutants_share_an_id() {
        let (twice, other) = ("fn f() { a + b; a + b; }", "fn f() { a + b; c(); }");
        let all = ids(&[twice, twice, other, "fn f(a: u8) { a + b } impl T { fn f() { a + b } }"]);
        assert_eq!(std::collections::HashSet::<&String>::from_iter(&all).len(), 7, "{all:?}");
        assert_eq!(ids(&[other, twice])[0], ids(&[twice, other])[2]);
    }
}
