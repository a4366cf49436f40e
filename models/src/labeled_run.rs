//! What training may learn from one run, and what it must take back.

use std::collections::HashSet;

use shortlist_features::TestId;

use crate::feature_matrix::FeatureMatrix;

/// Some of a run's tests, with their features from before it and their outcomes in it.
pub(crate) struct LabeledRun {
    /// The rows of the run's new failures, then those of the passes that were asked for.
    pub matrix: FeatureMatrix,
    /// How many of the rows are new failures.
    pub new_failures: usize,
    /// For each row, how many runs had skipped its test since it last ran.
    pub runs_sat_out: Vec<u32>,
    /// Whether the run is a fair sample of the failures that selection must catch.
    pub calibrates: bool,
    /// The earlier labels that this run shows to be wrong.
    pub retraction: Option<Retraction>,
}

/// Earlier failures that were not their change's fault after all.
pub(crate) struct Retraction {
    /// The steps of the runs that were the start of an outage. All their failures are retracted.
    pub outage_steps: Vec<u32>,
    /// The steps of the earlier attempts on the same commit, and of other runs of the same code.
    pub earlier_attempts: Vec<u32>,
    /// The tests that passed in this attempt, and so were flaky if they failed in an earlier one.
    pub passed_now: HashSet<TestId>,
}

impl Retraction {
    /// Whether any failure of the run at `step` may be retracted.
    pub fn may_cover(&self, step: u32) -> bool {
        self.outage_steps.contains(&step) || self.earlier_attempts.contains(&step)
    }

    /// Whether a failure of this test in the run at `step` is retracted.
    pub fn covers(&self, step: u32, test: TestId) -> bool {
        let was_flaky = self.earlier_attempts.contains(&step) && self.passed_now.contains(&test);
        was_flaky || self.outage_steps.contains(&step)
    }
}
