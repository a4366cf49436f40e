//! The state that is built from past runs, and the one function from (state, change, test) to a feature row.
//!
//! A [`FeatureExtractor`] is given a run's [`ChangeContext`] and never its results, so no feature can see them.

mod edited;
mod extract;
mod own_tests;
mod row;
mod state;
mod stored;
mod text;

pub use edited::Edits;
pub use extract::{Candidate, ChangeContext, FeatureExtractor, TestStatus};
pub use row::{FEATURE_COUNT, Feature, Row, Scope};
pub use state::State;
pub use state::test_id::{Renumbering, TestId};
pub use state::variants::Variant;
