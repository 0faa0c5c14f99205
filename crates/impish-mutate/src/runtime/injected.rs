// Compiled into the user's crates as `crate::__impish`, after the constants `VARIABLE`, `KEY`
// and `SLOT_BYTES`. It has to build in every edition and without `std`, and it runs before `main`,
// so it allocates nothing and calls only the C library. `slot.rs` is the other side.

#[repr(C, align(65536))]
struct Slot {
    site: u32,
    variant: u32,
    is_attached: u32,
    ran_away: u32,
    steps: u64,
    budget: u64,
    program_panics: u32,
    key: u32,
    reached: [u8; SLOT_BYTES - 40],
}

// `attach` maps the runner's memory over this, so that switching needs no call into libc.
static mut SLOT: Slot = Slot {
    site: 0,
    variant: 0,
    is_attached: 0,
    ran_away: 0,
    steps: 0,
    budget: 0,
    program_panics: 0,
    key: 0,
    reached: [0; SLOT_BYTES - 40],
};

/// The variant to run at `site`, where 0 is the original.
///
/// It is `const` so that a `const fn` can stay one. If the compiler evaluates it, the build fails,
/// which is how impish learns that the caller runs at compile time.
#[inline(always)]
pub const fn on(site: usize) -> u32 {
    tick();
    unsafe {
        // Threads that only read don't fight over the cache line.
        if SLOT.reached[site] == 0 {
            SLOT.reached[site] = 1;
        }
        if SLOT.site as usize == site { SLOT.variant } else { 0 }
    }
}

/// Counts a step, and crashes when the budget is spent: a panic could be caught.
#[inline(always)]
pub const fn tick() {
    unsafe {
        SLOT.steps += 1;
        if SLOT.steps > SLOT.budget && SLOT.budget != 0 {
            SLOT.ran_away = 1;
            *(8 as *mut u64) = 0;
        }
    }
}

pub fn count_program_panic() {
    unsafe { SLOT.program_panics += 1 }
}

extern crate core;

use self::core::iter::{DoubleEndedIterator, Iterator};
use self::core::option::Option;

/// Gives the iterators of several bodies one type.
#[derive(self::core::clone::Clone)]
pub enum Either<A, B> {
    This(A),
    Later(B),
}

pub fn yielding<T, I: Iterator<Item = T>>(iterator: I) -> I {
    iterator
}

macro_rules! either {
    ($either:expr, $method:ident) => {
        match $either {
            Either::This(iterator) => iterator.$method(),
            Either::Later(iterator) => iterator.$method(),
        }
    };
}

impl<A: Iterator, B: Iterator<Item = A::Item>> Iterator for Either<A, B> {
    type Item = A::Item;

    fn next(&mut self) -> Option<A::Item> {
        either!(self, next)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        either!(self, size_hint)
    }

    // These two may take no time at all where stepping through would take for ever.
    fn nth(&mut self, n: usize) -> Option<A::Item> {
        match self {
            Either::This(iterator) => iterator.nth(n),
            Either::Later(iterator) => iterator.nth(n),
        }
    }

    fn count(self) -> usize {
        either!(self, count)
    }
}

impl<A: DoubleEndedIterator, B: DoubleEndedIterator<Item = A::Item>> DoubleEndedIterator for Either<A, B> {
    fn next_back(&mut self) -> Option<A::Item> {
        either!(self, next_back)
    }
}

