//! The single-tree baseline. linfa-trees chooses the splits, and as it gives only labels, each leaf
//! then takes the failure rate of its rows.

use linfa::traits::Fit;
use linfa::{Dataset, DatasetBase};
use linfa_trees::{DecisionTree, TreeNode};
use ndarray::{Array1, Array2};

use crate::ensemble::{Tree, TreeEnsemble};
use crate::error::{Error, Result};

/// linfa-trees has no missing values. No feature is negative, so this sorts first.
const MISSING: f32 = -1.0;

pub struct SingleTreeParams {
    pub max_depth: usize,
}

impl Fit<Array2<f32>, Array1<bool>, Error> for SingleTreeParams {
    type Object = TreeEnsemble;

    fn fit(&self, dataset: &DatasetBase<Array2<f32>, Array1<bool>>) -> Result<TreeEnsemble> {
        let labelled = || {
            dataset
                .targets
                .iter()
                .enumerate()
                .map(|(row, label)| (usize::from(*label), dataset.weight_for(row)))
        };
        let mut totals = [0.0_f32; 2];
        labelled().for_each(|(label, weight)| totals[label] += weight);
        // It merges leaves with the same label, so rare failures would leave it a stump. It breaks
        // ties by hash order, so the two classes must not weigh exactly the same.
        let balanced = labelled().map(|(label, weight)| weight / totals[label] * [1_000.0, 1_003.7][label]);
        let records = dataset.records.mapv(|value| if value.is_nan() { MISSING } else { value });
        let balanced = Dataset::new(records, dataset.targets.clone()).with_weights(balanced.collect());
        let fitted =
            DecisionTree::params().max_depth(Some(self.max_depth)).min_weight_leaf(20.0).fit(&balanced)?;

        let mut tree = Tree::default();
        copy_splits(fitted.root_node(), &mut tree);
        let mut in_leaf =
            vec![[1.0, totals[1] / totals[0].max(1.0)].map(|share| share * 10.0); tree.leaves.len()];
        for (row, (label, weight)) in dataset.records.rows().into_iter().zip(labelled()) {
            in_leaf[tree.leaf_of(row)][label] += weight;
        }
        tree.leaves = in_leaf.iter().map(|[passed, failed]| (failed / passed).ln()).collect();
        Ok(TreeEnsemble { base: 0.0, trees: vec![tree] })
    }
}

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
