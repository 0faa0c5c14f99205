//! A copy of the workspace, in which code of ours is added to a crate and run.

mod survivors;

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::Diagnostic;
use syn::spanned::Spanned;

use crate::Cargo;
use crate::cargo::Crate;
use crate::files::write_atomically;
use crate::scratch::Scratch;
use crate::source::Position;
pub use survivors::{Change, SWITCH, original_of};

/// The copy. Its user holds the [`crate::lab::Lock`].
pub struct Rig {
    scratch: Scratch,
    /// The sources that differ from the user's, without the additions.
    changed: BTreeMap<Utf8PathBuf, String>,
    /// Where the additions are kept.
    folder: Utf8PathBuf,
}

/// Items for the end of a module. No line of the user's moves.
pub struct Addition {
    /// From the workspace's root.
    pub file: Utf8PathBuf,
    /// A line in the module. 0 stands for the file's own.
    pub line: usize,
    /// The items.
    pub code: String,
}

impl Rig {
    /// Brings the copy in `store` up to date.
    pub fn open(cargo: &Cargo, store: &Utf8Path) -> Result<Self> {
        let folder = store.join("additions");
        fs_err::create_dir_all(&folder)?;
        Ok(Self { scratch: Scratch::open(cargo, store)?, changed: BTreeMap::new(), folder })
    }

    /// The copy of the workspace's root.
    pub fn root(&self) -> &Utf8Path {
        &self.scratch.root
    }

    /// A folder for what is built.
    pub fn store(&self) -> &Utf8Path {
        &self.folder
    }

    /// Gives a file of the copy these bytes, or removes it.
    pub fn replace(&mut self, file: &Utf8Path, bytes: Option<&[u8]>) -> Result<()> {
        self.scratch.replace(file, bytes)
    }

    fn change(&mut self, texts: BTreeMap<Utf8PathBuf, String>) -> Result<()> {
        self.changed = texts;
        self.scratch
            .edit(&self.changed.iter().map(|(file, text)| (&**file, text.clone())).collect())
    }

    /// Builds a crate as a program in `folder`, whose `main` an addition exports. Each addition that doesn't
    /// compile is emptied. Returns the command that starts it, or else the compiler's first error.
    pub fn build(
        &mut self,
        cargo: &Cargo,
        of: Crate<'_>,
        additions: &mut [Addition],
        variables: &[(&str, &str)],
        folder: &std::path::Path,
    ) -> Result<Result<Command, String>> {
        self.include(additions)?;
        loop {
            for (index, addition) in additions.iter().enumerate() {
                write_atomically(&self.path(index), addition.code.as_bytes())?;
            }
            let errors = match cargo.build_program(of, &self.scratch.root, variables)? {
                Ok(built) => {
                    let kept = folder.join(built.file_name().unwrap_or_default());
                    fs_err::copy(built, &kept)?;
                    let mut words =
                        cargo.runner.iter().map(AsRef::as_ref).chain([kept.as_os_str()]);
                    let mut command = Command::new(words.next().unwrap_or_default());
                    command.args(words).current_dir(&self.scratch.root);
                    return Ok(Ok(command));
                }
                Err(errors) => errors,
            };
            let is_blamed = |index: usize, error: &Diagnostic| {
                // An error inside a macro is its caller's.
                let primary = error.spans.iter().filter(|span| span.is_primary);
                let mut sites = primary.flat_map(|span| {
                    std::iter::successors(Some(span), |it| Some(&it.expansion.as_ref()?.span))
                });
                sites.any(|span| span.file_name == self.path(index))
            };
            let mut is_smaller = false;
            for (index, addition) in additions.iter_mut().enumerate() {
                if !addition.code.is_empty() && errors.iter().any(|error| is_blamed(index, error)) {
                    (addition.code, is_smaller) = (String::new(), true);
                }
            }
            if !is_smaller {
                return Ok(Err(errors
                    .first()
                    .map_or("cargo failed".into(), |it| it.message.clone())));
            }
        }
    }

    fn path(&self, index: usize) -> Utf8PathBuf {
        self.folder.join(format!("{index}.rs"))
    }

    fn include(&mut self, additions: &[Addition]) -> Result<()> {
        let mut by_file = BTreeMap::<Utf8PathBuf, Vec<(usize, usize)>>::new();
        for (index, addition) in additions.iter().enumerate() {
            // A file that a build script writes is left alone.
            if let Some(file) = self.scratch.own_path(&addition.file) {
                by_file.entry(file).or_default().push((index, addition.line));
            }
        }
        self.change(self.changed.clone())?;
        for (file, lines) in &by_file {
            let source = self.scratch.read(file)?;
            let Ok(syntax) = source.parse() else { continue };
            let mut text = format!("{}\n", source.text);
            let mut places = Vec::new();
            for &(index, line) in lines {
                let end = end_of_module(&syntax.items, line).map(|at| source.offset_in_text(at));
                places.push((end.unwrap_or(text.len()), index));
            }
            places.sort();
            for &(offset, index) in places.iter().rev() {
                text.insert_str(offset, &format!(" include!({:?}); ", self.path(index)));
            }
            self.scratch.amend(file, &text)?;
        }
        Ok(())
    }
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
