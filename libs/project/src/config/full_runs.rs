//! When a periodic full run comes.

use std::time::Duration;

use shortlist_core::Change;
use shortlist_core::hash::four_bytes;
use shortlist_core::wording::{count, span};

/// The share of changes that are sampled unless `full_run_share` is set.
const DEFAULT_SHARE: f64 = 0.05;

/// The keys that make some runs full ones, so that selection stays checked.
#[derive(Clone, Copy, Debug)]
pub struct FullRunSchedule {
    /// `full_run_every`: the longest time between two full runs.
    pub every: Duration,
    /// `full_run_every_runs`: one run in this many is full, at the least.
    pub every_runs: usize,
    /// `full_run_share`: the share of changes that run in full, chosen at random. None if it is not set.
    pub set_share: Option<f64>,
}

/// How long ago the last full run was.
#[derive(Clone, Copy, Debug)]
pub struct SinceFullRun {
    /// The seconds since it started.
    pub seconds: i64,
    /// How many runs came after it.
    pub runs: usize,
}

impl FullRunSchedule {
    /// Why a full run is due, if one is. `last` is None where there has been none.
    pub fn due(&self, last: Option<SinceFullRun>) -> Option<String> {
        let Some(SinceFullRun { seconds, runs }) = last else {
            return Some("none is recorded".to_owned());
        };
        if seconds as f64 > self.every.as_secs_f64() {
            Some(format!("the last was {} ago", span(seconds as f64)))
        } else if runs + 1 >= self.every_runs {
            Some(format!("{} came since the last", count(runs, "run")))
        } else {
            None
        }
    }

    /// The share of changes that are sampled.
    pub fn share(&self) -> f64 {
        self.set_share.unwrap_or(DEFAULT_SHARE)
    }

    /// Whether a change is in the random share. A hash decides, so every job and attempt gets the same answer.
    pub fn samples(&self, branch: &str, change: &Change) -> bool {
        let subject = serde_json::to_vec(&(branch, change)).unwrap_or_default();
        f64::from(u32::from_be_bytes(four_bytes(&subject))) < self.share() * 2_f64.powi(32)
    }
}
