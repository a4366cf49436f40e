//! Joins the results of a workspace's runners into those of one command.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use indexmap::IndexMap;
use shortlist_core::{Name, TestResult};

use super::start::StartId;
use crate::execution::{Case, Execution};

/// `unfinished` has the tests that a start should have run and did not, which therefore have not passed.
pub fn join(starts: Vec<(StartId, Execution)>, unfinished: &HashSet<String>, exit_code: i32) -> Execution {
    let mut joined = Execution { exit_code, ..Execution::default() };
    // The manager's run counts as one report, even if it started no runner.
    joined.parsed.usable = 1;
    let mut results: IndexMap<Name, TestResult> = IndexMap::new();
    for (id, mut execution) in starts {
        joined.has_session_check |= execution.has_session_check;
        joined.threshold = joined.threshold.or(execution.threshold);
        joined.parsed.non_test_failures.append(&mut execution.parsed.non_test_failures);
        joined.parsed.failed_functions.extend(execution.parsed.failed_functions);
        joined.parsed.unreadable += execution.parsed.unreadable;
        add_cases(&mut joined.cases, execution.cases, &id);
        for mut result in execution.parsed.results {
            if let Some(earlier) = results.get(&result.test) {
                let (outcome, executed) =
                    Case::sum_up(joined.cases.get(&result.test).map_or(&[], Vec::as_slice));
                let seconds = earlier.seconds.zip(result.seconds).map(|(a, b)| a + b);
                result = TestResult { outcome, cases: Some(executed), seconds, ..result };
            }
            results.insert(result.test.clone(), result);
        }
    }
    results.retain(|test, result| result.failed() || !unfinished.contains(&**test));
    joined.cases.retain(|test, _| results.contains_key(test));
    joined.parsed.results = results.into_values().collect();
    joined
}

/// Two starts may run one file with other settings, and a pass in one must not excuse a failure in the other.
fn add_cases(all: &mut HashMap<Name, Vec<Case>>, of_start: HashMap<Name, Vec<Case>>, id: &StartId) {
    let start_hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(id);
    for (test, mut cases) in of_start {
        for case in &mut cases {
            case.id.name ^= start_hash;
        }
        all.entry(test).or_default().append(&mut cases);
    }
}
