//! A copy of the workspace that may be changed. Nothing here writes anywhere else.
//!
//! It lies in a temporary folder and goes when the run ends, so that no secret stays behind and cargo
//! finds no configuration but the copy's. Only what is built from it is kept, under the target folder.

mod fingerprint;
mod git;
mod input;
pub mod instrumented;
mod layout;
mod lock;
mod mirror;
mod neighbours;
mod revision;
mod test_copy;
mod times;

use std::borrow::Borrow;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
pub use fingerprint::Fingerprint;
pub use input::{Input, Inputs, Reading, is_only_for_people};
use layout::Layout;
pub use lock::{Lock, tidy};
use mirror::Mirror;
pub use revision::Revision;
pub use test_copy::TestCopy;

use crate::cargo::{Cargo, Place, config};
use crate::os::UserError;
use crate::os::files::{check_space, write_atomically};
use crate::process::sandbox::WritePolicy;
use crate::process::{TempFolder, temporary};
use crate::source::Source;

const TIMES: &str = "times.json";
const LOCKFILE: &str = "Cargo.lock";

pub struct Scratch {
    /// The copy of the workspace's root.
    pub root: Utf8PathBuf,
    /// Where cargo is started.
    pub(crate) working_folder: Utf8PathBuf,
    original: Utf8PathBuf,
    /// The top of the user's working tree, or else the workspace's root.
    repository: PathBuf,
    /// It holds the whole copy.
    base: Utf8PathBuf,
    /// For the tests' temporary files.
    temporary: Utf8PathBuf,
    /// What is kept for the next run, if anything is built.
    builds: Option<Utf8PathBuf>,
    mirror: Mirror,
    /// The absolute paths that differ from the user's on purpose.
    kept: HashSet<PathBuf>,
    /// What each edited file held at first.
    unedited: BTreeMap<Utf8PathBuf, Vec<u8>>,
}

impl Scratch {
    /// Makes the copy of this name, or brings it up to date. A file that is as the last run left it
    /// gets the same time, so cargo keeps its builds.
    pub fn open(cargo: &Cargo, lock: &Lock, name: &str) -> Result<Self> {
        let mut scratch = Self::without_builds(cargo, lock.folder(), name)?;
        let builds = cargo.own_folder().join("builds").join(name);
        fs_err::create_dir_all(builds.join("target"))?;
        // Some tests look for their programs there. Windows may refuse the link.
        _ = mirror::make_link(builds.join("target").as_ref(), scratch.root.join("target").as_ref());
        if !scratch.original.join(LOCKFILE).exists() {
            // The last run's, so that cargo keeps its choices and needn't ask the registry.
            _ = std::fs::copy(builds.join(LOCKFILE), scratch.root.join(LOCKFILE));
        }
        times::restore(scratch.base.as_ref(), &builds.join(TIMES))?;
        scratch.builds = Some(builds);
        Ok(scratch)
    }

    fn without_builds(cargo: &Cargo, folder: &TempFolder, name: &str) -> Result<Self> {
        refuse_foreign_configuration(cargo, folder.path())?;
        // Cargo stops looking for an enclosing workspace at a folder named target/package.
        let base = folder.path().join(name).join("target/package");
        let original = cargo.metadata.workspace_root.clone();
        let layout = Layout::of(cargo, base.as_ref())?;
        let root = Utf8PathBuf::try_from(layout.copy_of(original.as_ref()))?;
        let working_folder = layout.working_folder(&cargo.folder).try_into()?;
        let configuration = config::Files::of_the_project(&cargo.folder)?;
        let configuration = Vec::from_iter(configuration.paths().map(|it| layout.copy_of(it)));
        let mut kept = HashSet::from_iter(layout.repositories.iter().map(|it| it.1.join(".git")));
        kept.insert(root.join("target").into());
        // Without one, cargo would ask the registry again for every build.
        if !original.join(LOCKFILE).exists() {
            kept.insert(root.join(LOCKFILE).into());
        }
        let mut scratch = Self {
            mirror: Mirror::new(base.clone().into(), layout.entries),
            temporary: folder.path().join("tmp"),
            builds: None,
            repository: git::repository_of(original.as_ref())
                .unwrap_or(original.as_ref())
                .to_owned(),
            unedited: BTreeMap::new(),
            root,
            working_folder,
            original,
            base,
            kept,
        };
        scratch.restore()?;
        for (repository, copy) in &layout.repositories {
            git::copy(repository, copy, scratch.root.join("target").as_ref())?;
        }
        let manifests = neighbours::manifests(cargo).into_iter();
        let manifests = manifests
            .filter_map(|it| Some(scratch.root.join(it.strip_prefix(&scratch.original).ok()?)));
        for file in Vec::from_iter(manifests.map(PathBuf::from).chain(configuration)) {
            scratch.redirect_absolute_paths(&file)?;
        }
        Ok(scratch)
    }

