//! The test runners: how each lists its tests, takes a selection and reports. See `docs/runners.md`.
//!
//! [`choose`] finds the [`Runner`] for a command, and a [`Launcher`] starts its processes. To add a runner,
//! give it a variant of `RunnerKind`, write its file in `adapters/`, and name that in `adapters/mod.rs`.

mod adapters;
mod command_line;
mod detect;
mod execution;
pub mod formats;
mod hook;
mod launcher;
mod maven;
mod measurement;
mod package_script;
mod python;
mod runner;
mod version;
mod wrappers;

pub use detect::{RunnerChoice, choose};
pub use execution::{Case, CaseId, Execution, Listing, RunRequest};
pub use launcher::{LaunchSettings, Launcher, Purpose};
pub use measurement::{MeasuredFunction, MeasuredProcess, Measurement};
pub use runner::{Confirms, Needless, Runner, Shortcuts};
