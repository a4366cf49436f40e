//! The settings with which each strategy's trees are fitted.

use linfa::traits::Fit;
use shortlist_features::Feature;

use crate::booster::BoosterParams;
use crate::examples::{Examples, training_set};
use crate::single_tree::SingleTreeParams;
use crate::{Forest, Result, Strategy};

pub const MAX_PASSES: usize = 40_000;

/// Failures are scarce, so the trees are small, regularised and monotone.
fn small_trees() -> BoosterParams {
    BoosterParams {
        trees: 150,
        learning_rate: 0.05,
        max_leaves: 8,
        min_leaf_rows: 40,
        min_leaf_hessian: 0.5,
        l2: 5.0,
        max_leaf_step: 2.0,
        feature_fraction: 0.5,
        max_bins: 63,
        trends: Feature::ALL.iter().map(|feature| feature.trend()).collect(),
        ..BoosterParams::default()
    }
}

/// None for a strategy without trees, and while there is nothing to learn from.
pub fn fit(strategy: Strategy, examples: &Examples) -> Result<Option<Forest>> {
    let sample = |passes| training_set(examples.weighted(passes));
    match strategy {
        Strategy::Model => sample(MAX_PASSES).map(|rows| small_trees().fit(&rows)).transpose(),
        // linfa-trees rescans every row at every node.
        Strategy::Tree => sample(4_000).map(|rows| SingleTreeParams { max_depth: 5 }.fit(&rows)).transpose(),
        Strategy::Recent => Ok(None),
    }
}
