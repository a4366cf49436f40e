//! Waits for child processes, and stops them.

mod child;
mod signals;

pub use child::{ends_by, kill_after, terminate};
pub use signals::Signals;
