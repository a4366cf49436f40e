//! A measured recall, with its confidence interval.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A 95% interval spans this many standard deviations on each side.
const Z: f64 = 1.96;

/// A measured recall.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The share that was caught, from 0 to 1.
    pub value: f64,
    /// Wilson's 95% interval. It takes each run as caught or missed whole, so it errs on the wide side.
    pub interval: [f64; 2],
    /// How many broken runs it was measured on.
    pub broken_runs: usize,
}

impl Estimate {
    /// `caught` is the sum of the shares that were caught of each run. Without broken runs there is no estimate.
    pub fn new(caught: f64, broken_runs: usize) -> Option<Self> {
        if broken_runs == 0 {
            return None;
        }
        let runs = broken_runs as f64;
        let value = (caught / runs).clamp(0.0, 1.0);
        let centre = (caught + Z * Z / 2.0) / (runs + Z * Z);
        let half_width = Z * (runs * value * (1.0 - value) + Z * Z / 4.0).sqrt() / (runs + Z * Z);
        Some(Self {
            value,
            interval: [(centre - half_width).max(0.0), (centre + half_width).min(1.0)],
            broken_runs,
        })
    }

    /// The value and its interval, short enough for a table.
    pub fn brief(self) -> String {
        format!("{:.3} ({:.2}-{:.2})", self.value, self.interval[0], self.interval[1])
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [value, low, high] = [self.value, self.interval[0], self.interval[1]].map(|share| 100.0 * share);
        let runs = if self.broken_runs == 1 { "run" } else { "runs" };
        write!(f, "{value:.1}% (interval {low:.1}% to {high:.1}%, {} broken {runs})", self.broken_runs)
    }
}
