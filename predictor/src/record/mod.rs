//! From what a job saw to its record.

pub mod completeness;
pub mod job;
