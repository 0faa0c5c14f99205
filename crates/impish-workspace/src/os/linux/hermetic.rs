//! A seccomp filter that halts a test, and the programs that it starts, just before they touch
//! anything that others may see. impish then lets the call go on, or ends the test.
//!
//! A test that passes under it can't collide with another, so its failures need no second look
//! unless it has waited on a clock. It tells tests apart; it is no defence against hostile code.

use std::path::Path;

use libc::c_long;

use super::basics::signal;
use super::calls::{SystemCall, file_rules};
use super::filter::{self, When};
use super::reads::read_rules;

/// These are never let through. A test that sleeps would be slow to run twice.
const SHARED: &[c_long] = &[
    libc::SYS_clock_nanosleep,
    libc::SYS_io_uring_setup,
    libc::SYS_mq_open,
    libc::SYS_nanosleep,
    libc::SYS_setsid,
    libc::SYS_socket,
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    libc::SYS_msgget,
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    libc::SYS_semget,
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    libc::SYS_shmget,
];

const EPOLL_PWAIT2: c_long = 441;
/// A busy machine can fail a test that waits with a time limit.
const TIMED_WAITS: &[(c_long, When)] = &[
    (libc::SYS_epoll_pwait, When::IsPositive(3)),
    (EPOLL_PWAIT2, When::IsGiven(3)),
    (libc::SYS_futex, When::IsTimedWait),
    (libc::SYS_ppoll, When::IsGiven(2)),
    (libc::SYS_pselect6, When::IsGiven(4)),
    (libc::SYS_setitimer, When::Always),
    (libc::SYS_timer_settime, When::Always),
    (libc::SYS_timerfd_settime, When::Always),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_alarm, When::Always),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_epoll_wait, When::IsPositive(3)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_poll, When::IsPositive(2)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_select, When::IsGiven(4)),
];

/// The number of the call that installs a filter, and then the filter's instructions. `None`
/// where we don't know this processor's system calls.
pub fn hermetic_filter() -> Option<Vec<u8>> {
    let mut rules = [read_rules(), file_rules()?].concat();
    rules.extend(SHARED.iter().chain(&[libc::SYS_flock]).map(|&call| (call, When::Always)));
    rules.extend(TIMED_WAITS);
    Some([&libc::SYS_seccomp.to_ne_bytes()[..], &filter::compile(&rules)].concat())
}

impl SystemCall {
    /// The answer that lets it go on, if it changes nothing outside `own`.
    pub fn permit(&self, own: &Path) -> Option<Vec<u8>> {
        let is_private = |file: &Path| file.starts_with(own) || file == Path::new("/dev/null");
        let is_permitted = if self.number() == libc::SYS_flock {
            self.open_file(0).is_none_or(|file| is_private(&file))
        } else {
            self.is_a_timed_wait()
                || self.only_examines()
                || self.changes()?.iter().all(|it| is_private(it.path()))
        };
        is_permitted.then(|| self.go_on())
    }

    pub fn is_a_timed_wait(&self) -> bool {
        TIMED_WAITS.iter().any(|&(call, _)| call == self.number())
    }

    pub fn end_caller(&self) {
        signal(self.caller(), libc::SIGKILL);
    }
}
