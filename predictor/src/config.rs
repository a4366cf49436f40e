//! `shortlist.toml`. `docs/configuration.md` describes each key.

use std::num::NonZeroUsize;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Deserializer};
use shortlist_datasets::files::read_text;
use shortlist_models::{Ledger, Promise, Recall};

use crate::patterns::{BranchPatterns, PathPatterns};

pub const FILE_NAME: &str = "shortlist.toml";

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub recall: Option<Recall>,
    pub change_recall: Option<Recall>,
    pub budget: Option<Budget>,
    pub min_tests: NonZeroUsize,
    #[serde(deserialize_with = "duration")]
    pub full_run_every: Duration,
    pub full_run_every_runs: usize,
    pub full_run_share: f64,
    #[serde(deserialize_with = "duration")]
    pub max_model_age: Duration,
    /// None protects the default branch.
    pub protected_branches: Option<BranchPatterns>,
    pub run_all: PathPatterns,
    pub must_run: PathPatterns,
    pub ignore: PathPatterns,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            recall: None,
            change_recall: None,
            budget: None,
            min_tests: NonZeroUsize::MIN.saturating_add(2),
            full_run_every: Duration::from_hours(24),
            full_run_every_runs: 50,
            full_run_share: 0.05,
            max_model_age: Duration::from_hours(14 * 24),
            protected_branches: None,
            run_all: PathPatterns::default(),
            must_run: PathPatterns::default(),
            ignore: PathPatterns::default(),
        }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path)?).with_context(|| path.display().to_string())
    }

    pub fn promise(&self) -> Promise {
        Promise { recall: self.recall, change_recall: self.change_recall }
    }

    fn parse(text: &str) -> Result<Self> {
        let config: Self = toml::from_str(text)?;
        ensure!(
            config.promise().is_unset() || config.budget.is_none(),
            "set a recall or a `budget`, not both"
        );
        ensure!((0.0..=1.0).contains(&config.full_run_share), "`full_run_share` must be from 0 to 1");
        let most = Ledger::RUNS_KEPT;
        ensure!(
            (1..=most).contains(&config.full_run_every_runs),
            "`full_run_every_runs` must be from 1 to {most}"
        );
        Ok(config)
    }
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    parse_duration(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

/// In lower case, because humantime takes `10M` for ten months.
fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration =
        humantime::parse_duration(&text.trim().to_lowercase()).ok().filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| format!("`{text}` is not a duration such as 90s, 10m, 24h or 7d"))
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Budget {
    Time(Duration),
    /// Of the expected time, or of the tests where no durations are known.
    Share(f64),
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let budget = match text.trim().strip_suffix('%') {
            Some(percent) => percent
                .trim()
                .parse()
                .ok()
                .filter(|p| *p > 0.0 && *p <= 100.0)
                .map(|p: f64| Self::Share(p / 100.0)),
            None => parse_duration(text).ok().map(Self::Time),
        };
        budget.ok_or_else(|| "expected a time such as 10m, or a share above 0% and up to 100%".to_owned())
    }
}

impl TryFrom<String> for Budget {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
