//! Puts mutants into the copy: many behind a switch, or one alone.
//!
//! A switched mutant is a copy of its function's body, in a file of its own, at the same lines.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::Diagnostic;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use super::Rig;
use super::additions::callers;
use crate::Mutant;
use crate::source::{Position, Source};

/// The function at each crate's root that says whether the mutant with a number is on.
pub const SWITCH: &str = "__impish_mutant";
/// Its body. Only a program that [`Rig::build`] makes has a mutant on.
const IS_ON: &str = "#[cfg(impish_rig)] let on = crate::__impish_rig::mutant(); \
                     #[cfg(not(impish_rig))] let on = 0; on == number";
/// Stands between a file's name and a mutant's number, in the name of a copy.
const INFIX: &str = ".impish-mutant-";
/// Stands for a copy that doesn't compile. Each call to it panics.
const UNVIABLE: &str = "panic!()";

/// A mutant's text.
pub struct Change<'a> {
    /// From the workspace's root.
    pub file: &'a Utf8Path,
    /// What it replaces.
    pub span: &'a Range<Position>,
    /// What it puts there.
    pub replacement: &'a str,
}

impl<'a> From<&'a Mutant> for Change<'a> {
    fn from(Mutant { file, span, replacement, .. }: &'a Mutant) -> Self {
        Self { file, span, replacement }
    }
}

/// The innermost function around a position, and where its attributes start.
struct Around<'a> {
    at: Position,
    found: Option<(&'a syn::Signature, &'a syn::Block, Position)>,
}

/// The file that the compiler's name for a copy stands for.
pub fn original_of(file: &str) -> &str {
    file.split_once(INFIX).map_or(file, |(original, _)| original)
}

impl Rig {
    /// Makes these the only changes to the sources.
    pub fn apply(&mut self, change: Option<&Change<'_>>) -> Result<()> {
        self.change(BTreeMap::new())?;
        let Some(change) = change else { return Ok(()) };
        let source = self.scratch.read(change.file)?;
        let text = changed(&source, 0..source.text.len(), change)?;
        self.change([(change.file.to_owned(), text)].into())
    }

    /// Numbers the changes from 1, in the crates with these roots. Returns which of the wanted it could switch.
    pub fn switch(
        &mut self,
        changes: &[Change<'_>],
        roots: &[&Utf8Path],
        is_wanted: &dyn Fn(usize) -> bool,
    ) -> Result<Vec<bool>> {
        self.apply(None)?;
        let (mut texts, mut by_file) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        changes
            .iter()
            .enumerate()
            .filter(|it| is_wanted(it.0))
            .for_each(|it| by_file.entry(it.1.file).or_default().push(it));
        let mut switched = vec![false; changes.len()];
        for (file, changes) in by_file {
            let source = self.scratch.read(file)?;
            let (Ok(syntax), mut insertions) = (source.parse(), Vec::new()) else { continue };
            for (index, change) in changes {
                let Some((body, line)) = copyable_body(&source, &syntax, change.span.start) else {
                    continue;
                };
                let (number, name) = (index + 1, file.file_name().unwrap_or_default());
                let name = format!("{name}{INFIX}{number}");
                let copy = "\n".repeat(line - 1) + &changed(&source, body.clone(), change)?;
                self.scratch.write(&file.with_file_name(&name), copy.as_bytes())?;
                let test =
                    format!(" if crate::{SWITCH}({number}) {{ return include!({name:?}); }}");
                insertions.push((body.start + 1, test));
                switched[index] = true;
            }
            insertions.sort();
            let mut text = source.text;
            insertions.iter().rev().for_each(|(at, test)| text.insert_str(*at, test));
            texts.insert(file.to_owned(), text);
        }
        for root in roots {
            let file: Utf8PathBuf = root.strip_prefix(&self.scratch.root).unwrap_or(root).into();
            let text = texts
                .remove(&file)
                .map_or_else(|| self.scratch.read(&file).map(|it| it.text), Ok)?;
            texts.insert(
                file,
                format!("{text}\npub(crate) fn {SWITCH}(number: usize) -> bool {{ {IS_ON} }}\n"),
            );
        }
        self.change(texts).map(|()| switched)
    }

    /// Takes out the switched mutants that an error is in, and returns whether there were any.
    pub(super) fn switch_off(&mut self, error: &Diagnostic) -> Result<bool> {
        let named = error.spans.iter().flat_map(callers).map(|span| &span.file_name);
        let copies = named.filter(|it| it.contains(INFIX));
        let mut is_smaller = false;
        for copy in Vec::from_iter(copies.filter_map(|it| self.scratch.own_path(it.as_ref()))) {
            is_smaller |= self.scratch.read(&copy)?.text != UNVIABLE;
            self.scratch.write(&copy, UNVIABLE.as_bytes())?;
        }
        Ok(is_smaller)
    }
}

/// That part of the text with the change made, and no line moved.
fn changed(source: &Source, part: Range<usize>, change: &Change<'_>) -> Result<String> {
    let (text, span) = (&source.text, source.bytes_of(change.span)?);
    let lines = "\n".repeat(text[span.clone()].matches('\n').count());
    Ok([&text[part.start..span.start], change.replacement, &lines, &text[span.end..part.end]]
        .concat())
}

/// Its bytes and its first line, unless a copy would mean something else or wouldn't compile.
fn copyable_body(
    source: &Source,
    syntax: &syn::File,
    at: Position,
) -> Option<(Range<usize>, usize)> {
    let mut around = Around { at, found: None };
    around.visit_file(syntax);
    let (signature, block, first) = around.found?;
    let [start, end]: [Position; 2] = [block.span().start().into(), block.span().end().into()];
    let [whole, body] =
        [first, start].map(|it| source.offset_in_text(it)..source.offset_in_text(end));
    let has_items = block
        .stmts
        .iter()
        .any(|it| matches!(it, syn::Stmt::Item(it) if !matches!(it, syn::Item::Use(_))));
    let is_alone = signature.constness.is_some()
        || signature.output.to_token_stream().to_string().contains("impl ")
        || has_items
        || ["#![", "invariant(", "decreases("]
            .iter()
            .any(|it| source.text[whole.clone()].contains(it));
    (!is_alone).then_some((body, start.line))
}

impl<'a> Around<'a> {
    fn meet(&mut self, whole: &dyn Spanned, signature: &'a syn::Signature, block: &'a syn::Block) {
        let braces = block.brace_token.span.join();
        if (Position::from(braces.start())..braces.end().into()).contains(&self.at) {
            self.found = Some((signature, block, whole.span().start().into()));
        }
    }
}

impl<'a> Visit<'a> for Around<'a> {
    fn visit_item_fn(&mut self, function: &'a syn::ItemFn) {
        self.meet(function, &function.sig, &function.block);
        visit::visit_item_fn(self, function);
    }

    fn visit_impl_item_fn(&mut self, function: &'a syn::ImplItemFn) {
        self.meet(function, &function.sig, &function.block);
        visit::visit_impl_item_fn(self, function);
    }

    fn visit_trait_item_fn(&mut self, function: &'a syn::TraitItemFn) {
        function.default.iter().for_each(|block| self.meet(function, &function.sig, block));
        visit::visit_trait_item_fn(self, function);
    }
}
