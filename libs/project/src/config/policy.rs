//! How tests are chosen when no rule runs everything.

use shortlist_models::{Affected, RecallTarget, Strategy, StrategyChoice};

use super::amounts::Budget;

/// The ways to choose tests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Policy {
    /// The default: go by coverage, by the model or by both, as far as the history shows that they meet the target.
    Staged(RecallTarget),
    /// Rank the tests, and run as many as the recall target needs.
    Recall(RecallTarget),
    /// Rank the tests, and run as many as fit the budget.
    Budget(Budget),
    /// Run the tests that the change can reach.
    Affected(Affected),
}

impl Policy {
    /// The recall that it aims at. A budget and `affected` aim at none.
    pub fn recall_target(self) -> Option<RecallTarget> {
        match self {
            Self::Staged(target) | Self::Recall(target) => Some(target),
            Self::Budget(_) | Self::Affected(_) => None,
        }
    }
}

/// What the flags, or the configuration, say about the policy. Any part may be unset.
#[derive(Clone, Copy, Debug, Default)]
pub struct PolicySettings {
    /// The `recall` and the `change_recall`.
    pub recall_target: RecallTarget,
    /// The `budget`.
    pub budget: Option<Budget>,
    /// The `strategy`.
    pub strategy: Option<StrategyChoice>,
}

impl PolicySettings {
    /// Whether they say where to cut a ranking: by a recall target, or by a budget.
    pub fn has_cut(self) -> bool {
        !self.recall_target.is_unset() || self.budget.is_some()
    }

    /// Whether they ask for the `affected` policy and for another one too.
    pub fn is_contradictory(self) -> bool {
        matches!(self.strategy, Some(StrategyChoice::Affected(_))) && self.has_cut()
    }

    /// The policy that these flags choose, or else the one that is configured.
    pub fn policy_over(self, configured: Self) -> Policy {
        let target = self.recall_target.or(configured.recall_target);
        let recall = match self.strategy_over(configured) {
            Some(_) => Policy::Recall(target),
            None => Policy::Staged(target),
        };
        if let Some(budget) = self.budget {
            Policy::Budget(budget)
        } else if !self.recall_target.is_unset() {
            recall
        } else if let Some(StrategyChoice::Affected(affected)) = self.strategy.or(configured.strategy) {
            Policy::Affected(affected)
        } else {
            configured.budget.map_or(recall, Policy::Budget)
        }
    }

    /// The policy that these settings choose by themselves.
    pub fn policy(self) -> Policy {
        Self::default().policy_over(self)
    }

    /// The strategy that these flags, or else the configuration, say to rank by. None leaves it to the model.
    pub fn strategy_over(self, configured: Self) -> Option<Strategy> {
        self.strategy.or(configured.strategy)?.strategy()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `words` holds any of a recall, a budget and a strategy.
    fn settings(words: &str) -> PolicySettings {
        let mut settings = PolicySettings::default();
        for word in words.split_whitespace() {
            if word.starts_with("0.") {
                settings.recall_target.recall = word.parse().ok();
            } else if word.ends_with('%') {
                settings.budget = word.parse().ok();
            } else {
                settings.strategy = word.parse().ok();
            }
        }
        settings
    }

    #[test]
    fn flags_override_the_configured_policy() {
        let recall = |words| Policy::Recall(settings(words).recall_target);
        let staged = |words| Policy::Staged(settings(words).recall_target);
        let half = Policy::Budget(Budget::Share(0.5));
        let affected = Policy::Affected(Affected::Reached);
        for (flags, configured, policy, strategy) in [
            ("", "", staged(""), None),
            ("", "0.9", staged("0.9"), None),
            ("0.8", "model", recall("0.8"), Some(Strategy::Model)),
            ("", "0.9 recent", recall("0.9"), Some(Strategy::Recent)),
            ("0.8", "50%", staged("0.8"), None),
            ("50%", "0.9", half, None),
            ("", "affected", affected, None),
            ("0.8", "affected", staged("0.8"), None),
            ("50%", "affected", half, None),
            ("affected", "50% recent", affected, None),
            ("path", "affected", recall(""), Some(Strategy::Path)),
            ("path", "50% recent", half, Some(Strategy::Path)),
        ] {
            let (flags, configured) = (settings(flags), settings(configured));
            assert_eq!((flags.policy_over(configured), flags.strategy_over(configured)), (policy, strategy));
        }
    }
}
