//! Sums up how each test has behaved over a history.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use shortlist_core::{Name, Run};
use shortlist_models::{FlakeSign, Flakes, metrics};

/// One test's totals over a history.
#[derive(Clone, Default, Serialize)]
pub struct TestRecord {
    /// The test's name.
    pub test: Name,
    /// How many runs executed it.
    pub runs: usize,
    /// How often it both failed and passed on the same code.
    pub flakes: usize,
    /// How many of its other failures came and went on unrelated changes.
    pub came_and_went: usize,
    /// How often it failed when it was not failing already.
    pub new_failures: usize,
    /// Its share of the runs that had new failures. Each such run is divided evenly among the tests
    /// that broke.
    pub broken_runs: f64,
    /// Its latest known duration.
    pub seconds: Option<f32>,
    /// The index in the history of the last run that executed it.
    #[serde(skip)]
    pub last_run: usize,
}

impl TestRecord {
    /// How many of its failures are taken for flakes, by any sign.
    pub fn signs_of_flakes(&self) -> usize {
        self.flakes + self.came_and_went
    }
}

/// Returns the totals of every test that ran, sorted by name. The runs must be oldest first.
pub fn of(runs: &[Run]) -> Vec<TestRecord> {
    let mut records: BTreeMap<&Name, TestRecord> = BTreeMap::new();
    let flakes = Flakes::find(runs);
    for (index, (run, labels)) in runs.iter().zip(metrics::labels(runs)).enumerate() {
        let new_failures = labels.iter().filter(|label| label.new_failure).count();
        for (result, label) in run.executed().zip(labels) {
            let record = records
                .entry(&result.test)
                .or_insert_with(|| TestRecord { test: result.test.clone(), ..TestRecord::default() });
            record.runs += 1;
            record.last_run = index;
            record.seconds = result.seconds.or(record.seconds);
            if label.new_failure {
                record.new_failures += 1;
                record.broken_runs += 1.0 / new_failures as f64;
            }
            match flakes.sign(index, &result.test) {
                Some(FlakeSign::PassedOnSameCode) => record.flakes += 1,
                Some(FlakeSign::CameAndWent) => record.came_and_went += 1,
                None => {}
            }
        }
    }
    records.into_values().collect()
}

/// Returns up to `limit` of the tests that show signs of being flaky, those with the most first.
pub fn flakiest(records: &[TestRecord], limit: usize) -> Vec<TestRecord> {
    let mut flaky: Vec<&TestRecord> = records.iter().filter(|record| record.signs_of_flakes() > 0).collect();
    flaky.sort_by_key(|record| Reverse((record.signs_of_flakes(), record.flakes)));
    flaky.into_iter().take(limit).cloned().collect()
}

/// Returns up to `limit` tests, the slowest first, among those that ran in the run at index `since` or later.
pub fn slowest(records: &[TestRecord], since: usize, limit: usize) -> Vec<TestRecord> {
    let seconds = |record: &TestRecord| record.seconds.unwrap_or(0.0);
    let mut timed: Vec<&TestRecord> =
        records.iter().filter(|record| record.last_run >= since && seconds(record) > 0.0).collect();
    timed.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
    timed.into_iter().take(limit).cloned().collect()
}

#[cfg(test)]
mod tests {
    use shortlist_core::Outcome::{self, Failed, Flaky, Passed};
    use shortlist_core::TestResult;

    use super::*;

    fn run(name: &str, attempt: u32, [a, b]: [Outcome; 2]) -> Run {
        let results = vec![TestResult::new("a", a), TestResult::new("b", b)];
        Run { name: name.to_owned(), attempt, results, ..Run::default() }
    }

    #[test]
    fn a_pass_is_a_flake_only_on_a_retry_of_the_run_that_failed() {
        let records = of(&[
            run("1", 1, [Passed, Passed]),
            run("2", 1, [Failed, Failed]),
            run("2", 2, [Failed, Passed]),
            run("2", 3, [Failed, Passed]),
            run("3", 2, [Passed, Flaky]),
        ]);
        let totals: Vec<_> =
            records.iter().map(|record| (&*record.test, record.runs, record.flakes)).collect();
        assert_eq!(totals, [("a", 5, 0), ("b", 5, 2)]);
        assert_eq!(records[0].broken_runs, 0.5);
        assert_eq!(Vec::from_iter(flakiest(&records, 10).iter().map(|record| &*record.test)), ["b"]);
    }
}
