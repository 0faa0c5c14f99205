// The way to the slot on any other system: a file, which is mapped wherever there is room.

struct Alignment;

static mut OWN: Slot = UNATTACHED;
static mut SLOT: &mut Slot = unsafe { &mut *(&raw mut OWN) };

#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCT"))]
#[cfg_attr(not(any(windows, target_vendor = "apple")), unsafe(link_section = ".init_array.00001"))]
static ATTACH: unsafe extern "C" fn() = attach;

/// A test may start the crate's binary with a cleared environment. That stray takes the first
/// worker's slot and says so, and the runner then makes do with one worker.
unsafe extern "C" fn attach() {
    let named = system::variable();
    let is_a_stray = named as usize == 0;
    let slot = system::map(if is_a_stray { FIRST_SLOT.as_ptr() } else { named });
    if slot as usize != 0 {
        SLOT = &mut *slot;
        SLOT.is_attached = 1;
        if is_a_stray {
            SLOT.has_a_stray = 1;
        }
    } else if !is_a_stray {
        // Running on without the switch would pass every mutant.
        system::abort();
    }
}

#[cfg(unix)]
mod system {
    use super::{SLOT_BYTES, Slot, VARIABLE};

    const READ_WRITE: i32 = 2;
    const READABLE_WRITABLE: i32 = 3;
    const SHARED: i32 = 1;

    unsafe extern "C" {
        pub fn abort() -> !;
        fn close(fd: i32) -> i32;
        fn getenv(name: *const u8) -> *const u8;
        fn mmap(at: *mut u8, len: usize, protect: i32, flags: i32, fd: i32, skip: isize) -> *mut u8;
        fn open(path: *const u8, flags: i32, ...) -> i32;
    }

    pub unsafe fn variable() -> *const u8 {
        getenv(VARIABLE.as_ptr())
    }

    /// Null if that fails.
    pub(super) unsafe fn map(path: *const u8) -> *mut Slot {
        let fd = open(path, READ_WRITE);
        let memory = mmap(0 as *mut u8, SLOT_BYTES, READABLE_WRITABLE, SHARED, fd, 0);
        close(fd);
        if memory as isize == -1 { 0 as *mut Slot } else { memory as *mut Slot }
    }
}

#[cfg(windows)]
mod system {
    use super::{SLOT_BYTES, Slot, VARIABLE};

    const READ_WRITE: u32 = 0xc000_0000;
    const SHARE_ALL: u32 = 7;
    const OPEN_EXISTING: u32 = 3;
    const PAGE_READ_WRITE: u32 = 4;
    const MAP_WRITE: u32 = 2;
    const MAX_PATH: usize = 1 << 15;

    static mut PATH: [u16; MAX_PATH] = [0; MAX_PATH];

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn CloseHandle(handle: isize) -> i32;
        fn CreateFileW(path: *const u16, access: u32, share: u32, security: usize, how: u32, flags: u32, model: isize) -> isize;
        fn CreateFileMappingW(file: isize, security: usize, protect: u32, high: u32, low: u32, name: usize) -> isize;
        fn ExitProcess(code: u32) -> !;
        fn GetEnvironmentVariableW(name: *const u16, value: *mut u16, len: u32) -> u32;
        fn MapViewOfFile(mapping: isize, access: u32, high: u32, low: u32, len: usize) -> *mut u8;
    }

    pub unsafe fn abort() -> ! {
        ExitProcess(3)
    }

    pub unsafe fn variable() -> *const u16 {
        let path = &raw mut PATH as *mut u16;
        if GetEnvironmentVariableW(VARIABLE.as_ptr(), path, MAX_PATH as u32) == 0 { 0 as *const u16 } else { path }
    }

    /// Null if that fails.
    pub(super) unsafe fn map(path: *const u16) -> *mut Slot {
        let file = CreateFileW(path, READ_WRITE, SHARE_ALL, 0, OPEN_EXISTING, 0, 0);
        if file == -1 {
            return 0 as *mut Slot;
        }
        let mapping = CreateFileMappingW(file, 0, PAGE_READ_WRITE, 0, 0, 0);
        let memory = MapViewOfFile(mapping, MAP_WRITE, 0, 0, SLOT_BYTES);
        CloseHandle(mapping);
        CloseHandle(file);
        memory as *mut Slot
    }
}
