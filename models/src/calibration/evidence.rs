//! What the runs have shown of one ranker's scores: where it predicted failures, and where they came.

use shortlist_features::{Renumbering, TestId};

use super::histogram::Histogram;
use super::recall_target::Measure;
use crate::score::REQUIRED_SCORE;

/// This many broken runs are kept, which is enough for the highest recall that can be asked.
const BROKEN_RUNS_KEPT: usize = 1_000;
/// Evidence counts half after this many further broken runs.
const HALF_LIFE: f64 = 120.0;
/// Broken runs that count less than this are left out of the sums.
const LEAST_WEIGHT: f64 = 0.01;

/// A run in which at least one test newly failed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BrokenRun {
    /// How many runs the model had ingested before it.
    pub step: u32,
    /// When it began, in Unix seconds.
    pub time: i64,
    /// How its failures came to be seen.
    pub found_by: FoundBy,
    /// The new failures, each with its score from trees that never saw this run.
    pub failures: Vec<Failure>,
}

/// The kind of run that showed some failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FoundBy {
    /// Every test of the change ran, whatever its score.
    FullRun,
    /// Selection chose the tests, so it caught these failures and may have missed others.
    Selection,
    /// They first showed on merged code, after selection had skipped their tests. Their scores there mean nothing.
    Escape,
}

/// One new failure of a broken run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Failure {
    /// The test that failed.
    pub test: TestId,
    /// The score that the test had before the run.
    pub score: f64,
    /// The highest recall, and the highest change recall, that would have skipped it. They are known for a full run.
    pub skipped_up_to: Option<(f64, f64)>,
}

impl BrokenRun {
    /// The failures that a measure counts, each with its share of the run.
    pub(super) fn counted(&self, measure: Measure) -> impl Iterator<Item = (&Failure, f64)> {
        let counted = match measure {
            Measure::Recall => &self.failures[..],
            Measure::ChangeRecall => {
                let best = self.failures.iter().max_by(|a, b| a.score.total_cmp(&b.score));
                best.map_or(&[][..], std::slice::from_ref)
            }
        };
        counted.iter().map(|failure| (failure, 1.0 / counted.len() as f64))
    }
}

/// The failures that a ranker predicted, by score. The two parts give each score's chance of being run.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Predicted {
    /// Those of the tests that ran.
    pub ran: Histogram,
    /// Those of the tests that selection skipped.
    pub skipped: Histogram,
}

/// What one ranker predicted for the latest runs, and the failures that those had. Old evidence fades.
#[derive(Clone, Debug, PartialEq)]
pub struct Calibration {
    /// The runs, in the order in which they were ingested.
    pub(crate) broken_runs: Vec<BrokenRun>,
    /// It is `None` in a model of format 4, which kept only the failures.
    pub(crate) predicted: Option<Predicted>,
}

impl Default for Calibration {
    fn default() -> Self {
        Self { broken_runs: Vec::new(), predicted: Some(Predicted::default()) }
    }
}

impl Calibration {
    /// How many broken runs it holds.
    pub fn broken_runs(&self) -> usize {
        self.broken_runs.len()
    }

    /// When each broken run began, in Unix seconds.
    pub fn times(&self) -> impl Iterator<Item = i64> {
        self.broken_runs.iter().map(|run| run.time)
    }

    /// The broken runs that still count, newest first, each with its weight.
    pub(super) fn weighted_runs(&self) -> impl Iterator<Item = (&BrokenRun, f64)> {
        let weights = std::iter::successors(Some(1.0), |weight| Some(weight * fading()));
        self.broken_runs.iter().rev().zip(weights.take_while(|weight| *weight >= LEAST_WEIGHT))
    }

    /// Adds a run, and lets all earlier evidence fade.
    pub(super) fn push(&mut self, run: BrokenRun) {
        if self.broken_runs.len() == BROKEN_RUNS_KEPT {
            self.broken_runs.remove(0);
        }
        self.broken_runs.push(run);
        if let Some(Predicted { ran, skipped }) = &mut self.predicted {
            ran.scale(fading());
            skipped.scale(fading());
        }
    }

    /// Gives the tests their new ids after the state was pruned.
    pub(crate) fn renumber(&mut self, ids: &Renumbering) {
        for failure in self.broken_runs.iter_mut().flat_map(|run| &mut run.failures) {
            failure.test = ids.of(failure.test).unwrap_or(TestId::GONE);
        }
    }

    /// Puts the scores from before the suite's first duration on the scale of those that are given now.
    ///
    /// `cost` gives what a test's risk is divided by, or that of a typical test.
    pub(crate) fn retime(&mut self, cost: impl Fn(Option<TestId>) -> f64) {
        for failure in self.broken_runs.iter_mut().flat_map(|run| &mut run.failures) {
            if failure.score < REQUIRED_SCORE {
                failure.score /= cost(Some(failure.test));
            }
        }
        if let Some(Predicted { ran, skipped }) = &mut self.predicted {
            *ran = ran.with_scores_over(cost(None));
            *skipped = skipped.with_scores_over(cost(None));
        }
    }

    /// Forgets failures that turned out to be flaky or part of an outage.
    pub(crate) fn retract(&mut self, is_retracted: impl Fn(u32, TestId) -> bool) {
        for run in &mut self.broken_runs {
            run.failures.retain(|failure| !is_retracted(run.step, failure.test));
        }
        self.broken_runs.retain(|run| !run.failures.is_empty());
    }
}

/// What each broken run multiplies the weight of earlier evidence by.
fn fading() -> f64 {
    (-1.0 / HALF_LIFE).exp2()
}
