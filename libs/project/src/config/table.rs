//! The keys of `shortlist.toml` as they are written, and the checks on them.

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::path::{Component, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use shortlist_core::{Commands, Name, RunnerKind, Unit};
use shortlist_models::{Recall, RecallTarget, RunLog, StrategyChoice};

use super::amounts::{Budget, Count, Period};
use super::graph::{GraphConfig, Product};
use super::ignore::IgnorePattern;
use super::patterns::{BranchPatterns, PathPatterns};
use super::policy::PolicySettings;

/// The name of the configuration's file.
pub const FILE_NAME: &str = "shortlist.toml";
/// The least that `keep_history` may be.
pub const SHORTEST_HISTORY: Duration = Duration::from_hours(30 * 24);

/// One table of the file: the top one, or a suite's. `docs/configuration.md` describes each key.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Table {
    recall: Option<Recall>,
    change_recall: Option<Recall>,
    budget: Option<Budget>,
    strategy: Option<String>,
    pub min_tests: Option<Count>,
    pub full_run_every: Option<Period>,
    pub full_run_every_runs: Option<usize>,
    pub full_run_share: Option<f64>,
    pub max_model_age: Option<Period>,
    pub max_backlog: Option<Count>,
    pub protected_branches: Option<BranchPatterns>,
    pub run_all: PathPatterns,
    pub must_run: PathPatterns,
    pub ignore: Vec<IgnorePattern>,
    pub run_together: Vec<PathPatterns>,
    pub keep_order: Option<bool>,
    pub unit: Option<Unit>,
    pub retries: Option<u8>,
    pub runner: Option<RunnerKind>,
    pub commands: Option<Commands>,
    pub renamed: BTreeMap<Name, Name>,
    pub shard_time: Option<Period>,
    pub max_shards: Option<NonZeroU8>,
    pub store: Option<String>,
    pub store_timeout: Option<Period>,
    pub trust_forks: Option<bool>,
    pub keep_history: Option<Period>,
    pub graph: GraphConfig,
    pub product: BTreeMap<String, Product>,
    root: Option<String>,
    pub suite: BTreeMap<String, Table>,
}

impl Table {
    /// Reads and checks a whole file, and gives its top table.
    pub fn parse(text: &str) -> Result<Self> {
        let top: Self = toml::from_str(text)?;
        top.check()?;
        ensure!(top.root.is_none(), "`root` belongs in a [suite.NAME] table");
        for (name, suite) in &top.suite {
            suite.check().with_context(|| format!("in [suite.{name}]"))?;
            ensure!(suite.product.is_empty(), "[suite.{name}] holds products, which belong at the top");
            ensure!(suite.suite.is_empty(), "[suite.{name}] holds suites of its own");
            ensure!(
                !suite.has_store_keys(),
                "in [suite.{name}]: all suites share one store, so its keys belong above the first table"
            );
        }
        Ok(top)
    }

    pub fn policy(&self) -> PolicySettings {
        PolicySettings {
            recall_target: RecallTarget { recall: self.recall, change_recall: self.change_recall },
            budget: self.budget,
            // `check` has refused a name that does not parse.
            strategy: self.strategy.as_ref().and_then(|name| name.parse().ok()),
        }
    }

    pub fn root(&self) -> Option<PathBuf> {
        let root = PathBuf::from(self.root.as_ref()?.replace('\\', "/"));
        Some(root.components().filter(|part| *part != Component::CurDir).collect())
    }

    fn has_store_keys(&self) -> bool {
        self.store.is_some()
            || self.store_timeout.is_some()
            || self.keep_history.is_some()
            || self.trust_forks.is_some()
    }

    fn check(&self) -> Result<()> {
        let policy = self.policy();
        ensure!(
            policy.recall_target.is_unset() || policy.budget.is_none(),
            "set a recall or a `budget`, not both"
        );
        ensure!(self.runner.is_none() || self.commands.is_none(), "set a `runner` or [commands], not both");
        ensure!(
            self.full_run_share.is_none_or(|share| (0.0..=1.0).contains(&share)),
            "`full_run_share` must be from 0 to 1"
        );
        ensure!(
            self.keep_history.is_none_or(|age| age.0 >= SHORTEST_HISTORY),
            "`keep_history` must be at least 30 days, such as \"180d\" or \"6months\"; `m` stands for minutes"
        );
        if let Some(name) = &self.strategy {
            name.parse::<StrategyChoice>().map_err(anyhow::Error::msg).context("`strategy`")?;
        }
        ensure!(
            !policy.is_contradictory(),
            "this `strategy` runs what the change can reach, so it takes no recall and no `budget`"
        );
        ensure!(
            self.full_run_every_runs.is_none_or(|runs| (1..=RunLog::RUNS_KEPT).contains(&runs)),
            "`full_run_every_runs` must be from 1 to {}",
            RunLog::RUNS_KEPT
        );
        ensure!(
            self.root().unwrap_or_default().components().all(|part| matches!(part, Component::Normal(_))),
            "`root` must be a folder below that of {FILE_NAME}, such as services/api"
        );
        for name in self.renamed.values() {
            if self.renamed.contains_key(name) {
                bail!("[renamed] has `{name}` as both an old and a new name; give each old name the newest");
            }
        }
        Ok(())
    }
}
