//! The ways to rank tests: Shortlist's own, and the baselines that it is measured against.

use shortlist_core::Run;
use strum::{Display, IntoStaticStr, VariantArray};

use crate::cost;

/// A way to rank tests. `docs/model.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Strategy {
    /// Boosted trees on every feature, starting from the prior.
    Model,
    /// The prior's trees for a project with no history, which read only paths, names and the git log.
    FirstDay,
    /// Boosted trees on the features of Machalica, Samylkin, Porth and Chandra 2019.
    Paper,
    /// One decision tree.
    Tree,
    /// Tests that failed lately come first.
    Recent,
    /// As `Recent`, divided by each test's duration.
    RecentPerSecond,
    /// Tests that failed lately, or have not run for a day, come first.
    Window,
    /// Tests in folders near the change come first.
    Path,
    /// Tests that are few dependency hops from the change come first.
    Distance,
    /// A random order.
    Random,
    /// Every test runs.
    All,
}

impl Strategy {
    /// Every strategy, but for those that need a prior or dependency distances where there are none.
    pub fn usable(runs: &[Run], has_prior: bool) -> Vec<Self> {
        let has_distances = runs.iter().any(|run| run.has_user_distances || run.signals.dependencies);
        let is_usable = |strategy: &Self| match strategy {
            Self::FirstDay => has_prior,
            Self::Distance => has_distances,
            _ => true,
        };
        Self::VARIANTS.iter().copied().filter(is_usable).collect()
    }

    /// The name that `--strategy` takes.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) fn has_trees(self) -> bool {
        matches!(self, Self::Model | Self::FirstDay | Self::Paper | Self::Tree)
    }

    /// Whether its risks are probabilities. A single tree's are too rough, since many of its leaves hold no failure.
    pub(crate) fn gives_probabilities(self) -> bool {
        matches!(self, Self::Model | Self::FirstDay | Self::Paper)
    }

    /// What it divides the risk of a test that takes this long by.
    pub(crate) fn cost_of(self, seconds: f32) -> f64 {
        if self.has_trees() || self == Self::RecentPerSecond { cost::divisor(seconds) } else { 1.0 }
    }
}
