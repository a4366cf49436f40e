//! Escapes: failures that selection skipped and that a later run found.

mod cleared;
mod escape;
mod merged_branches;
mod retention;
mod search;

pub use escape::{Escape, Sighting, Suspect};
pub use retention::runs_needed;
pub use search::find;
