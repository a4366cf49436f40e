//! Regression trees whose outputs add up to log-odds.

use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

/// Leaves are numbered from left to right, and those in `first..middle` lie left of this split.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Split {
    pub feature: u16,
    /// Values up to this go left.
    pub threshold: f32,
    pub missing_left: bool,
    pub first: u16,
    pub middle: u16,
}

impl Split {
    fn goes_right(&self, value: f32) -> bool {
        if value.is_nan() { !self.missing_left } else { value > self.threshold }
    }
}

/// A node, by its split and the leaves below it.
#[derive(Clone, Copy, PartialEq)]
pub struct Subtree {
    split: usize,
    pub first: usize,
    end: usize,
}

impl Subtree {
    /// Where its split sends a value.
    pub fn child(self, split: &Split, value: f32) -> Self {
        let middle = usize::from(split.middle);
        match split.goes_right(value) {
            true => Self { split: self.split + middle - self.first, first: middle, ..self },
            false => Self { split: self.split + 1, end: middle, ..self },
        }
    }
}

/// Splits are in preorder: a left child follows its parent, and a right child follows the left subtree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    pub splits: Vec<Split>,
    pub leaves: Vec<f32>,
}

impl Tree {
    /// Add the left subtree next, then call [`Self::turn_right`] with the result and add the right one.
    pub fn open_split(&mut self, feature: usize, threshold: f32, missing_left: bool) -> usize {
        let first = self.leaves.len() as u16;
        self.splits.push(Split { feature: feature as u16, threshold, missing_left, first, middle: first });
        self.splits.len() - 1
    }

    pub fn turn_right(&mut self, split: usize) {
        self.splits[split].middle = self.leaves.len() as u16;
    }

    pub fn root(&self) -> Subtree {
        Subtree { split: 0, first: 0, end: self.leaves.len() }
    }

    /// None at a leaf.
    pub fn split_of(&self, subtree: Subtree) -> Option<&Split> {
        (subtree.end - subtree.first > 1).then(|| &self.splits[subtree.split])
    }

    pub fn leaf_of(&self, row: ArrayView1<'_, f32>) -> usize {
        let mut at = self.root();
        while let Some(split) = self.split_of(at) {
            at = at.child(split, row[usize::from(split.feature)]);
        }
        at.first
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TreeEnsemble {
    pub base: f32,
    pub trees: Vec<Tree>,
}

impl TreeEnsemble {
    pub fn tree_count(&self) -> usize {
        self.trees.len()
    }

    /// The log-odds of one row, by walking each tree.
    pub fn score_row(&self, row: ArrayView1<'_, f32>) -> f32 {
        self.trees.iter().fold(self.base, |score, tree| score + tree.leaves[tree.leaf_of(row)])
    }

    /// Adds another forest's output, times `weight`, to this one's.
    pub fn add(&mut self, other: &Self, weight: f32) {
        self.base += weight * other.base;
        self.trees.extend(other.trees.iter().map(|tree| Tree {
            splits: tree.splits.clone(),
            leaves: tree.leaves.iter().map(|leaf| weight * leaf).collect(),
        }));
    }
}
