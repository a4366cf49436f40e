//! From feature rows to scores.

pub mod explanation;
pub mod random;
pub mod ranker;
pub mod strategy;
