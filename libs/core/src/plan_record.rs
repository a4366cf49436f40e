//! What a record keeps of the plan that its job followed.

use serde::{Deserialize, Serialize};

use crate::names::Name;
use crate::reach::Reach;
use crate::rule::Rule;

/// How many of the tests a plan runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Every test runs.
    All,
    /// Some tests are skipped.
    Subset,
    /// No test runs.
    None,
}

/// What a record keeps of the plan that its job followed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredPlan", into = "StoredPlan")]
pub struct PlanRecord {
    /// Whether all, some or none of the tests were to run.
    pub verdict: Verdict,
    /// The rule that gave the verdict.
    pub rule: Rule,
    /// Why the rule applied, in words.
    pub reason: String,
    /// The lowest score that ran, where one decided.
    pub cutoff: Option<f64>,
    /// The skipped tests, under the names that results have.
    pub skipped: Vec<SkippedTest>,
    /// What selection would have done, if everything ran only to check on it.
    pub observation: Option<Observation>,
}

/// A test that selection kept from running. Training scores it again, to estimate what was missed.
#[derive(Clone, Debug, PartialEq)]
pub struct SkippedTest {
    /// The name that the test is stored under.
    pub test: Name,
    /// The score that the plan gave it.
    pub score: f64,
    /// Hops from the change to the test in a dependency graph.
    pub distance: Option<u32>,
    /// What a graph or coverage said of the test, beyond its distance.
    pub reach: Option<Reach>,
}

impl SkippedTest {
    /// A skipped test of which no graph said anything.
    pub fn new(test: impl Into<Name>, score: f64) -> Self {
        Self { test: test.into(), score, distance: None, reach: None }
    }
}

/// What selection would have done, in a run that was full only to keep a check on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// The tests that failed and that it would have skipped.
    pub missed: Vec<Name>,
    /// How long the tests took that it would have skipped.
    pub skipped_seconds: f64,
}

/// How a record's JSON holds a plan. The released form of `skipped` has no room for what a graph said.
#[derive(Serialize, Deserialize)]
struct StoredPlan {
    verdict: Verdict,
    rule: Rule,
    reason: String,
    cutoff: Option<f64>,
    skipped: Vec<(Name, f64)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    skipped_links: Vec<(Option<u32>, Option<Reach>)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rehearsal: Option<Observation>,
}

impl From<PlanRecord> for StoredPlan {
    fn from(PlanRecord { verdict, rule, reason, cutoff, skipped, observation }: PlanRecord) -> Self {
        let mut skipped_links = Vec::new();
        if skipped.iter().any(|test| test.distance.is_some() || test.reach.is_some()) {
            skipped_links.extend(skipped.iter().map(|test| (test.distance, test.reach)));
        }
        let skipped = skipped.into_iter().map(|skipped| (skipped.test, skipped.score)).collect();
        Self { verdict, rule, reason, cutoff, skipped, skipped_links, rehearsal: observation }
    }
}

impl From<StoredPlan> for PlanRecord {
    fn from(stored: StoredPlan) -> Self {
        let StoredPlan { verdict, rule, reason, cutoff, skipped, skipped_links, rehearsal } = stored;
        let links = skipped_links.into_iter().chain(std::iter::repeat((None, None)));
        let skipped = skipped
            .into_iter()
            .zip(links)
            .map(|((test, score), (distance, reach))| SkippedTest { test, score, distance, reach })
            .collect();
        Self { verdict, rule, reason, cutoff, skipped, observation: rehearsal }
    }
}
