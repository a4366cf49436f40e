//! From old builds' reports to records.

pub mod gaps;
pub mod jobs;
