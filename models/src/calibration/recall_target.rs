//! The recall that a user asks for.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The highest recall that a calibration keeps enough broken runs for.
const HIGHEST_RECALL: f64 = 0.9998;
/// This is taken off before rounding up, so that an error in the last digits does not add one.
const ROUNDING_TOLERANCE: f64 = 1e-6;
/// Each broken run raises the odds of the highest recall that can be asked by this much. Failures alone would raise
/// them by 1, and the ranker's predictions supply the rest.
const ODDS_PER_BROKEN_RUN: f64 = 5.0;

/// A share above 0, up to the highest that calibration keeps enough broken runs for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Recall(f64);

impl Recall {
    /// The recall target where the user sets none.
    pub const DEFAULT: Self = Self(0.95);

    /// The recall as a share between 0 and 1.
    pub fn get(self) -> f64 {
        self.0
    }

    /// Everything runs until this many broken runs have checked the ranker's predictions.
    pub fn broken_runs_needed(self) -> usize {
        (self.0 / (1.0 - self.0) / ODDS_PER_BROKEN_RUN - ROUNDING_TOLERANCE).ceil().max(1.0) as usize
    }

    /// The highest recall that this many broken runs can support, down to a tenth of a percent.
    pub fn supported_by(broken_runs: usize) -> Option<Self> {
        let odds = ODDS_PER_BROKEN_RUN * broken_runs as f64;
        Self::try_from((1_000.0 * odds / (odds + 1.0)).floor() / 1_000.0).ok()
    }
}

impl TryFrom<f64> for Recall {
    type Error = String;

    fn try_from(share: f64) -> Result<Self, String> {
        if share > 0.0 && share <= HIGHEST_RECALL {
            return Ok(Self(share));
        }
        Err(format!(
            "a recall lies above 0 and at most at {HIGHEST_RECALL}, such as 0.95, and {share} does not"
        ))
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
        // Rounding to six decimals hides the error of multiplying by 100.
        write!(f, "{}%", (self.0 * 1e8).round() / 1e6)
    }
}

/// A way to count how many failures selection catches.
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

/// What selection must catch, by one measure or both. With neither, it is the default recall.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RecallTarget {
    /// The target for [`Measure::Recall`].
    pub recall: Option<Recall>,
    /// The target for [`Measure::ChangeRecall`].
    pub change_recall: Option<Recall>,
}

impl RecallTarget {
    /// Whether neither measure has a target.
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

    /// Each measure that must be met, with its target. There is always at least one.
    pub fn goals(self) -> impl Iterator<Item = (Measure, Recall)> {
        let recall = if self.is_unset() { Some(Recall::DEFAULT) } else { self.recall };
        let goals = [(Measure::Recall, recall), (Measure::ChangeRecall, self.change_recall)];
        goals.into_iter().filter_map(|(measure, asked)| Some((measure, asked?)))
    }

    /// How many broken runs it takes to set a cutoff for every goal.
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
