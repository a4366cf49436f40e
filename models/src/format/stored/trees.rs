//! The stored types of trees, which models and priors share.

use shortlist_booster::{Split, Tree, TreeEnsemble};
use shortlist_codec::stored_struct;

stored_struct! {
    pub struct StoredEnsemble for TreeEnsemble {
        base: f32,
        trees: Vec<StoredTree>,
    }
}

stored_struct! {
    /// The splits are in preorder, and the leaves from left to right.
    struct StoredTree for Tree {
        splits: Vec<StoredSplit>,
        leaves: Vec<f32>,
    }
}

stored_struct! {
    /// The leaves in `first..middle` lie to its left.
    struct StoredSplit for Split {
        feature: u16,
        threshold: f32,
        missing_left: bool,
        first: u16,
        middle: u16,
    }
}