    pub fn place(&self) -> Place<'_> {
        Place { root: &self.root, folder: self.working_folder.as_ref() }
    }

    /// The target folder of its builds.
    pub fn target(&self) -> Utf8PathBuf {
        let linked = self.root.join("target");
        let real = self.builds.as_ref().filter(|_| !linked.is_symlink());
        real.map_or(linked, |builds| builds.join("target"))
    }

    /// For what runs in it, which may change `more` too.
    pub fn policy(&self, more: &[&Path]) -> Result<WritePolicy> {
        fs_err::create_dir_all(&self.temporary)?;
        let target = self.target();
        let own = [&[self.base.as_ref(), target.as_ref()], more].concat();
        Ok(WritePolicy::new(self.temporary.as_ref(), &own))
    }

    /// Undoes whatever tests have written.
    pub fn restore(&self) -> Result<()> {
        self.mirror.apply(&|path| self.kept.contains(path))
    }

    /// From now on, files that only the copy has are left in it.
    pub fn keep_new_files(&mut self) -> Result<()> {
        let new = self.mirror.extra_paths(&|path| self.kept.contains(path))?;
        self.kept.extend(new);
        Ok(())
    }

    pub fn read(&self, file: &Utf8Path) -> Result<Source> {
        Source::read(&self.root.join(file))
    }

    /// Before any edit of ours.
    pub(crate) fn original_bytes(&self, file: &Utf8Path) -> Result<Vec<u8>> {
        Ok(self
            .unedited
            .get(file)
            .cloned()
            .map_or_else(|| fs_err::read(self.root.join(file)), Ok)?)
    }

    /// Whether `file` is the copy's own, and not the user's behind a link.
    pub fn owns(&self, file: &Utf8Path) -> bool {
        let real = |path: &Utf8Path| path.canonicalize_utf8().ok();
        let folder = real(&self.root.join(file).with_file_name("."));
        folder.zip(real(&self.root)).is_some_and(|(folder, root)| folder.starts_with(root))
    }

    /// The plain path from the root of a file that the compiler names, if it is the copy's own.
    pub fn own_path(&self, named: &Utf8Path) -> Option<Utf8PathBuf> {
        let real = self.root.join(named).canonicalize_utf8().ok()?;
        let inside = real.strip_prefix(self.root.canonicalize_utf8().ok()?).ok()?;
        (!inside.starts_with("target")).then(|| inside.to_owned())
    }

    /// Makes `edits` the only sources that differ from the user's.
    pub fn edit(&mut self, edits: &BTreeMap<impl Borrow<Utf8Path> + Ord, String>) -> Result<()> {
        for (file, bytes) in self.unedited.clone() {
            if !edits.contains_key(file.as_path()) {
                self.write(&file, &bytes)?;
            }
        }
        edits.iter().try_for_each(|(file, text)| self.amend(file.borrow(), text))
    }

    /// Each source that has been edited, as it is now.
    pub fn edited(&self) -> Result<BTreeMap<Utf8PathBuf, String>> {
        let read =
            |file: &Utf8PathBuf| Ok((file.clone(), fs_err::read_to_string(self.root.join(file))?));
        self.unedited.keys().map(read).collect()
    }

    /// Changes one more source, until the next [`Scratch::edit`].
    pub fn amend(&mut self, file: &Utf8Path, text: &str) -> Result<()> {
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
        ensure!(self.owns(file), UserError::new(message, "leave it out of `covers`"));
        let path = self.root.join(file);
        self.kept.insert(crate::os::files::lexical(path.as_ref()));
        self.kept.extend(path.canonicalize());
        if std::fs::read(&path).is_ok_and(|present| present == bytes) {
            return Ok(());
        }
        write_atomically(&path, bytes)
    }

    pub fn check_space(&self) -> Result<()> {
        check_space(self.root.as_ref())?;
        check_space(self.target().as_ref())
    }

    /// A dependency by absolute path would lead back to the unmutated code.
    fn redirect_absolute_paths(&mut self, file: &Path) -> Result<()> {
        let Some(mut document) = neighbours::read_manifest(file) else { return Ok(()) };
        let mut changed = false;
        neighbours::for_each_path(&mut document, &mut |path| {
            if let Ok(inside) = Utf8Path::new(path).strip_prefix(&self.original) {
                (*path, changed) = (self.root.join(inside).into(), true);
            }
        });
        if changed && file.canonicalize()?.starts_with(self.base.canonicalize()?) {
            write_atomically(file.try_into()?, document.to_string().as_bytes())?;
            self.kept.insert(file.to_owned());
        }
        Ok(())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some(builds) = &self.builds {
            // Without them, the next run only builds more.
            _ = times::save(self.base.as_ref(), &builds.join(TIMES));
            if !self.original.join(LOCKFILE).exists()
                && let Ok(lockfile) = std::fs::read(self.root.join(LOCKFILE))
            {
                _ = write_atomically(&builds.join(LOCKFILE), &lockfile);
            }
        }
    }
}

/// Cargo would read it in the copy, and any user of the machine may have put it there.
fn refuse_foreign_configuration(cargo: &Cargo, folder: &Utf8Path) -> Result<()> {
    let own = config::Files::all(&cargo.folder)?;
    let above = config::Files::of_the_project(folder.as_ref())?;
    let foreign = above.paths().find(|file| own.paths().all(|own| own != *file));
    let Some(file) = foreign else { return Ok(()) };
    let message = format!("{} would apply to the copy of the workspace", file.display());
    Err(UserError::new(message, "remove it, or name another temporary folder in TMPDIR").into())
}

/// The folders of the packages outside the workspace that it depends on by path.
pub fn path_dependencies(cargo: &Cargo) -> Vec<PathBuf> {
    neighbours::path_dependencies(cargo).into_iter().map(|found| found.folder).collect()
}

/// Builds and history are not sources. `inside` is `path` from the workspace's root.
fn is_left_out(inside: &Path, path: &Path, target: &Utf8Path) -> bool {
    ["target", ".git", "mutants.out", "mutants.out.old"].map(Path::new).contains(&inside)
        || path == target
        || is_a_target_folder(path)
        || temporary::is_ours(path)
}

fn is_a_target_folder(path: &Path) -> bool {
    path.ends_with("target") && path.join("CACHEDIR.TAG").exists()
}
