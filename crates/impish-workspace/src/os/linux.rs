//! What impish needs from Linux. `portable` has the same names for other systems.

mod basics;
mod calls;
mod confine;
mod deadlock;
mod filter;
mod hermetic;
mod process_tree;
mod reads;

pub use basics::*;
pub use calls::SystemCall;
pub(crate) use confine::*;
pub use deadlock::*;
pub use hermetic::*;
pub use process_tree::*;
pub use reads::read_screen;
