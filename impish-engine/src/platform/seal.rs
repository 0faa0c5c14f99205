//! A seccomp filter that ends a test just before it touches anything that others can see.
//!
//! A test that passes under it can't collide with another, so its failures need no second look.
//! It tells tests apart; it is no defence against hostile code.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long};

/// Sleeping counts too: a test that waits is one that a busy machine can fail.
const SHARED: &[c_long] = &[
    libc::SYS_clock_nanosleep,
    libc::SYS_execve,
    libc::SYS_execveat,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_flock,
    libc::SYS_io_uring_setup,
    libc::SYS_linkat,
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_mq_open,
    libc::SYS_nanosleep,
    libc::SYS_openat2,
    libc::SYS_renameat2,
    libc::SYS_setsid,
    libc::SYS_socket,
    libc::SYS_symlinkat,
    libc::SYS_truncate,
    libc::SYS_unlinkat,
    libc::SYS_utimensat,
];

#[cfg(target_arch = "x86_64")]
const SHARED_HERE: Option<&[c_long]> = Some(&[
    libc::SYS_chmod,
    libc::SYS_creat,
    libc::SYS_link,
    libc::SYS_mkdir,
    libc::SYS_mknod,
    libc::SYS_msgget,
    libc::SYS_open,
    libc::SYS_rename,
    libc::SYS_renameat,
    libc::SYS_rmdir,
    libc::SYS_semget,
    libc::SYS_shmget,
    libc::SYS_symlink,
    libc::SYS_unlink,
]);
#[cfg(target_arch = "aarch64")]
const SHARED_HERE: Option<&[c_long]> = {
    const RENAMEAT: c_long = 38;
    Some(&[libc::SYS_msgget, RENAMEAT, libc::SYS_semget, libc::SYS_shmget])
};
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
const SHARED_HERE: Option<&[c_long]> = None;

/// The filter's instructions, where we know this processor's system calls.
pub(crate) fn seal() -> Option<Vec<u8>> {
    const CALL_NUMBER: u32 = 0;
    const THIRD_ARGUMENT: u32 = 32;
    let instruction = |code: u32, skip_if_false: u8, operand: u32| {
        [&(code as u16).to_ne_bytes()[..], &[0, skip_if_false], &operand.to_ne_bytes()].concat()
    };
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, 0, offset);
    let kill = instruction(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_KILL_PROCESS);
    let mut filter = vec![load(CALL_NUMBER)];
    for &call in SHARED.iter().chain(SHARED_HERE?) {
        filter.extend([instruction(BPF_JMP | BPF_JEQ | BPF_K, 1, call as u32), kill.clone()]);
    }
    let writing = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
    filter.extend([
        instruction(BPF_JMP | BPF_JEQ | BPF_K, 3, libc::SYS_openat as u32),
        load(THIRD_ARGUMENT),
        instruction(BPF_JMP | BPF_JSET | BPF_K, 1, writing.cast_unsigned()),
        kill,
        instruction(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ]);
    Some(filter.concat())
}

/// Whether the filter ended the process.
pub(crate) fn broke_seal(status: ExitStatus) -> bool {
    status.signal() == Some(libc::SIGSYS)
}
