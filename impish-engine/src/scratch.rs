//! A copy of the workspace that may be changed. Nothing here writes anywhere else.

mod fingerprint;
mod git;
mod mirror;
mod neighbours;
mod revision;

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use crate::files::{check_space, write_atomically};
use crate::source::Source;
use crate::{Cargo, Refusal};
pub use fingerprint::Fingerprint;
use mirror::Mirror;
pub use revision::Revision;

pub(crate) struct Scratch {
    /// The copy of the workspace's root.
    pub(crate) root: Utf8PathBuf,
    original: Utf8PathBuf,
    original_target: Utf8PathBuf,
    /// Files that differ from the user's on purpose.
    kept: HashSet<PathBuf>,
    /// What each edited file held at first.
    unedited: BTreeMap<Utf8PathBuf, Vec<u8>>,
}

impl Scratch {
    /// Brings the copy up to date. Unchanged files keep their times, so cargo keeps their builds.
    pub(crate) fn open(cargo: &Cargo, store: &Utf8Path) -> Result<Self> {
        let original = cargo.metadata.workspace_root.clone();
        let dependencies = neighbours::path_dependencies(cargo);
        let repository = git::repository_of(original.as_ref());
        let top = neighbours::top(original.as_ref(), repository, &dependencies);
        // Cargo stops looking for an enclosing workspace at a folder named target/package.
        let base = store.join("copy/target/package");
        let copy_of = |path: &Path| {
            let inside = path.strip_prefix(top.parent().unwrap_or(&top)).unwrap_or(path);
            let parts = inside.components().filter(|part| matches!(part, Component::Normal(_)));
            base.as_std_path().join(parts.collect::<PathBuf>())
        };
        neighbours::link(original.as_ref(), &top, copy_of)?;
        let mut scratch = Self {
            root: copy_of(original.as_ref()).try_into()?,
            original: original.clone(),
            original_target: cargo.metadata.target_directory.clone(),
            kept: HashSet::new(),
            unedited: BTreeMap::new(),
        };
        scratch.restore()?;
        if let Some(repository) = repository {
            git::copy(repository, &copy_of(repository))?;
        }
        scratch.redirect_absolute_paths(cargo)?;
        Ok(scratch)
    }

    pub(crate) fn target(&self) -> Utf8PathBuf {
        self.root.join("target")
    }

    /// Undoes whatever tests have written.
    pub(crate) fn restore(&self) -> Result<()> {
        self.mirror().apply()
    }

    /// From now on, files that only the copy has are left in it.
    pub(crate) fn keep_new_files(&mut self) -> Result<()> {
        let new = self.mirror().extra_paths()?;
        self.kept.extend(new);
        Ok(())
    }

    pub(crate) fn read(&self, file: &Utf8Path) -> Result<Source> {
        Source::read(&self.root.join(file))
    }

    /// Before any edit of ours.
    pub(crate) fn original_bytes(&self, file: &Utf8Path) -> Result<Vec<u8>> {
        self.unedited
            .get(file)
            .map_or_else(|| Ok(fs_err::read(self.root.join(file))?), |it| Ok(it.clone()))
    }

    /// Whether `file` is the copy's own, and not the user's behind a link.
    pub(crate) fn owns(&self, file: &Utf8Path) -> bool {
        let real = |path: &Utf8Path| path.canonicalize_utf8().ok();
        let folder = real(&self.root.join(file).with_file_name("."));
        folder.zip(real(&self.root)).is_some_and(|(folder, root)| folder.starts_with(root))
    }

    /// The plain path from the root of a file that the compiler names, if it is the copy's own.
    pub(crate) fn own_path(&self, named: &Utf8Path) -> Option<Utf8PathBuf> {
        let real = self.root.join(named).canonicalize_utf8().ok()?;
        let inside = real.strip_prefix(self.root.canonicalize_utf8().ok()?).ok()?;
        (!inside.starts_with("target")).then(|| inside.to_owned())
    }

    /// Makes `edits` the only sources that differ from the user's.
    pub(crate) fn edit(&mut self, edits: &BTreeMap<&Utf8Path, String>) -> Result<()> {
        for (file, bytes) in self.unedited.clone() {
            if !edits.contains_key(&*file) {
                self.write(&file, &bytes)?;
            }
        }
        edits.iter().try_for_each(|(file, text)| self.amend(file, text))
    }

