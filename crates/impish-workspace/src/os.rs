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
pub(crate) enum Change {
    Create(PathBuf),
    Modify(PathBuf),
    /// Its name is removed, given to another file, or joined by a second one.
    Remove(PathBuf),
}

/// What a process is about to learn from outside itself. The paths are absolute, and as it names them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Opened(PathBuf),
    /// It asks about the file, or starts it.
    Examined(PathBuf),
    /// It connects to another process.
    Connected,
    /// It may read any file.
    Unknown,
}

/// Decides on the calls of confined processes.
pub(crate) trait Watcher {
    /// Whether the call that makes these changes may go on.
    fn allows(&self, changes: &[Change]) -> bool;
    fn saw_an_access(&self, access: Access);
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

/// What its owner may do with a file. The rest differs with each machine's `umask`.
pub(crate) fn owners_rights(file: &std::fs::Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(file) & 0o700;
    #[cfg(not(unix))]
    return u32::from(file.permissions().readonly());
}
