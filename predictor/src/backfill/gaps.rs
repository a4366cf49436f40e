//! Which old runs were cut short or filtered. Nothing lists the tests of the time, but the runs around do.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexMap;
use shortlist_core::{Name, Outcome, Record};

const NEIGHBOURS: usize = 10;
/// One test in this many may live only on other branches.
const TOLERANCE: usize = 20;

/// A test that ran shortly before a run and shortly after it is missing from that run if it has no result.
pub fn mark(records: &mut [Record]) {
    records.sort_by_key(|record| (record.time, record.sequence));
    let mut series: BTreeMap<_, IndexMap<String, Vec<&mut Record>>> = BTreeMap::new();
    for record in records {
        let runs = series.entry((record.key.suite.clone(), record.key.variant.clone())).or_default();
        runs.entry(record.key.run.clone()).or_default().push(record);
    }
    for runs in series.values_mut() {
        let (mut last_seen, mut missing): (HashMap<Name, usize>, _) =
            (HashMap::new(), vec![Vec::new(); runs.len()]);
        let mut sizes = Vec::new();
        for (step, jobs) in runs.values().enumerate() {
            let results =
                jobs.iter().flat_map(|job| &job.results).filter(|result| result.outcome != Outcome::Skipped);
            let tests: HashSet<&Name> = results.map(|result| &result.test).collect();
            sizes.push(tests.len());
            for test in tests {
                let before =
                    last_seen.insert(test.clone(), step).filter(|before| step - before <= NEIGHBOURS);
                before
                    .into_iter()
                    .flat_map(|before| before + 1..step)
                    .for_each(|between| missing[between].push(test.clone()));
            }
        }
        for (step, (jobs, mut missing)) in runs.values_mut().zip(missing).enumerate() {
            // The newest runs have none after them, so there only a sharp drop tells.
            let earlier = sizes[step.saturating_sub(NEIGHBOURS)..step]
                .iter()
                .max()
                .filter(|_| step + NEIGHBOURS >= sizes.len());
            let has_dropped = earlier.is_some_and(|earlier| 2 * sizes[step] < *earlier);
            missing.sort();
            let incompleteness = &mut jobs[0].incompleteness;
            incompleteness.tolerated = (sizes[step] / TOLERANCE).max(1);
            incompleteness.missing = missing;
            if has_dropped {
                incompleteness
                    .unfinished
                    .get_or_insert("it has under half of the tests of the runs before it".to_owned());
            }
        }
    }
}
