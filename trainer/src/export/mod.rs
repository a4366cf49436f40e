//! The folder that `export` writes its tables into.

mod folder;
pub mod replayed;
pub mod summaries;
pub mod training;

pub use folder::{ExportFolder, ROWS_IN_PART, TableFormat, part};
