//! What one run adds to the rankers' calibrations.

use shortlist_core::{Extent, Run};
use shortlist_features::{Candidate, TestId};

use super::SuiteModel;
use crate::calibration::evidence::{BrokenRun, Failure, FoundBy};
use crate::error::Result;
use crate::feature_matrix::FeatureMatrix;
use crate::ranking::random::{Stream, uniform};
use crate::ranking::ranker::Ranker;
use crate::run_log::RunKind;
use crate::score::REQUIRED_SCORE;

/// Scoring whole runs takes time, so only enough of them are scored to make this many tests a run on average.
const SCORED_TESTS_PER_RUN: f64 = 300.0;
/// A history's first runs are all scored, up to this many. Later ones are at least as often as this over their number.
const FIRST_RUNS_SCORED: f64 = 50.0;

/// How a run shows the failures of a change. It is `None` where the run is no fair sample of those at any score.
pub(super) fn found_by(run: &Run, kind: &RunKind) -> Option<FoundBy> {
    let is_by_selection = match run.extent {
        Extent::FullByScore => true,
        Extent::Selective => run.all_shards && !run.skipped_tests().is_empty(),
        Extent::Full | Extent::CutShort => false,
    };
    match kind {
        RunKind::FairSample => Some(FoundBy::FullRun),
        RunKind::Biased if is_by_selection && !run.after_review => Some(FoundBy::Selection),
        RunKind::Biased | RunKind::Outage(_) => None,
    }
}

impl SuiteModel {
    /// Adds what each ranker predicts for the tests that a run ran or skipped. The state must not have the run yet.
    pub(super) fn add_predictions(&mut self, run: &Run) -> Result<()> {
        let step = self.state.runs();
        let tests = (run.results.len() + run.skipped_tests().len()) as f64;
        let chance = f64::max(SCORED_TESTS_PER_RUN / tests, FIRST_RUNS_SCORED / f64::from(step)).min(1.0);
        if !self.rankers.iter().any(Ranker::is_fitted)
            || uniform(Stream::Calibration, step, TestId::GONE) >= chance
        {
            return Ok(());
        }
        let mut candidates: Vec<Candidate<'_>> = run.executed().map(Candidate::from).collect();
        let ran = candidates.len();
        candidates.extend(run.skipped_by_score().map(Candidate::from));
        let matrix = self.feature_matrix(run.into(), &candidates)?;
        for ranker in self.rankers.iter_mut().filter(|ranker| ranker.is_fitted()) {
            let scores = ranker.scores_for_cutoff(&matrix);
            let failures = ranker.predicted_failures(&matrix, &scores);
            let Some(predicted) = &mut ranker.calibration.predicted else { continue };
            for index in (0..scores.len()).filter(|index| scores[*index] < REQUIRED_SCORE) {
                let part = if index < ran { &mut predicted.ran } else { &mut predicted.skipped };
                part.add(scores[index], failures[index] / chance);
            }
        }
        Ok(())
    }

    /// Adds a run's new failures, which are the first rows of `matrix`, or those of them that are escapes.
    pub(super) fn add_failures(
        &mut self,
        run: &Run,
        found_by: Option<FoundBy>,
        new_failures: &[Candidate<'_>],
        matrix: &FeatureMatrix,
    ) {
        let failed: Vec<TestId> = new_failures.iter().filter_map(|test| self.state.id(test.name)).collect();
        let escapes = self.skip_log.add(run, &failed, &self.state);
        let failure = |(&test, score): (&TestId, f64)| Failure { test, score, skipped_up_to: None };
        for ranker in self.rankers.iter_mut().filter(|ranker| ranker.is_fitted()) {
            let (found_by, failures) = match found_by {
                Some(found_by) if !failed.is_empty() => {
                    (found_by, failed.iter().zip(ranker.scores_for_cutoff(matrix)).map(failure).collect())
                }
                None if !escapes.is_empty() => {
                    (FoundBy::Escape, escapes.iter().map(|test| failure((test, 0.0))).collect())
                }
                _ => return,
            };
            let time = run.time.as_second();
            ranker.calibration.add(BrokenRun { step: matrix.step, time, found_by, failures });
        }
    }

    /// Scores are divided by durations, so those from before the first duration must be put on that scale.
    pub(super) fn rescale_untimed_scores(&mut self) {
        let Some(seconds) = self.state.expected_seconds() else { return };
        for Ranker { strategy, calibration, .. } in &mut self.rankers {
            calibration.retime(|test| strategy.cost_of(seconds(test)));
        }
    }
}
