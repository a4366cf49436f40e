//! The stored types of trees, which models and priors share.

use std::io;

use serde::{Deserialize, Serialize};
use shortlist_booster::{Tree, TreeEnsemble};
use shortlist_codec::stored::Stores;
use shortlist_codec::stored_struct;

stored_struct! {
    pub struct StoredEnsemble for TreeEnsemble {
        base: f32,
        trees: Vec<StoredTree>,
    }
}

/// The splits are in preorder, and the leaves from left to right.
#[derive(Serialize, Deserialize)]
struct StoredTree {
    splits: Vec<StoredSplit>,
    leaves: Vec<f32>,
}

/// The leaves in `first..middle` lie to its left.
#[derive(Serialize, Deserialize)]
struct StoredSplit {
    feature: u16,
    threshold: f32,
    missing_left: bool,
    first: u16,
    middle: u16,
}

impl Stores<Tree> for StoredTree {
    fn store(tree: &Tree) -> io::Result<Self> {
        let splits = tree.splits.iter().map(|split| StoredSplit {
            feature: split.feature,
            threshold: split.threshold,
            missing_left: split.missing_left,
            first: split.first,
            middle: split.middle,
        });
        Ok(Self { splits: splits.collect(), leaves: tree.leaves.clone() })
    }

    fn restore(self) -> io::Result<Tree> {
        let mut tree = Tree { splits: Vec::with_capacity(self.splits.len()), leaves: self.leaves };
        for stored in self.splits {
            let place = tree.open_split(stored.feature.into(), stored.threshold, stored.missing_left);
            tree.splits[place].first = stored.first;
            tree.splits[place].middle = stored.middle;
        }
        Ok(tree)
    }
}
