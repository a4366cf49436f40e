//! Waiting for child processes, and stopping them.

mod signals;

pub use signals::{Signals, ends_by, kill_after, terminate};
