//! The test runners: how each lists its tests, takes a selection and reports. See `docs/runners.md`.

use anyhow::{Result, bail};
use shortlist_core::{ListedTest, TestList};
use shortlist_datasets::reports::parsed::ParsedReports;
use shortlist_graph::coverage::PerTestCoverage;

pub use crate::detect::choose;
pub use crate::launcher::Launcher;

pub trait Runner {
    fn name(&self) -> &'static str;

    /// The tests that the user's command would run, under the names that their results will have.
    fn list(&mut self, launcher: &Launcher<'_>) -> Result<Listing>;

    /// With nothing to skip it must run everything, also when `list` has failed.
    fn run(&mut self, launcher: &Launcher<'_>, order: &RunRequest) -> Result<Execution>;

    /// Whether a run that exits with this has failed tests, and no other fault that the runner knows of.
    fn is_test_failure_code(&self, exit_code: i32) -> bool {
        exit_code == 1
    }

    /// Of each process of the first run.
    fn coverage(&self) -> Result<Vec<PerTestCoverage>> {
        bail!("it is collected only for pytest; give {}'s own to `shortlist coverage`", self.name())
    }

    /// Whether the command does more than run tests, and so is needed even with none selected.
    fn has_other_work(&self) -> bool {
        false
    }
}

pub struct Listing {
    pub test_list: TestList,
    /// Or tests, where the runner does not list their cases.
    pub cases: usize,
    /// How many tests run at a time.
    pub workers: usize,
}

impl Listing {
    pub(crate) fn exact(tests: Vec<ListedTest>, workers: usize) -> Self {
        Self {
            cases: tests.len(),
            test_list: TestList { tests, has_user_distances: false, exact_names: true },
            workers,
        }
    }
}

/// What one start of the runner is to do.
#[derive(Clone, Default, serde::Serialize)]
pub struct RunRequest {
    /// In the order to run them in.
    pub selected: Vec<String>,
    pub skipped: Vec<String>,
    /// The user's own reports are then left as the first attempt wrote them.
    pub is_retry: bool,
    pub keeps_coverage: bool,
}

impl RunRequest {
    pub fn is_partial(&self) -> bool {
        self.is_retry || !self.skipped.is_empty()
    }
}

pub struct Execution {
    pub exit_code: i32,
    pub parsed: ParsedReports,
    /// A coverage threshold. A partial order has suspended it, and any other may have failed it.
    pub threshold: Option<String>,
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
