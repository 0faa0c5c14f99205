//! Finds the Contract of the package being compiled, and holds tags against it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

use impish_format::{CONTRACT_FOLDER, Readme, Tag, TagError};

// One compilation can hold thousands of tags, and an editor keeps the macro loaded for days.
thread_local! {
    static WORKSPACES: RefCell<HashMap<PathBuf, Option<PathBuf>>> = RefCell::default();
    static READMES: RefCell<HashMap<PathBuf, (Option<SystemTime>, Readme)>> = RefCell::default();
}

/// The folder that holds `contract/`. A package that was published without one has none.
pub(crate) fn root() -> Option<PathBuf> {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?);
    let root = package.ancestors().find(|folder| {
        let contract = folder.join(CONTRACT_FOLDER);
        contract.is_dir() && !contract.join("Cargo.toml").exists()
    })?;
    (root == package || root.starts_with(workspace_of(&package)?)).then(|| root.to_owned())
}

/// Holds one tag against its README. A README that is read anew is added to `read`.
pub(crate) fn admit(
    root: Option<&Path>,
    text: &str,
    read: &mut Vec<PathBuf>,
) -> Result<(), TagError> {
    let tag: Tag = text.parse()?;
    let Some(root) = root else { return Ok(()) };
    let path = root.join(tag.primitive.readme_path());
    let missing = |_| TagError::NoPrimitive(tag.clone());
    let modified = fs::metadata(&path).map_err(missing)?.modified().ok();
    READMES.with_borrow_mut(|readmes| {
        if readmes.get(&path).is_none_or(|(seen, _)| *seen != modified) {
            let readme = Readme::parse(&fs::read(&path).map_err(missing)?);
            readmes.insert(path.clone(), (modified, readme));
            read.push(path.clone());
        }
        readmes[&path].1.admits(&tag)
    })
}

/// Only cargo knows all the rules of membership, so it is asked.
fn workspace_of(package: &Path) -> Option<PathBuf> {
    let ask_cargo = |package: &PathBuf| {
        let output = Command::new(env::var_os("CARGO")?)
            .args(["locate-project", "--workspace", "--message-format=plain", "--manifest-path"])
            .arg(package.join("Cargo.toml"))
            .output()
            .ok()?;
        let manifest = String::from_utf8(output.stdout).ok()?;
        Some(Path::new(manifest.trim_end()).parent()?.to_owned())
    };
    WORKSPACES.with_borrow_mut(|known| {
        known.entry(package.to_owned()).or_insert_with_key(ask_cargo).clone()
    })
}
