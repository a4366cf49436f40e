//! Minimises and prioritises a suite by what each test covers.
//!
//! An *element* is anything that a test can cover: a line, a mutant, or a name in a table. [`suite_coverage`] reads
//! the input files into a [`problem::SetCoverProblem`], and the other modules choose or order its tests.

pub mod critical;
pub mod exact;
pub mod faults;
pub mod greedy;
pub mod matrix;
pub mod mutants;
pub mod orders;
pub mod pareto;
pub mod problem;
pub mod ranking;
mod reduction;
pub mod solve;
pub mod suite_coverage;
pub mod summary;