// A module of its own keeps these declarations apart from the crate's.
mod c {
    pub type Char = u8;
    unsafe extern "C" {
        pub fn _exit(status: i32) -> !;
        pub fn abort() -> !;
        pub fn close(fd: i32) -> i32;
        pub fn dup2(old: i32, new: i32) -> i32;
        pub fn fork() -> i32;
        pub fn getenv(name: *const Char) -> *const Char;
        pub fn getpgid(pid: i32) -> i32;
        pub fn getppid() -> i32;
        pub fn ioctl(fd: i32, request: usize, ...) -> i32;
        pub fn kill(pid: i32, signal: i32) -> i32;
        pub fn mmap(at: *mut u8, len: usize, protect: i32, flags: i32, fd: i32, skip: isize) -> *mut u8;
        pub fn open(path: *const Char, flags: i32, ...) -> i32;
        pub fn poll(waits: *mut u8, count: usize, timeout: i32) -> i32;
        pub fn prctl(option: i32, ...) -> i32;
        pub fn pread(fd: i32, buffer: *mut u8, len: usize, skip: isize) -> isize;
        pub fn read(fd: i32, buffer: *mut u8, len: usize) -> isize;
        pub fn setpgid(pid: i32, group: i32) -> i32;
        pub fn snprintf(buffer: *mut Char, len: usize, format: *const Char, ...) -> i32;
        pub fn sscanf(text: *const Char, format: *const Char, ...) -> i32;
        pub fn memmem(hay: *const u8, hay_len: usize, needle: *const u8, len: usize) -> *const u8;
        pub fn strcmp(a: *const Char, b: *const Char) -> i32;
        pub fn strrchr(text: *const Char, c: i32) -> *const Char;
        pub fn syscall(number: isize, ...) -> isize;
        pub fn waitpid(pid: i32, status: *mut i32, options: i32) -> i32;
        pub fn write(fd: i32, buffer: *const u8, len: usize) -> isize;
    }
}

const BUFFER_BYTES: usize = 1 << 21;
static mut BUFFER: [u8; BUFFER_BYTES] = [0; BUFFER_BYTES];

#[used]
#[unsafe(link_section = ".init_array.00001")]
static ATTACH: unsafe extern "C" fn() = attach;

unsafe extern "C" fn attach() {
    const READ_WRITE: i32 = 2;
    const READABLE_WRITABLE: i32 = 3;
    const SHARED_FIXED: i32 = 0x11;
    let path = slot_path();
    if path as usize == 0 {
        return;
    }
    let (opened, slot) = (c::open(path, READ_WRITE), &raw mut SLOT as *mut u8);
    let fd = if opened < 0 { inherited(path) } else { opened };
    // Running on without the switch would pass every mutant.
    if fd < 0 || c::mmap(slot, SLOT_BYTES, READABLE_WRITABLE, SHARED_FIXED, fd, 0) != slot {
        c::abort();
    }
    c::close(opened);
    SLOT.is_attached = 1;
}

/// A program that has been confined, or has changed its user, can't open the path. That ends in the
/// number of a descriptor, which it still has unless someone has closed it.
unsafe fn inherited(path: *const u8) -> i32 {
    let (mut fd, mut key) = (-1, 0u32);
    c::sscanf(c::strrchr(path, b'/' as i32), b"/%d\0".as_ptr(), &raw mut fd);
    if c::pread(fd, &raw mut key as *mut u8, 4, 36) == 4 && key == KEY { fd } else { -1 }
}

/// A test may start the crate's binary with a cleared environment, so ancestors are asked too.
unsafe fn slot_path() -> *const u8 {
    let own = c::getenv(VARIABLE.as_ptr());
    if own as usize != 0 {
        return own;
    }
    let (buffer, name_len) = (&raw mut BUFFER as *mut u8, VARIABLE.len() - 1);
    let (mut pid, mut next) = (c::getpgid(0), c::getppid());
    while pid > 1 || next > 1 {
        let len = read_process_file(pid, b"environ\0");
        let found = c::memmem(buffer, len, VARIABLE.as_ptr(), name_len);
        if found as usize != 0 {
            return found.add(name_len + 1);
        }
        pid = next;
        next = 0;
        if read_process_file(pid, b"stat\0") > 0 {
            c::sscanf(c::strrchr(buffer, b')' as i32), b") %*c %d\0".as_ptr(), &raw mut next);
        }
    }
    own
}

unsafe fn read_process_file(pid: i32, name: &[u8]) -> usize {
    let buffer = &raw mut BUFFER as *mut u8;
    c::snprintf(buffer, 64, b"/proc/%d/%s\0".as_ptr(), pid, name.as_ptr());
    let fd = c::open(buffer, 0);
    let len = read_up_to(fd, buffer, BUFFER_BYTES - 1);
    c::close(fd);
    *buffer.add(len) = 0;
    len
}

