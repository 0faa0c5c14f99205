//! Code of ours in the copy: where it goes, and which of it an error is about.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use syn::spanned::Spanned;

use super::InstrumentedCopy;
use crate::os::files::write_atomically;
use crate::source::{self, Position, Source};

/// Code for the copy. No line of the user's moves, and those at one place keep their order.
#[derive(Clone)]
pub struct Addition {
    /// From the workspace's root.
    pub file: Utf8PathBuf,
    /// Where in the file it goes.
    pub site: Site,
    /// It is emptied if it doesn't compile. Inside the user's text, it is one line.
    pub code: String,
}

/// A place for code. Positions are those of [`crate::source::Source::parse`].
#[derive(Clone)]
pub enum Site {
    /// The end of the module around this line. 0 stands for the file's own.
    Module(usize),
    /// Just before this.
    At(Position),
    /// In place of this. Such code is never emptied.
    Over(Range<Position>),
}

/// For each addition inside the user's text, its file and its bytes there.
pub(super) type Extents = BTreeMap<usize, (Utf8PathBuf, Range<usize>)>;

impl InstrumentedCopy {
    /// Makes these the only additions, and builds nothing.
    pub fn add(&mut self, additions: &[Addition]) -> Result<()> {
        self.write(additions).map(drop)
    }

    pub(super) fn write(&mut self, additions: &[Addition]) -> Result<Extents> {
        let (mut by_file, mut owners) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for (index, Addition { file, .. }) in additions.iter().enumerate() {
            // A file that a build script writes is left alone.
            if let Some(own) = owners.entry(file).or_insert_with(|| self.scratch.own_path(file)) {
                by_file.entry(own.clone()).or_default().push(index);
            }
        }
        let mut texts = self.changed.clone();
        let mut extents = Extents::new();
        for (file, indices) in by_file {
            let source = match texts.get(&file) {
                Some(text) => Source::new(text),
                None => Source::new(&self.original(&file)?),
            };
            let Ok(syntax) = source.parse() else { continue };
            let old = format!("{}\n", source.text);
            let offset = |at: Position| source.offsets.of(at);
            let mut places = Vec::from_iter(indices.into_iter().map(|index| {
                let (start, end) = match &additions[index].site {
                    Site::Module(line) => {
                        let end = end_of_module(&syntax.items, *line).map_or(old.len(), offset);
                        (end, end)
                    }
                    Site::At(at) => (offset(*at), offset(*at)),
                    Site::Over(span) => (offset(span.start), offset(span.end)),
                };
                (start, index, end)
            }));
            places.sort();
            let mut edits = Vec::new();
            for &(start, index, end) in &places {
                let Addition { site, code, .. } = &additions[index];
                let code = match site {
                    Site::Module(_) => self.included(index, code)?,
                    Site::At(_) | Site::Over(_) => code.clone(),
                };
                edits.push((start..end, code + &source::line_breaks(&old[start..end])));
            }
            let spliced = source::splice(&old, edits);
            for ((_, index, _), range) in places.into_iter().zip(spliced.replacements) {
                if let Site::At(_) = additions[index].site {
                    extents.insert(index, (file.clone(), range));
                }
            }
            texts.insert(file, spliced.text);
        }
        self.scratch.edit(&texts)?;
        Ok(extents)
    }

    fn included(&self, index: usize, code: &str) -> Result<String> {
        let path = self.path(index);
        if std::fs::read_to_string(&path).ok().as_deref() != Some(code) {
            write_atomically(&path, code.as_bytes())?;
        }
        Ok(format!(" include!({path:?}); "))
    }

    fn path(&self, index: usize) -> Utf8PathBuf {
        self.folder.join(format!("{index}.rs"))
    }

    /// The additions that an error is in. A move or a borrow is at fault for an error elsewhere.
    pub(super) fn blamed(
        &self,
        error: &Diagnostic,
        additions: &[Addition],
        extents: &Extents,
    ) -> Vec<usize> {
        let around = |span: &DiagnosticSpan, is_primary: bool| -> Option<usize> {
            let named = Utf8Path::new(&span.file_name);
            if named.parent() == Some(&self.folder) {
                let index = named.file_stem()?.parse().ok().filter(|&it| it < additions.len());
                return index.filter(|_| is_primary);
            }
            let own = self.scratch.own_path(named)?;
            let start = span.byte_start as usize;
            let holds = |(file, bytes): &(Utf8PathBuf, Range<usize>)| {
                *file == own && bytes.contains(&start) && span.byte_end as usize <= bytes.end
            };
            extents.iter().find(|it| holds(it.1)).map(|it| *it.0)
        };
        let among = |is_primary: bool| {
            let spans = error.spans.iter().filter(|span| span.is_primary == is_primary);
            Vec::from_iter(spans.flat_map(callers).filter_map(|it| around(it, is_primary)))
        };
        Some(among(true)).filter(|it| !it.is_empty()).unwrap_or_else(|| among(false))
    }
}

/// An error inside a macro is its caller's.
pub(super) fn callers(span: &DiagnosticSpan) -> impl Iterator<Item = &DiagnosticSpan> {
    std::iter::successors(Some(span), |it| Some(&it.expansion.as_ref()?.span))
}

/// The closing brace of the innermost inline module around a line.
fn end_of_module(items: &[syn::Item], line: usize) -> Option<Position> {
    items.iter().find_map(|item| match item {
        syn::Item::Mod(syn::ItemMod { content: Some((braces, inside)), .. })
            if (item.span().start().line..=item.span().end().line).contains(&line) =>
        {
            end_of_module(inside, line).or(Some(braces.span.close().start().into()))
        }
        _ => None,
    })
}
