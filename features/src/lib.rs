//! The state folded from past runs, and the one function from (state, change, test) to a feature row.
//!
//! A [`FeatureExtractor`] is given a run's [`ChangeContext`] and never its results, so no feature can see them.

mod change;
mod columns;
mod days;
mod edits;
mod folding;
mod forgetting;
mod history;
mod names;
mod pairs;
mod peers;
mod renames;
mod row;
mod state;
mod stored_tests;
mod variants;
mod view;
mod words;

pub use forgetting::Renumbering;
pub use row::{FEATURE_COUNT, Feature, MonotoneConstraint, Row};
pub use state::{State, TestId};
pub use variants::Variant;
pub use view::{Candidate, ChangeContext, FeatureExtractor, TestStatus};
