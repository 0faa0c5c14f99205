//! Processes and files on Linux.

#![expect(unsafe_code, reason = "system calls that std doesn't wrap")]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

/// Our end of a conversation with a child.
pub type Channel = UnixStream;

/// Starts a process in a group of its own. It ends when the calling thread does, and dumps no core.
pub(crate) fn spawn(command: &mut Command) -> io::Result<Child> {
    let prepare = || {
        // A limit of 1 also stops cores that are piped to a crash reporter, which 0 doesn't.
        let no_core = libc::rlimit { rlim_cur: 1, rlim_max: 1 };
        // SAFETY: plain system calls with valid arguments.
        unsafe {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            libc::setrlimit(libc::RLIMIT_CORE, &no_core);
        }
        Ok(())
    };
    // SAFETY: `prepare` neither allocates nor locks.
    unsafe { command.process_group(0).pre_exec(prepare) }.spawn()
}

/// The same, for a program that ends by itself. With no code to run in the child, there is no `fork`,
/// whose cost grows with our own memory.
pub(crate) fn spawn_brief(command: &mut Command) -> io::Result<Child> {
    let child = command.process_group(0).spawn()?;
    let no_core = libc::rlimit { rlim_cur: 1, rlim_max: 1 };
    // SAFETY: a valid limit, and no place for the old one.
    unsafe {
        libc::prlimit(child.id() as libc::pid_t, libc::RLIMIT_CORE, &no_core, std::ptr::null_mut())
    };
    Ok(child)
}

/// Returns when the child `pid` has ended, or after `timeout` at the latest.
pub fn await_exit(pid: u32, timeout: Duration) {
    // SAFETY: the call takes no pointer.
    let fd = unsafe { libc::syscall(libc::SYS_pidfd_open, pid, 0) } as libc::c_int;
    if fd < 0 {
        return std::thread::sleep(timeout / 4);
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    let process = unsafe { OwnedFd::from_raw_fd(fd) };
    let mut ended = libc::pollfd { fd: process.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: one valid `pollfd`.
    unsafe { libc::poll(&mut ended, 1, timeout.as_millis() as libc::c_int) };
}

/// A file with no name, which a full disk can't cut short.
pub fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string.
    let fd = unsafe { libc::memfd_create(c"impish".as_ptr(), libc::MFD_CLOEXEC) };
    if fd < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    Ok(unsafe { File::from_raw_fd(fd) })
}

pub fn thread_id() -> u32 {
    // SAFETY: the call takes no argument.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// A path by which the processes that one of our threads has started can open one of our files.
pub fn path_of(thread: u32, file: &File) -> PathBuf {
    format!("/proc/{thread}/fd/{}", file.as_raw_fd()).into()
}

/// Keeps the file open in the child, under the same number. It has to be open when that is started.
pub fn inherit(command: &mut Command, file: &File) {
    let fd = file.as_raw_fd();
    let keep_open = move || {
        // SAFETY: the call takes no pointer.
        unsafe { libc::fcntl(fd, libc::F_SETFD, 0) };
        Ok(())
    };
    // SAFETY: `keep_open` neither allocates nor locks.
    unsafe { command.pre_exec(keep_open) };
}

/// A channel whose reads give up after `timeout`, and its other end as a child's input.
pub fn channel(timeout: Duration) -> io::Result<(Channel, Stdio)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_read_timeout(Some(timeout))?;
    Ok((ours, OwnedFd::from(theirs).into()))
}

/// The status that `waitpid` reported as `raw`.
pub fn exit_status(raw: u32) -> ExitStatus {
    ExitStatus::from_raw(raw.cast_signed())
}

pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    fs_err::os::unix::fs::symlink(target, link)
}

/// The bytes that can still be written to the disk that holds `folder`.
pub(crate) fn free_space(folder: &Path) -> Option<u64> {
    let folder = File::open(folder).ok()?;
    let mut disk = std::mem::MaybeUninit::<libc::statvfs>::uninit();
    // SAFETY: `disk` is written in full when the call succeeds.
    let disk = unsafe {
        (libc::fstatvfs(folder.as_raw_fd(), disk.as_mut_ptr()) == 0).then(|| disk.assume_init())
    }?;
    #[allow(clippy::unnecessary_cast, reason = "the fields are narrower on some targets")]
    (disk.f_blocks > 0).then(|| disk.f_bavail as u64 * disk.f_frsize as u64)
}

/// Sends a signal to a process, or to a group when `pid` is negative. It may be gone already.
pub(super) fn signal(pid: i32, signal: libc::c_int) {
    // 0 would be our own group, and -1 everyone.
    if pid.unsigned_abs() > 1 {
        // SAFETY: the call takes no pointer.
        unsafe { libc::kill(pid, signal) };
    }
}

pub fn total_memory() -> u64 {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 }.saturating_mul(page_size())
}

/// Whether the kernel ended the process, as it does when memory runs out.
pub fn was_killed(status: ExitStatus) -> bool {
    status.signal() == Some(libc::SIGKILL)
}

pub(super) fn page_size() -> u64 {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// Fills `bytes` from another process, as far as its memory goes. Returns how far that is.
pub(super) fn read_memory(pid: i32, address: u64, bytes: &mut [u8]) -> Option<usize> {
    let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    let theirs = libc::iovec { iov_base: address as *mut _, iov_len: bytes.len() };
    // SAFETY: `ours` is a buffer of that length, and the kernel checks `theirs`.
    let len = unsafe { libc::process_vm_readv(pid, &ours, 1, &theirs, 1, 0) };
    // Some containers forbid that call.
    usize::try_from(len)
        .ok()
        .or_else(|| File::open(format!("/proc/{pid}/mem")).ok()?.read_at(bytes, address).ok())
}
