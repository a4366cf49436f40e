//! A history as three tables: `runs`, `changes` and `results`. `docs/history.md` has the columns.

pub mod archive;
pub mod frame;
mod reading;
mod writing;

pub use reading::{are_in, read_each};
pub use writing::write;
