// Linux's way to the slot, and its server of hermetic tests.

/// The largest page size of any Linux.
#[repr(align(65536))]
struct Alignment;

// `attach` maps the runner's memory over this, so that switching needs no call into libc.
static mut SLOT: Slot = UNATTACHED;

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
        pub fn memcmp(a: *const u8, b: *const u8, len: usize) -> i32;
        pub fn strnlen(text: *const Char, most: usize) -> usize;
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

/// Forks a process for each test, which costs a fraction of starting one. `fork_server.rs` is the client.
/// Only glibc hands the arguments to constructors.
#[cfg(all(any(test, impish_doctest), target_env = "gnu"))]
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
    /// Has the kernel hand the processor straight over, where it can.
    const SET_FLAGS: usize = 0x4008_2104;
    const READABLE: i16 = 1;
    /// The last word of an answer, which holds an error and the flags.
    const GO_ON: u64 = 1 << 32;
    const NO_SUCH_FILE: u64 = -2i32 as u32 as u64;
    const ASK: u64 = 0;
    const SCREEN_BYTES: usize = 1 << 14;

    /// Says which reads are of no interest. `reads.rs` gives its layout.
    static mut SCREEN: [u8; SCREEN_BYTES] = [0; SCREEN_BYTES];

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
        // Under the filter, this call would wait for our own answer.
        let nothing = c::open(b"/dev/null\0".as_ptr(), 0);
        receive(&raw mut SCREEN as *mut u8, SCREEN_BYTES);
        let filter = Filter((receive(buffer, BUFFER_BYTES) / 8 - 1) as u16, buffer.add(8));
        c::prctl(SET_NO_NEW_PRIVILEGES, 1usize, 0usize, 0usize, 0usize);
        let seccomp = (buffer as *const isize).read_unaligned();
        let listener = c::syscall(seccomp, SET_FILTER, FILTER_FLAGS, &raw const filter) as i32;
        c::ioctl(listener, SET_FLAGS, 1usize);
        send(if listener < 0 { -1 } else { 0 });
        loop {
            receive(buffer, BUFFER_BYTES);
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
            let mut call = [0u64; 10];
            c::poll(&raw mut waits as *mut u8, 2, -1);
            if waits[1].2 != 0 {
                return c::close(test) == 0;
            } else if waits[0].2 != 0 && c::ioctl(listener, RECEIVE_CALL, &raw mut call) == 0 {
                let answer = own_answer(&call, pid);
                if answer != ASK {
                    c::ioctl(listener, ANSWER_CALL, &[call[0], 0, answer]);
                    continue;
                }
                send(-1);
                c::write(0, call.as_ptr() as *const u8, 80);
                if receive(&raw mut BUFFER as *mut u8, BUFFER_BYTES) > 0 {
                    c::ioctl(listener, ANSWER_CALL, &raw mut BUFFER);
                }
            }
        }
        false
    }

    /// For a call that only reads, by an absolute path that leads into none of the project's folders.
    /// Every process makes several such, and asking the runner would double a short test's time.
    unsafe fn own_answer(call: &[u64; 10], harness: i32) -> u64 {
        let screen = &raw const SCREEN as *const u8;
        let word = |index: usize| (screen as *const u32).add(index).read_unaligned() as usize;
        let (number, pid) = (call[2] as u32 as usize, call[1] as u32 as usize);
        let mut rule = 0;
        while rule < word(1) && word(2 + 4 * rule) != number {
            rule += 1;
        }
        if rule == word(1) || call[4 + word(4 + 4 * rule)] as usize & word(5 + 4 * rule) != 0 {
            return ASK;
        }
        let (mut path, address) = ([0u8; 512], call[4 + word(3 + 4 * rule)] as usize);
        // With no path, the standard library only asks whether the kernel has the call.
        if address == 0 {
            return GO_ON;
        }
        let ours = [path.as_mut_ptr() as usize, 512];
        let theirs = [address, 512];
        if c::syscall(word(0) as isize, pid, &ours, 1usize, &theirs, 1usize, 0usize) <= 0 || path[0] != b'/' {
            return ASK;
        }
        let mut folder = screen.add(8 + 16 * word(1));
        while *folder != 0 {
            let len = c::strnlen(folder, SCREEN_BYTES);
            if len > 512 || c::memcmp(path.as_ptr(), folder, len) == 0 {
                return ASK;
            }
            folder = folder.add(len + 1);
        }
        // The harness would parse the terminal's description, for colours that are off. The test has another thread.
        let len = c::strnlen(path.as_ptr(), 512);
        let is_for_colours = pid == harness as usize && len > 9 && c::memcmp(path.as_ptr().add(len - 8), b"terminfo".as_ptr(), 8) == 0;
        // Each backtrace would unpack the C library's debug symbols, which takes as long as a hundred tests.
        let is_for_symbols = c::memcmp(path.as_ptr(), b"/usr/lib/debug".as_ptr(), 14) == 0;
        if is_for_colours || is_for_symbols { NO_SUCH_FILE } else { GO_ON }
    }

    unsafe fn receive(buffer: *mut u8, capacity: usize) -> usize {
        let mut len = 0u32;
        if read_up_to(0, &raw mut len as *mut u8, 4) != 4 || len as usize >= capacity {
            c::_exit(0);
        }
        *buffer.add(read_up_to(0, buffer, len as usize)) = 0;
        len as usize
    }

    unsafe fn send(word: i32) {
        c::write(0, &raw const word as *const u8, 4);
    }
}
