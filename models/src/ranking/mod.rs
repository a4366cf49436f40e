//! From feature rows to scores.

pub mod explanation;
pub mod feature_matrix;
pub mod random;
pub mod ranker;
pub mod strategy;
