//! What a copy of the workspace holds, and where. Nothing in it leads back to the user's files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::mirror::{Entry, walk};
use super::{git, is_a_target_folder, is_left_out, neighbours};
use crate::cargo::{Cargo, config};
use crate::os::files::lexical;
use crate::os::{self, interrupt};

/// Past either of these, what the build isn't known to need is not copied.
const MAX_OPTIONAL_FILES: usize = 20_000;
const MAX_OPTIONAL_BYTES: u64 = 512 << 20;

pub(super) struct Layout {
    pub(super) entries: BTreeMap<PathBuf, Entry>,
    /// Each working tree that gets a repository of its own, and its copy.
    pub(super) repositories: Vec<(PathBuf, PathBuf)>,
    /// The nearest folder that holds everything that is found by a relative path.
    top: PathBuf,
    base: PathBuf,
    trees: Vec<Tree>,
}

/// A file or folder that is copied with all that it holds.
#[derive(Clone)]
struct Tree {
    from: PathBuf,
    /// The same without links.
    real: PathBuf,
    to: PathBuf,
}

impl Layout {
    /// For a copy under `base`: the workspace, its repository, and what cargo finds by a relative path.
    pub(super) fn of(cargo: &Cargo, base: &Path) -> Result<Self> {
        let workspace = cargo.metadata.workspace_root.as_std_path();
        let repository = git::repository_of(workspace);
        let mut needed = neighbours::relative_dependencies(cargo);
        needed.extend([workspace].into_iter().chain(repository).map(Path::to_owned));
        let configuration = config::Files::of_the_project(&cargo.folder)?;
        needed.extend(configuration.paths().map(Path::to_owned));
        let mut optional = configuration.named_paths();
        optional.retain(|path| !workspace.starts_with(path));
        let holds_all = |folder: &&Path| needed.union(&optional).all(|it| it.starts_with(folder));
        let top = workspace.ancestors().find(holds_all).unwrap_or(workspace);
        optional.extend(named_neighbours(cargo, repository.unwrap_or(workspace), top));
        let all = Vec::from_iter(needed.union(&optional).cloned());
        let mut layout = Self {
            entries: BTreeMap::new(),
            repositories: Vec::new(),
            top: top.to_owned(),
            base: base.to_owned(),
            trees: Vec::new(),
        };
        for path in &all {
            if !layout.holds(path) {
                layout.add_tree(path, layout.copy_of(path), !needed.contains(path));
            }
        }
        let too_large = too_large_around(cargo, repository, &needed);
        // A link may add a tree.
        let mut next = 0;
        while let Some(tree) = layout.trees.get(next).cloned() {
            layout.fill(cargo, &tree, &too_large)?;
            next += 1;
        }
        for folder in &too_large {
            layout.add_read_only(folder, layout.copy_of(folder));
        }
        Ok(layout)
    }

    pub(super) fn copy_of(&self, path: &Path) -> PathBuf {
        let inside =
            path.strip_prefix(&self.top).unwrap_or(path.file_name().unwrap_or_default().as_ref());
        let copy = self.base.join(self.top.file_name().unwrap_or("root".as_ref())).join(inside);
        copy.components().collect()
    }

    /// Where cargo finds the same configuration as it does in `folder`.
    pub(super) fn working_folder(&self, folder: &Path) -> PathBuf {
        let copies = folder.ancestors().filter(|it| it.starts_with(&self.top));
        let mut copies = copies.map(|folder| self.copy_of(folder));
        copies
            .find(|it| matches!(self.entries.get(it), Some(Entry::Folder)))
            .unwrap_or(self.base.clone())
    }

    fn holds(&self, path: &Path) -> bool {
        self.trees.iter().any(|tree| path.starts_with(&tree.from))
    }

    fn add_tree(&mut self, from: &Path, to: PathBuf, is_optional: bool) {
        let folders = to.ancestors().skip(1).take_while(|folder| *folder != self.base);
        self.entries.extend(folders.map(|folder| (folder.to_owned(), Entry::Folder)));
        if is_optional && is_too_large(from) {
            return self.add_read_only(from, to);
        }
        let real = from.canonicalize().unwrap_or_else(|_| from.to_owned());
        self.trees.push(Tree { from: from.to_owned(), real, to });
    }

    /// Only the sandbox makes such a link safe.
    fn add_read_only(&mut self, from: &Path, to: PathBuf) {
        if os::can_confine() {
            self.entries.insert(to, Entry::Link(from.to_owned()));
        }
    }

