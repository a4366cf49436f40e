//! `shortlist.toml`. `docs/configuration.md` describes each key.

mod amounts;
mod graph;
mod patterns;

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

pub use amounts::{Budget, Period};
use anyhow::{Context, Result, ensure};
pub use graph::{GraphConfig, Product};
use jiff::Timestamp;
use patterns::BranchPatterns;
pub use patterns::{PathPatterns, SuitePatterns};
use serde::Deserialize;
use shortlist_core::wording::{count, span};
use shortlist_core::{Change, Commands, DEFAULT_SUITE, Name, RunnerKind, Unit};
use shortlist_datasets::Origin;
use shortlist_datasets::files::read_text;
use shortlist_models::{Recall, RecallTarget, RunLog, Strategy};

pub const FILE_NAME: &str = "shortlist.toml";
/// The least that `keep_history` may be.
pub const SHORTEST_HISTORY: Duration = Duration::from_hours(30 * 24);

/// The keys of one table as they are written: the top one, or a suite's.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    recall: Option<Recall>,
    change_recall: Option<Recall>,
    budget: Option<Budget>,
    strategy: Option<String>,
    min_tests: Option<amounts::Count>,
    full_run_every: Option<Period>,
    full_run_every_runs: Option<usize>,
    full_run_share: Option<f64>,
    max_model_age: Option<Period>,
    max_backlog: Option<amounts::Count>,
    protected_branches: Option<BranchPatterns>,
    run_all: PathPatterns,
    must_run: PathPatterns,
    ignore: PathPatterns,
    run_together: Vec<PathPatterns>,
    keep_order: Option<bool>,
    unit: Option<Unit>,
    retries: Option<u8>,
    runner: Option<RunnerKind>,
    commands: Option<Commands>,
    renamed: BTreeMap<Name, Name>,
    shard_time: Option<Period>,
    max_shards: Option<NonZeroU8>,
    store: Option<String>,
    store_timeout: Option<Period>,
    trust_forks: Option<bool>,
    keep_history: Option<Period>,
    graph: GraphConfig,
    product: BTreeMap<String, Product>,
    root: Option<String>,
    suite: BTreeMap<String, Table>,
}

/// What holds for one suite.
#[derive(Clone, Debug)]
pub struct Config {
    pub recall_target: RecallTarget,
    pub budget: Option<Budget>,
    pub strategy: Option<Strategy>,
    pub graph: GraphConfig,
    pub min_tests: usize,
    pub full_run_every: Duration,
    pub full_run_every_runs: usize,
    pub full_run_share: f64,
    pub max_model_age: Duration,
    /// In results.
    pub max_backlog: usize,
    /// None protects the default branch.
    protected_branches: Option<BranchPatterns>,
    pub run_all: SuitePatterns,
    pub must_run: SuitePatterns,
    pub ignore: SuitePatterns,
    pub run_together: Vec<PathPatterns>,
    pub keep_order: bool,
    pub unit: Unit,
    pub retries: u8,
    pub runner: Option<RunnerKind>,
    pub commands: Option<Commands>,
    pub renamed: BTreeMap<Name, Name>,
    pub shard_time: Duration,
    pub max_shards: u32,
    /// From the folder of `shortlist.toml`.
    pub root: Option<PathBuf>,
}

/// All suites share one history and one store.
#[derive(Clone)]
pub struct StoreConfig {
    pub store: Option<String>,
    pub timeout: Duration,
    pub trust_forks: bool,
    pub keep_history: Option<Duration>,
}

impl StoreConfig {
    pub fn trusts(&self, origin: Origin) -> bool {
        origin == Origin::Team || self.trust_forks
    }

    /// Records from before this are dropped. It follows the newest one, so that a wrong clock drops nothing.
    pub fn horizon(&self, newest: Timestamp) -> Timestamp {
        self.keep_history.and_then(|age| newest.checked_sub(age).ok()).unwrap_or(Timestamp::MIN)
    }
}

