//! A seccomp filter that halts a test, and the programs that it starts, just before they touch
//! anything that others may see. The engine then lets the call go on, or ends the test.
//!
//! A test that passes under it can't collide with another, so its failures need no second look.
//! It tells tests apart; it is no defence against hostile code.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long};

use super::linux::signal;
use Place::{At, Open, Plain};

/// Which of a call's arguments name a file that it changes.
#[derive(Clone, Copy)]
enum Place {
    Plain(usize),
    Open(usize),
    /// A folder's descriptor, and after it a path.
    At(usize),
}

/// A call with no place is never let through. Sleeping is one: a busy machine can fail a test
/// that waits.
const WATCHED: &[(c_long, &[Place])] = &[
    (libc::SYS_clock_nanosleep, &[]),
    (libc::SYS_fchmod, &[Open(0)]),
    (libc::SYS_fchmodat, &[At(0)]),
    (libc::SYS_flock, &[Open(0)]),
    (libc::SYS_io_uring_setup, &[]),
    (libc::SYS_linkat, &[At(0), At(2)]),
    (libc::SYS_mkdirat, &[At(0)]),
    (libc::SYS_mknodat, &[]),
    (libc::SYS_mq_open, &[]),
    (libc::SYS_nanosleep, &[]),
    (libc::SYS_openat, &[At(0)]),
    (libc::SYS_openat2, &[]),
    (libc::SYS_renameat2, &[At(0), At(2)]),
    (libc::SYS_setsid, &[]),
    (libc::SYS_socket, &[]),
    (libc::SYS_symlinkat, &[At(1)]),
    (libc::SYS_truncate, &[Plain(0)]),
    (libc::SYS_unlinkat, &[At(0)]),
    (libc::SYS_utimensat, &[]),
];

#[cfg(target_arch = "x86_64")]
const WATCHED_HERE: Option<&[(c_long, &[Place])]> = Some(&[
    (libc::SYS_chmod, &[Plain(0)]),
    (libc::SYS_creat, &[Plain(0)]),
    (libc::SYS_link, &[Plain(0), Plain(1)]),
    (libc::SYS_mkdir, &[Plain(0)]),
    (libc::SYS_mknod, &[]),
    (libc::SYS_msgget, &[]),
    (libc::SYS_open, &[Plain(0)]),
    (libc::SYS_rename, &[Plain(0), Plain(1)]),
    (libc::SYS_renameat, &[At(0), At(2)]),
    (libc::SYS_rmdir, &[Plain(0)]),
    (libc::SYS_semget, &[]),
    (libc::SYS_shmget, &[]),
    (libc::SYS_symlink, &[Plain(1)]),
    (libc::SYS_unlink, &[Plain(0)]),
]);
#[cfg(target_arch = "aarch64")]
const WATCHED_HERE: Option<&[(c_long, &[Place])]> = {
    const RENAMEAT: c_long = 38;
    Some(&[
        (libc::SYS_msgget, &[]),
        (RENAMEAT, &[At(0), At(2)]),
        (libc::SYS_semget, &[]),
        (libc::SYS_shmget, &[]),
    ])
};
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
const WATCHED_HERE: Option<&[(c_long, &[Place])]> = None;

/// The number of the call that installs a filter, and then the filter's instructions. `None`
/// where we don't know this processor's system calls.
pub(crate) fn seal() -> Option<Vec<u8>> {
    const CALL_NUMBER: u32 = 0;
    const THIRD_ARGUMENT: u32 = 32;
    const ASK_THE_LISTENER: u32 = 0x7fc0_0000;
    let instruction = |code: u32, skip_if_false: u8, operand: u32| {
        [&(code as u16).to_ne_bytes()[..], &[0, skip_if_false], &operand.to_ne_bytes()].concat()
    };
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, 0, offset);
    let halt = instruction(BPF_RET | BPF_K, 0, ASK_THE_LISTENER);
    let mut filter = vec![libc::SYS_seccomp.to_ne_bytes().to_vec(), load(CALL_NUMBER)];
    let watched = WATCHED.iter().chain(WATCHED_HERE?);
    for &(call, _) in watched.filter(|(call, _)| *call != libc::SYS_openat) {
        filter.extend([instruction(BPF_JMP | BPF_JEQ | BPF_K, 1, call as u32), halt.clone()]);
    }
    let writing = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
    filter.extend([
        instruction(BPF_JMP | BPF_JEQ | BPF_K, 3, libc::SYS_openat as u32),
        load(THIRD_ARGUMENT),
        instruction(BPF_JMP | BPF_JSET | BPF_K, 1, writing.cast_unsigned()),
        halt,
        instruction(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ]);
    Some(filter.concat())
}

/// A call that the filter has halted, as the kernel's `seccomp_notif`.
pub(crate) struct Halted(pub(crate) [u8; 80]);

impl Halted {
    /// The `seccomp_notif_resp` that lets it go on, if it changes nothing outside `own`.
    pub(crate) fn permit(&self, own: &Path) -> Option<Vec<u8>> {
        const CONTINUE: u32 = 1;
        let call = c_long::from(i32::from_ne_bytes(self.field(16)));
        let (_, places) = WATCHED.iter().chain(WATCHED_HERE?).find(|(known, _)| *known == call)?;
        // The crate's own binary opens the switch, which is a memory file.
        let private = [own, "/dev/null".as_ref(), "/memfd:impish (deleted)".as_ref()];
        let is_private = |&place: &Place| {
            self.file(place).is_some_and(|file| private.iter().any(|path| file.starts_with(path)))
        };
        (!places.is_empty() && places.iter().all(is_private))
            .then(|| [&self.0[..8], &[0; 12], &CONTINUE.to_ne_bytes()].concat())
    }

    pub(crate) fn end_caller(&self) {
        signal(self.caller(), libc::SIGKILL);
    }

    /// Its real path, or that of the nearest folder above it that exists.
    fn file(&self, place: Place) -> Option<PathBuf> {
        let process = PathBuf::from(format!("/proc/{}", self.caller()));
        let open = |index| match self.argument(index) as i32 {
            libc::AT_FDCWD => process.join("cwd"),
            descriptor => process.join(format!("fd/{descriptor}")),
        };
        let text = |index| {
            let mut bytes = [0; libc::PATH_MAX as usize];
            let memory = File::open(process.join("mem")).ok()?;
            let len = memory.read_at(&mut bytes, self.argument(index)).ok()?;
            let text = CStr::from_bytes_until_nul(&bytes[..len]).ok()?;
            Some(OsStr::from_bytes(text.to_bytes()).to_owned())
        };
        let path = match place {
            Plain(index) => process.join("cwd").join(text(index)?),
            Open(index) => open(index),
            At(index) => open(index).join(text(index + 1)?),
        };
        let found = path.ancestors().find(|path| path.symlink_metadata().is_ok())?;
        found.canonicalize().or_else(|_| found.read_link()).ok()
    }

    fn caller(&self) -> i32 {
        i32::from_ne_bytes(self.field(8))
    }

    fn argument(&self, index: usize) -> u64 {
        u64::from_ne_bytes(self.field(32 + 8 * index))
    }

    fn field<const BYTES: usize>(&self, offset: usize) -> [u8; BYTES] {
        std::array::from_fn(|byte| self.0[offset + byte])
    }
}
