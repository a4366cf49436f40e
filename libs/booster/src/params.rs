//! The settings of gradient boosting, and their limits.

use ndarray::Array1;

use crate::error::{Error, Result};

/// How the output may move as a feature grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MonotoneConstraint {
    Rising,
    Falling,
    Free,
}

impl MonotoneConstraint {
    pub fn sign(self) -> i8 {
        match self {
            Self::Rising => 1,
            Self::Falling => -1,
            Self::Free => 0,
        }
    }
}

#[derive(Clone, Debug)]
pub struct BoosterParams {
    pub trees: usize,
    pub learning_rate: f64,
    pub max_leaves: usize,
    pub min_leaf_rows: usize,
    pub min_leaf_hessian: f64,
    pub l2: f64,
    /// The most that a leaf may add, before the learning rate.
    pub max_leaf_step: f64,
    /// The share of features that each tree may use.
    pub feature_fraction: f64,
    /// With over twice as many rows, each tree grows on a sample: of this many, or of an eighth if that is more.
    pub sampled_rows: usize,
    /// For each feature. Missing values get one more.
    pub max_bins: usize,
    /// One for each feature, or empty for no constraints.
    pub constraints: Vec<MonotoneConstraint>,
    /// Log-odds to start each row from. Without them all start from the labels' log-odds.
    pub starting_scores: Option<Array1<f32>>,
    pub seed: u64,
}

impl Default for BoosterParams {
    fn default() -> Self {
        Self {
            trees: 100,
            learning_rate: 0.1,
            max_leaves: 31,
            min_leaf_rows: 20,
            min_leaf_hessian: 1e-3,
            l2: 0.0,
            max_leaf_step: f64::INFINITY,
            feature_fraction: 1.0,
            sampled_rows: 16_384,
            max_bins: 255,
            constraints: Vec::new(),
            starting_scores: None,
            seed: 0,
        }
    }
}

impl BoosterParams {
    pub(crate) fn check(
        &self,
        (rows, features): (usize, usize),
        labels: usize,
        weights: &[f32],
    ) -> Result<()> {
        let starts = self.starting_scores.as_ref();
        let requirements = [
            ((1..=u32::MAX as usize).contains(&rows), "between 1 and 2^32 rows"),
            ((1..=usize::from(u16::MAX)).contains(&features), "between 1 and 65,535 features"),
            (labels == rows, "one label for each row"),
            (
                weights.len() == rows && weights.iter().all(|w| w.is_finite() && *w >= 0.0),
                "a finite weight of 0 or more for each row",
            ),
            (
                starts.is_none_or(|s| s.len() == rows && s.iter().all(|s| s.is_finite())),
                "a finite starting score for each row",
            ),
            (self.constraints.is_empty() || self.constraints.len() == features, "one trend for each feature"),
            ((2..=4_096).contains(&self.max_leaves), "max_leaves from 2 to 4,096"),
            ((2..=255).contains(&self.max_bins), "max_bins from 2 to 255"),
            (
                self.feature_fraction > 0.0 && self.feature_fraction <= 1.0,
                "feature_fraction above 0, up to 1",
            ),
            (self.learning_rate > 0.0 && self.learning_rate.is_finite(), "a positive learning_rate"),
            (self.l2 >= 0.0 && self.max_leaf_step > 0.0, "l2 of 0 or more and a positive max_leaf_step"),
            (self.sampled_rows > 0, "a sample of at least one row"),
            (self.min_leaf_rows > 0 && self.min_leaf_hessian > 0.0, "positive leaf limits"),
        ];
        match requirements.iter().find(|(met, _)| !met) {
            Some((_, requirement)) => Err(Error::Training(format!("the booster needs {requirement}"))),
            None => Ok(()),
        }
    }
}
