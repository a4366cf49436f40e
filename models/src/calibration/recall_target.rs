//! What a user asks for, and how a measured recall is told.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A share above 0, up to the highest that calibration keeps enough broken runs for.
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

    /// The highest recall that this many broken runs can support, down to a tenth of a percent.
    pub fn supported_by(broken_runs: usize) -> Option<Self> {
        Self::try_from((1_000 * broken_runs / (broken_runs + 1)) as f64 / 1_000.0).ok()
    }
}

impl TryFrom<f64> for Recall {
    type Error = String;

    fn try_from(share: f64) -> Result<Self, String> {
        if share > 0.0 && share <= 0.9998 {
            return Ok(Self(share));
        }
        Err(format!("a recall lies above 0 and at most at 0.9998, such as 0.95, and {share} does not"))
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// The share of a broken run's new failures that are selected, averaged over broken runs.
    Recall,
    /// The share of broken runs in which at least one new failure is selected.
    ChangeRecall,
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Recall { "recall" } else { "change recall" })
    }
}

/// One measure or both. With neither it is the default recall.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RecallTarget {
    pub recall: Option<Recall>,
    pub change_recall: Option<Recall>,
}

impl RecallTarget {
    pub fn is_unset(self) -> bool {
        self == Self::default()
    }

    /// Takes each recall from `self` where it is set, and else from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            recall: self.recall.or(other.recall),
            change_recall: self.change_recall.or(other.change_recall),
        }
    }

    pub fn goals(self) -> impl Iterator<Item = (Measure, Recall)> {
        let recall = if self.is_unset() { Some(Recall::DEFAULT) } else { self.recall };
        let goals = [(Measure::Recall, recall), (Measure::ChangeRecall, self.change_recall)];
        goals.into_iter().filter_map(|(measure, asked)| Some((measure, asked?)))
    }

    pub fn broken_runs_needed(self) -> usize {
        self.goals().map(|(_, asked)| asked.broken_runs_needed()).max().unwrap_or(1)
    }
}

impl fmt::Display for RecallTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let goals: Vec<String> =
            self.goals().map(|(measure, asked)| format!("a {measure} of {asked}")).collect();
        f.write_str(&goals.join(" and "))
    }
}

/// A measured recall.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    /// Wilson's 95% interval. It takes each run as caught or missed whole, so it errs on the wide side.
    pub interval: [f64; 2],
    pub broken_runs: usize,
}

impl Estimate {
    /// `caught` adds up each run's share.
    pub fn new(caught: f64, broken_runs: usize) -> Option<Self> {
        const Z: f64 = 1.96;
        let runs = (broken_runs > 0).then_some(broken_runs as f64)?;
        let value = (caught / runs).clamp(0.0, 1.0);
        let centre = (caught + Z * Z / 2.0) / (runs + Z * Z);
        let reach = Z * (runs * value * (1.0 - value) + Z * Z / 4.0).sqrt() / (runs + Z * Z);
        Some(Self { value, interval: [(centre - reach).max(0.0), (centre + reach).min(1.0)], broken_runs })
    }

    /// For a table.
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
