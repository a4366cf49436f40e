//! Which tests a retry runs, and what its results make of the earlier ones.

use std::collections::HashSet;

use indexmap::IndexMap;
use shortlist_core::{Name, Outcome, TestResult};
use shortlist_datasets::reports::parsed::ParsedReports;
use shortlist_runners::RunRequest;
use shortlist_selection::PlannedTest;

/// Whether tests failed and nothing else did. A retry that passes would hide any failure that is not a test's.
pub fn only_tests_failed(reports: &ParsedReports) -> bool {
    reports.has_failed_test() && reports.non_test_failures.is_empty() && reports.unreadable == 0
}

/// Asks for the failures with their groups, and for all that a runner which stops at a failure has left undone.
pub fn request(selected: &[PlannedTest], first: &RunRequest, results: &[TestResult]) -> RunRequest {
    let has_passed = |result: &&TestResult| matches!(result.outcome, Outcome::Passed | Outcome::Flaky);
    let passed: HashSet<&str> = results.iter().filter(has_passed).map(|result| &*result.test).collect();
    let is_settled = |test: &&PlannedTest| test.stored_names().all(|name| passed.contains(name));
    let (settled, open): (Vec<&PlannedTest>, Vec<_>) = selected.iter().partition(is_settled);

    let open_groups: HashSet<usize> = open.iter().filter_map(|test| test.group).collect();
    let is_done = |test: &&PlannedTest| test.group.is_none_or(|group| !open_groups.contains(&group));
    let done: HashSet<&String> = settled.into_iter().filter(is_done).map(|test| &test.test).collect();

    let (mut skipped, selected): (Vec<String>, _) =
        first.selected.iter().cloned().partition(|test| done.contains(test));
    skipped.extend_from_slice(&first.skipped);
    RunRequest { selected, skipped, is_retry: true, keeps_coverage: false }
}

/// Adds a retry's reports to those of the attempts before it.
pub fn merge(reports: &mut ParsedReports, mut retry: ParsedReports) {
    let mut results: IndexMap<Name, TestResult> =
        reports.results.drain(..).map(|result| (result.test.clone(), result)).collect();
    for again in retry.results {
        let earlier = results.get(&again.test).map(|earlier| earlier.outcome);
        let outcome = match (earlier, again.outcome) {
            (None, later) => later,
            (Some(_), Outcome::Skipped) => continue,
            (Some(Outcome::Failed), Outcome::Passed | Outcome::Flaky) => Outcome::Flaky,
            (Some(earlier), later) => earlier.max(later),
        };
        results.insert(again.test.clone(), TestResult { outcome, ..again });
    }
    reports.results = results.into_values().collect();
    reports.non_test_failures.append(&mut retry.non_test_failures);
    reports.unreadable += retry.unreadable;
}

#[cfg(test)]
mod tests {
    use Outcome::{Failed, Flaky, Passed, Skipped};
    use serde_json::json;

    use super::*;

    fn reports(outcomes: &[(&str, Outcome)]) -> ParsedReports {
        let results = outcomes.iter().map(|(test, outcome)| TestResult::new(*test, *outcome)).collect();
        ParsedReports { results, ..ParsedReports::default() }
    }

    #[test]
    fn a_retry_runs_what_has_not_passed_with_its_group() {
        let selected: Vec<PlannedTest> = [
            json!({ "test": "passed" }),
            json!({ "test": "failed", "group": 0 }),
            json!({ "test": "beside_failed", "group": 0 }),
            json!({ "test": "in_other_group", "group": 1 }),
            json!({ "test": "skipped" }),
            json!({ "test": "never_started" }),
            json!({ "test": "Half.java", "stored_names": ["passed", "failed"] }),
            json!({ "test": "Whole.java", "stored_names": ["passed", "flaky"] }),
        ]
        .map(|mut test| {
            test["score"] = 1.into();
            test["reason"] = "run_all".into();
            serde_json::from_value(test).unwrap()
        })
        .into();
        let names = selected.iter().map(|test| test.test.clone()).collect();
        let first =
            RunRequest { selected: names, skipped: vec!["deselected".to_owned()], ..RunRequest::default() };
        let seen = reports(&[
            ("passed", Passed),
            ("failed", Failed),
            ("beside_failed", Passed),
            ("in_other_group", Passed),
            ("skipped", Skipped),
            ("flaky", Flaky),
        ]);
        let retry = request(&selected, &first, &seen.results);
        assert_eq!(retry.selected, ["failed", "beside_failed", "skipped", "never_started", "Half.java"]);
        assert_eq!(retry.skipped, ["passed", "in_other_group", "Whole.java", "deselected"]);
    }

    #[test]
    fn only_a_pass_turns_a_failure_into_a_flake() {
        for (earlier, later, merged) in [
            (Failed, Passed, Flaky),
            (Failed, Flaky, Flaky),
            (Failed, Skipped, Failed),
            (Failed, Failed, Failed),
            (Passed, Failed, Failed),
            (Flaky, Passed, Flaky),
            (Skipped, Passed, Passed),
        ] {
            let mut all = reports(&[("both", earlier), ("only_first", Failed)]);
            merge(&mut all, reports(&[("both", later), ("only_retry", Passed)]));
            let outcomes = Vec::from_iter(all.results.iter().map(|result| result.outcome));
            assert_eq!(outcomes, [merged, Failed, Passed], "{earlier:?} and then {later:?}");
        }
    }
}
