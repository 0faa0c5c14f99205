//! Puts mutants into the copy: many behind a switch, or one alone.
//!
//! A switched mutant is a copy of its function's body, in a file of its own, at the same lines.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::Diagnostic;
use impish_format::protocol::SWITCH;
use quote::ToTokens;

use super::InstrumentedCopy;
use super::additions::callers;
use crate::source::{self, Function, Position, Source};

/// The body of [`SWITCH`]. Only a program that [`InstrumentedCopy::build`] makes has a mutant on.
const IS_ON: &str = "#[cfg(impish_harness)] let on = crate::__impish_harness::mutant(); \
                     #[cfg(not(impish_harness))] let on = 0; on == number";
/// Stands between a file's name and a mutant's number, in the name of a copy.
const INFIX: &str = ".impish-mutant-";
/// Stands for a copy that doesn't compile. Each call to it panics.
const UNVIABLE: &str = "panic!()";

pub struct Change<'a> {
    /// From the workspace's root.
    pub file: &'a Utf8Path,
    pub span: &'a Range<Position>,
    pub replacement: &'a str,
}

/// The file that the compiler's name for a copy stands for.
pub fn original_of(file: &str) -> &str {
    file.split_once(INFIX).map_or(file, |(original, _)| original)
}

impl InstrumentedCopy {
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
        for (index, change) in changes.iter().enumerate().filter(|it| is_wanted(it.0)) {
            by_file.entry(change.file).or_default().push((index, change));
        }
        let mut switched = vec![false; changes.len()];
        for (file, changes) in by_file {
            let source = self.scratch.read(file)?;
            let Ok(syntax) = source.parse() else { continue };
            let functions = source::functions(&syntax);
            let mut insertions = Vec::new();
            for (index, change) in changes {
                let Some((body, line)) = copyable_body(&source, &functions, change.span.start)
                else {
                    continue;
                };
                let number = index + 1;
                let name = file.file_name().unwrap_or_default();
                let name = format!("{name}{INFIX}{number}");
                let copy = "\n".repeat(line - 1) + &changed(&source, body.clone(), change)?;
                self.scratch.write(&file.with_file_name(&name), copy.as_bytes())?;
                let test =
                    format!(" if crate::{SWITCH}({number}) {{ return include!({name:?}); }}");
                insertions.push((body.start + 1, test));
                switched[index] = true;
            }
            insertions.sort();
            let insertions = insertions.into_iter().map(|(at, test)| (at..at, test));
            texts.insert(file.to_owned(), source::splice(&source.text, insertions).text);
        }
        self.change_with_a_switch(texts, roots).map(|()| switched)
    }

    /// Makes these texts the only changes, and defines [`SWITCH`] in the crates with these roots.
    pub(super) fn change_with_a_switch(
        &mut self,
        mut texts: BTreeMap<Utf8PathBuf, String>,
        roots: &[&Utf8Path],
    ) -> Result<()> {
        for root in roots {
            let file: Utf8PathBuf = root.strip_prefix(&self.scratch.root).unwrap_or(root).into();
            let text = texts.entry(file.clone()).or_insert(self.scratch.read(&file)?.text);
            *text += &format!("\npub(crate) fn {SWITCH}(number: usize) -> bool {{ {IS_ON} }}\n");
        }
        self.change(texts)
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
pub(super) fn changed(source: &Source, part: Range<usize>, change: &Change<'_>) -> Result<String> {
    let text = &source.text;
    let span = source.bytes_of(change.span)?;
    let lines = source::line_breaks(&text[span.clone()]);
    Ok([&text[part.start..span.start], change.replacement, &lines, &text[span.end..part.end]]
        .concat())
}

/// Its bytes and its first line, unless a copy would mean something else or wouldn't compile.
fn copyable_body(
    source: &Source,
    functions: &[Function<'_>],
    at: Position,
) -> Option<(Range<usize>, usize)> {
    let function = functions.iter().rfind(|function| function.body_span().contains(&at))?;
    let (signature, Range { start, end }) = (function.signature, function.body_span());
    let [whole, body] =
        [function.start(), start].map(|it| source.offsets.of(it)..source.offsets.of(end));
    let is_an_item =
        |it: &syn::Stmt| matches!(it, syn::Stmt::Item(it) if !matches!(it, syn::Item::Use(_)));
    let text = &source.text[whole];
    let cannot_be_copied = signature.constness.is_some()
        || signature.output.to_token_stream().to_string().contains("impl ")
        || function.body.stmts.iter().any(is_an_item)
        || ["#![", "invariant(", "decreases("].iter().any(|it| text.contains(it));
    (!cannot_be_copied).then_some((body, start.line))
}
