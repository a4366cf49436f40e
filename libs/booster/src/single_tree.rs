//! Fits one decision tree, as a baseline for boosting.
//!
//! linfa-trees chooses the splits. It predicts only labels, so each leaf then takes the log-odds of its rows.

use linfa::traits::Fit;
use linfa::{Dataset, DatasetBase};
use linfa_trees::{DecisionTree, TreeNode};
use ndarray::{Array1, Array2};

use crate::ensemble::{Tree, TreeEnsemble};
use crate::error::{Error, Result};

/// Stands in for NaN, which linfa-trees cannot take. It sorts before all other values.
const MISSING: f32 = -1.0;
/// The total weights to which the false rows and the true rows are scaled.
///
/// linfa-trees merges leaves with the same label, so with few true rows it would leave a stump. It breaks ties by
/// hash order, so the two classes must not weigh exactly the same.
const CLASS_WEIGHTS: [f32; 2] = [1_000.0, 1_003.7];
/// The least weight of a leaf, after that scaling.
const MIN_LEAF_WEIGHT: f32 = 20.0;
/// Each leaf starts with this weight of false rows, and true rows at the overall odds, so its log-odds are finite.
const SMOOTHING_WEIGHT: f32 = 10.0;

/// The settings of a single decision tree. Train with [`Fit::fit`], on features that are never negative.
pub struct SingleTreeParams {
    /// The most splits between the root and a leaf.
    pub max_depth: usize,
}

impl Fit<Array2<f32>, Array1<bool>, Error> for SingleTreeParams {
    type Object = TreeEnsemble;

    fn fit(&self, dataset: &DatasetBase<Array2<f32>, Array1<bool>>) -> Result<TreeEnsemble> {
        // Each row's class, 0 for false and 1 for true, and its weight.
        let classes: Vec<(usize, f32)> = dataset
            .targets
            .iter()
            .enumerate()
            .map(|(row, label)| (usize::from(*label), dataset.weight_for(row)))
            .collect();
        let mut totals = [0.0_f32; 2];
        for &(class, weight) in &classes {
            totals[class] += weight;
        }

        let weights = classes.iter().map(|&(class, weight)| weight / totals[class] * CLASS_WEIGHTS[class]);
        let records = dataset.records.mapv(|value| if value.is_nan() { MISSING } else { value });
        let balanced = Dataset::new(records, dataset.targets.clone()).with_weights(weights.collect());
        let params = DecisionTree::params().max_depth(Some(self.max_depth)).min_weight_leaf(MIN_LEAF_WEIGHT);
        let mut tree = Tree::default();
        copy_splits(params.fit(&balanced)?.root_node(), &mut tree);

        let overall_odds = totals[1] / totals[0].max(1.0);
        let mut leaf_totals = vec![[SMOOTHING_WEIGHT, overall_odds * SMOOTHING_WEIGHT]; tree.leaves.len()];
        for (row, (class, weight)) in dataset.records.rows().into_iter().zip(classes) {
            leaf_totals[tree.leaf_of(row)][class] += weight;
        }
        tree.leaves = leaf_totals.iter().map(|[negative, positive]| (positive / negative).ln()).collect();
        Ok(TreeEnsemble { base: 0.0, trees: vec![tree] })
    }
}

/// Adds the subtree at `node` to `tree`, with an output of zero in each leaf.
fn copy_splits(node: &TreeNode<f32, bool>, tree: &mut Tree) {
    match node.children()[..] {
        [Some(left), Some(right)] if !node.is_leaf() => {
            let (feature, threshold, _) = node.split();
            let split = tree.open_split(feature, threshold, MISSING <= threshold);
            copy_splits(left, tree);
            tree.turn_right(split);
            copy_splits(right, tree);
        }
        _ => tree.leaves.push(0.0),
    }
}
