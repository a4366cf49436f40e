//! What a runner is asked to do, and what it gives back.

use shortlist_core::{ListedTest, TestList};
use shortlist_datasets::reports::parsed::ParsedReports;

/// The tests that a runner says it would run.
pub struct Listing {
    /// The tests, in the runner's own order.
    pub test_list: TestList,
    /// How many cases the tests have. Where the runner does not list cases, each test counts as one.
    pub cases: usize,
    /// How many tests run at a time.
    pub workers: usize,
}

impl Listing {
    /// For tests that are listed under the names that their results will have.
    pub(crate) fn exact(tests: Vec<ListedTest>, workers: usize) -> Self {
        Self {
            cases: tests.len(),
            test_list: TestList { tests, has_user_distances: false, exact_names: true },
            workers,
        }
    }
}

/// What one start of the runner is to do. The default runs everything.
#[derive(Clone, Default, serde::Serialize)]
pub struct RunRequest {
    /// The tests to run, in the order to run them in.
    pub selected: Vec<String>,
    /// The tests to leave out.
    pub skipped: Vec<String>,
    /// This start retries failures, so the user's own reports stay as the first attempt wrote them.
    pub is_retry: bool,
    /// The coverage that this start collects will be stored.
    pub keeps_coverage: bool,
}

impl RunRequest {
    /// Whether only a part of the user's tests may run.
    pub fn is_partial(&self) -> bool {
        self.is_retry || !self.skipped.is_empty()
    }
}

/// What came of one start of the runner.
pub struct Execution {
    /// The runner's exit status.
    pub exit_code: i32,
    /// What the runner reported.
    pub parsed: ParsedReports,
    /// The name of the user's coverage threshold, if there is one. A partial run suspends it.
    /// Any other run may have failed because of it.
    pub threshold: Option<String>,
}
