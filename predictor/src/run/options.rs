//! What the user asks of `shortlist run`, beyond the selection.

use std::path::PathBuf;

use shortlist_core::{RunnerKind, SelectionFormat};
use shortlist_store::StoreOptions;

/// What the user asks of `shortlist run`, beyond the selection.
pub struct RunOptions {
    /// The test command, as it would be run without Shortlist.
    pub command: Vec<String>,
    /// The runner that the command starts, where its words do not say.
    pub runner: Option<RunnerKind>,
    /// A table that gives each test's distance from the change.
    pub distances: Option<PathBuf>,
    /// Where to write the plan.
    pub plan_file: Option<PathBuf>,
    /// With a format, the plan is printed in it and no test runs.
    pub dry_run: Option<SelectionFormat>,
    /// Whether to run everything, and say what selection would have done.
    pub observe: bool,
    /// How many times a failed test runs again. None leaves it to the configuration.
    pub retries: Option<u8>,
    /// The store to pull from and push to.
    pub store: StoreOptions,
    /// Whether to leave the store alone.
    pub offline: bool,
}
