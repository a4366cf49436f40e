//! The steps of `train`, each of which may be cut short without a loss.

pub mod compaction;
pub mod contest;
pub mod outside;
pub mod summary;
pub mod upkeep;