pub struct Suites {
    pub store_config: StoreConfig,
    pub products: BTreeMap<String, Product>,
    /// For the default suite, and any other that has no table.
    top: Config,
    declared: BTreeMap<String, Config>,
}

impl Default for Suites {
    fn default() -> Self {
        Self::new(&Table::default())
    }
}

impl Suites {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path)?).with_context(|| path.display().to_string())
    }

    pub fn config(&self, suite: &str) -> &Config {
        self.declared.get(suite).unwrap_or(&self.top)
    }

    /// Once suites are declared, any other name is a slip.
    pub fn checked_config(&self, suite: &str) -> Result<&Config> {
        let declared: Vec<&str> = self.declared.keys().map(String::as_str).collect();
        ensure!(
            declared.is_empty() || suite == DEFAULT_SUITE || declared.contains(&suite),
            "{FILE_NAME} has no [suite.{suite}]; it has {}",
            declared.join(", ")
        );
        Ok(self.config(suite))
    }

    pub fn declared(&self) -> impl Iterator<Item = (&str, &Config)> {
        self.declared.iter().map(|(name, config)| (name.as_str(), config))
    }

    fn parse(text: &str) -> Result<Self> {
        let top: Table = toml::from_str(text)?;
        top.check()?;
        ensure!(top.root.is_none(), "`root` belongs in a [suite.NAME] table");
        for (name, own) in &top.suite {
            own.check().with_context(|| format!("in [suite.{name}]"))?;
            ensure!(own.product.is_empty(), "[suite.{name}] holds products, which belong at the top");
            ensure!(own.suite.is_empty(), "[suite.{name}] holds suites of its own");
            ensure!(
                own.store.is_none()
                    && own.store_timeout.or(own.keep_history).is_none()
                    && own.trust_forks.is_none(),
                "in [suite.{name}]: all suites share one store, so its keys belong above the first table"
            );
        }
        Ok(Self::new(&top))
    }

    fn new(top: &Table) -> Self {
        Self {
            store_config: StoreConfig {
                store: top.store.clone(),
                timeout: top.store_timeout.map_or(Duration::from_mins(1), |period| period.0),
                trust_forks: top.trust_forks.unwrap_or_default(),
                keep_history: top.keep_history.map(|period| period.0),
            },
            products: top.product.clone(),
            top: Config::new(top, &Table::default()),
            declared: top.suite.iter().map(|(name, own)| (name.clone(), Config::new(top, own))).collect(),
        }
    }
}

impl Table {
    fn recall_target(&self) -> RecallTarget {
        RecallTarget { recall: self.recall, change_recall: self.change_recall }
    }

    fn root(&self) -> Option<PathBuf> {
        let root = PathBuf::from(self.root.as_ref()?.replace('\\', "/"));
        Some(root.components().filter(|part| *part != Component::CurDir).collect())
    }

    fn check(&self) -> Result<()> {
        ensure!(
            self.recall_target().is_unset() || self.budget.is_none(),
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
        let strategy = self.strategy.as_deref().map(str::parse::<Strategy>).transpose();
        let strategy = strategy.map_err(anyhow::Error::msg).context("`strategy`")?;
        ensure!(
            strategy.is_none_or(|strategy| !strategy.follows_graph()
                || self.recall_target().is_unset() && self.budget.is_none()),
            "this `strategy` runs what the change can reach, so it takes no recall and no `budget`"
        );
        let most = RunLog::RUNS_KEPT;
        ensure!(
            self.full_run_every_runs.is_none_or(|runs| (1..=most).contains(&runs)),
            "`full_run_every_runs` must be from 1 to {most}"
        );
        ensure!(
            self.root().unwrap_or_default().components().all(|part| matches!(part, Component::Normal(_))),
            "`root` must be a folder below that of {FILE_NAME}, such as services/api"
        );
        match self.renamed.values().find(|new_name| self.renamed.contains_key(*new_name)) {
            Some(name) => anyhow::bail!(
                "[renamed] has `{name}` as both an old and a new name; give each old name the newest"
            ),
            None => Ok(()),
        }
    }
}

impl Config {
    /// `trunks` are the names that the default branch may have.
    pub fn protects(&self, branch: Option<&str>, default_branches: &[String]) -> bool {
        branch.is_some_and(|branch| match &self.protected_branches {
            Some(patterns) => patterns.matches(branch),
            None => default_branches.iter().any(|trunk| trunk == branch),
        })
    }

