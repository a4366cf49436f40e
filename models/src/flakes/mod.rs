//! The signs that a failure was a flake, beyond its own run's word for it.

pub mod code_log;
pub mod same_code;
pub mod signs;
