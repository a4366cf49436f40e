//! Control-flow graphs of Python files, which tell the tests that reach an edit more exactly than lines do.
//!
//! The graph's types are part of the trace's format, so they are in `coverage/stored.rs`.

mod builder;
mod graph_walk;
pub mod labels;
mod names;
pub mod nodes;

pub use builder::build;
pub use graph_walk::{Start, compare, compare_functions};
