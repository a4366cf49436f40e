//! Histogram gradient boosting with logistic loss.
//!
//! Sums are of whole numbers, so neither the number of threads nor the processor changes a tree.

mod binning;
mod grower;
mod histogram;
mod loss;
mod partition;
mod sampling;
mod splitting;
mod sums;

use binning::Binned;
use grower::Grower;
use linfa::DatasetBase;
use linfa::traits::Fit;
use loss::Gradients;
pub use loss::log_odds;
use ndarray::{Array1, ArrayBase, Data, Ix2};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::ensemble::TreeEnsemble;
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
    fn check(&self, (rows, features): (usize, usize), labels: usize, weights: &[f32]) -> Result<()> {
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

impl<D: Data<Elem = f32>> Fit<ArrayBase<D, Ix2>, Array1<bool>, Error> for BoosterParams {
    type Object = TreeEnsemble;

    fn fit(&self, dataset: &DatasetBase<ArrayBase<D, Ix2>, Array1<bool>>) -> Result<TreeEnsemble> {
        let (rows, labels) = (dataset.records.view(), dataset.targets.to_vec());
        let weights =
            if dataset.weights.is_empty() { vec![1.0; rows.nrows()] } else { dataset.weights.to_vec() };
        self.check(rows.dim(), labels.len(), &weights)?;

        let base = if self.starting_scores.is_some() {
            0.0
        } else {
            log_odds(labels.iter().copied().zip(weights.iter().copied()))
        };
        let mut scores =
            self.starting_scores.as_ref().map_or_else(|| vec![base; labels.len()], Array1::to_vec);
        let binned = Binned::new(rows, self.max_bins);
        let mut usable: Vec<usize> = (0..rows.ncols()).filter(|feature| binned.varies(*feature)).collect();
        // A group takes as long as its feature with the most bins, and twice as long if any has missing values.
        let effort =
            |feature: usize| (binned.has_missing(feature), binned.columns[feature].missing_bin(), feature);
        let efforts = Vec::from_iter((0..rows.ncols()).map(effort));
        let per_tree = (usable.len() as f64 * self.feature_fraction).ceil() as usize;
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        let mut grower = Grower::new(self, &binned, labels.len());
        let mut gradients = Gradients::new(labels.len());
        let grow = |_| {
            gradients.update(&scores, &labels, &weights);
            usable.shuffle(&mut random);
            let mut features = usable[..per_tree].to_vec();
            features.sort_unstable_by_key(|feature| efforts[*feature]);
            let size = self.sampled_rows.max(labels.len() / 8);
            let is_sampled = labels.len() / 2 > size;
            let sample = is_sampled.then(|| sampling::draw(&mut gradients, size, random.random()));
            grower.grow(&features, sample, &gradients, &mut scores)
        };
        // From inside the pool, no step waits for a thread to wake.
        let trees = rayon::scope(|_| (0..self.trees).map(grow).collect());
        Ok(TreeEnsemble { base, trees })
    }
}
