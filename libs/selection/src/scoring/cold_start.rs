//! Ranks tests before there is a model: by the prior, from paths, names and the git log.

use anyhow::Result;
use jiff::Timestamp;
use shortlist_core::{Outcome, Run, TestResult};
use shortlist_features::{Candidate, ChangeContext, State};
use shortlist_models::FeatureMatrix;
use shortlist_project::Project;

/// The git log is read this far back.
const MAX_COMMITS: usize = 500;
/// Each commit updates the state for every test, so a large suite reads fewer.
const MAX_COMMITS_TIMES_TESTS: usize = 2_000_000;

/// The features of each test, as far as the git log up to `base` tells them.
///
/// `recorded` is the state of the records, if there are any yet. They decide which tests are new or failing.
pub fn feature_matrix(
    project: &Project,
    base: Option<&str>,
    change_context: ChangeContext<'_>,
    tests: &[Candidate<'_>],
    recorded: &State,
) -> Result<FeatureMatrix> {
    let commits = MAX_COMMITS.min(MAX_COMMITS_TIMES_TESTS / tests.len().max(1));
    // A clone with no log to read still has paths and names.
    let log =
        project.repo().and_then(|repo| repo.log(base.unwrap_or("HEAD"), commits).ok()).unwrap_or_default();
    let as_result = |test: &Candidate<'_>| TestResult {
        file: test.file.map(Into::into),
        ..TestResult::new(test.name, Outcome::Passed)
    };
    // The prior's first-day trees read no outcomes, so these stand only for the tests' presence.
    let mut run = Run { results: tests.iter().map(as_result).collect(), ..Run::default() };
    let mut state = State::default();
    state.update(&run)?;
    for (time, change) in log {
        run.time = Timestamp::from_second(time).unwrap_or_default();
        run.change = change;
        state.update(&run)?;
    }
    let mut matrix = FeatureMatrix::new(&state, change_context, tests)?;
    if recorded.runs() > 0 {
        let known = FeatureMatrix::new(recorded, change_context, tests)?;
        for (status, known_status) in matrix.statuses.iter_mut().zip(known.statuses) {
            if known_status.scored_id().is_none() {
                *status = known_status;
            }
        }
        matrix.expected_seconds = known.expected_seconds;
    }
    Ok(matrix)
}
