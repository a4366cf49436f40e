//! The ways to rank tests: Shortlist's own, and the baselines that it is measured against.

use std::fmt;
use std::str::FromStr;

use linfa::traits::Predict;
use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};
use shortlist_features::{Feature, Standing};

use crate::random::{Purpose, uniform};
use crate::{Assessment, Calibration, Forest};

/// The score of a test that runs by rule: above any that is earned.
pub const RULE_SCORE: f64 = 1e9;
/// No test is free to run.
const MIN_SECONDS: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Strategy {
    Model,
    Tree,
    Recent,
}

impl Strategy {
    pub const ALL: [Self; 3] = [Self::Model, Self::Tree, Self::Recent];

    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Tree => "tree",
            Self::Recent => "recent",
        }
    }

    fn learns(self) -> bool {
        matches!(self, Self::Model | Self::Tree)
    }
}

impl FromStr for Strategy {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|strategy| strategy.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| format!("expected one of: {}", Self::ALL.map(Self::name).join(", ")))
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A strategy, with what it has learned and how its scores have fared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranker {
    pub strategy: Strategy,
    pub(crate) forest: Option<Forest>,
    pub calibration: Calibration,
}

impl Ranker {
    pub fn new(strategy: Strategy) -> Self {
        Self { strategy, forest: None, calibration: Calibration::default() }
    }

    /// False until there was a failure to learn from. Until then its scores only order tests.
    pub fn is_fitted(&self) -> bool {
        self.forest.is_some() || !self.strategy.learns()
    }

    pub fn tree_count(&self) -> usize {
        self.forest.as_ref().map_or(0, Forest::tree_count)
    }

    /// The chance of a new failure, for each second that the test takes where that is known.
    pub fn scores(&self, assessment: &Assessment) -> Vec<f64> {
        let risks: Vec<f64> = match &self.forest {
            Some(forest) => forest
                .predict(&assessment.rows)
                .iter()
                .map(|odds| 1.0 / (1.0 + f64::from(-odds).exp()))
                .collect(),
            None => assessment.rows.rows().into_iter().map(recent_failures).collect(),
        };
        let tests = assessment.standings.iter().zip(&assessment.expected_seconds).zip(risks);
        tests
            .map(|((standing, seconds), risk)| match standing {
                Standing::Open(id) => {
                    let tie_break = 1.0 + 1e-7 * uniform(Purpose::TieBreak, assessment.step, *id);
                    risk * tie_break / seconds.map_or(1.0, |seconds| f64::from(seconds) + MIN_SECONDS)
                }
                _ => RULE_SCORE,
            })
            .collect()
    }
}

fn recent_failures(row: ArrayView1<'_, f32>) -> f64 {
    f64::from(row[Feature::Rate10Runs as usize] + 0.1 * row[Feature::Rate250Runs as usize]) + 1e-5
}
