//! How alike tests' names and paths are.

pub mod names;
pub mod words;
