//! Which tests a retry runs.

use std::collections::{HashMap, HashSet};

use shortlist_datasets::reports::parsed::ParsedReports;
use shortlist_runners::RunRequest;
use shortlist_selection::PlannedTest;

use super::combined::Combined;
use super::unchecked::LastFullRun;

/// Whether tests failed and nothing else did. A retry that passes would hide any failure that is not a test's.
pub fn only_tests_failed(reports: &ParsedReports) -> bool {
    reports.has_failed_test() && reports.non_test_failures.is_empty() && reports.unreadable == 0
}

/// Asks for the failures, for all that the attempts so far have left undone, and for the groups of both.
///
/// A case that is not usually skipped counts as undone, since a runner may have stopped before it, or it may need what failed.
pub fn request(
    tests: &[PlannedTest],
    first: &RunRequest,
    combined: &Combined,
    last_full_run: Option<&LastFullRun<'_>>,
) -> RunRequest {
    let mut results = combined.by_name();
    results.retain(|_, result| {
        let is_usual = last_full_run.is_some_and(|run| run.ran_no_more_of(result));
        !combined.has_failed_case(result) && (is_usual || !combined.has_skipped_case(result))
    });
    // Classes of one name in two modules share a result, which does not show that both have run.
    let mut owners: HashMap<&str, usize> = HashMap::new();
    for name in tests.iter().flat_map(PlannedTest::stored_names) {
        *owners.entry(name).or_default() += 1;
    }
    let is_settled =
        |test: &&PlannedTest| test.stored_names().all(|name| results.contains_key(name) && owners[name] == 1);
    let asked: HashSet<&String> = first.selected.iter().collect();
    let (settled, open): (Vec<&PlannedTest>, Vec<_>) =
        tests.iter().filter(|test| asked.contains(&test.test)).partition(is_settled);

    let open_groups: HashSet<usize> = open.iter().filter_map(|test| test.group).collect();
    let is_done = |test: &&PlannedTest| test.group.is_none_or(|group| !open_groups.contains(&group));
    let done: HashSet<&String> = settled.into_iter().filter(is_done).map(|test| &test.test).collect();

    let (mut skipped, selected): (Vec<String>, _) =
        first.selected.iter().cloned().partition(|test| done.contains(test));
    skipped.extend_from_slice(&first.skipped);
    RunRequest { selected, skipped, is_retry: true, ..RunRequest::default() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use shortlist_core::Outcome::{self, Failed, Flaky, Passed, Skipped};
    use shortlist_core::TestResult;
    use shortlist_runners::{Case, CaseId, Execution};

    use super::*;

    fn attempt(outcomes: &[(&str, Outcome)]) -> Execution {
        let results = outcomes.iter().map(|(test, outcome)| TestResult::new(*test, *outcome)).collect();
        let id = CaseId { name: 0, namesake: 0 };
        let cases =
            outcomes.iter().map(|&(test, outcome)| (test.into(), vec![Case { id, outcome }])).collect();
        Execution {
            parsed: ParsedReports { results, ..ParsedReports::default() },
            cases,
            ..Execution::default()
        }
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
            json!({ "test": "reported_flaky" }),
            json!({ "test": "Half.java", "stored_names": ["half_passed", "half_failed"] }),
            json!({ "test": "Whole.java", "stored_names": ["whole_passed", "excused"] }),
            json!({ "test": "app/Same.java", "stored_names": ["Same"] }),
            json!({ "test": "core/Same.java", "stored_names": ["Same"] }),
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
        let mut combined = Combined::default();
        combined.add(attempt(&[
            ("passed", Passed),
            ("failed", Failed),
            ("beside_failed", Passed),
            ("in_other_group", Passed),
            ("skipped", Skipped),
            ("reported_flaky", Flaky),
            ("half_passed", Passed),
            ("half_failed", Failed),
            ("whole_passed", Passed),
            ("excused", Failed),
            ("Same", Passed),
        ]));
        combined.add(attempt(&[("excused", Passed)]));
        let retry = request(&selected, &first, &combined, None);
        assert_eq!(
            retry.selected.join(" "),
            "failed beside_failed skipped never_started reported_flaky Half.java app/Same.java core/Same.java"
        );
        assert_eq!(retry.skipped, ["passed", "in_other_group", "Whole.java", "deselected"]);
    }
}
