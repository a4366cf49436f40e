//! The description of an escape. The names of the fields are keys in the JSON that the commands print.

use jiff::Timestamp;
use serde::Serialize;
use shortlist_core::{Name, Reach, Run};

/// A new failure of a test that selection had skipped for an earlier change.
#[derive(Clone, Debug, Serialize)]
pub struct Escape {
    /// The name of the test that failed.
    pub test: Name,
    /// The run in which the failure was found.
    pub found: Sighting,
    /// The last run before that in which the test passed, if there is one.
    pub last_pass: Option<Sighting>,
    /// Whether the test has not passed since, on the branch where it failed.
    pub still_failing: bool,
    /// The changes for which the test was skipped, with the likeliest cause first.
    pub suspects: Vec<Suspect>,
}

impl Escape {
    /// Whether any of the changes that skipped the test may be in the code that failed.
    pub fn is_plausible(&self) -> bool {
        self.suspects.iter().any(Suspect::may_be_merged)
    }
}

/// Identifies a run to the reader of a report.
#[derive(Clone, Debug, Serialize)]
pub struct Sighting {
    /// The run's name, with the number of the attempt if it is a retry.
    pub run: String,
    /// The branch that it tested. It is empty if that is not known.
    pub branch: String,
    /// The commit that it tested, if that is known.
    pub commit: Option<String>,
    /// When it ran.
    pub time: Timestamp,
}

impl From<&Run> for Sighting {
    fn from(run: &Run) -> Self {
        Self { run: run.label(), branch: run.branch.clone(), commit: run.commit.clone(), time: run.time }
    }
}

/// A change for which the test was skipped, and which may have caused its failure.
#[derive(Clone, Debug, Serialize)]
pub struct Suspect {
    /// The run that skipped the test.
    #[serde(flatten)]
    pub run: Sighting,
    /// The test's score for this change.
    pub score: f64,
    /// Whether the change's files changed between the last pass and the failure, or `None` if that is
    /// not known.
    pub merged: Option<bool>,
    /// The paths that the change touched.
    pub files: Vec<String>,
}

impl Suspect {
    /// Describes a run's change as a suspect, or returns `None` if the run did not skip the test.
    ///
    /// A run that left out some of the test's functions counts, if coverage had ruled out what then failed.
    pub(super) fn of(run: &Run, failed_run: &Run, test: &str, merged: Option<bool>) -> Option<Self> {
        let was_left_out = run.result_of(test).is_some_and(|result| result.is_narrowed() && !result.failed())
            && failed_run.result_of(test).is_some_and(|result| result.reach == Some(Reach::NotCovered));
        let score = if was_left_out { 0.0 } else { run.skipped_with(test)? };
        let files = run.change.paths().into_iter().map(str::to_owned).collect();
        Some(Self { run: run.into(), score, merged, files })
    }

    /// Whether the change is in the code that failed, or nothing shows that it is not.
    pub(super) fn may_be_merged(&self) -> bool {
        self.merged != Some(false)
    }
}
