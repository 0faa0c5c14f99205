//! Everything that depends on the operating system.

#[cfg(target_os = "linux")]
mod family;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", expect(dead_code, reason = "compiled here so that it can't rot"))]
mod portable;
#[cfg(target_os = "linux")]
mod seal;
#[cfg(target_os = "linux")]
mod stall;

#[cfg(not(target_os = "linux"))]
pub(crate) use portable::*;
#[cfg(target_os = "linux")]
pub(crate) use {family::*, linux::*, seal::*, stall::*};

/// What a process and its descendants hold.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    pub(crate) memory: u64,
    pub(crate) processes: usize,
    pub(crate) threads: u64,
}
