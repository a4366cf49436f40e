//! What the runs have shown of one ranker's scores: where it predicted failures, and where they came.

use shortlist_features::{Renumbering, TestId};

use super::histogram::{Histogram, band_of};
use super::recall_target::Measure;
use crate::score::REQUIRED_SCORE;

/// This many broken runs are kept, which is enough for the highest recall that can be asked.
const BROKEN_RUNS_KEPT: usize = 5_000;
/// Evidence counts half after this many further broken runs.
pub(super) fn half_life() -> f64 {
    super::tune("HL", 100.0)
}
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

/// What one ranker predicted for the latest runs, and the failures that those had. Old evidence fades.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calibration {
    /// The runs, in the order in which they were ingested.
    pub(crate) broken_runs: Vec<BrokenRun>,
    /// The failures that were predicted for the tests that ran, by score.
    pub(crate) ran: Histogram,
    /// The same for the tests that selection skipped. The two give each score's chance of being run.
    pub(crate) skipped: Histogram,
}

impl Calibration {
    /// A calibration from failures alone, where nothing is known of the predictions for other tests.
    pub(crate) fn of_failures(broken_runs: Vec<BrokenRun>) -> Self {
        let mut calibration = Self { broken_runs, ..Self::default() };
        calibration.predict_from_failures();
        calibration
    }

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
        self.ran.scale(fading());
        self.skipped.scale(fading());
    }

    /// Gives the tests their new ids after the state was pruned.
    pub(crate) fn renumber(&mut self, ids: &Renumbering) {
        for failure in self.broken_runs.iter_mut().flat_map(|run| &mut run.failures) {
            failure.test = ids.of(failure.test).unwrap_or(TestId::GONE);
        }
    }

    /// Puts the scores from before the suite's first duration on the scale of those that are given now.
    pub(crate) fn retime(&mut self, cost: impl Fn(TestId) -> f64) {
        for failure in self.broken_runs.iter_mut().flat_map(|run| &mut run.failures) {
            if failure.score < REQUIRED_SCORE {
                failure.score /= cost(failure.test);
            }
        }
        self.predict_from_failures();
    }

    /// Predicts that failures will have the scores that they had so far.
    ///
    /// One more is put at the lowest score, as in conformal risk control, since the next may lie below them all.
    fn predict_from_failures(&mut self) {
        let mut predicted = Histogram::default();
        let mut lowest = None;
        for (run, weight) in self.weighted_runs().filter(|(run, _)| run.found_by != FoundBy::Escape) {
            for (failure, share) in run.counted(Measure::Recall) {
                if failure.score < REQUIRED_SCORE {
                    predicted.add(failure.score, weight * share);
                    lowest = Some(band_of(failure.score).min(lowest.unwrap_or(usize::MAX)));
                }
            }
        }
        if let Some(lowest) = lowest {
            predicted.0[lowest] += 1.0;
        }
        self.ran = predicted;
        self.skipped = Histogram::default();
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
    (-1.0 / half_life()).exp2()
}
