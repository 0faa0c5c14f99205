//! Where changed code may write.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::os::Change;

const DEVICES: [&str; 8] = [
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
];

/// Its clones share what is learnt. All paths are without links.
#[derive(Clone, Debug)]
pub struct WritePolicy {
    temporary: PathBuf,
    /// With all that they hold.
    own: Vec<PathBuf>,
    allowed: Arc<Mutex<AllowedWrites>>,
}

#[derive(Debug, Default)]
struct AllowedWrites {
    /// What was there before, and the unchanged code has modified or removed.
    changed: HashSet<PathBuf>,
    /// Where it has created something, whose name may differ each time.
    open_folders: HashSet<PathBuf>,
    /// What any run has created there, with all that it holds.
    created: HashSet<PathBuf>,
    /// The files and whole folders that the kernel has to allow for all that.
    writable: BTreeSet<PathBuf>,
    refused: BTreeSet<PathBuf>,
}

impl WritePolicy {
    pub(crate) fn new(temporary: &Path, folders: &[&Path]) -> Self {
        let all = folders.iter().copied().chain([temporary]).chain(DEVICES.map(Path::new));
        let own = all.filter_map(|path| path.canonicalize().ok()).collect();
        Self { temporary: temporary.to_owned(), own, allowed: Arc::default() }
    }

    /// With one more folder.
    pub fn widened(&self, folder: Option<&Path>) -> Self {
        let mut wider = self.clone();
        wider.own.extend(folder.and_then(|folder| folder.canonicalize().ok()));
        wider
    }

    /// A folder for files that pass between us and the confined code.
    pub fn temporary_folder(&self) -> &Path {
        &self.temporary
    }

    /// Every file that changed code has tried to change in vain.
    pub fn refused(&self) -> BTreeSet<PathBuf> {
        self.allowed().refused.clone()
    }

    pub(super) fn writable(&self) -> Vec<PathBuf> {
        self.own.iter().chain(&self.allowed().writable).cloned().collect()
    }

    /// The unchanged code makes this change.
    pub(super) fn learn(&self, change: &Change) {
        let (path, mut allowed) = (change.path(), self.allowed());
        if self.is_own(path) || allowed.has_created(path) {
            return;
        }
        let folder = path.parent().unwrap_or(path);
        if let Change::Create(_) = change {
            allowed.open_folders.insert(folder.to_owned());
            allowed.created.insert(path.to_owned());
        } else {
            allowed.changed.insert(path.to_owned());
        }
        let needed = if let Change::Modify(_) = change { path } else { folder };
        allowed.writable.insert(needed.to_owned());
    }

    /// Whether changed code may make this change.
    pub(super) fn admit(&self, change: &Change) -> bool {
        let (path, mut allowed) = (change.path(), self.allowed());
        if self.is_own(path) || allowed.has_created(path) || allowed.changed.contains(path) {
            return true;
        }
        let is_new_in_an_open_folder = matches!(change, Change::Create(_))
            && path.parent().is_some_and(|folder| allowed.open_folders.contains(folder));
        if is_new_in_an_open_folder {
            allowed.created.insert(path.to_owned());
        } else {
            allowed.refused.insert(path.to_owned());
        }
        is_new_in_an_open_folder
    }

    fn is_own(&self, path: &Path) -> bool {
        self.own.iter().any(|folder| path.starts_with(folder))
    }

    fn allowed(&self) -> MutexGuard<'_, AllowedWrites> {
        self.allowed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl AllowedWrites {
    fn has_created(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.created.contains(path))
    }
}

#[cfg(test)]
mod tests {
    use Change::{Create, Modify, Remove};

    use super::*;

    #[test]
    fn a_folder_that_the_tests_write_to_keeps_its_other_files_safe() {
        let policy = WritePolicy::new("/no/temporary".as_ref(), &[]);
        policy.learn(&Create("/data/log-1".into()));
        policy.learn(&Modify("/state/count".into()));
        let admits = |change: fn(PathBuf) -> Change, path: &str| policy.admit(&change(path.into()));
        assert!(admits(Create, "/data/log-2") && admits(Remove, "/data/log-2"));
        assert!(admits(Create, "/data/log-1/inner") && admits(Modify, "/state/count"));
        assert!(!admits(Modify, "/data/real") && !admits(Remove, "/data"));
        assert!(!admits(Create, "/data/older/new") && !admits(Create, "/state/new"));
        assert_eq!(policy.refused().len(), 4);
    }
}
