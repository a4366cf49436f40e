//! How much each feature moves a row's log-odds away from those of some reference rows.
//!
//! These are exact Shapley values, with the references standing in for a feature that is left out
//! (Chen, Lundberg and Lee 2022). So they need nothing that training would have had to store.

use ndarray::ArrayView1;

use crate::ensemble::{Subtree, Tree, TreeEnsemble};

/// One row's log-odds, split into a baseline and a part for each feature.
#[derive(Clone, Debug, PartialEq)]
pub struct Contributions {
    /// The mean log-odds of the reference rows.
    pub baseline: f64,
    /// What each feature adds. With the baseline, these add up to the row's log-odds.
    pub of_features: Vec<f64>,
}

impl TreeEnsemble {
    /// Explains how `row` differs from `references`, of which there must be at least one.
    pub fn contributions(
        &self,
        row: ArrayView1<'_, f32>,
        references: &[ArrayView1<'_, f32>],
    ) -> Contributions {
        let mut walk = Walk { row, choices: Vec::new(), sums: vec![0.0; row.len()] };
        let mut baseline = 0.0;
        for reference in references {
            baseline += f64::from(self.base);
            for tree in &self.trees {
                baseline += f64::from(tree.leaves[tree.leaf_of(*reference)]);
                walk.visit(tree, tree.root(), *reference);
            }
        }
        let count = references.len() as f64;
        Contributions {
            baseline: baseline / count,
            of_features: walk.sums.iter().map(|sum| sum / count).collect(),
        }
    }
}

/// Whose value of a feature a path through a tree follows.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Row,
    Reference,
}

/// Visits each leaf that some mix of the row's values and a reference's leads to.
struct Walk<'a> {
    row: ArrayView1<'a, f32>,
    /// The features on which the two rows have parted along the current path, and which of them the path follows.
    choices: Vec<(usize, Source)>,
    /// Each feature's contribution, summed over the trees and references so far.
    sums: Vec<f64>,
}

impl Walk<'_> {
    fn visit(&mut self, tree: &Tree, at: Subtree, reference: ArrayView1<'_, f32>) {
        let Some(split) = tree.split_of(at) else {
            self.credit(tree.leaves[at.first].into());
            return;
        };
        let feature = usize::from(split.feature);
        let row_child = at.child(split, self.row[feature]);
        let reference_child = at.child(split, reference[feature]);
        match self.choices.iter().find(|(chosen, _)| *chosen == feature) {
            Some((_, Source::Row)) => self.visit(tree, row_child, reference),
            Some((_, Source::Reference)) => self.visit(tree, reference_child, reference),
            None if row_child == reference_child => self.visit(tree, row_child, reference),
            None => {
                for (child, source) in [(row_child, Source::Row), (reference_child, Source::Reference)] {
                    self.choices.push((feature, source));
                    self.visit(tree, child, reference);
                    self.choices.pop();
                }
            }
        }
    }

    /// Shares a leaf's output among the features that the path chose.
    ///
    /// The leaf counts in those orders of the features in which the row's all come before the reference's.
    fn credit(&mut self, output: f64) {
        let from_row = self.choices.iter().filter(|(_, source)| *source == Source::Row).count();
        let from_reference = self.choices.len() - from_row;
        let share_of_orders: f64 = (1..=from_row).map(|k| k as f64 / (from_reference + k) as f64).product();
        for (feature, source) in &self.choices {
            match source {
                Source::Row => self.sums[*feature] += output * share_of_orders / from_row as f64,
                Source::Reference => self.sums[*feature] -= output * share_of_orders / from_reference as f64,
            }
        }
    }
}
