//! Which tests must run, whatever their scores.

pub mod edited;
