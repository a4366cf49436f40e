//! `shortlist.toml`. `docs/configuration.md` describes each key.

mod amounts;
mod full_runs;
mod graph;
mod ignore;
mod patterns;
mod policy;
mod suite;
mod table;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

pub use amounts::{Budget, Period};
use anyhow::{Context, Result, ensure};
pub use full_runs::{FullRunSchedule, SinceFullRun};
pub use graph::{GraphConfig, Product};
pub use ignore::IgnorePatterns;
use jiff::Timestamp;
pub use patterns::{PathPatterns, SuitePatterns};
pub use policy::{Policy, PolicySettings};
use shortlist_core::{DEFAULT_SUITE, Record};
use shortlist_datasets::files::read_text;
use shortlist_datasets::{Origin, StoredRecord};
pub use suite::Config;
use table::Table;
pub use table::{FILE_NAME, SHORTEST_HISTORY};

const DEFAULT_STORE_TIMEOUT: Duration = Duration::from_mins(1);

/// The settings of the one history and the one store that all suites share.
#[derive(Clone)]
pub struct StoreConfig {
    /// The store's address, as it is written.
    pub store: Option<String>,
    /// How long a job waits for the store.
    pub timeout: Duration,
    /// Whether records from forks are learned from.
    pub trust_forks: bool,
    /// How long records are kept. None keeps them for ever.
    pub keep_history: Option<Duration>,
}

impl StoreConfig {
    /// Whether records of this origin count for everyone.
    pub fn trusts(&self, origin: Origin) -> bool {
        origin == Origin::Team || self.trust_forks
    }

    /// Records from before this time are dropped. It follows the newest record, so a wrong clock drops nothing.
    pub fn horizon(&self, newest: Timestamp) -> Timestamp {
        self.keep_history.and_then(|age| newest.checked_sub(age).ok()).unwrap_or(Timestamp::MIN)
    }
}

/// The whole configuration: each suite's settings, and those that all share.
pub struct Suites {
    /// The settings of the history and the store.
    pub store_config: StoreConfig,
    /// The `[product.NAME]` tables.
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
    /// Reads and checks the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let top = Table::parse(&read_text(path)?).with_context(|| path.display().to_string())?;
        Ok(Self::new(&top))
    }

    /// The suite's settings, which are the top ones if it has no table.
    pub fn config(&self, suite: &str) -> &Config {
        self.declared.get(suite).unwrap_or(&self.top)
    }

    /// As [`Self::config`], for a name that a user typed. Once suites are declared, any other name is a mistake.
    pub fn checked_config(&self, suite: &str) -> Result<&Config> {
        let declared: Vec<&str> = self.declared.keys().map(String::as_str).collect();
        ensure!(
            declared.is_empty() || suite == DEFAULT_SUITE || declared.contains(&suite),
            "{FILE_NAME} has no [suite.{suite}]; it has {}",
            declared.join(", ")
        );
        Ok(self.config(suite))
    }

    /// Reads a record as every command must see it: trusted as far as its origin allows, and under its tests'
    /// present names.
    pub fn read_record(&self, origin: Origin, stored: &StoredRecord) -> shortlist_datasets::Result<Record> {
        let mut record = stored.read()?;
        origin.apply_trust(&mut record);
        record.rename_tests(&self.config(&record.key.suite).renamed);
        Ok(record)
    }

    /// The name and the settings of each suite that has a table.
    pub fn declared(&self) -> impl Iterator<Item = (&str, &Config)> {
        self.declared.iter().map(|(name, config)| (name.as_str(), config))
    }

    fn new(top: &Table) -> Self {
        Self {
            store_config: StoreConfig {
                store: top.store.clone(),
                timeout: top.store_timeout.map_or(DEFAULT_STORE_TIMEOUT, |period| period.0),
                trust_forks: top.trust_forks.unwrap_or_default(),
                keep_history: top.keep_history.map(|period| period.0),
            },
            products: top.product.clone(),
            top: Config::new(top, &Table::default()),
            declared: top.suite.iter().map(|(name, own)| (name.clone(), Config::new(top, own))).collect(),
        }
    }
}
