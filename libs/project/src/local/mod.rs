//! What local mode remembers from one run to the next, beside its records and its coverage.

mod fingerprints;
mod memory;
mod session;

pub use session::{LocalSession, SinceLastRun};
