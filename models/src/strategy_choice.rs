//! What `--strategy` and the `strategy` key can name.

use std::fmt;
use std::str::FromStr;

use shortlist_core::Run;
use strum::VariantArray;

use crate::affected::Affected;
use crate::ranking::strategy::Strategy;

/// A way to rank tests, or the `affected` policy. Users name both with one option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StrategyChoice {
    /// Rank by this strategy, and cut the ranking at a recall target or a budget.
    Rank(Strategy),
    /// Run what the change can reach.
    Affected(Affected),
}

impl StrategyChoice {
    /// The [usable](Strategy::usable) strategies, and the `affected` policies if some run has a graph.
    pub fn usable(runs: &[Run], has_prior: bool) -> Vec<Self> {
        let mut choices = Vec::from_iter(Strategy::usable(runs, has_prior).into_iter().map(Self::Rank));
        if runs.iter().any(Run::has_any_graph) {
            choices.extend(Affected::VARIANTS.iter().copied().map(Self::Affected));
        }
        choices
    }

    /// The strategy that it ranks by. The `affected` policy has none.
    pub fn strategy(self) -> Option<Strategy> {
        match self {
            Self::Rank(strategy) => Some(strategy),
            Self::Affected(_) => None,
        }
    }

    /// The name that `--strategy` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rank(strategy) => strategy.name(),
            Self::Affected(affected) => affected.into(),
        }
    }

    fn all() -> impl Iterator<Item = Self> {
        let strategies = Strategy::VARIANTS.iter().copied().map(Self::Rank);
        strategies.chain(Affected::VARIANTS.iter().copied().map(Self::Affected))
    }
}

impl FromStr for StrategyChoice {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.trim().to_lowercase().replace('_', "-");
        let known = Self::all().find(|choice| choice.name() == name);
        known.ok_or_else(|| {
            format!("expected one of: {}", Vec::from_iter(Self::all().map(Self::name)).join(", "))
        })
    }
}

impl fmt::Display for StrategyChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
