//! The policy that runs what a change can reach. It learns nothing, and so has no recall target.

use shortlist_core::Reach;
use shortlist_features::{Candidate, Feature, TestStatus};
use strum::{Display, IntoStaticStr, VariantArray};

use crate::cut::Reason;
use crate::feature_matrix::FeatureMatrix;
use crate::score::REQUIRED_SCORE;

/// A test has failed lately if it failed within this many days.
const RECENT_FAILURE_DAYS: f32 = 7.0;
/// A test that runs only because it failed lately has this score, so it comes after all that are reached.
const RECENT_FAILURE_SCORE: f64 = 0.01;

/// Which tests the `affected` policy runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr, VariantArray)]
pub enum Affected {
    /// It runs the tests that the change can reach.
    #[strum(to_string = "affected")]
    Reached,
    /// It also runs the tests that failed lately.
    #[strum(to_string = "affected-recent")]
    ReachedOrFailedLately,
}

impl Affected {
    /// Plans show this as their cutoff. It lies between the scores of the tests that run and those that do not.
    pub const CUTOFF: f64 = RECENT_FAILURE_SCORE / 2.0;

    /// Why the matrix's test at `index` runs or is skipped, unless a rule makes it run.
    pub fn reason(self, matrix: &FeatureMatrix, index: usize, test: &Candidate<'_>) -> Reason {
        let is_reached = matrix.nearness[index] > 0.0;
        if is_reached && test.reach == Some(Reach::Unknown) {
            Reason::MayBeAffected
        } else if is_reached {
            Reason::Affected
        } else if self.runs_for_recent_failure(matrix, index) {
            Reason::FailedLately
        } else {
            Reason::Unaffected
        }
    }

    /// One score for each test. The scores only order the tests, with the nearest to the change first.
    pub fn scores(self, matrix: &FeatureMatrix) -> Vec<f64> {
        let score = |(index, status): (usize, &TestStatus)| {
            let nearness = f64::from(matrix.nearness[index]);
            match status {
                TestStatus::Scorable(_) | TestStatus::OwnTest(_)
                    if self.runs_for_recent_failure(matrix, index) =>
                {
                    nearness.max(RECENT_FAILURE_SCORE)
                }
                TestStatus::Scorable(_) | TestStatus::OwnTest(_) => nearness,
                _ => REQUIRED_SCORE,
            }
        };
        matrix.statuses.iter().enumerate().map(score).collect()
    }

    fn runs_for_recent_failure(self, matrix: &FeatureMatrix, index: usize) -> bool {
        self == Self::ReachedOrFailedLately
            && matrix.rows[[index, Feature::DaysSinceFailure as usize]] <= RECENT_FAILURE_DAYS
    }
}
