//! The functions of the code that a draft is about, with their doc comments.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::source::{Source, tokens};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Signature, Type, Visibility};

use crate::project::Project;

pub(super) struct Function {
    /// From the workspace's root.
    pub(super) file: Utf8PathBuf,
    pub(super) name: String,
    /// The type or the trait that it belongs to.
    pub(super) owner: Option<String>,
    pub(super) of_trait: Option<String>,
    pub(super) is_public: bool,
    pub(super) docs: String,
    /// The names in its body.
    pub(super) mentions: HashSet<String>,
}

#[derive(Default)]
pub(super) struct Functions {
    pub(super) all: Vec<Function>,
    /// By file and line, the innermost one whose body has that line.
    by_line: HashMap<Utf8PathBuf, HashMap<usize, usize>>,
}

impl Functions {
    /// `files` are absolute.
    pub(super) fn of(project: &Project, files: &BTreeSet<Utf8PathBuf>) -> Result<Self> {
        let mut functions = Self::default();
        for path in files {
            let Ok(syntax) = Source::read(path)?.parse() else { continue };
            let file = project.locate(path, None).file;
            Finder { functions: &mut functions, file, owner: None, of_trait: None }
                .visit_file(&syntax);
        }
        Ok(functions)
    }

    pub(super) fn at(&self, file: &Utf8Path, line: usize) -> Option<usize> {
        self.by_line.get(file)?.get(&line).copied()
    }
}

impl Function {
    /// Such as `Version::parse`.
    pub(super) fn path(&self) -> String {
        self.owner.as_ref().map_or(self.name.clone(), |owner| format!("{owner}::{}", self.name))
    }
}

struct Finder<'a> {
    functions: &'a mut Functions,
    file: Utf8PathBuf,
    owner: Option<String>,
    of_trait: Option<String>,
}

impl Finder<'_> {
    fn add(
        &mut self,
        attributes: &[Attribute],
        is_public: bool,
        signature: &Signature,
        body: &Block,
    ) {
        let doc = |attribute: &Attribute| match &attribute.meta.require_name_value().ok()?.value {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. })
                if attribute.path().is_ident("doc") =>
            {
                Some(text.value().trim().to_owned())
            }
            _ => None,
        };
        let braces = body.brace_token.span.join();
        let lines = self.functions.by_line.entry(self.file.clone()).or_default();
        lines.extend(
            (braces.start().line..=braces.end().line).map(|line| (line, self.functions.all.len())),
        );
        self.functions.all.push(Function {
            file: self.file.clone(),
            name: signature.ident.to_string(),
            owner: self.owner.clone(),
            of_trait: self.of_trait.clone(),
            is_public,
            docs: Vec::from_iter(attributes.iter().filter_map(doc)).join("\n"),
            mentions: tokens::identifiers(body.to_token_stream()).collect(),
        });
        self.inside(None, None, |finder| finder.visit_block(body));
    }

    fn inside(
        &mut self,
        owner: Option<String>,
        of_trait: Option<String>,
        walk: impl FnOnce(&mut Self),
    ) {
        let outer = (
            std::mem::replace(&mut self.owner, owner),
            std::mem::replace(&mut self.of_trait, of_trait),
        );
        walk(self);
        (self.owner, self.of_trait) = outer;
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_item_fn(&mut self, it: &syn::ItemFn) {
        self.add(&it.attrs, matches!(it.vis, Visibility::Public(_)), &it.sig, &it.block);
    }

    fn visit_impl_item_fn(&mut self, it: &syn::ImplItemFn) {
        let is_public = self.of_trait.is_some() || matches!(it.vis, Visibility::Public(_));
        self.add(&it.attrs, is_public, &it.sig, &it.block);
    }

    fn visit_trait_item_fn(&mut self, it: &syn::TraitItemFn) {
        it.default.iter().for_each(|body| self.add(&it.attrs, true, &it.sig, body));
    }

    fn visit_item_impl(&mut self, it: &syn::ItemImpl) {
        let of_trait = it.trait_.as_ref().and_then(|(_, path, _)| path.segments.last());
        let of_trait = of_trait.map(|last| last.ident.to_string());
        self.inside(Some(name_of(&it.self_ty)), of_trait, |finder| {
            visit::visit_item_impl(finder, it)
        });
    }

    fn visit_item_trait(&mut self, it: &syn::ItemTrait) {
        self.inside(Some(it.ident.to_string()), None, |finder| visit::visit_item_trait(finder, it));
    }
}

fn name_of(ty: &Type) -> String {
    match ty {
        Type::Path(it) => {
            it.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
        }
        Type::Reference(it) => name_of(&it.elem),
        _ => ty.to_token_stream().to_string(),
    }
}
