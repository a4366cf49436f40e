//! How each test has behaved over a history.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use shortlist_core::{Name, Outcome, Run};
use shortlist_models::metrics;

#[derive(Clone, Default, Serialize)]
pub struct TestRecord {
    pub test: Name,
    pub runs: usize,
    /// It failed, and then passed on the same code.
    pub flakes: usize,
    pub new_failures: usize,
    /// Its part of the broken runs, each of which counts once.
    pub broken_runs: f64,
    /// Its latest duration.
    pub seconds: Option<f32>,
    /// The place of its last run in the history.
    #[serde(skip)]
    pub last_step: usize,
}

/// By name.
pub fn of(runs: &[Run]) -> Vec<TestRecord> {
    let mut records: BTreeMap<&Name, TestRecord> = BTreeMap::new();
    let mut failed_in: HashMap<(&str, &Name), u32> = HashMap::new();
    for (step, (run, labels)) in runs.iter().zip(metrics::labels(runs)).enumerate() {
        let new_failures = labels.iter().filter(|label| label.new_failure).count();
        for (result, label) in run.executed().zip(labels) {
            let record = records.entry(&result.test).or_default();
            let key = (run.name.as_str(), &result.test);
            let passed_a_retry = match result.failed() {
                true => failed_in.insert(key, run.attempt).and(None),
                false if run.attempt > 1 => failed_in.remove(&key),
                false => None,
            };
            record.flakes += usize::from(result.outcome == Outcome::Flaky || passed_a_retry.is_some());
            record.new_failures += usize::from(label.new_failure);
            record.broken_runs += if label.new_failure { 1.0 / new_failures as f64 } else { 0.0 };
            (record.runs, record.last_step) = (record.runs + 1, step);
            record.seconds = result.seconds.or(record.seconds);
        }
    }
    records.into_iter().map(|(test, record)| TestRecord { test: test.clone(), ..record }).collect()
}

/// The most flakes first, and then the most new failures, which is all that a history without retries shows.
pub fn flakiest(records: &[TestRecord], most: usize) -> Vec<TestRecord> {
    let mut found: Vec<&TestRecord> =
        records.iter().filter(|own| own.flakes > 0 || own.new_failures > 1).collect();
    found.sort_by_key(|own| std::cmp::Reverse((own.flakes, own.new_failures)));
    found.into_iter().take(most).cloned().collect()
}

/// Of the tests that ran at `step` or later.
pub fn slowest(records: &[TestRecord], step: usize, most: usize) -> Vec<TestRecord> {
    let seconds = |record: &TestRecord| record.seconds.unwrap_or(0.0);
    let mut found: Vec<&TestRecord> =
        records.iter().filter(|own| own.last_step >= step && seconds(own) > 0.0).collect();
    found.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
    found.into_iter().take(most).cloned().collect()
}
