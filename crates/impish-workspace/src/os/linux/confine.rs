//! Confines a thread, and so every process that it starts.
//!
//! Landlock is what the kernel enforces, but it knows only whole folders and refuses in silence.
//! A seccomp listener sees each call first, and so can tell files apart and name the refused one.

#![expect(unsafe_code, reason = "system calls that std doesn't wrap")]

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::PathBuf;

use anyhow::Result;
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};

use super::calls::{SystemCall, file_rules};
use super::filter::{self, When};
use super::reads::read_rules;
use crate::os::Watcher;

const NEW_LISTENER: u32 = 8;
/// No speculation barrier, and a flag that kernels too old for the rest refuse.
const OTHER_FLAGS: u32 = 4 | 16;

/// Receives the calls that a thread's processes are about to make.
pub(crate) struct Listener(OwnedFd);

/// Before Linux 5.19, Landlock refuses every move from one folder to another.
fn ruleset() -> Option<Ruleset> {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset = strict.handle_access(AccessFs::from_write(ABI::V2)).ok()?;
    let ruleset = ruleset.set_compatibility(CompatLevel::BestEffort);
    ruleset.handle_access(AccessFs::Truncate).ok()?.scope(Scope::Signal).ok()
}

/// Whether the kernel can keep a process from changing files.
pub(crate) fn can_confine() -> bool {
    ruleset().is_some()
}

/// From here on, this thread changes nothing but what lies at or under these paths, and signals
/// only its own processes.
pub(crate) fn confine_thread(writable: &[PathBuf]) -> Result<()> {
    if let Some(ruleset) = ruleset() {
        // A process may change its own settings.
        let paths = writable.iter().cloned().chain(["/proc".into()]);
        let rules = path_beneath_rules(paths, AccessFs::from_write(ABI::V3));
        ruleset.create()?.add_rules(rules)?.restrict_self()?;
    }
    Ok(())
}

/// From here on, this thread's calls that may change a file wait for the listener. `None` where
/// the kernel has none, or another program is listening already.
pub(crate) fn listen_to_thread(with_reads: bool) -> Option<Listener> {
    let mut rules = if with_reads { read_rules() } else { Vec::new() };
    rules.extend(file_rules()?);
    rules.push((libc::SYS_seccomp, When::HasBits(1, NEW_LISTENER)));
    let mut filter = filter::compile(&rules);
    let program =
        libc::sock_fprog { len: (filter.len() / 8) as u16, filter: filter.as_mut_ptr().cast() };
    let flags = (NEW_LISTENER | OTHER_FLAGS) as usize;
    // SAFETY: `program` points to as many instructions as it says, which the kernel copies.
    let fd = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize);
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER as usize, flags, &program)
    };
    // SAFETY: the descriptor is new, and nothing else owns it.
    (fd >= 0).then(|| Listener(unsafe { OwnedFd::from_raw_fd(fd as libc::c_int) }))
}

impl Listener {
    /// Answers calls until the thread and the last of its processes have ended.
    pub(crate) fn serve(self, watcher: &dyn Watcher) {
        while self.await_call() {
            let mut call = SystemCall([0; 80]);
            // The caller may have been killed since.
            if !self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call.0) {
                continue;
            }
            if call.number() == libc::SYS_seccomp {
                watcher.saw_a_listener();
            }
            if let Some(access) = call.access() {
                watcher.saw_an_access(access);
            }
            // What can't be read is left to Landlock.
            let is_allowed = watcher.allows(&call.changes().unwrap_or_default());
            let mut answer = if is_allowed { call.go_on() } else { call.deny() };
            self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer);
        }
    }

    fn await_call(&self) -> bool {
        let mut wait = libc::pollfd { fd: self.0.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: one valid `pollfd`.
        while unsafe { libc::poll(&mut wait, 1, -1) } < 0 {}
        wait.revents & libc::POLLHUP == 0
    }

    fn control(&self, request: libc::Ioctl, bytes: &mut [u8]) -> bool {
        // SAFETY: each caller's buffer has the size of its request's structure.
        unsafe { libc::ioctl(self.0.as_raw_fd(), request, bytes.as_mut_ptr()) == 0 }
    }
}
