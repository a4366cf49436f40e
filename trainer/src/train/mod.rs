//! The steps of `train`, each of which may be cut short without a loss.

pub mod compaction;
pub mod compare;
mod damage;
pub mod imported_trees;
pub mod job;
pub mod maintenance;
pub mod summary;
