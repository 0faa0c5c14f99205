//! The Rust files that a path or a glob names, without ever leaving the root.

use std::collections::HashMap;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use globset::GlobBuilder;
use impish_format::Problem;
use walkdir::{DirEntry, WalkDir};

use crate::project::Project;

pub(super) struct Files<'a> {
    project: &'a Project,
    matches: HashMap<String, Result<Vec<Utf8PathBuf>, Problem>>,
}

impl<'a> Files<'a> {
    pub(super) fn new(project: &'a Project) -> Self {
        Self { project, matches: HashMap::new() }
    }

    /// Absolute paths, at least one.
    pub(super) fn matching(&mut self, pattern: &str) -> Result<Vec<Utf8PathBuf>, Problem> {
        let search = || search(self.project, pattern);
        self.matches.entry(pattern.to_owned()).or_insert_with(search).clone()
    }
}

fn search(project: &Project, pattern: &str) -> Result<Vec<Utf8PathBuf>, Problem> {
    let root = &project.root;
    let real_root = root.canonicalize().unwrap_or_else(|_| root.into());
    let leaves = |path: &Path| path.canonicalize().is_ok_and(|real| !real.starts_with(&real_root));
    let is_literal = |part: &&str| !part.contains(['*', '?', '[', '{']);
    let start = root.join(pattern.split('/').take_while(is_literal).collect::<Utf8PathBuf>());
    if leaves(start.as_ref()) {
        return Err(Problem::new("leaves the root through a link", "cover files inside the root"));
    } else if root.join(pattern).is_dir() {
        return Err(Problem::new("is a folder", format!("write {pattern}/**/*.rs")));
    }
    let glob = GlobBuilder::new(pattern).literal_separator(true).build().map_err(|error| {
        Problem::new(format!("is not a glob: {}", error.kind()), "write one such as src/**/*.rs")
    })?;
    let glob = glob.compile_matcher();
    let is_source = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_built = entry.path() == project.cargo.metadata.target_directory;
        entry.depth() == 0
            || !(is_hidden || is_built || entry.path_is_symlink() && leaves(entry.path()))
    };
    let walk = WalkDir::new(&start).follow_links(true).into_iter().filter_entry(is_source);
    let files = walk.flatten().filter(|entry| entry.file_type().is_file());
    let is_match = |path: &Utf8Path| path.extension() == Some("rs") && glob.is_match(path);
    let found: Vec<_> = files
        .filter_map(|entry| Utf8PathBuf::try_from(entry.into_path()).ok())
        .filter(|path| path.strip_prefix(root).is_ok_and(is_match))
        .collect();
    if found.is_empty() {
        let help = "name a Rust file by its path from the folder that holds contract/";
        return Err(Problem::new("matches nothing", help));
    }
    Ok(found)
}
