//! The test runners: how each lists its tests, takes a selection and reports.

mod adapters;
mod command_line;
mod detect;
pub mod formats;
mod hook;
mod launcher;
pub mod runner;
