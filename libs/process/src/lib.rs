//! Waits for child processes, and stops them.

mod child;
mod group;
mod signals;

pub use child::{ends_by, kill_after, terminate};
pub use group::{start_own_group, stop_group};
pub use signals::Signals;
