//! Runs a plan, and then its failures again.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::Result;
use shortlist_console::note;
use shortlist_core::wording::{count, some_of};
use shortlist_core::{Timing, Verdict};
use shortlist_datasets::reports::parsed::ParsedReports;
use shortlist_graph::coverage::PerTestCoverage;
use shortlist_models::cost;
use shortlist_models::cut::Load;
use shortlist_runners::{Execution, Launcher, RunRequest, Runner};
use shortlist_selection::SelectionContext;

use super::planning::Planned;
use super::retry;
use crate::announce::listed_names;
use crate::record::name_matcher;

/// What all attempts together came to.
pub struct RunOutcome {
    pub exit_code: i32,
    pub reports: ParsedReports,
    /// How long the first attempt took. None if the runner was not needed.
    pub timing: Option<Timing>,
    /// Where coverage was to be collected: that of each of the runner's processes, or why there is none.
    pub coverage: Option<Result<Vec<PerTestCoverage>>>,
}

/// `workers` is how many tests the runner runs at a time.
pub fn run_plan(
    context: &SelectionContext,
    runner: &mut dyn Runner,
    launcher: &Launcher,
    planned: &mut Planned,
    retries: u8,
    workers: usize,
) -> Result<RunOutcome> {
    // Most runners take an empty selection to mean everything.
    if planned.plan.verdict() == Verdict::None && !runner.has_other_work() {
        let reports = ParsedReports { usable: 1, ..ParsedReports::default() };
        return Ok(RunOutcome { exit_code: 0, reports, timing: None, coverage: None });
    }
    let first = first_request(context, planned, launcher);
    let started = Instant::now();
    let Execution { exit_code: first_status, parsed: mut reports, threshold } =
        runner.run(launcher, &first)?;
    let costs = reports.results.iter().map(|result| cost::planned(result.seconds.or(Some(0.0))));
    let timing = Timing {
        wall_seconds: started.elapsed().as_secs_f64(),
        load_seconds: Load::of(costs, workers).seconds(),
    };
    let coverage = if first.keeps_coverage { Some(runner.coverage()) } else { None };
    if let Some(threshold) = &threshold
        && first.is_partial()
    {
        note!("{threshold} was suspended, as only a part of the tests ran");
    }

    let Planned { plan, test_list, .. } = planned;
    let mut exit_code = first_status;
    for number in 1..=retries {
        let may_retry = retry::only_tests_failed(&reports)
            && runner.is_test_failure_code(exit_code)
            && plan.list.is_some()
            && launcher.interruption().is_none();
        if !may_retry {
            break;
        }
        plan.match_names(&name_matcher(
            &context.project,
            &context.model,
            &reports.results,
            test_list.as_ref(),
        ));
        let request = retry::request(plan.selected(), &first, &reports.results);
        if request.selected.is_empty() {
            break;
        }
        note!(
            "retry {number} of {retries}, of {}: {}",
            count(request.selected.len(), "test"),
            some_of(&request.selected)
        );
        let again = runner.run(launcher, &request)?;
        retry::merge(&mut reports, again.parsed);
        // A retry can pass without having run a test that failed.
        exit_code =
            if again.exit_code == 0 && reports.has_failed_test() { first_status } else { again.exit_code };
    }

    let passed_on_retry = exit_code == 0 && first_status != 0;
    if let Some(threshold) = &threshold
        && passed_on_retry
        && !first.is_partial()
    {
        note!("the failures were flaky, but {threshold} may have failed too, so the first status stands");
        exit_code = first_status;
    }
    Ok(RunOutcome { exit_code, reports, timing: Some(timing), coverage })
}

fn first_request(
    context: &SelectionContext,
    Planned { plan, test_list, .. }: &Planned,
    launcher: &Launcher,
) -> RunRequest {
    let mut selected = listed_names(plan.selected());
    if let Some(test_list) = test_list
        && context.project.config.keep_order
    {
        let places: HashMap<&String, usize> =
            test_list.tests.iter().map(|test| &test.name).zip(0..).collect();
        selected.sort_by_key(|test| places.get(test).copied());
    }
    RunRequest {
        selected,
        skipped: listed_names(plan.skipped()),
        is_retry: false,
        keeps_coverage: launcher.may_collect_coverage() && plan.deselected().next().is_none(),
    }
}
