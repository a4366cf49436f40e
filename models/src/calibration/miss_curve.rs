//! Estimates what share of all failures lies below each score, from all runs together.
//!
//! The ranker predicts failures for every test, also for those that are skipped. The tests that ran show how far
//! off those predictions are at each score, and that correction is carried over to the tests that did not.

use super::evidence::{Calibration, FoundBy};
use super::histogram::{BANDS, Histogram, band_of, lowest_score};
use super::recall_target::Measure;
use super::tune;
use crate::score::REQUIRED_SCORE;

/// Corrections are worked out for this many tails: all scores, those that hold the lowest half of the predicted
/// failures, the lowest quarter, and so on.
const TAILS: usize = 14;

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
    fn new(calibration: &Calibration, measure: Measure) -> Self {
        let mut seen = Self::default();
        for (run, weight) in calibration.weighted_runs() {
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
        let Calibration { ran, skipped, .. } = calibration;
        if ran.total() <= 0.0 {
            return None;
        }
        let seen = Seen::new(calibration, measure);
        let predicted = predicted_shares(ran, skipped);
        let chance_to_run = |band: usize| {
            if skipped.0[band] > 0.0 { ran.0[band] / (ran.0[band] + skipped.0[band]) } else { 1.0 }
        };
        // The predictions give only the shape. The number of failures that were seen gives the scale.
        let mut to_be_seen = Histogram(std::array::from_fn(|band| predicted.0[band] * chance_to_run(band)));
        let scale = (seen.scored.total() + 0.5) / to_be_seen.total();
        to_be_seen.scale(scale);

        let corrections = corrections(&predicted, &to_be_seen, &seen.scored);
        let expected = Histogram(std::array::from_fn(|band| scale * predicted.0[band] * corrections[band]));
        let unseen: f64 = (0..BANDS).map(|band| expected.0[band] * (1.0 - chance_to_run(band))).sum();
        let missed = at_least(seen.escaped, unseen);
        let k = tune("K", 4.0);
        let escape_correction = (missed + k) / (unseen + k);

        let runs = calibration.broken_runs() as f64;
        let total = expected.total() + seen.required * runs / (runs + tune("K0", 5.0));
        let mut sum = 0.0;
        let share_up_to = expected.0.map(|amount| {
            sum += amount;
            escape_correction * sum / total
        });
        let highest_band = predicted.0.iter().rposition(|share| *share > 0.0)?;
        Some(Self { share_up_to, highest_band, missed, caught: seen.caught })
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

/// Each band's share of the predicted failures.
fn predicted_shares(ran: &Histogram, skipped: &Histogram) -> Histogram {
    let total = ran.total() + skipped.total();
    let g = tune("G", 1.0);
    let mut sum = 0.0;
    let mut share_below = 0.0;
    Histogram(std::array::from_fn(|band| {
        sum += ran.0[band] + skipped.0[band];
        let share_up_to = (sum / total).powf(g);
        share_up_to - std::mem::replace(&mut share_below, share_up_to)
    }))
}

/// For each band, what its predicted failures must be multiplied by.
///
/// A tail's correction is the failures that were seen in it, over those that should have been. Few are seen in a
/// low tail, so each starts from the correction of the tail that is twice its size.
fn corrections(predicted: &Histogram, to_be_seen: &Histogram, seen: &Histogram) -> [f64; BANDS] {
    // A band's depth says how often the predicted failures must be halved to come down to it.
    let mut sum = 0.0;
    let depths = predicted.0.map(|share| {
        sum += share;
        (-sum.log2()).clamp(0.0, (TAILS - 1) as f64)
    });
    let (k, z, s) = (tune("K", 4.0), tune("Z", 0.5), tune("S", 1.5));
    let mut of_tails = [1.0; TAILS + 1];
    let mut wider = 1.0;
    for (tail, correction) in of_tails.iter_mut().enumerate() {
        let mut failures = k * wider;
        let mut expected = k;
        for (band, depth) in depths.iter().enumerate() {
            let weight = (0.5 + (depth - tail as f64 + z) / s).clamp(0.0, 1.0);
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
