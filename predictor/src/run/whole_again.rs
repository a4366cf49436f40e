//! Makes sure that a failure does not come from what coverage ruled out.
//!
//! A function may need what an earlier function did, or what another test file does on import. No trace shows that.

use anyhow::Result;
use shortlist_console::note;
use shortlist_core::wording::some_of;
use shortlist_runners::{Execution, Launcher, RunRequest, Runner};
use shortlist_selection::{PlannedTest, SelectionContext};

use super::planning::Planned;

/// Gives the request and the execution that count as the job's first attempt.
///
/// They are the given ones, unless that attempt failed and the failure may come from what was left out.
/// The selected tests then run again, whole and with every file collected.
pub fn unless_left_out_matters(
    context: &SelectionContext,
    runner: &mut dyn Runner,
    launcher: &Launcher,
    planned: &mut Planned,
    (request, first): (RunRequest, Execution),
) -> Result<(RunRequest, Execution)> {
    let Some(suspect) = cheapest_suspect(context, planned, &first) else { return Ok((request, first)) };
    if launcher.interruption().is_some() || !runner.is_test_failure_code(first.exit_code) {
        return Ok((request, first));
    }
    let Some(shortcuts) = runner.shortcuts() else { return Ok((request, first)) };
    // One failure that is certain makes the job red, whatever the others come from.
    let (selected, skipped) =
        planned.plan.tests().iter().map(|test| test.test.clone()).partition(|test| *test == suspect);
    let check =
        shortcuts.run_quietly(launcher, &RunRequest { selected, skipped, ..RunRequest::default() })?;
    if launcher.interruption().is_some() || check.is_some_and(|check| check.parsed.has_failed_test()) {
        return Ok((request, first));
    }
    note!(
        "running the selected tests again with nothing left out, since {} may need what was",
        some_of(&[suspect])
    );
    planned.plan.run_tests_whole();
    let request = RunRequest { left_out_functions: Vec::new(), keeps_coverage: false, ..request };
    let again = runner.run(launcher, &request)?;
    // A run that is stopped must not lose the failure.
    Ok((request, if launcher.interruption().is_some() { first } else { again }))
}

/// The quickest of the failed tests. None if there is none, or if any failure cannot come from what was left out.
fn cheapest_suspect(context: &SelectionContext, planned: &Planned, first: &Execution) -> Option<String> {
    let mut failed = Vec::new();
    for result in first.parsed.results.iter().filter(|result| result.failed()) {
        let has_lacked_something = result.is_narrowed() || planned.has_uncollected_files;
        if !has_lacked_something || context.model.standing.tests.contains_key(&*result.test) {
            return None;
        }
        failed.push(&*result.test);
    }
    failed.sort_unstable();
    let seconds = |test: &PlannedTest| test.expected_seconds.unwrap_or(f64::INFINITY);
    let suspects = planned.plan.selected().iter().filter(|test| failed.binary_search(&&*test.test).is_ok());
    suspects.min_by(|a, b| seconds(a).total_cmp(&seconds(b))).map(|test| test.test.clone())
}
