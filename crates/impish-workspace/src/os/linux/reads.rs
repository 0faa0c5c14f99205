//! The system calls by which a process learns what a file holds, or whether it is there.

use std::path::Path;

use libc::c_long;

use super::calls::{Name, SystemCall, WRITING};
use super::filter::When;
use crate::os::Access;

/// With this flag, a call is about a file that is open already.
const BY_DESCRIPTOR: u32 = libc::AT_EMPTY_PATH as u32;

const OPENING: &[(c_long, Name)] = &[
    (libc::SYS_openat, Name::At(0)),
    (libc::SYS_openat2, Name::At(0)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Name::Plain(0)),
];

const EXAMINING: &[(c_long, Name)] = &[
    (libc::SYS_chdir, Name::Plain(0)),
    (libc::SYS_execve, Name::Plain(0)),
    (libc::SYS_faccessat, Name::At(0)),
    (libc::SYS_faccessat2, Name::At(0)),
    (libc::SYS_readlinkat, Name::At(0)),
    (libc::SYS_statx, Name::At(0)),
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    (libc::SYS_newfstatat, Name::At(0)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_access, Name::Plain(0)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lstat, Name::Plain(0)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_readlink, Name::Plain(0)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_stat, Name::Plain(0)),
];

/// Rules that halt each such call.
pub(super) fn read_rules() -> Vec<(c_long, When)> {
    let when = |call| match call {
        libc::SYS_statx => When::LacksBits(2, BY_DESCRIPTOR),
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        libc::SYS_newfstatat => When::LacksBits(3, BY_DESCRIPTOR),
        _ => When::Always,
    };
    let calls = OPENING.iter().chain(EXAMINING).map(|&(call, _)| call);
    calls.chain([libc::SYS_connect]).map(|call| (call, when(call))).collect()
}

/// Tells a server which reads it may let go on by itself: those outside these folders.
///
/// It starts with words: the call that reads a process's memory, and the number of rules. Each rule
/// has a call, the argument with its path, and an argument with the bits that make it a write. Then
/// come the folders, each ended by a zero.
pub fn read_screen(folders: &[&Path]) -> Vec<u8> {
    let mut rules = Vec::new();
    for &(call, name) in OPENING.iter().chain(EXAMINING).filter(|it| it.0 != libc::SYS_openat2) {
        let path = if let Name::At(folder) = name { folder as u32 + 1 } else { 0 };
        let opens = OPENING.iter().any(|it| it.0 == call);
        rules.push([call as u32, path, path + 1, if opens { WRITING } else { 0 }]);
    }
    let words =
        [libc::SYS_process_vm_readv as u32, rules.len() as u32].into_iter().chain(rules.concat());
    let names = folders
        .iter()
        .flat_map(|folder| folder.as_os_str().as_encoded_bytes().iter().copied().chain([0]));
    words.flat_map(u32::to_ne_bytes).chain(names).collect()
}

impl SystemCall {
    /// `None` if it reads nothing.
    pub fn access(&self) -> Option<Access> {
        if self.number() == libc::SYS_connect {
            return Some(Access::Connected);
        }
        let name_in = |calls: &[(c_long, Name)]| {
            calls.iter().find(|(call, _)| *call == self.number()).map(|&(_, name)| name)
        };
        let access = match name_in(OPENING) {
            Some(name) => self.named_path(name)?.map(Access::Opened),
            None => self.named_path(name_in(EXAMINING)?)?.map(Access::Examined),
        };
        Some(access.unwrap_or(Access::Unknown))
    }

    /// Whether it can't change a file, whatever its arguments are.
    pub(super) fn only_examines(&self) -> bool {
        EXAMINING.iter().any(|&(call, _)| call == self.number())
    }
}
