//! What `std` alone can do, for systems other than Linux. There, nothing is confined or
//! watched, and only steps, time and output are limited.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use super::{Access, Usage, Watcher};

pub type Channel = io::Empty;

pub fn spawn(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}

pub fn spawn_brief(command: &mut Command) -> io::Result<Child> {
    spawn(command)
}

pub fn await_exit(_pid: u32, timeout: Duration) {
    std::thread::sleep(timeout / 4);
}

pub fn memory_file() -> io::Result<File> {
    tempfile::tempfile()
}

pub fn thread_id() -> u32 {
    0
}

pub fn path_of(_thread: u32, _file: &File) -> PathBuf {
    PathBuf::new()
}

pub fn inherit(_command: &mut Command, _file: &File) {}

pub fn channel(_timeout: Duration) -> io::Result<(Channel, Stdio)> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn exit_status(_raw: u32) -> ExitStatus {
    unreachable!("a status arrives through a channel, and there is none")
}

#[cfg(unix)]
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

pub fn free_space(_folder: &Path) -> Option<u64> {
    None
}

pub fn total_memory() -> u64 {
    u64::MAX
}

pub fn was_killed(_status: ExitStatus) -> bool {
    false
}

pub fn usage_of_tree(_leader: u32) -> Usage {
    Usage::default()
}

pub fn kill_group(_leader: u32) {}

pub fn kill_tree(_leader: u32) {}

pub fn kill_marked(_variable: &str) {}

pub fn blocked_threads(_pid: u32, _is_hermetic: bool) -> Option<()> {
    None
}

pub fn hermetic_filter() -> Option<Vec<u8>> {
    None
}

pub fn read_screen(_folders: &[&Path]) -> Vec<u8> {
    Vec::new()
}

pub struct SystemCall(pub [u8; 80]);

impl SystemCall {
    pub fn permit(&self, _own: &Path) -> Option<Vec<u8>> {
        None
    }

    pub fn is_a_timed_wait(&self) -> bool {
        false
    }

    pub fn access(&self) -> Option<Access> {
        None
    }

    pub fn end_caller(&self) {}
}

pub(crate) struct Listener;

impl Listener {
    pub(crate) fn serve(self, _watcher: &dyn Watcher) {}
}

pub fn can_confine() -> bool {
    false
}

pub fn confine_thread(_writable: &[PathBuf]) -> anyhow::Result<()> {
    Ok(())
}

pub(crate) fn listen_to_thread(_with_reads: bool) -> Option<Listener> {
    None
}
