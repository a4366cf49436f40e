//! Minimising and prioritising a suite by what each test covers: lines, mutants or any other elements.

pub mod exact;
pub mod greedy;
mod inputs;
pub mod mutants;
pub mod orders;
pub mod pareto;
mod problem;
mod reduction;

pub use inputs::{CoverageMatrix, Inputs, SuiteCoverage, unmatched};
pub use problem::SetCoverProblem;
