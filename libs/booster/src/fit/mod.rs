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

use binning::BinnedMatrix;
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
use crate::params::BoosterParams;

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
        let binned = BinnedMatrix::new(rows, self.max_bins);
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
