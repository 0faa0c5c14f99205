//! Recognises a process that can never wake, so that a deadlock needn't be waited out.

use std::fs;

/// For each thread, how often it has been switched out.
#[derive(PartialEq, Eq)]
pub struct BlockedThreads(Vec<String>);

/// `Some` while every thread waits, with no time limit, for another thread of the process. Threads
/// are read one by one, so only two equal results show that none ran in between.
///
/// In a hermetic process, nothing from outside can end an `epoll` wait either.
pub fn blocked_threads(pid: u32, is_hermetic: bool) -> Option<BlockedThreads> {
    let mut threads = Vec::new();
    for thread in fs::read_dir(format!("/proc/{pid}/task")).ok()? {
        let thread = thread.ok()?.path();
        let call = fs::read_to_string(thread.join("syscall")).ok()?;
        let mut words = call.split_whitespace();
        let number: libc::c_long = words.next()?.parse().ok()?;
        let argument = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
        let arguments: Vec<_> = words.map_while(argument).collect();
        let operation = *arguments.get(1)? as i32;
        let timeout = *arguments.get(3)?;
        let waits_for_ever = if number == libc::SYS_futex {
            operation & libc::FUTEX_PRIVATE_FLAG != 0 && timeout == 0
        } else {
            is_epoll(number) && is_hermetic && timeout as i32 == -1 && !has_timer(pid)?
        };
        let status = fs::read_to_string(thread.join("status")).ok()?;
        let switches = status.lines().filter(|line| line.contains("ctxt_switches"));
        threads.push(waits_for_ever.then(|| switches.collect())?);
    }
    Some(BlockedThreads(threads))
}

fn is_epoll(number: libc::c_long) -> bool {
    #[cfg(target_arch = "x86_64")]
    if number == libc::SYS_epoll_wait {
        return true;
    }
    number == libc::SYS_epoll_pwait
}

fn has_timer(pid: u32) -> Option<bool> {
    let files = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten();
    let mut targets = files.filter_map(|file| fs::read_link(file.path()).ok());
    Some(targets.any(|target| target.to_string_lossy().contains("timerfd")))
}
