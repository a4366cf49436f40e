//! Regression trees whose outputs add up to log-odds.

use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

/// An inner node of a tree, which sends a row left or right by one feature.
///
/// A tree's leaves are numbered from left to right. Those in `first..middle` lie left of this split.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Split {
    /// The column that the split looks at.
    pub feature: u16,
    /// Values up to this go left.
    pub threshold: f32,
    /// Whether a missing value (NaN) goes left.
    pub missing_left: bool,
    /// The number of the first leaf on the left side.
    pub first: u16,
    /// The number of the first leaf on the right side.
    pub middle: u16,
}

impl Split {
    fn goes_right(&self, value: f32) -> bool {
        if value.is_nan() { !self.missing_left } else { value > self.threshold }
    }
}

/// A position in a tree: a node and all that lies below it.
#[derive(Clone, Copy, PartialEq)]
pub struct Subtree {
    /// The index of the node's split. It means nothing at a leaf.
    split: usize,
    /// The number of the first leaf below the node. At a leaf, it is that leaf's number.
    pub first: usize,
    /// One more than the number of the last leaf below the node.
    end: usize,
}

impl Subtree {
    /// The child to which `split`, this node's own, sends a value.
    pub fn child(self, split: &Split, value: f32) -> Self {
        let middle = usize::from(split.middle);
        if split.goes_right(value) {
            // A subtree has one split fewer than leaves, so this skips the node and its whole left side.
            Self { split: self.split + middle - self.first, first: middle, ..self }
        } else {
            Self { split: self.split + 1, end: middle, ..self }
        }
    }
}

/// A regression tree, stored as two flat lists.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// The splits in preorder: a left child follows its parent, and a right child follows the left subtree.
    pub splits: Vec<Split>,
    /// Each leaf's output, from left to right.
    pub leaves: Vec<f32>,
}

impl Tree {
    /// Adds a split to a tree that is being built in preorder, and returns its index.
    ///
    /// Add the left subtree next. Then call [`Self::turn_right`] with the index, and add the right subtree.
    pub fn open_split(&mut self, feature: usize, threshold: f32, missing_left: bool) -> usize {
        let first = self.leaves.len() as u16;
        self.splits.push(Split { feature: feature as u16, threshold, missing_left, first, middle: first });
        self.splits.len() - 1
    }

    /// Ends the left subtree of the split with this index.
    pub fn turn_right(&mut self, split: usize) {
        self.splits[split].middle = self.leaves.len() as u16;
    }

    /// The position at which a walk down the tree starts.
    pub fn root(&self) -> Subtree {
        Subtree { split: 0, first: 0, end: self.leaves.len() }
    }

    /// The split at a position, or `None` at a leaf.
    pub fn split_of(&self, subtree: Subtree) -> Option<&Split> {
        let leaves = subtree.end - subtree.first;
        if leaves > 1 { Some(&self.splits[subtree.split]) } else { None }
    }

    /// The number of the leaf in which a row ends up.
    pub fn leaf_of(&self, row: ArrayView1<'_, f32>) -> usize {
        let mut at = self.root();
        while let Some(split) = self.split_of(at) {
            at = at.child(split, row[usize::from(split.feature)]);
        }
        at.first
    }
}

/// A fitted model. A row's log-odds are `base` plus the output of each tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TreeEnsemble {
    /// The log-odds from which every row starts.
    pub base: f32,
    /// The trees, in the order in which they were fitted.
    pub trees: Vec<Tree>,
}

impl TreeEnsemble {
    /// How many trees the ensemble has.
    pub fn tree_count(&self) -> usize {
        self.trees.len()
    }

    /// The log-odds of one row. For many rows, [`linfa::traits::Predict::predict`] is faster.
    pub fn score_row(&self, row: ArrayView1<'_, f32>) -> f32 {
        self.trees.iter().fold(self.base, |score, tree| score + tree.leaves[tree.leaf_of(row)])
    }

    /// Adds another ensemble's output, times `weight`, to this one's.
    pub fn add(&mut self, other: &Self, weight: f32) {
        self.base += weight * other.base;
        self.trees.extend(other.trees.iter().map(|tree| Tree {
            splits: tree.splits.clone(),
            leaves: tree.leaves.iter().map(|leaf| weight * leaf).collect(),
        }));
    }
}
