//! Everything that depends on the operating system.

mod error;
pub mod files;
pub mod interrupt;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(
    target_os = "linux",
    expect(dead_code, unreachable_pub, reason = "compiled here so that it can't rot")
)]
mod portable;

use std::io;
use std::path::{Path, PathBuf};

pub use error::UserError;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;

/// What a process and its descendants hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub memory: u64,
    pub processes: usize,
    pub threads: u64,
}

/// What a process is about to do to a file, by its path without links.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux tells of them"))]
pub(crate) enum Change {
    Create(PathBuf),
    Modify(PathBuf),
    /// Its name is removed, given to another file, or joined by a second one.
    Remove(PathBuf),
}

/// Decides on the calls of confined processes.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux asks"))]
pub(crate) trait Watcher {
    /// Whether the call that makes these changes may go on.
    fn allows(&self, changes: &[Change]) -> bool;
    /// A process has asked for a seccomp listener of its own, which it won't get.
    fn saw_a_listener(&self);
}

impl Change {
    pub(crate) fn path(&self) -> &Path {
        let (Self::Create(path) | Self::Modify(path) | Self::Remove(path)) = self;
        path
    }
}

/// Has what it makes closed to other users.
pub(crate) fn for_its_owner<'b, 'p, 's>(
    builder: &'b mut tempfile::Builder<'p, 's>,
) -> &'b mut tempfile::Builder<'p, 's> {
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder
}

/// Without links. On Windows that would be a spelling which cargo doesn't take.
pub(crate) fn real_path(path: &Path) -> io::Result<PathBuf> {
    if cfg!(windows) { std::path::absolute(path) } else { path.canonicalize() }
}

/// Lets its owner empty a folder.
pub(crate) fn open_up(folder: &Path) {
    #[cfg(unix)]
    let _ = std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    #[cfg(not(unix))]
    let _ = folder;
}
