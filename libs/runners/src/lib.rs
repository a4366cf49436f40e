//! The test runners: how each lists its tests, takes a selection and reports.

mod command_line;
mod ctest;
mod custom;
mod detect;
pub mod formats;
mod go;
mod gradle;
mod hook;
mod javascript;
mod launcher;
mod nextest;
mod pytest;
pub mod runner;
