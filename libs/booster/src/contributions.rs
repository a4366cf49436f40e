//! How much each feature moves a row's log-odds away from those of some reference rows.
//!
//! These are exact Shapley values, with the references standing in for a feature that is left out
//! (Chen, Lundberg and Lee 2022). So they need nothing that training would have had to store.

use ndarray::ArrayView1;

use crate::ensemble::{Subtree, Tree, TreeEnsemble};

#[derive(Clone, Debug, PartialEq)]
pub struct Contributions {
    /// The references' mean log-odds.
    pub baseline: f64,
    /// One for each feature. With the baseline they add up to the row's log-odds.
    pub of_features: Vec<f64>,
}

impl TreeEnsemble {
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

struct Walk<'a> {
    row: ArrayView1<'a, f32>,
    /// The features on which the two rows have parted so far, and whether the path took the row's side.
    choices: Vec<(usize, bool)>,
    sums: Vec<f64>,
}

impl Walk<'_> {
    fn visit(&mut self, tree: &Tree, at: Subtree, reference: ArrayView1<'_, f32>) {
        let Some(split) = tree.split_of(at) else { return self.credit(tree.leaves[at.first].into()) };
        let feature = usize::from(split.feature);
        let [own, other] = [self.row[feature], reference[feature]].map(|value| at.child(split, value));
        match self.choices.iter().find(|(chosen, _)| *chosen == feature) {
            Some((_, false)) => self.visit(tree, other, reference),
            None if own != other => {
                for (child, is_own) in [(own, true), (other, false)] {
                    self.choices.push((feature, is_own));
                    self.visit(tree, child, reference);
                    self.choices.pop();
                }
            }
            _ => self.visit(tree, own, reference),
        }
    }

    /// The leaf is reached in the orders of features in which the row's all come before the reference's.
    fn credit(&mut self, leaf: f64) {
        let own = self.choices.iter().filter(|(_, is_own)| *is_own).count();
        let others = self.choices.len() - own;
        let share_of_orders: f64 = (1..=own).map(|k| k as f64 / (others + k) as f64).product();
        for (feature, is_own) in &self.choices {
            self.sums[*feature] +=
                leaf * share_of_orders / if *is_own { own as f64 } else { -(others as f64) };
        }
    }
}
