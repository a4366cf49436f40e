//! Finds the lost jobs of a branch: those that started to run tests and left no record.
//!
//! Such a job may have seen a failure that selection would skip. A job's mark is *closed* when it has ended and its
//! record is there, and *open* otherwise. A later job *makes up for* an open mark by running the same tests in
//! full. It names that mark in its own, so no clocks are compared.
//!
//! The mark of a job that a signal stopped stays open too. If that job ran a subset, its mark names the tests to
//! repeat. Later jobs add those to their selection, and make up for the mark by finishing that selection.

mod branch;
mod commits;
mod jobs;
mod workspace;

pub use branch::Branch;
pub use jobs::Role;
pub use workspace::JobMarks;
