// Compiled into the user's crates as `crate::__impish`, with `linux.rs` or `portable.rs`, and after
// the constants that `slot.rs` writes. It has to build in every edition and without `std`, and it
// runs before `main`, so it allocates nothing and calls only the system's own library.

#[repr(C)]
struct Slot {
    alignment: [Alignment; 0],
    site: u32,
    variant: u32,
    is_attached: u32,
    ran_away: u32,
    steps: u64,
    budget: u64,
    program_panics: u32,
    key: u32,
    entered: [u8; FUNCTIONS],
    has_a_stray: u8,
    reached: [u8; SLOT_BYTES - FUNCTIONS - 41],
}

const UNATTACHED: Slot = Slot {
    alignment: [],
    site: 0,
    variant: 0,
    is_attached: 0,
    ran_away: 0,
    steps: 0,
    budget: 0,
    program_panics: 0,
    key: 0,
    entered: [0; FUNCTIONS],
    has_a_stray: 0,
    reached: [0; SLOT_BYTES - FUNCTIONS - 41],
};

/// Notes that a function has been entered.
#[inline]
pub fn enter(function: usize) {
    unsafe {
        if SLOT.entered[function] == 0 {
            SLOT.entered[function] = 1;
        }
    }
}

/// The variant to run at `site`, where 0 is the original.
///
/// It is `const` so that a `const fn` can stay one. If the compiler evaluates it, the build fails,
/// which is how impish learns that the caller runs at compile time.
#[inline(always)]
pub const fn on(site: usize) -> u32 {
    tick();
    // Unoptimised, every instruction here counts. Threads that only read don't fight over the cache line.
    if unsafe { SLOT.reached[site] } == REACHED { 0 } else { reach(site) }
}

const REACHED: u8 = 1;
const REACHED_AND_SWITCHED: u8 = 2;

const fn reach(site: usize) -> u32 {
    unsafe {
        let variant = if SLOT.site as usize == site { SLOT.variant } else { 0 };
        SLOT.reached[site] = if variant == 0 { REACHED } else { REACHED_AND_SWITCHED };
        variant
    }
}

/// Counts a step.
#[inline(always)]
pub const fn tick() {
    unsafe {
        SLOT.steps += 1;
        if SLOT.steps > SLOT.budget {
            spend_the_budget();
        }
    }
}

/// It crashes, since a panic could be caught. A budget of 0 is none.
const fn spend_the_budget() {
    unsafe {
        if SLOT.budget == 0 {
            SLOT.budget = !0;
        } else if SLOT.steps > SLOT.budget {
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