unsafe fn read_up_to(fd: i32, buffer: *mut u8, wanted: usize) -> usize {
    let mut len = 0;
    while len < wanted {
        let more = c::read(fd, buffer.add(len), wanted - len);
        if more <= 0 {
            break;
        }
        len += more as usize;
    }
    len
}

/// Forks a process for each test, which costs a fraction of starting one. `server.rs` is the client.
/// Only glibc hands the arguments to constructors.
#[cfg(all(test, target_env = "gnu"))]
mod server {
    use super::{BUFFER, BUFFER_BYTES, c, read_up_to};

    const SET_DEATH_SIGNAL: i32 = 1;
    const SET_NO_NEW_PRIVILEGES: i32 = 38;
    const PIDFD_OPEN: isize = 434;
    const SET_FILTER: usize = 1;
    /// A listener, no speculation barrier, and a flag that kernels too old for the rest refuse.
    const FILTER_FLAGS: usize = 8 | 4 | 16;
    const RECEIVE_CALL: usize = 0xc050_2100;
    const ANSWER_CALL: usize = 0xc018_2101;
    const READABLE: i16 = 1;

    #[repr(C)]
    struct Wait(i32, i16, i16);

    #[repr(C)]
    struct Filter(u16, *const u8);

    #[used]
    #[unsafe(link_section = ".init_array.00002")]
    static SERVE: unsafe extern "C" fn(i32, *mut *const u8) = serve;

    /// Returns only in a child, which goes on to `main` with a test's name as its first argument.
    unsafe extern "C" fn serve(count: i32, arguments: *mut *const u8) {
        if count < 2 || c::strcmp(*arguments.add(1), b"--impish-serve\0".as_ptr()) != 0 {
            return;
        }
        let buffer = &raw mut BUFFER as *mut u8;
        let filter = Filter((receive() / 8 - 1) as u16, buffer.add(8));
        c::prctl(SET_NO_NEW_PRIVILEGES, 1usize, 0usize, 0usize, 0usize);
        let seccomp = (buffer as *const isize).read_unaligned();
        let listener = c::syscall(seccomp, SET_FILTER, FILTER_FLAGS, &raw const filter) as i32;
        send(if listener < 0 { -1 } else { 0 });
        let nothing = c::open(b"/dev/null\0".as_ptr(), 0);
        loop {
            receive();
            let pid = c::fork();
            if pid == 0 {
                c::setpgid(0, 0);
                c::prctl(SET_DEATH_SIGNAL, 9usize);
                c::dup2(nothing, 0);
                c::close(nothing);
                c::close(listener);
                *arguments.add(1) = buffer;
                return;
            }
            let mut status = 0;
            c::setpgid(pid, pid);
            send(pid);
            if pid < 0 || !relay(listener, pid) {
                c::_exit(1);
            }
            c::kill(-pid, 9);
            c::waitpid(pid, &raw mut status, 0);
            send(status);
        }
    }

    /// Until the test ends, hands the runner each intercepted call, and the kernel each answer.
    unsafe fn relay(listener: i32, pid: i32) -> bool {
        let test = c::syscall(PIDFD_OPEN, pid as isize, 0usize) as i32;
        while test >= 0 {
            let mut waits = [Wait(listener, READABLE, 0), Wait(test, READABLE, 0)];
            let mut call = [0u8; 80];
            c::poll(&raw mut waits as *mut u8, 2, -1);
            if waits[1].2 != 0 {
                return c::close(test) == 0;
            } else if waits[0].2 != 0 && c::ioctl(listener, RECEIVE_CALL, &raw mut call) == 0 {
                send(-1);
                c::write(0, call.as_ptr(), 80);
                if receive() > 0 {
                    c::ioctl(listener, ANSWER_CALL, &raw mut BUFFER);
                }
            }
        }
        false
    }

    unsafe fn receive() -> usize {
        let (buffer, mut len) = (&raw mut BUFFER as *mut u8, 0u32);
        if read_up_to(0, &raw mut len as *mut u8, 4) != 4 || len as usize >= BUFFER_BYTES {
            c::_exit(0);
        }
        *buffer.add(read_up_to(0, buffer, len as usize)) = 0;
        len as usize
    }

    unsafe fn send(word: i32) {
        c::write(0, &raw const word as *const u8, 4);
    }
}
