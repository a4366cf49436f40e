use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::change::Change;
use crate::identity::{TestIdentity, TestKind, TestName, deserialize_known_kind};
use crate::reach::{ComputedSignals, Reach};
use crate::record::{PlanRecord, Timing};

/// Shared, because a history repeats each name in every run.
pub type Name = Arc<str>;

pub type Names = FxHashSet<Name>;

/// The equal of `text` among `names`, which gains it if it has none.
pub fn shared_name(text: &str, names: &mut Names) -> Name {
    names.get(text).cloned().unwrap_or_else(|| {
        let name = Name::from(text);
        names.insert(name.clone());
        name
    })
}

/// Ordered so that the greatest of several outcomes is the one that must not be lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Skipped,
    Passed,
    Flaky,
    Failed,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Skipped => "skipped",
            Self::Passed => "passed",
            Self::Flaky => "flaky",
            Self::Failed => "failed",
        }
    }
}

/// How one test ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    /// The name that the test is stored under.
    pub test: Name,
    /// What the runner or the report said that the test is, if it said.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "deserialize_known_kind")]
    pub kind: Option<TestKind>,
    /// The file that holds the test, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Name>,
    /// The worst outcome of any of its cases.
    pub outcome: Outcome,
    /// How long all its cases took together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f32>,
    /// Hops from the change to the test in a dependency graph.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distance: Option<u32>,
    /// What a graph or coverage said of the test, beyond its distance.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "link")]
    pub reach: Option<Reach>,
    /// How many of its cases ran, over all jobs. A narrower pass does not clear a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cases: Option<u32>,
}

impl TestResult {
    /// A result for a bare name, with nothing else known.
    pub fn new(test: impl Into<Name>, outcome: Outcome) -> Self {
        Self {
            test: test.into(),
            kind: None,
            file: None,
            outcome,
            seconds: None,
            distance: None,
            reach: None,
            cases: None,
        }
    }

    /// A result for a test whose runner or report says what it is.
    pub fn of(test: &TestName, outcome: Outcome) -> Self {
        Self { kind: Some(test.kind()), ..Self::new(test.as_str(), outcome) }
    }

    /// The way to ask for the test's parts.
    pub fn identity(&self) -> TestIdentity<'_> {
        TestIdentity::new(&self.test, self.kind, self.file.as_deref())
    }

    /// Whether the test failed, and no retry of it passed.
    pub fn failed(&self) -> bool {
        self.outcome == Outcome::Failed
    }
}

/// One variant's part of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct VariantRun {
    pub variant: String,
    pub results: Vec<TestResult>,
    pub full: bool,
    pub hidden_failure: bool,
}

/// One execution of a suite for one change, put together from its records.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub name: String,
    pub attempt: u32,
    /// The ids of the records that it was put together from.
    pub records: Vec<String>,
    /// The name and the variant of each job that left one.
    pub jobs: BTreeSet<(Option<String>, Option<String>)>,
    pub time: Timestamp,
    /// Empty when unknown.
    pub branch: String,
    pub commit: Option<String>,
    pub change: Change,
    /// One for each test, sorted by name: the worst outcome and the longest time of any job.
    pub results: Vec<TestResult>,
    /// Empty unless its jobs name their variants.
    pub variant_runs: Vec<VariantRun>,
    /// Of the jobs that were timed, each with its variant, if it names one.
    pub timings: Vec<(Option<String>, Timing)>,
    /// How many cases the runner listed, by variant. Shards that agree count once.
    pub listed_cases: BTreeSet<(Option<String>, u32)>,
    /// The user listed distances, so a test without a distance is unreachable.
    pub has_user_distances: bool,
    pub signals: ComputedSignals,
    pub full: bool,
    /// Every shard left a record.
    pub all_shards: bool,
    /// Something failed, or may have, that no test's outcome shows.
    pub hidden_failure: bool,
    /// Selection kept some tests from running.
    pub selective: bool,
    /// Every test that its plan selected has run.
    pub completed_plan: bool,
    /// The cutoff let every test through. Such runs are riskier than most, and miss nothing.
    pub full_because_risky: bool,
    /// It tested code that had been through a pull request already.
    pub after_review: bool,
    /// Of all its jobs together: a test is skipped if none of them ran it.
    pub plan: Option<PlanRecord>,
}

impl Run {
    /// The results of the tests that ran.
    pub fn executed(&self) -> impl Iterator<Item = &TestResult> {
        self.results.iter().filter(|result| result.outcome != Outcome::Skipped)
    }

    /// Whether its results say what the change can reach.
    pub fn has_any_graph(&self) -> bool {
        self.has_user_distances || !self.signals.is_empty()
    }

    pub fn result_of(&self, test: &str) -> Option<&TestResult> {
        let found = self.results.binary_search_by(|result| (*result.test).cmp(test)).ok()?;
        Some(&self.results[found]).filter(|result| result.outcome != Outcome::Skipped)
    }

    /// The score of a test that selection kept from running.
    pub fn skipped_with(&self, test: &str) -> Option<f64> {
        let skipped = &self.plan.as_ref()?.skipped;
        Some(skipped[skipped.binary_search_by(|(name, _)| (**name).cmp(test)).ok()?].1)
    }

    /// Small, and enough to plan a walk through a history: it keeps one changed file, the first test that ran
    /// and the first that failed.
    pub fn outline(self) -> Self {
        let mut results = Vec::from_iter(self.executed().take(1).cloned());
        results.extend(self.executed().skip(1).find(|result| result.failed()).cloned());
        let change = Change::new(self.change.files().iter().take(1).cloned().collect());
        Self { results, change, variant_runs: Vec::new(), plan: None, ..self }
    }

    /// Tells attempts apart.
    pub fn label(&self) -> String {
        if self.attempt > 1 { format!("{}#{}", self.name, self.attempt) } else { self.name.clone() }
    }
}