    /// Why a periodic full run is due, if one is. `last` is the seconds and the runs since the last.
    pub fn full_run_due(&self, last: Option<(i64, usize)>) -> Option<String> {
        match last {
            None => Some("none is recorded".to_owned()),
            Some((seconds, _)) if seconds as f64 > self.full_run_every.as_secs_f64() => {
                Some(format!("the last was {} ago", span(seconds as f64)))
            }
            Some((_, runs)) if runs + 1 >= self.full_run_every_runs => {
                Some(format!("{} came since the last", count(runs, "run")))
            }
            Some(_) => None,
        }
    }

    /// Whether a change is in `full_run_share`. It draws the same lot in every job and attempt.
    pub fn samples(&self, branch: &str, change: &Change) -> bool {
        let hash = blake3::hash(&serde_json::to_vec(&(branch, change)).unwrap_or_default());
        let [a, b, c, d, ..] = *hash.as_bytes();
        f64::from(u32::from_be_bytes([a, b, c, d])) < self.full_run_share * 2_f64.powi(32)
    }

    /// A suite's own values replace the top ones, and its patterns add to them.
    fn new(top: &Table, own: &Table) -> Self {
        let target = if own.recall_target().is_unset() && own.budget.is_none() { top } else { own };
        let launch = if own.runner.is_none() && own.commands.is_none() { top } else { own };
        let hours = |own: Option<Period>, top: Option<Period>, usual: u64| {
            own.or(top).map_or(Duration::from_hours(usual), |period| period.0)
        };
        let both = |patterns: fn(&Table) -> &PathPatterns| SuitePatterns {
            shared: patterns(top).clone(),
            own: patterns(own).clone(),
        };
        Self {
            recall_target: target.recall_target(),
            budget: target.budget,
            strategy: own.strategy.as_ref().or(target.strategy.as_ref()).and_then(|name| name.parse().ok()),
            graph: own.graph.below(&top.graph),
            min_tests: own.min_tests.or(top.min_tests).map_or(3, |count| count.0),
            full_run_every: hours(own.full_run_every, top.full_run_every, 24),
            full_run_every_runs: own.full_run_every_runs.or(top.full_run_every_runs).unwrap_or(50),
            full_run_share: own.full_run_share.or(top.full_run_share).unwrap_or(0.05),
            max_model_age: hours(own.max_model_age, top.max_model_age, 14 * 24),
            max_backlog: own.max_backlog.or(top.max_backlog).map_or(20_000_000, |count| count.0),
            protected_branches: own.protected_branches.clone().or(top.protected_branches.clone()),
            run_all: both(|table| &table.run_all),
            must_run: both(|table| &table.must_run),
            ignore: both(|table| &table.ignore),
            run_together: [top.run_together.clone(), own.run_together.clone()].concat(),
            keep_order: own.keep_order.or(top.keep_order).unwrap_or_default(),
            unit: own.unit.or(top.unit).unwrap_or_default(),
            retries: own.retries.or(top.retries).unwrap_or_default(),
            runner: launch.runner,
            commands: launch.commands.clone(),
            renamed: top.renamed.clone().into_iter().chain(own.renamed.clone()).collect(),
            shard_time: own.shard_time.or(top.shard_time).map_or(Duration::from_mins(10), |period| period.0),
            max_shards: own.max_shards.or(top.max_shards).map_or(8, |shards| shards.get().into()),
            root: own.root(),
        }
    }
}
