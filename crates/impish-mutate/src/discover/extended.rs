//! The mutants of impish's own operators, in the code that cargo-mutants would mutate.

mod edits;
mod evaluated;
mod noise;
mod skips;
mod values;

use std::collections::HashSet;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
pub(super) use edits::{Edit, Scope, edits};
use evaluated::Evaluated;
use impish_workspace::source::Source;
use serde::Deserialize;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Signature};
use values::Types;

use super::{Function, Mutant};

/// A file that cargo-mutants has read, and that its settings don't leave out.
#[derive(Deserialize)]
pub(super) struct SourceFile {
    pub(super) path: Utf8PathBuf,
    pub(super) package: String,
}

/// Those of `files` that `standard` lacks. No mutant stands in an argument of the `skipped_calls`.
pub(super) fn mutants(
    files: &[SourceFile],
    read: impl Fn(&Utf8Path) -> Result<Source>,
    skipped_calls: &[String],
    standard: &[Mutant],
) -> Result<Vec<Mutant>> {
    let (mut parsed, mut types, mut seen) = (Vec::new(), Types::default(), HashSet::new());
    // A module that two targets declare is listed for each.
    for file in files.iter().filter(|file| seen.insert(&file.path)) {
        let source = read(&file.path)?;
        let Ok(syntax) = source.parse() else { continue };
        types.visit_file(&syntax);
        parsed.push((file, source, syntax));
    }
    let mut evaluated = Evaluated::default();
    parsed.iter().for_each(|(.., syntax)| evaluated.visit_file(syntax));
    let (evaluated, mut mutants) = (&evaluated.names(), Vec::new());
    for (file, source, syntax) in &parsed {
        let mut walker = Walker {
            file,
            source,
            types: &types,
            evaluated,
            skipped_calls,
            names: Vec::new(),
            owner: None,
            mutants: &mut mutants,
        };
        if !skips::is_skipped(&syntax.attrs) {
            walker.visit_file(syntax);
        }
    }
    let change = |it: &Mutant| {
        (it.file.clone(), it.span.start, it.replacement.replace(char::is_whitespace, ""))
    };
    let mut known = HashSet::<_>::from_iter(standard.iter().map(change));
    mutants.retain(|mutant| known.insert(change(mutant)));
    Ok(mutants)
}

struct Walker<'a> {
    file: &'a SourceFile,
    source: &'a Source,
    types: &'a Types,
    evaluated: &'a HashSet<String>,
    skipped_calls: &'a [String],
    /// Of what encloses the present place, as cargo-mutants spells them.
    names: Vec<String>,
    owner: Option<&'a syn::ItemImpl>,
    mutants: &'a mut Vec<Mutant>,
}

impl<'a> Walker<'a> {
    fn inside(&mut self, name: String, attributes: &[Attribute], walk: impl FnOnce(&mut Self)) {
        if !skips::is_skipped(attributes) {
            self.names.push(name);
            walk(self);
            self.names.pop();
        }
    }

    fn function(
        &mut self,
        whole: &impl Spanned,
        attributes: &[Attribute],
        signature: &Signature,
        block: &'a Block,
    ) {
        let is_evaluated =
            signature.constness.is_some() && self.evaluated.contains(&signature.ident.to_string());
        if is_evaluated || signature.unsafety.is_some() || block.stmts.is_empty() {
            return;
        }
        self.inside(signature.ident.to_string(), attributes, |walker| {
            let function = Function {
                name: walker.names.join("::"),
                span: walker.source.span_of(whole.span()),
            };
            let scope = Scope { source: walker.source, skipped_calls: walker.skipped_calls };
            let owner = walker.owner.take();
            let own_type = owner.map(|it| &*it.self_ty);
            let bodies = values::bodies(walker.types, walker.source, own_type, signature, block);
            let all = bodies.into_iter().chain(edits(scope, signature, block));
            for edit in all.filter(|edit| !edit.is_skipped) {
                walker.add(&function, edit);
            }
            walker.visit_block(block);
            walker.owner = owner;
        });
    }

    fn add(&mut self, function: &Function, edit: Edit) {
        let SourceFile { path, package } = self.file;
        let span = self.source.span_of(edit.first).start..self.source.span_of(edit.last).end;
        let change = edit.description.of(&function.name);
        self.mutants.push(Mutant {
            name: format!("{path}:{}:{}: {change}", span.start.line, span.start.column),
            package: package.clone(),
            file: path.clone(),
            span,
            replacement: edit.replacement,
            function: Some(function.clone()),
            identity: Default::default(),
            operator: edit.operator,
            is_extended: true,
        });
    }
}

impl<'a> Visit<'a> for Walker<'a> {
    fn visit_item_fn(&mut self, it: &'a syn::ItemFn) {
        self.function(it, &it.attrs, &it.sig, &it.block);
    }

    fn visit_impl_item_fn(&mut self, it: &'a syn::ImplItemFn) {
        self.function(it, &it.attrs, &it.sig, &it.block);
    }

    fn visit_trait_item_fn(&mut self, it: &'a syn::TraitItemFn) {
        if let Some(block) = &it.default {
            self.function(it, &it.attrs, &it.sig, block);
        }
    }

    fn visit_item_impl(&mut self, it: &'a syn::ItemImpl) {
        let own_type = edits::written(self.source, &it.self_ty);
        let name = match &it.trait_ {
            Some((_, path, _)) => {
                format!("<impl {} for {own_type}>", edits::written(self.source, path))
            }
            None => own_type,
        };
        let outer = self.owner.replace(it);
        self.inside(name, &it.attrs, |walker| visit::visit_item_impl(walker, it));
        self.owner = outer;
    }

    fn visit_item_trait(&mut self, it: &'a syn::ItemTrait) {
        self.inside(it.ident.to_string(), &it.attrs, |walker| visit::visit_item_trait(walker, it));
    }

    fn visit_item_mod(&mut self, it: &'a syn::ItemMod) {
        self.inside(it.ident.to_string(), &it.attrs, |walker| visit::visit_item_mod(walker, it));
    }
}