    fn fill(&mut self, cargo: &Cargo, tree: &Tree, too_large: &BTreeSet<PathBuf>) -> Result<()> {
        if !tree.from.is_dir() {
            self.entries.insert(tree.to.clone(), Entry::File(tree.from.clone()));
            return Ok(());
        }
        let workspace = &cargo.metadata.workspace_root;
        let leave = |path: &Path| {
            let inside = path.strip_prefix(workspace).or(path.strip_prefix(&tree.from));
            too_large.contains(path)
                || is_left_out(inside.unwrap_or(path), path, &cargo.metadata.target_directory)
        };
        self.entries.insert(tree.to.clone(), Entry::Folder);
        if git::is_a_working_tree(&tree.from) {
            self.repositories.push((tree.from.clone(), tree.to.clone()));
        }
        for entry in walk(&tree.from, leave) {
            interrupt::check()?;
            let entry = entry?;
            let (path, kind) = (entry.path(), entry.file_type());
            let copy = tree.to.join(path.strip_prefix(&tree.from)?);
            let folder = path.parent().unwrap_or(path);
            if kind.is_dir() {
                self.entries.insert(copy, Entry::Folder);
            } else if path.ends_with(".git") && git::is_a_working_tree(folder) {
                // In a submodule or a linked worktree, it names a folder of the user's.
                self.repositories.push((folder.to_owned(), copy.with_file_name("")));
            } else if kind.is_symlink() {
                let target = self.link_target(path, &copy)?;
                self.entries.insert(copy, Entry::Link(target));
            } else if kind.is_file() {
                self.entries.insert(copy, Entry::File(path.to_owned()));
            }
        }
        Ok(())
    }

    /// A link leads to the copy of its target, which is made if need be.
    fn link_target(&mut self, link: &Path, copy: &Path) -> Result<PathBuf> {
        let written = fs_err::read_link(link)?;
        let folder = fs_err::canonicalize(link.parent().unwrap_or(link))?;
        let next = lexical(&folder.join(&written));
        let real = link.canonicalize().unwrap_or_else(|_| next.clone());
        if real.exists() && !real.is_file() && !real.is_dir() {
            return Ok(real);
        }
        let is_right_as_written = written.is_relative()
            && self.copy_of_real(&next) == Some(lexical(&copy.with_file_name(&written)));
        if is_right_as_written {
            return Ok(written);
        } else if let Some(known) = self.copy_of_real(&real) {
            return Ok(known);
        }
        let name = blake3::hash(real.as_os_str().as_encoded_bytes()).to_hex();
        let place = self.base.join(".linked").join(&name[..16]);
        let place = place.join(real.file_name().unwrap_or("root".as_ref()));
        if !self.entries.contains_key(&place) {
            self.add_tree(&real, place.clone(), true);
        }
        Ok(place)
    }

    fn copy_of_real(&self, path: &Path) -> Option<PathBuf> {
        let inside = |tree: &Tree| Some(tree.to.join(path.strip_prefix(&tree.real).ok()?));
        self.trees.iter().find_map(inside).map(|copy| copy.components().collect())
    }
}

/// The folders in the rest of the repository that are too large to copy, and not known to be needed.
fn too_large_around(
    cargo: &Cargo,
    repository: Option<&Path>,
    needed: &BTreeSet<PathBuf>,
) -> BTreeSet<PathBuf> {
    let (workspace, target) = (&cargo.metadata.workspace_root, &cargo.metadata.target_directory);
    let mut open = Vec::from_iter(repository.map(Path::to_owned));
    let mut found = BTreeSet::new();
    while let Some(folder) = open.pop() {
        if folder.starts_with(workspace)
            || folder.ends_with(".git")
            || is_left_out(Path::new(""), &folder, target)
        {
            continue;
        } else if needed.iter().any(|path| path.starts_with(&folder) && *path != folder) {
            let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
            let folders = entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
            open.extend(folders.map(|entry| entry.path()));
        } else if !needed.contains(&folder) && is_too_large(&folder) {
            found.insert(folder);
        }
    }
    found
}

/// Of what lies around `project`, up to `top`, that which its code names after a `../`.
fn named_neighbours(cargo: &Cargo, project: &Path, top: &Path) -> BTreeSet<PathBuf> {
    let around = Vec::from_iter(project.ancestors().skip(1).take_while(|it| it.starts_with(top)));
    let workspace = &cargo.metadata.workspace_root;
    let mut found = BTreeSet::new();
    if around.is_empty() {
        return found;
    }
    let leave = |path: &Path| {
        let inside = path.strip_prefix(workspace).unwrap_or(path);
        is_left_out(inside, path, &cargo.metadata.target_directory)
    };
    let files = walk(workspace.as_ref(), leave).flatten();
    for file in files.filter(|it| it.path().extension().is_some_and(|ending| ending == "rs")) {
        let text = std::fs::read_to_string(file.path()).unwrap_or_default();
        let names =
            text.split("../").skip(1).filter_map(|rest| rest.split(['/', '"', '\n']).next());
        for name in names.filter(|name| !["", ".", ".."].contains(name)) {
            found.extend(around.iter().map(|folder| folder.join(name)));
        }
    }
    found.retain(|path| path.exists() && !project.starts_with(path));
    found
}

fn is_too_large(path: &Path) -> bool {
    let mut bytes = 0;
    let entries = walkdir::WalkDir::new(path).into_iter();
    for (count, entry) in
        entries.filter_entry(|it| !is_a_target_folder(it.path())).flatten().enumerate()
    {
        bytes += entry.metadata().map_or(0, |found| found.len());
        if count > MAX_OPTIONAL_FILES || bytes > MAX_OPTIONAL_BYTES {
            return true;
        }
    }
    false
}
