//! Ranks tests before there is a model: by the prior, from paths, names and the git log, and by what the change reaches.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use shortlist_core::{Outcome, Reach, Run, TestResult};
use shortlist_features::{Candidate, ChangeContext, State};
use shortlist_models::{FeatureMatrix, REQUIRED_SCORE};
use shortlist_project::Project;

/// The git log is read this far back.
const MAX_COMMITS: usize = 500;
/// Each commit updates the state for every test, so a large suite reads fewer.
const MAX_COMMITS_TIMES_TESTS: usize = 2_000_000;
/// The best score among tests with weaker evidence is at most this share of the worst among those with stronger.
const SCORE_STEP: f64 = 0.5;

/// What the graph and the coverage say of a test, from the strongest sign of a failure to the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Covers,
    DependsOn,
    Unknown,
    RuledOut,
}

/// Lowers scores so that the tests that the change reaches come first. The prior orders those with like evidence.
pub fn put_reached_first(scores: &mut [f64], matrix: &FeatureMatrix, tests: &[Candidate<'_>]) {
    let mut groups: BTreeMap<Evidence, Vec<&mut f64>> = BTreeMap::new();
    for ((score, nearness), test) in scores.iter_mut().zip(&matrix.nearness).zip(tests) {
        let evidence = match (test.reach, test.distance) {
            _ if *nearness == 0.0 => Evidence::RuledOut,
            (Some(Reach::Covers), _) => Evidence::Covers,
            (_, Some(_)) => Evidence::DependsOn,
            (_, None) => Evidence::Unknown,
        };
        if *score < REQUIRED_SCORE {
            groups.entry(evidence).or_default().push(score);
        }
    }
    let mut lowest = f64::INFINITY;
    for group in groups.into_values() {
        let highest = group.iter().map(|score| **score).fold(0.0, f64::max);
        let factor = if highest < lowest { 1.0 } else { SCORE_STEP * lowest / highest };
        for score in group {
            *score *= factor;
            lowest = lowest.min(*score);
        }
    }
}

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
