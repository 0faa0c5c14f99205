//! What `std` alone can do, for systems other than Linux. There, every mutant gets its own build,
//! and the clock is the only limit.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use super::{Usage, Watcher};

pub(crate) const CAN_SWITCH: bool = false;

pub(crate) type Channel = io::Empty;

pub(crate) fn spawn(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}

pub(crate) fn spawn_brief(command: &mut Command) -> io::Result<Child> {
    spawn(command)
}

pub(crate) fn await_exit(_pid: u32, timeout: Duration) {
    std::thread::sleep(timeout / 4);
}

pub(crate) fn memory_file() -> io::Result<File> {
    tempfile::tempfile()
}

pub(crate) fn thread_id() -> u32 {
    0
}

pub(crate) fn path_of(_thread: u32, _file: &File) -> PathBuf {
    PathBuf::new()
}

pub(crate) fn inherit(_command: &mut Command, _file: &File) {}

pub(crate) fn channel(_timeout: Duration) -> io::Result<(Channel, Stdio)> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn exit_status(_raw: u32) -> ExitStatus {
    unreachable!("a status arrives through a channel, and there is none")
}

#[cfg(unix)]
pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    if link.with_file_name(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

pub(crate) fn free_space(_folder: &Path) -> Option<u64> {
    None
}

pub(crate) fn total_memory() -> u64 {
    u64::MAX
}

pub(crate) fn was_killed(_status: ExitStatus) -> bool {
    false
}

pub(crate) fn usage_of_family(_leader: u32) -> Usage {
    Usage::default()
}

pub(crate) fn kill_group(_leader: u32) {}

pub(crate) fn kill_family(_leader: u32) {}

pub(crate) fn kill_marked(_variable: &str) {}

pub(crate) fn stall_of(_pid: u32, _is_sealed: bool) -> Option<()> {
    None
}

pub(crate) fn seal() -> Option<Vec<u8>> {
    None
}

pub(crate) struct Halted(pub(crate) [u8; 80]);

impl Halted {
    pub(crate) fn permit(&self, _own: &Path) -> Option<Vec<u8>> {
        None
    }

    pub(crate) fn is_a_timed_wait(&self) -> bool {
        false
    }

    pub(crate) fn end_caller(&self) {}
}

pub(crate) struct Listener;

impl Listener {
    pub(crate) fn serve(self, _watcher: &dyn Watcher) {}
}

pub(crate) fn can_confine() -> bool {
    false
}

pub(crate) fn confine_thread(_writable: &[PathBuf]) -> anyhow::Result<()> {
    Ok(())
}

pub(crate) fn listen_to_thread() -> Option<Listener> {
    None
}
