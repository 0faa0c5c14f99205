//! Compiled only for `cargo impish mutate`, which runs a failed test again with the promises
//! waived: a broken one is then printed, and the test goes on.

extern crate std;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, PoisonError};
use std::vec::Vec;

use super::Clause;

#[cfg(feature = "fuzz")]
pub(crate) const IS_ON: bool = true;

/// A `const fn` can read this, but not the environment.
static mut ARE_WAIVED: bool = false;
/// Each is printed once, and then left alone.
static BROKEN: Mutex<Vec<&Clause>> = Mutex::new(Vec::new());

#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
#[cfg_attr(not(any(windows, target_vendor = "apple")), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = read_environment;

extern "C" fn read_environment() {
    // SAFETY: no other thread runs before `main`.
    unsafe { ARE_WAIVED = std::env::var_os("IMPISH_WAIVES_PROMISES").is_some() }
}

pub(super) const fn promises_are_waived() -> bool {
    // SAFETY: it is written only before `main`.
    unsafe { ARE_WAIVED }
}

impl Clause {
    /// Runs the check of a promise. A panic anywhere in it counts as that promise breaking.
    pub fn observe(&'static self, check: impl FnOnce()) {
        let broken = || BROKEN.lock().unwrap_or_else(PoisonError::into_inner);
        if promises_are_waived() && broken().contains(&self) {
            return;
        }
        let Err(panic) = catch_unwind(AssertUnwindSafe(check)) else { return };
        std::eprintln!("{}", self.message("", None).as_str());
        if !promises_are_waived() {
            resume_unwind(panic);
        }
        broken().push(self);
    }
}
