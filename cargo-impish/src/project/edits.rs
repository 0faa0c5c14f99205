//! Changes to the user's files, made all together or not at all.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::os::files::write_atomically;
use impish_workspace::scratch::Lock;

use super::Project;
use super::finding::{Finding, Id};
use crate::project::finding::bad_argument;

/// By absolute path.
#[derive(Default)]
pub(crate) struct Edits(BTreeMap<Utf8PathBuf, Edit>);

struct Edit {
    /// `None` for a new file.
    old: Option<String>,
    new: String,
}

/// What a command that changes files has to show.
pub(crate) struct Edited {
    /// Paths from the workspace's root, and whether each is new.
    pub(crate) files: Vec<(Utf8PathBuf, bool)>,
    /// With `--dry-run`, when nothing is written.
    pub(crate) diff: Option<String>,
    pub(crate) summary: String,
    pub(crate) next_steps: Vec<String>,
}

impl Edits {
    /// The text of a new file, to be filled in.
    pub(crate) fn create(&mut self, project: &Project, path: Utf8PathBuf) -> Result<&mut String> {
        let shown = project.locate(&path, None).file;
        let exists = bad_argument(
            format!("{shown} exists already"),
            "nothing is overwritten: choose another name for the primitive, or move that file",
        );
        ensure!(path.symlink_metadata().is_err(), exists);
        Ok(&mut self.0.entry(path).or_insert(Edit { old: None, new: String::new() }).new)
    }

    /// The file's text, to be changed. A link is followed.
    pub(crate) fn text(&mut self, path: &Utf8Path) -> Result<&mut String> {
        let path = if path.is_symlink() { path.canonicalize_utf8()? } else { path.to_owned() };
        let edit = match self.0.entry(path) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(entry) => {
                let old = fs_err::read_to_string(entry.key())?;
                entry.insert(Edit { new: old.clone(), old: Some(old) })
            }
        };
        Ok(&mut edit.new)
    }

    /// The same, for a file that held `read` when the work began.
    pub(crate) fn as_read(&mut self, path: &Utf8Path, read: String) -> Result<&mut String> {
        let path = if path.is_symlink() { path.canonicalize_utf8()? } else { path.to_owned() };
        Ok(&mut self.0.entry(path).or_insert(Edit { new: read.clone(), old: Some(read) }).new)
    }

    /// Has rustfmt lay out each Rust file that it would have left as it was.
    pub(crate) fn format(&mut self, project: &Project) {
        for (path, Edit { old, new }) in
            self.0.iter_mut().filter(|it| it.0.extension() == Some("rs"))
        {
            let formatted = |text: &str| project.cargo.formatted(path, text);
            if old.as_deref().and_then(formatted) == *old {
                *new = formatted(new).unwrap_or(new.clone());
            }
        }
    }

    pub(crate) fn finish(mut self, project: &Project, is_dry_run: bool) -> Result<Edited> {
        self.0.retain(|_, edit| edit.old.as_ref() != Some(&edit.new));
        let shown = |path| project.locate(path, None).file;
        let diff = |(path, Edit { old, new }): (_, &Edit)| {
            let from =
                if old.is_some() { format!("a/{}", shown(path)) } else { "/dev/null".into() };
            let diff = similar::TextDiff::from_lines(old.as_deref().unwrap_or_default(), new);
            diff.unified_diff().header(&from, &format!("b/{}", shown(path))).to_string()
        };
        if !is_dry_run {
            self.apply()?;
        }
        Ok(Edited {
            files: self.0.iter().map(|(path, edit)| (shown(path), edit.old.is_none())).collect(),
            diff: is_dry_run.then(|| self.0.iter().map(diff).collect()),
            summary: String::new(),
            next_steps: Vec::new(),
        })
    }

    /// A copy only links to a folder that is too large, and what is in that folder is the user's own.
    pub(crate) fn apply_in_a_copy(&self, lock: &Lock) -> Result<()> {
        let copies = lock.folder().path().canonicalize_utf8()?;
        for path in self.0.keys() {
            let real = path.canonicalize_utf8()?;
            let message = format!("{real} is behind a link to a folder that is too large to copy");
            let help = "move the package into the workspace, or its large files out of the package";
            ensure!(real.starts_with(&copies), Finding::new(Id::Failure, message).help(help));
        }
        self.apply()
    }

    fn apply(&self) -> Result<()> {
        let folders = self.0.keys().flat_map(|path| path.ancestors().skip(1));
        let mut new_folders: Vec<_> = folders.filter(|folder| !folder.exists()).collect();
        new_folders.sort();
        let mut written = Vec::new();
        let outcome = self.0.iter().try_for_each(|(path, edit)| {
            ensure!(
                std::fs::read_to_string(path).ok() == edit.old,
                "{path} changed after it was read"
            );
            let is_read_only = path.metadata().is_ok_and(|found| found.permissions().readonly());
            ensure!(!is_read_only, "{path} is read-only");
            fs_err::create_dir_all(path.with_file_name(""))?;
            write_atomically(path, edit.new.as_bytes())?;
            written.push((path, &edit.old));
            Ok(())
        });
        let Err(cause) = outcome else { return Ok(()) };
        for (path, old) in written {
            match old {
                Some(old) => write_atomically(path, old.as_bytes())?,
                None => fs_err::remove_file(path)?,
            }
        }
        for folder in new_folders.iter().rev() {
            _ = std::fs::remove_dir(folder);
        }
        let help = "no file was changed; mend that, and run the command again";
        Err(Finding::new(Id::Failure, format!("{cause:#}")).help(help).into())
    }
}

/// The line ending that `text` uses.
pub(crate) fn line_ending(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) {
        "\r\n"
    } else {
        "\n"
    }
}

/// Adds whole lines at the end of `text`.
pub(crate) fn append(text: &mut String, lines: &str) {
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    *text += &format!("{gap}{lines}").replace('\n', line_ending(text));
}
