//! From what one job planned and saw to its record. `run` and `record` both come here.

mod completeness;
mod job;
mod packages;
mod reach;
pub mod summary;

pub use completeness::{SIGNALLED, check_plan_was_run, is_stopped, selected_but_absent, why_partial};
pub use job::{FinishedJob, observation};
pub use reach::fails_only_in;
