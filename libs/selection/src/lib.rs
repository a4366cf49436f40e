//! From a change and a test list to a plan.

mod candidates;
mod cold_start;
mod cut;
mod decision;
pub mod escapes;
mod from_plan;
pub mod impact;
mod plan;
mod preconditions;
mod rules;
pub mod select;
mod selector;
mod shards;
mod summary;

pub use plan::{Plan, PlannedTest, names};
