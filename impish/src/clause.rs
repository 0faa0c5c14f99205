//! Checks a clause, and says how it broke.

pub(crate) mod overflow;
pub(crate) mod support;

use core::fmt;
use core::panic::Location;

use support::{Condition, Measure};

/// The macros read the variable. This has cargo build every user again when it changes.
pub const LEVEL: Option<&str> = option_env!("IMPISH_CLAUSES");

impish_macros::if_observed! {
    {
        #[allow(unsafe_code)]
        pub(crate) mod observed;
    }
    {
        pub(crate) mod observed {
            #[cfg(feature = "fuzz")]
            pub(crate) const IS_ON: bool = false;

            #[inline(always)]
            pub(super) const fn promises_are_waived() -> bool {
                false
            }
        }
    }
}

/// Room for the longest message. The macros shorten the texts in it.
const MESSAGE_BYTES: usize = 2048;

/// One clause, as its failure describes it.
#[derive(Debug, PartialEq, Eq)]
pub struct Clause {
    /// Such as `requires n > 0 ("a count")`.
    pub text: &'static str,
    /// The function or type that it is on.
    pub owner: &'static str,
    /// `file:line:column`.
    pub place: &'static str,
    /// Empty, or such as ` (price/A2)`.
    pub proves: &'static str,
    /// Whether a failure names the caller, and not the clause's own place.
    pub blames_caller: bool,
}

/// The condition of a [`macro@crate::refined`] type that a value didn't meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Violation(&'static Clause);

impl Clause {
    /// Panics unless the condition holds.
    #[inline(always)]
    #[track_caller]
    pub const fn check(&self, holds: bool) {
        if !holds {
            self.fail("");
        }
    }

    /// The same for a promise of a `const fn`, whose panic `mutate` can't catch.
    #[inline(always)]
    #[track_caller]
    pub const fn check_promise(&self, holds: bool, how: &str) {
        if !holds && !observed::promises_are_waived() {
            self.fail(how);
        }
    }

    /// Holds a measure against zero, and against the one before it.
    #[inline(always)]
    #[track_caller]
    pub fn descend<M: Measure>(&self, before: Option<M>, now: M) -> Option<M> {
        if now < M::ZERO {
            self.fail(" went negative");
        } else if before.is_some_and(|before| now >= before) {
            self.fail(" did not decrease");
        }
        Some(now)
    }

    /// Panics for an example whose `==` is false.
    #[track_caller]
    pub fn differ(&self, left: impl fmt::Debug, right: impl fmt::Debug) -> ! {
        panic!("{}\n  left: {left:?}\n right: {right:?}", self.message("", None).as_str())
    }

    /// What `try_new` returns for a value.
    pub fn admit(&'static self, holds: impl Condition) -> Result<(), Violation> {
        if holds.is_true() { Ok(()) } else { Err(Violation(self)) }
    }

    /// `how` is empty, or such as ` went negative`.
    #[cold]
    #[inline(never)]
    #[track_caller]
    pub const fn fail(&self, how: &str) -> ! {
        // An overflow is raised from inside the clause, where the caller isn't known.
        let caller =
            if self.blames_caller && how.is_empty() { Some(Location::caller()) } else { None };
        panic!("{}", self.message(how, caller).as_str())
    }

    const fn message(&self, how: &str, caller: Option<&Location<'_>>) -> Message {
        let mut message = Message { bytes: [0; MESSAGE_BYTES], len: 0 };
        message.push("contract violated: ").push(self.text).push(how).push(" in ").push(self.owner);
        if let Some(caller) = caller {
            message.push(", called from ").push(caller.file());
            message.push(":").push_number(caller.line()).push(":").push_number(caller.column());
        } else {
            message.push(", at ").push(self.place);
        }
        message.push(self.proves);
        message
    }
}

/// A `const fn` can panic with a `&str`, but can't format one.
struct Message {
    bytes: [u8; MESSAGE_BYTES],
    len: usize,
}

impl Message {
    const fn push(&mut self, text: &str) -> &mut Self {
        if text.len() <= MESSAGE_BYTES - self.len {
            let free = self.bytes.split_at_mut(self.len).1;
            free.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
            self.len += text.len();
        }
        self
    }

    const fn push_number(&mut self, number: u32) -> &mut Self {
        if number >= 10 {
            self.push_number(number / 10);
        }
        self.push(((b'0' + (number % 10) as u8) as char).encode_utf8(&mut [0]))
    }

    const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Clause { text, owner, proves, .. } = self.0;
        write!(f, "contract violated: {text} in {owner}{proves}")
    }
}

impl core::error::Error for Violation {}
