//! What `select` decided: its JSON output, and the file that `record --plan` reads back.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use shortlist_core::{Change, ComputedSignals, ListedTest, Reach, Shard, TestList, Verdict};
use shortlist_datasets::files::read_text;
use shortlist_models::Cutoff;
use shortlist_models::cut::Reason;
use shortlist_project::config::Config;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlannedTest {
    pub test: String,
    pub score: f64,
    pub reason: Reason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distance: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "link")]
    pub reach: Option<Reach>,
    /// Tests of one `run_together` group share a number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<usize>,
    /// In a rehearsal: it runs only because everything does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub would_skip: bool,
}

pub fn names(tests: &[PlannedTest]) -> Vec<String> {
    tests.iter().map(|test| test.test.clone()).collect()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub format: u32,
    pub verdict: Verdict,
    /// The code of the rule that gave the verdict.
    pub rule: String,
    pub reason: String,
    pub time: Timestamp,
    pub suite: String,
    pub variant: Option<String>,
    /// Set once the plan is narrowed to one shard. The other shards' tests are then among `skipped`.
    pub shard: Option<Shard>,
    /// How many shards the selected tests need, to keep each within `shard_time`.
    #[serde(default)]
    pub shards: u32,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub base: Option<String>,
    pub strategy: String,
    /// The chance that the change breaks any test.
    pub risk: Option<f64>,
    pub cutoff: Option<f64>,
    pub promises: Vec<Cutoff>,
    /// Everything runs only to keep a check on selection, and the tests say what that would have done.
    #[serde(default)]
    #[serde(rename = "is_rehearsal")]
    pub is_observation: bool,
    /// Without one, `selected` is empty and everything runs but `skipped`.
    #[serde(rename = "has_inventory")]
    pub has_test_list: bool,
    #[serde(rename = "has_graph")]
    pub has_user_distances: bool,
    #[serde(default)]
    #[serde(rename = "own_graphs")]
    pub signals: ComputedSignals,
    /// See [`TestList::exact_names`].
    #[serde(default)]
    pub exact_names: bool,
    pub change: Change,
    /// Riskiest first.
    pub selected: Vec<PlannedTest>,
    pub skipped: Vec<PlannedTest>,
}

impl Plan {
    pub const FORMAT: u32 = 1;

    pub fn read(path: &Path) -> Result<Self> {
        let mut plan: Self = serde_json::from_str(&read_text(path)?).with_context(|| {
            format!("{}: not a plan that `shortlist select --plan` wrote", path.display())
        })?;
        ensure!(
            plan.format == Self::FORMAT,
            "{}: plan format {} needs a newer Shortlist",
            path.display(),
            plan.format
        );
        plan.change = Change::new(plan.change.files().to_vec());
        Ok(plan)
    }

    pub fn tests(&self) -> impl Iterator<Item = &PlannedTest> {
        self.selected.iter().chain(&self.skipped)
    }

    /// The tests that no shard runs.
    pub fn deselected(&self) -> impl Iterator<Item = &PlannedTest> {
        self.skipped.iter().filter(|test| test.reason != Reason::OtherShard)
    }

    pub fn test_list(&self) -> Option<TestList> {
        let listed = |test: &PlannedTest| ListedTest {
            name: test.test.clone(),
            kind: None,
            file: test.file.clone(),
            distance: test.distance.filter(|_| self.has_user_distances),
        };
        let Self { has_user_distances, exact_names, .. } = *self;
        self.has_test_list.then(|| TestList {
            tests: self.tests().map(listed).collect(),
            has_user_distances,
            exact_names,
        })
    }

    /// Parts the tests by their reasons, and gives the verdict that follows.
    pub fn set_tests(&mut self, mut tests: Vec<PlannedTest>) {
        self.selected = tests.extract_if(.., |test| test.reason.runs()).collect();
        self.skipped = tests;
        // Without an inventory there may be new tests, so the verdict is never `none`.
        self.verdict = match () {
            () if self.skipped.is_empty() => Verdict::All,
            () if self.selected.is_empty() && self.has_test_list => Verdict::None,
            () => Verdict::Subset,
        };
        if !self.has_test_list {
            // With them goes what a rehearsal would have skipped.
            self.is_observation = false;
            self.selected.clear();
        }
    }

    /// No more than there are tests, and one where their durations are unknown.
    pub fn count_shards(&mut self, config: &Config) {
        let seconds: f64 = self.selected.iter().filter_map(|test| test.expected_seconds).sum();
        let needed = ((seconds / config.shard_time.as_secs_f64()).ceil() as usize).min(self.selected.len());
        self.shards =
            if self.verdict == Verdict::None { 0 } else { (needed as u32).clamp(1, config.max_shards) };
    }

    pub fn take_tests(&mut self) -> Vec<PlannedTest> {
        self.selected.drain(..).chain(self.skipped.drain(..)).collect()
    }

    /// Runs everything, and remembers what would have been skipped.
    pub fn observe(&mut self, rule: &str, reason: &str) {
        self.is_observation |= self.cutoff.is_some() || self.deselected().next().is_some();
        self.skipped.iter_mut().for_each(|test| test.would_skip |= test.reason != Reason::OtherShard);
        self.run_everything(rule, reason);
    }

    /// Takes selection back. What is left to other shards stays so.
    pub fn run_everything(&mut self, rule: &str, reason: &str) {
        let mut tests = self.take_tests();
        tests
            .iter_mut()
            .filter(|test| !test.reason.runs() && test.reason != Reason::OtherShard)
            .for_each(|test| test.reason = Reason::RunAll);
        self.set_tests(tests);
        (self.rule, self.reason, self.cutoff) = (rule.to_owned(), reason.to_owned(), None);
        self.promises.clear();
    }
}
