//! The system calls that change files, and what a call that seccomp has intercepted is about to do.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use Effect::{Create, Modify, Open, OpenHow, Overwrite, Remove, Replace};
use Name::{Address, At, Descriptor, Plain};
use libc::c_long;

use super::basics::read_memory;
use super::filter::When;
use crate::os::Change;

pub(super) const WRITING: u32 =
    (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;
const FCHMODAT2: c_long = 452;
/// As many as the kernel follows.
const MAX_LINKS: usize = 40;

/// Which of a call's arguments name a file.
#[derive(Clone, Copy)]
pub(super) enum Name {
    Plain(usize),
    Descriptor(usize),
    /// A folder's descriptor, and after it a path.
    At(usize),
    /// A socket's address.
    Address(usize),
}

/// What a call does to that file.
#[derive(Clone, Copy)]
enum Effect {
    /// With the flags in this argument.
    Open(usize),
    /// With the flags behind this argument.
    OpenHow(usize),
    Overwrite,
    Modify,
    Create,
    Remove,
    Replace,
}

type Call = (c_long, &'static [(Name, Effect)]);

const EVERYWHERE: &[Call] = &[
    (libc::SYS_bind, &[(Address(1), Create)]),
    (libc::SYS_fchmod, &[(Descriptor(0), Modify)]),
    (libc::SYS_fchmodat, &[(At(0), Modify)]),
    (FCHMODAT2, &[(At(0), Modify)]),
    (libc::SYS_fchown, &[(Descriptor(0), Modify)]),
    (libc::SYS_fchownat, &[(At(0), Modify)]),
    (libc::SYS_fremovexattr, &[(Descriptor(0), Modify)]),
    (libc::SYS_fsetxattr, &[(Descriptor(0), Modify)]),
    // A second name for a file is as good as the first.
    (libc::SYS_linkat, &[(At(0), Remove), (At(2), Create)]),
    (libc::SYS_lremovexattr, &[(Plain(0), Modify)]),
    (libc::SYS_lsetxattr, &[(Plain(0), Modify)]),
    (libc::SYS_mkdirat, &[(At(0), Create)]),
    (libc::SYS_mknodat, &[(At(0), Create)]),
    (libc::SYS_openat, &[(At(0), Open(2))]),
    (libc::SYS_openat2, &[(At(0), OpenHow(2))]),
    (libc::SYS_removexattr, &[(Plain(0), Modify)]),
    (libc::SYS_renameat2, &[(At(0), Remove), (At(2), Replace)]),
    (libc::SYS_setxattr, &[(Plain(0), Modify)]),
    (libc::SYS_symlinkat, &[(At(1), Create)]),
    (libc::SYS_truncate, &[(Plain(0), Modify)]),
    (libc::SYS_unlinkat, &[(At(0), Remove)]),
    (libc::SYS_utimensat, &[(At(0), Modify)]),
];

#[cfg(target_arch = "x86_64")]
const HERE: Option<&[Call]> = Some(&[
    (libc::SYS_chmod, &[(Plain(0), Modify)]),
    (libc::SYS_chown, &[(Plain(0), Modify)]),
    (libc::SYS_creat, &[(Plain(0), Overwrite)]),
    (libc::SYS_futimesat, &[(At(0), Modify)]),
    (libc::SYS_lchown, &[(Plain(0), Modify)]),
    (libc::SYS_link, &[(Plain(0), Remove), (Plain(1), Create)]),
    (libc::SYS_mkdir, &[(Plain(0), Create)]),
    (libc::SYS_mknod, &[(Plain(0), Create)]),
    (libc::SYS_open, &[(Plain(0), Open(1))]),
    (libc::SYS_rename, &[(Plain(0), Remove), (Plain(1), Replace)]),
    (libc::SYS_renameat, &[(At(0), Remove), (At(2), Replace)]),
    (libc::SYS_rmdir, &[(Plain(0), Remove)]),
    (libc::SYS_symlink, &[(Plain(1), Create)]),
    (libc::SYS_unlink, &[(Plain(0), Remove)]),
    (libc::SYS_utime, &[(Plain(0), Modify)]),
    (libc::SYS_utimes, &[(Plain(0), Modify)]),
]);
#[cfg(target_arch = "aarch64")]
const HERE: Option<&[Call]> = {
    const RENAMEAT: c_long = 38;
    Some(&[(RENAMEAT, &[(At(0), Remove), (At(2), Replace)])])
};
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
const HERE: Option<&[Call]> = None;

/// Rules that halt each call which may change a file. `None` where we don't know this processor's.
pub(super) fn file_rules() -> Option<Vec<(c_long, When)>> {
    let rule = |&(number, files): &Call| match files {
        [(_, Open(flags))] => (number, When::HasBits(*flags, WRITING)),
        _ => (number, When::Always),
    };
    Some(EVERYWHERE.iter().chain(HERE?).map(rule).collect())
}

/// A call that a filter has intercepted, as the kernel's `seccomp_notif`.
pub struct SystemCall(pub [u8; 80]);

impl SystemCall {
    pub(super) fn number(&self) -> c_long {
        c_long::from(i32::from_ne_bytes(self.field(16)))
    }

    pub(super) fn caller(&self) -> i32 {
        i32::from_ne_bytes(self.field(8))
    }

    /// The `seccomp_notif_resp` that lets it go on.
    pub(super) fn go_on(&self) -> Vec<u8> {
        const CONTINUE: u32 = 1;
        [&self.0[..8], &[0; 12], &CONTINUE.to_ne_bytes()].concat()
    }

    /// The one that makes it fail.
    pub(super) fn deny(&self) -> Vec<u8> {
        [&self.0[..8], &[0; 8], &(-libc::EACCES).to_ne_bytes(), &[0; 4]].concat()
    }

    /// `None` if it isn't about files, or its arguments can't be read.
    pub(super) fn changes(&self) -> Option<Vec<Change>> {
        let (_, files) = EVERYWHERE.iter().chain(HERE?).find(|it| it.0 == self.number())?;
        let mut changes = Vec::new();
        for &(name, effect) in *files {
            let flags = match effect {
                Open(index) => self.argument(index) as i32,
                OpenHow(index) => i32::from_ne_bytes(*self.memory(index, 0)?.first_chunk()?),
                Overwrite | Replace => libc::O_CREAT | libc::O_WRONLY,
                Modify | Remove => libc::O_WRONLY,
                Create => libc::O_CREAT | libc::O_EXCL,
            };
            let is_exclusive = flags & libc::O_CREAT != 0 && flags & libc::O_EXCL != 0;
            if flags.cast_unsigned() & WRITING == 0 {
                continue;
            }
            let follows = !matches!(effect, Remove | Replace) && !is_exclusive;
            let path = self.path(name)?.and_then(|path| self.resolve(path, follows));
            let Some(path) = path else { continue };
            // A call that is bound to fail changes nothing.
            changes.extend(match path.symlink_metadata() {
                Ok(_) if is_exclusive => None,
                Ok(_) if follows => Some(Change::Modify(path)),
                Ok(_) => Some(Change::Remove(path)),
                Err(_) => (flags & libc::O_CREAT != 0).then_some(Change::Create(path)),
            });
        }
        Some(changes)
    }

    /// The file that one of its arguments holds open.
    pub(super) fn open_file(&self, index: usize) -> Option<PathBuf> {
        self.resolve(self.descriptor(index), true)
    }

    /// The absolute path that it names, links and all. `None` if it names none, and the inner
    /// `None` if that can't be read.
    pub(super) fn named_path(&self, name: Name) -> Option<Option<PathBuf>> {
        let (folder, index) = match name {
            Plain(index) => (self.process().join("cwd"), index),
            At(index) => (self.descriptor(index), index + 1),
            Descriptor(_) | Address(_) => return None,
        };
        if self.argument(index) == 0 {
            return None;
        }
        Some(self.text(index, 0).and_then(|path| {
            if path.is_absolute() { Some(path) } else { Some(folder.read_link().ok()?.join(path)) }
        }))
    }

    fn text(&self, index: usize, skip: u64) -> Option<PathBuf> {
        let bytes = self.memory(index, skip)?;
        Some(OsStr::from_bytes(CStr::from_bytes_until_nul(&bytes).ok()?.to_bytes()).into())
    }

    /// The inner `None` is for a socket that has no file.
    fn path(&self, name: Name) -> Option<Option<PathBuf>> {
        let folder = self.process().join("cwd");
        Some(match name {
            Plain(index) => Some(folder.join(self.text(index, 0)?)),
            Descriptor(index) => Some(self.descriptor(index)),
            At(index) if self.argument(index + 1) == 0 => Some(self.descriptor(index)),
            At(index) => Some(self.descriptor(index).join(self.text(index + 1, 0)?)),
            Address(index) => {
                let tree = u16::from_ne_bytes(*self.memory(index, 0)?.first_chunk()?);
                let path = self.text(index, 2).filter(|_| i32::from(tree) == libc::AF_UNIX);
                path.filter(|path| !path.as_os_str().is_empty()).map(|path| folder.join(path))
            }
        })
    }

    /// The path without links. `None` if its folder is missing, or it is no file of any disk.
    fn resolve(&self, path: PathBuf, follows: bool) -> Option<PathBuf> {
        let mut path: PathBuf = path.components().collect();
        for _ in 0..MAX_LINKS {
            // These would mean our own process.
            let own = [("/proc/self", ""), ("/proc/thread-self", ""), ("/dev/fd", "fd")];
            for (start, meant) in own {
                if let Ok(rest) = path.strip_prefix(start) {
                    path = self.process().join(meant).join(rest);
                }
            }
            let Some(name) = path.file_name() else { return path.canonicalize().ok() };
            path = path.parent()?.canonicalize().ok()?.join(name);
            match path.read_link() {
                Ok(target) if follows => path = path.parent()?.join(target),
                _ => return (!is_in_memory(&path)).then_some(path),
            }
        }
        None
    }

    fn process(&self) -> PathBuf {
        format!("/proc/{}", self.caller()).into()
    }

    fn descriptor(&self, index: usize) -> PathBuf {
        match self.argument(index) as i32 {
            libc::AT_FDCWD => self.process().join("cwd"),
            descriptor => self.process().join(format!("fd/{descriptor}")),
        }
    }

    /// What an argument points to, as far as a path can reach.
    fn memory(&self, index: usize, skip: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; libc::PATH_MAX as usize];
        let len = read_memory(self.caller(), self.argument(index).checked_add(skip)?, &mut bytes)?;
        bytes.truncate(len);
        Some(bytes)
    }

    fn argument(&self, index: usize) -> u64 {
        u64::from_ne_bytes(self.field(32 + 8 * index))
    }

    fn field<const BYTES: usize>(&self, offset: usize) -> [u8; BYTES] {
        std::array::from_fn(|byte| self.0[offset + byte])
    }
}

/// A memory file, a pipe, a process's own settings, or a file that has lost its name.
fn is_in_memory(path: &Path) -> bool {
    let bytes = path.as_os_str().as_bytes();
    let is_a_process = bytes.strip_prefix(b"/proc/").and_then(<[u8]>::first);
    is_a_process.is_some_and(u8::is_ascii_digit) || bytes.ends_with(b" (deleted)") && !path.exists()
}
