//! Which tests must run, whatever their scores.

pub mod edited;
mod nearest;
pub mod own_tests;
