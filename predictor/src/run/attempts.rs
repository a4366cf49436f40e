//! Runs a plan, and then its failures again.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use anyhow::Result;
use indexmap::IndexMap;
use shortlist_console::note;
use shortlist_core::wording::{count, some_of};
use shortlist_core::{Name, Outcome, TestResult, Timing, Verdict};
use shortlist_datasets::reports::parsed::ParsedReports;
use shortlist_graph::coverage::PerTestCoverage;
use shortlist_models::cut;
use shortlist_models::cut::Load;
use shortlist_project::Matcher;
use shortlist_runners::{Execution, Launcher, RunRequest, Runner};
use shortlist_selection::{Plan, PlannedTest, names};

use super::RunCommand;
use super::planning::Planned;

pub struct Attempts {
    pub exit_code: i32,
    pub parsed: ParsedReports,
    /// Of the first attempt. None if the runner was not needed.
    pub timing: Option<Timing>,
    /// Of each of its processes, or why there is none, where it was to be collected.
    pub coverage: Option<Result<Vec<PerTestCoverage>, String>>,
}

impl RunCommand<'_> {
    pub fn attempt(
        &self,
        runner: &mut dyn Runner,
        launcher: &Launcher,
        planned: &Planned,
        workers: usize,
    ) -> Result<Attempts> {
        let plan = &planned.plan;
        if plan.verdict == Verdict::None && !runner.has_other_work() {
            return Ok(Attempts {
                exit_code: 0,
                parsed: ParsedReports { usable: 1, ..ParsedReports::default() },
                timing: None,
                coverage: None,
            });
        }
        let (order, started) = (self.first_order(planned, launcher), Instant::now());
        let Execution { mut exit_code, mut parsed, threshold } = runner.run(launcher, &order)?;
        let costs = parsed.results.iter().map(|result| cut::cost(result.seconds.or(Some(0.0))));
        let timing = Timing {
            wall_seconds: started.elapsed().as_secs_f64(),
            load_seconds: Load::of(costs, workers).seconds(),
        };
        let coverage = order.keeps_coverage.then(|| runner.coverage().map_err(|cause| format!("{cause:#}")));
        if let Some(threshold) = threshold.as_ref().filter(|_| order.is_partial()) {
            note!("{threshold} was suspended, as only a part of the tests ran");
        }
        let retries = self.args.retries.unwrap_or(self.setting.project.config.retries);
        let first_status = exit_code;
        for retry in 1..=retries {
            // A retry that passes would hide any failure that is not a test's.
            let only_tests_failed =
                parsed.has_failed_test() && parsed.non_test_failures.is_empty() && parsed.unreadable == 0;
            if !only_tests_failed
                || !plan.has_test_list
                || !runner.is_test_failure_code(exit_code)
                || launcher.interruption().is_some()
            {
                break;
            }
            let order = self.retry_order(plan, &order, &parsed.results);
            if order.selected.is_empty() {
                break;
            }
            note!(
                "retry {retry} of {retries}, of {}: {}",
                count(order.selected.len(), "test"),
                some_of(&order.selected)
            );
            let again = runner.run(launcher, &order)?;
            merge_retry(&mut parsed, again.parsed);
            exit_code =
                if again.exit_code == 0 && parsed.has_failed_test() { first_status } else { again.exit_code };
        }
        if let Some(threshold) =
            threshold.filter(|_| exit_code != first_status && exit_code == 0 && !order.is_partial())
        {
            note!("the failures were flaky, but {threshold} may have failed too, so the first status stands");
            exit_code = first_status;
        }
        Ok(Attempts { exit_code, parsed, timing: Some(timing), coverage })
    }

    fn first_order(&self, Planned { plan, test_list, .. }: &Planned, launcher: &Launcher) -> RunRequest {
        let mut selected = names(&plan.selected);
        if let Some(test_list) = test_list.as_ref().filter(|_| self.setting.project.config.keep_order) {
            let places: HashMap<&String, usize> =
                test_list.tests.iter().map(|test| &test.name).zip(0..).collect();
            selected.sort_by_key(|test| places.get(test).copied());
        }
        let keeps_coverage = launcher.may_collect_coverage() && plan.deselected().next().is_none();
        RunRequest { selected, skipped: names(&plan.skipped), is_retry: false, keeps_coverage }
    }

    /// The failures with their groups, and all that a runner which stops at a failure has left undone.
    fn retry_order(&self, plan: &Plan, first: &RunRequest, results: &[TestResult]) -> RunRequest {
        let outcomes: HashMap<&str, Outcome> =
            results.iter().map(|result| (&*result.test, result.outcome)).collect();
        let reported = results.iter().map(|result| (&*result.test, result.file.as_deref()));
        let matcher = Matcher::new(self.setting.project, reported, plan.exact_names);
        let is_settled =
            |test: &String| matches!(outcomes.get(test.as_str()), Some(Outcome::Passed | Outcome::Flaky));
        let (settled, open): (Vec<&PlannedTest>, Vec<_>) =
            plan.selected.iter().partition(|test| matcher.tests_of(&test.test).iter().all(is_settled));
        let groups: HashSet<usize> = open.iter().filter_map(|test| test.group).collect();
        let done = settled.into_iter().filter(|test| test.group.is_none_or(|group| !groups.contains(&group)));
        let done: HashSet<&String> = done.map(|test| &test.test).collect();
        let (skipped, selected): (Vec<String>, _) =
            first.selected.iter().cloned().partition(|test| done.contains(test));
        RunRequest {
            selected,
            skipped: [skipped, first.skipped.clone()].concat(),
            is_retry: true,
            keeps_coverage: false,
        }
    }
}

fn merge_retry(parsed: &mut ParsedReports, mut retry: ParsedReports) {
    let mut results: IndexMap<Name, TestResult> =
        parsed.results.drain(..).map(|result| (result.test.clone(), result)).collect();
    for again in retry.results {
        let outcome = match (results.get(&again.test).map(|earlier| earlier.outcome), again.outcome) {
            (Some(_), Outcome::Skipped) => continue,
            (Some(Outcome::Failed), Outcome::Passed | Outcome::Flaky) => Outcome::Flaky,
            (earlier, later) => later.max(earlier.unwrap_or(later)),
        };
        results.insert(again.test.clone(), TestResult { outcome, ..again });
    }
    parsed.results = results.into_values().collect();
    parsed.non_test_failures.append(&mut retry.non_test_failures);
    parsed.unreadable += retry.unreadable;
}
