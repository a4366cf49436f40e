//! Estimates what share of all failures lies below each score, from all runs together.
//!
//! The ranker predicts failures for every test, also for those that are skipped. The tests that ran show how far
//! off those predictions are at each score, and that correction is carried over to the tests that did not.

use std::array::from_fn;

use super::evidence::{BrokenRun, Calibration, FoundBy, Predicted};
use super::histogram::{BANDS, Histogram, band_of, lowest_score};
use super::recall_target::Measure;
use super::starting_shares::starting_shares;
use crate::score::REQUIRED_SCORE;

/// Corrections are worked out for this many tails: all scores, those that hold the lowest half of the predicted
/// failures, the lowest quarter, and so on.
const TAILS: usize = 14;
/// A tail's correction also takes in the failures of this many halvings above it, since those are many more.
const TAIL_MARGIN: f64 = 1.2;
/// A tail's edge is spread over this many halvings, so that no single failure moves the cutoff by a step.
const TAIL_EDGE: f64 = 1.5;
/// What a correction starts from weighs as this many broken runs.
const STARTING_WEIGHT: f64 = 1.5;
/// This many broken runs are added to the scored failures, so that some are expected even where none has come.
const UNSEEN_FAILURES: f64 = 0.5;
/// The share of the failures that need their score to be run counts this many more, so that a few failures of new or
/// edited tests cannot show that the scores hardly matter.
const ASSUMED_SCORED_FAILURES: f64 = 4.0;

/// The failures that are expected at each score. Amounts are in broken runs, weighted by their age.
pub(super) struct MissCurve {
    /// The share of all failures that lies in each band of scores or below it.
    share_up_to: [f64; BANDS],
    /// The band of the highest score that a failure is expected at.
    highest_band: usize,
    /// What selection has missed.
    pub missed: f64,
    /// What selection has caught.
    pub caught: f64,
}

/// The failures that the runs showed.
#[derive(Default)]
struct Seen {
    /// Those of tests that were scored.
    scored: Histogram,
    /// Those of tests that run whatever their score.
    required: f64,
    /// Those that selection caught, of both kinds.
    caught: f64,
    /// Those that it missed, and that showed after the merge.
    escaped: f64,
}

impl Seen {
    fn new<'a>(runs: impl Iterator<Item = (&'a BrokenRun, f64)>, measure: Measure) -> Self {
        let mut seen = Self::default();
        for (run, weight) in runs {
            if run.found_by == FoundBy::Escape {
                seen.escaped += weight;
                continue;
            }
            if run.found_by == FoundBy::Selection {
                seen.caught += weight;
            }
            for (failure, share) in run.counted(measure) {
                if failure.score < REQUIRED_SCORE {
                    seen.scored.add(failure.score, weight * share);
                } else {
                    seen.required += weight * share;
                }
            }
        }
        seen
    }
}

impl MissCurve {
    /// Gives `None` if nothing was predicted for any test that ran.
    pub fn new(calibration: &Calibration, measure: Measure) -> Option<Self> {
        let Some(predicted) = &calibration.predicted else {
            return Some(Self::of_full_runs(calibration, measure));
        };
        let seen = Seen::new(calibration.weighted_runs(), measure);
        let chances = chances_to_run(predicted);
        let shares = starting_shares(predicted, &chances, &seen.scored);
        let highest_band = shares.0.iter().rposition(|share| *share > 0.0)?;

        // The predictions give only the shape. The number of failures that were seen gives the scale.
        let mut to_be_seen = Histogram(from_fn(|band| shares.0[band] * chances[band]));
        if to_be_seen.total() <= 0.0 {
            return None;
        }
        let scale = (seen.scored.total() + UNSEEN_FAILURES) / to_be_seen.total();
        to_be_seen.scale(scale);
        let corrections = corrections(&shares, &to_be_seen, &seen.scored);
        let expected = Histogram(from_fn(|band| scale * shares.0[band] * corrections[band]));

        let unseen: f64 = (0..BANDS).map(|band| expected.0[band] * (1.0 - chances[band])).sum();
        let missed = at_least(seen.escaped, unseen);
        let escape_correction = (missed + STARTING_WEIGHT) / (unseen + STARTING_WEIGHT);
        let scored = expected.total() + ASSUMED_SCORED_FAILURES;
        let total = expected.total() * (scored + seen.required) / scored;
        let share_up_to = expected.running_totals().map(|sum| escape_correction * sum / total);
        Some(Self { share_up_to, highest_band, missed, caught: seen.caught })
    }

