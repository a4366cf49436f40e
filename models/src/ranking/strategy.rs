//! The ways to rank tests: Shortlist's own, and the baselines that it is measured against.

use std::fmt;
use std::str::FromStr;

use shortlist_core::Run;

/// `docs/model.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Model,
    FirstDay,
    Paper,
    Tree,
    Recent,
    RecentPerSecond,
    Window,
    Path,
    Distance,
    Random,
    All,
    Affected,
    AffectedRecent,
}

impl Strategy {
    const EVERY: [Self; 13] = [
        Self::Model,
        Self::FirstDay,
        Self::Paper,
        Self::Tree,
        Self::Recent,
        Self::RecentPerSecond,
        Self::Window,
        Self::Path,
        Self::Distance,
        Self::Random,
        Self::All,
        Self::Affected,
        Self::AffectedRecent,
    ];

    /// All but those that need a prior or dependency distances, where there are none.
    pub fn usable(runs: &[Run], has_prior: bool) -> Vec<Self> {
        let has_distances = runs.iter().any(|run| run.has_user_distances || run.signals.dependencies);
        let has_user_distances = runs.iter().any(Run::has_any_graph);
        let lacks = |strategy: &Self| match strategy {
            Self::FirstDay => !has_prior,
            Self::Distance => !has_distances,
            _ => strategy.follows_graph() && !has_user_distances,
        };
        Self::EVERY.into_iter().filter(|strategy| !lacks(strategy)).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::FirstDay => "first-day",
            Self::Paper => "paper",
            Self::Tree => "tree",
            Self::Recent => "recent",
            Self::RecentPerSecond => "recent-per-second",
            Self::Window => "window",
            Self::Path => "path",
            Self::Distance => "distance",
            Self::Random => "random",
            Self::All => "all",
            Self::Affected => "affected",
            Self::AffectedRecent => "affected-recent",
        }
    }

    /// It runs what the change can reach, and so needs no model and promises no recall.
    pub fn follows_graph(self) -> bool {
        matches!(self, Self::Affected | Self::AffectedRecent)
    }

    pub(crate) fn has_trees(self) -> bool {
        matches!(self, Self::Model | Self::FirstDay | Self::Paper | Self::Tree)
    }

    /// What it divides the risk of a test that takes this long by.
    pub(crate) fn cost_of(self, seconds: f32) -> f64 {
        // No test is free to run.
        if self.has_trees() || self == Self::RecentPerSecond { f64::from(seconds) + 0.01 } else { 1.0 }
    }
}

impl FromStr for Strategy {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.trim().to_lowercase().replace('_', "-");
        let known = Self::EVERY.into_iter().find(|strategy| strategy.name() == name);
        known.ok_or_else(|| format!("expected one of: {}", Self::EVERY.map(Self::name).join(", ")))
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
