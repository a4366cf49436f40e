//! From the scores that past failures had, before they were known, to the cutoff for a recall.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use shortlist_features::TestId;

/// Enough for a recall of 99.98%.
const BROKEN_RUNS_KEPT: usize = 5_000;
const MIN_RECENT_RUNS: usize = 40;
const ROUNDING: f64 = 1e-9;

/// A share above 0 and below 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Recall(f64);

impl Recall {
    pub const DEFAULT: Self = Self(0.95);

    pub fn get(self) -> f64 {
        self.0
    }

    /// With fewer broken runs than this, no cutoff can promise the recall.
    pub fn broken_runs_needed(self) -> usize {
        (self.0 / (1.0 - self.0) - 1e-6).ceil().max(1.0) as usize
    }
}

impl TryFrom<f64> for Recall {
    type Error = String;

    fn try_from(share: f64) -> Result<Self, String> {
        if share > 0.0 && share < 1.0 {
            return Ok(Self(share));
        }
        Err(format!("a recall lies above 0 and below 1, such as 0.95, and {share} does not"))
    }
}

impl FromStr for Recall {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (number, scale) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
        let number: f64 =
            number.trim().parse().map_err(|_| "expected a recall such as 0.95 or 95%".to_owned())?;
        Self::try_from(number / scale)
    }
}

impl fmt::Display for Recall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", (self.0 * 1e8).round() / 1e6)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Promise {
    pub recall: Recall,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BrokenRun {
    pub step: u32,
    pub time: i64,
    /// The new failures, each with its score from trees that never saw this run.
    pub failures: Vec<(TestId, f64)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Calibration {
    broken_runs: Vec<BrokenRun>,
}

impl Calibration {
    pub fn broken_runs(&self) -> usize {
        self.broken_runs.len()
    }

    /// The lowest score that must run. None while there are too few broken runs to say.
    ///
    /// The latest runs must meet the recall by themselves too, so that drift widens the selection.
    pub fn cutoff(&self, promise: Promise) -> Option<f64> {
        let recall = promise.recall;
        let recent = MIN_RECENT_RUNS.max((2.0 / (1.0 - recall.0) - 1e-6).ceil() as usize);
        let latest = &self.broken_runs[self.broken_runs.len().saturating_sub(recent)..];
        Some(conformal_cutoff(&self.broken_runs, recall)?.min(conformal_cutoff(latest, recall)?))
    }

    pub(crate) fn add(&mut self, run: BrokenRun) {
        if self.broken_runs.len() == BROKEN_RUNS_KEPT {
            self.broken_runs.remove(0);
        }
        self.broken_runs.push(run);
    }

    /// Forgets failures that turned out to be flaky or part of an outage.
    pub(crate) fn retract(&mut self, is_excused: impl Fn(u32, TestId) -> bool) {
        for run in &mut self.broken_runs {
            run.failures.retain(|(test, _)| !is_excused(run.step, *test));
        }
        self.broken_runs.retain(|run| !run.failures.is_empty());
    }
}

/// Conformal risk control: the highest cutoff whose past misses, with one more run missed whole,
/// stay within what the recall allows.
fn conformal_cutoff(runs: &[BrokenRun], recall: Recall) -> Option<f64> {
    if runs.len() < recall.broken_runs_needed() {
        return None;
    }
    let allowed = (1.0 - recall.0) * (runs.len() + 1) as f64 - 1.0;
    let shares = runs
        .iter()
        .flat_map(|run| run.failures.iter().map(|(_, score)| (*score, 1.0 / run.failures.len() as f64)));
    let mut shares: Vec<(f64, f64)> = shares.collect();
    shares.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut missed = 0.0;
    shares.into_iter().find_map(|(score, share)| {
        missed += share;
        (missed > allowed + ROUNDING).then_some(score)
    })
}
