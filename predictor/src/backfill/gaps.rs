//! Finds the old runs that were cut short or filtered. They have no test list, so the runs around them serve as one.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexMap;
use shortlist_core::{Name, Outcome, Record};

/// Runs that are at most this many apart are expected to have the same tests.
const NEIGHBOURS: usize = 10;
/// A run may lack one test in this many, because some tests live only on other branches.
const TESTS_PER_TOLERATED_GAP: usize = 20;

/// Sorts the records by time, and notes in them which tests their runs lack.
pub fn mark(records: &mut [Record]) {
    records.sort_by_key(|record| (record.time, record.sequence));
    let mut runs_of_variant: BTreeMap<_, IndexMap<String, Vec<&mut Record>>> = BTreeMap::new();
    for record in records {
        let runs = runs_of_variant.entry((record.key.suite.clone(), record.key.variant.clone())).or_default();
        runs.entry(record.key.run.clone()).or_default().push(record);
    }
    for runs in runs_of_variant.into_values() {
        mark_runs(runs.into_values().collect());
    }
}

/// `runs` holds the jobs of each run of one suite and variant, oldest first.
fn mark_runs(runs: Vec<Vec<&mut Record>>) {
    let mut last_seen: HashMap<Name, usize> = HashMap::new();
    let mut missing = vec![Vec::new(); runs.len()];
    let mut test_counts = Vec::new();
    for (index, jobs) in runs.iter().enumerate() {
        let results =
            jobs.iter().flat_map(|job| &job.results).filter(|result| result.outcome != Outcome::Skipped);
        let tests: HashSet<&Name> = results.map(|result| &result.test).collect();
        test_counts.push(tests.len());
        for test in tests {
            // A test that ran in two nearby runs is missing from those between them.
            if let Some(before) = last_seen.insert(test.clone(), index)
                && index - before <= NEIGHBOURS
            {
                for between in &mut missing[before + 1..index] {
                    between.push(test.clone());
                }
            }
        }
    }
    for (index, (mut jobs, mut missing)) in runs.into_iter().zip(missing).enumerate() {
        missing.sort();
        let incompleteness = &mut jobs[0].incompleteness;
        incompleteness.tolerated = (test_counts[index] / TESTS_PER_TOLERATED_GAP).max(1);
        incompleteness.missing = missing;
        if is_recent_and_halved(&test_counts, index) {
            incompleteness
                .unfinished
                .get_or_insert("it has under half of the tests of the runs before it".to_owned());
        }
    }
}

/// The newest runs have too few after them to show a gap, so there only a sharp drop in the count shows one.
fn is_recent_and_halved(test_counts: &[usize], index: usize) -> bool {
    let is_recent = index + NEIGHBOURS >= test_counts.len();
    let earlier = &test_counts[index.saturating_sub(NEIGHBOURS)..index];
    is_recent && earlier.iter().any(|count| 2 * test_counts[index] < *count)
}