    /// Without predictions, only full runs are a fair sample. As in conformal risk control, one more is missed whole.
    fn of_full_runs(calibration: &Calibration, measure: Measure) -> Self {
        let full_runs = calibration.broken_runs.iter().filter(|run| run.found_by == FoundBy::FullRun);
        let Seen { scored, required, .. } = Seen::new(full_runs.map(|run| (run, 1.0)), measure);
        let total = scored.total() + required + 1.0;
        Self {
            share_up_to: scored.running_totals().map(|sum| (sum + 1.0) / total),
            highest_band: scored.0.iter().rposition(|amount| *amount > 0.0).unwrap_or(0),
            missed: 0.0,
            caught: 0.0,
        }
    }

    /// The highest cutoff that is expected to miss no more than this share of the failures.
    pub fn cutoff(&self, miss_rate: f64) -> f64 {
        lowest_score(self.share_up_to.partition_point(|share| *share <= miss_rate).min(self.highest_band))
    }

    /// The highest recall target whose cutoff lies above this score. It is 0 if there is none.
    pub fn skipped_up_to(&self, score: f64) -> f64 {
        let band = band_of(score);
        if band < self.highest_band { 1.0 - self.share_up_to[band].min(1.0) } else { 0.0 }
    }
}

/// For each band, the share of its predicted failures that were of tests which ran.
fn chances_to_run(Predicted { ran, skipped }: &Predicted) -> [f64; BANDS] {
    from_fn(|band| if skipped.0[band] > 0.0 { ran.0[band] / (ran.0[band] + skipped.0[band]) } else { 1.0 })
}

/// For each band, what its predicted failures must be multiplied by.
///
/// A tail's correction is the failures that were seen in it, over those that should have been. Few are seen in a
/// low tail, so each starts from the correction of the tail that is twice its size.
fn corrections(predicted: &Histogram, to_be_seen: &Histogram, seen: &Histogram) -> [f64; BANDS] {
    // A band's depth says how often the predicted failures must be halved to come down to it.
    let depths = predicted.running_totals().map(|share| (-share.log2()).clamp(0.0, (TAILS - 1) as f64));
    let mut of_tails = [1.0; TAILS + 1];
    let mut wider = 1.0;
    for (tail, correction) in of_tails.iter_mut().enumerate() {
        let mut failures = STARTING_WEIGHT * wider;
        let mut expected = STARTING_WEIGHT;
        for (band, depth) in depths.iter().enumerate() {
            let weight = (0.5 + (depth - tail as f64 + TAIL_MARGIN) / TAIL_EDGE).clamp(0.0, 1.0);
            failures += weight * seen.0[band];
            expected += weight * to_be_seen.0[band];
        }
        *correction = failures / expected;
        wider = *correction;
    }
    depths.map(|depth| {
        let tail = depth as usize;
        of_tails[tail] + depth.fract() * (of_tails[tail + 1] - of_tails[tail])
    })
}

/// The misses, given an estimate of them and the escapes that prove some.
///
/// Not every miss escapes, so a lack of escapes proves nothing. This is the mean of the greater of the two, where
/// the estimate is taken to be exponentially distributed.
fn at_least(escaped: f64, estimate: f64) -> f64 {
    if estimate > 0.0 { escaped + estimate * (-escaped / estimate).exp() } else { escaped }
}
