//! Ranks tests before there is a model: by the prior, from paths, names and the git log.

use jiff::Timestamp;
use shortlist_datasets::{Outcome, Run, TestResult};
use shortlist_features::{Candidate, Occasion, Standing, State};
use shortlist_models::Assessment;

use crate::Project;

const MAX_COMMITS: usize = 500;
/// Each commit is folded in for every test, so a large suite reads fewer.
const MAX_COMMITS_TIMES_TESTS: usize = 2_000_000;

/// `recorded` knows the records, if there are any yet. They decide which tests are new or failing.
pub fn assess(
    project: &Project,
    base: Option<&str>,
    occasion: Occasion<'_>,
    tests: &[Candidate<'_>],
    recorded: &State,
) -> Assessment {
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
    state.fold(&run);
    for (time, change) in log {
        (run.time, run.change) = (Timestamp::from_second(time).unwrap_or_default(), change);
        state.fold(&run);
    }
    let mut assessment = Assessment::new(&state, occasion, tests);
    if recorded.runs() > 0 {
        let known = Assessment::new(recorded, occasion, tests);
        let by_rule = assessment
            .standings
            .iter_mut()
            .zip(known.standings)
            .filter(|(_, known)| !matches!(known, Standing::Open(_)));
        by_rule.for_each(|(standing, known)| *standing = known);
        assessment.expected_seconds = known.expected_seconds;
    }
    assessment
}
