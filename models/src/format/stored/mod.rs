//! The types that models and priors are serialized as. The live types say what each field means.

pub mod case_counts;
pub mod code_log;
pub mod known_failures;
pub mod logs;
pub mod provenance;
pub mod rankers;
pub mod reach_log;
pub mod trees;
