//! What a dependency graph, or coverage, said of a change and a test.

use serde::{Deserialize, Serialize};

/// Ordered so that the greatest of several is the one that must not be lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Its coverage shows that it never comes to the change.
    #[serde(rename = "apart")]
    NotCovered,
    /// Nothing rules the test out, though it may have no distance.
    Unknown,
    /// Its coverage holds code or data that changed.
    Covers,
}

impl Reach {
    pub const ALL: [Self; 3] = [Self::NotCovered, Self::Unknown, Self::Covers];

    pub fn name(self) -> &'static str {
        ["apart", "unknown", "covers"][self as usize]
    }

    /// Whether a change can reach a test, in a run that has some graph.
    pub fn may_reach(reach: Option<Self>, distance: Option<u32>) -> bool {
        reach.map_or(distance.is_some(), |reach| reach != Self::NotCovered)
    }
}

/// What Shortlist worked out for a run by itself, unlike distances that a user lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ComputedSignals {
    /// The distances are from imports, build graphs and declared edges.
    pub dependencies: bool,
    pub coverage: bool,
}

impl ComputedSignals {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            dependencies: self.dependencies && other.dependencies,
            coverage: self.coverage && other.coverage,
        }
    }
}