    /// Each source that has been edited, as it is now.
    pub(crate) fn edited(&self) -> Result<BTreeMap<Utf8PathBuf, String>> {
        let read =
            |file: &Utf8PathBuf| Ok((file.clone(), fs_err::read_to_string(self.root.join(file))?));
        self.unedited.keys().map(read).collect()
    }

    /// Changes one more source, until the next [`Scratch::edit`].
    pub(crate) fn amend(&mut self, file: &Utf8Path, text: &str) -> Result<()> {
        if !self.unedited.contains_key(file) {
            self.unedited.insert(file.to_owned(), fs_err::read(self.root.join(file))?);
        }
        self.write(file, text.as_bytes())
    }

    /// Until the copy is next opened, the file has these bytes or isn't there.
    pub(crate) fn replace(&mut self, file: &Utf8Path, bytes: Option<&[u8]>) -> Result<()> {
        let is_there = |folder: &&Utf8Path| self.root.join(folder).exists();
        let nearest = file.ancestors().skip(1).find(is_there).unwrap_or(file);
        // What is behind a link is the user's own.
        if !self.owns(&nearest.join("any")) {
            return Ok(());
        }
        let path = self.root.join(file);
        _ = std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir(&path));
        let Some(bytes) = bytes else { return Ok(()) };
        fs_err::create_dir_all(path.with_file_name(""))?;
        self.write(file, bytes)
    }

    pub(crate) fn write(&mut self, file: &Utf8Path, bytes: &[u8]) -> Result<()> {
        let message = format!("{file} is behind a link that leaves the workspace");
        ensure!(self.owns(file), Refusal::new(message, "leave it out of `covers`"));
        let path = self.root.join(file);
        self.kept.insert(file.into());
        self.kept.extend(path.canonicalize().ok().and_then(|real| {
            Some(real.strip_prefix(self.root.canonicalize().ok()?).ok()?.to_owned())
        }));
        if std::fs::read(&path).is_ok_and(|present| present == bytes) {
            return Ok(());
        }
        write_atomically(&path, bytes)
    }

    pub(crate) fn check_space(&self) -> Result<()> {
        check_space(self.root.as_ref())?;
        check_space(&std::env::temp_dir())
    }

    fn mirror(&self) -> Mirror<'_, impl Fn(&Path) -> bool> {
        let leave = |path: &Path| {
            let original = self.original.as_std_path().join(path);
            self.kept.contains(path)
                || is_left_out(path, &original, &self.original_target)
                // Without one, cargo would ask the registry again on every run.
                || path == Path::new("Cargo.lock") && !original.exists()
        };
        Mirror { from: self.original.as_ref(), to: self.root.as_ref(), leave }
    }

    /// A dependency by absolute path would lead back to the unmutated code.
    fn redirect_absolute_paths(&mut self, cargo: &Cargo) -> Result<()> {
        for manifest in neighbours::manifests(cargo) {
            let Ok(file) = manifest.strip_prefix(&self.original) else { continue };
            let Some(mut document) = neighbours::read_manifest(manifest.as_ref()) else { continue };
            let mut changed = false;
            neighbours::for_each_path(&mut document, &mut |path| {
                if let Ok(inside) = Utf8Path::new(path).strip_prefix(&self.original) {
                    (*path, changed) = (self.root.join(inside).into(), true);
                }
            });
            if changed {
                self.write(file, document.to_string().as_bytes())?;
            }
        }
        Ok(())
    }
}

/// The folders of the packages outside the workspace that it depends on by path.
pub fn path_dependencies(cargo: &Cargo) -> Vec<PathBuf> {
    neighbours::path_dependencies(cargo).into_iter().map(|found| found.folder).collect()
}

/// Builds and history are not sources. `inside` is `path` from the workspace's root.
fn is_left_out(inside: &Path, path: &Path, target: &Utf8Path) -> bool {
    ["target", ".git", "mutants.out", "mutants.out.old"]
        .iter()
        .any(|name| inside == Path::new(name))
        || path == target
        || inside.ends_with("target") && path.join("CACHEDIR.TAG").exists()
}
