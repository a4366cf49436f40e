//! Lists and tables as people and programs write them.

pub mod columns;
pub mod lists;
pub mod manifest;
pub mod times;
pub mod totals;
