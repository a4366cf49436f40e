//! Writes a suite's history and its replay as tables for other tools. `docs/report.md` has the columns.

pub mod folder;
pub mod replayed;
mod summaries;
pub mod training;
