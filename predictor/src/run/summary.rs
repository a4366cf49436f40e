//! The lines that `run` writes once the tests have run.

use std::time::{Duration, Instant};

use anyhow::Result;
use shortlist_console::output;
use shortlist_core::wording::{count, some_of};
use shortlist_core::{Outcome, Record, TestKind, TestResult};
use shortlist_project::JobContext;
use shortlist_project::ci::{Environment, github_output};
use shortlist_selection::Plan;

use crate::record::{selected_but_absent, why_partial};

/// How long the steps before the tests took.
#[derive(Clone, Copy)]
pub struct StepTimes {
    pub started: Instant,
    pub listing: Duration,
    pub selecting: Duration,
}

/// Writes to standard error, and to the job's page.
pub fn show(environment: &Environment, text: &str) {
    output::eprint(text);
    github_output::summarize(environment, text);
}

/// `saved` is the record's path, or why it could not be written.
pub fn describe(
    record: &Record,
    plan: &Plan,
    saved: &Result<String>,
    job: &JobContext,
    times: StepTimes,
) -> String {
    let with = |outcome: Outcome| -> Vec<&str> {
        record.results.iter().filter(|result| result.outcome == outcome).map(|result| &*result.test).collect()
    };
    let failed = with(Outcome::Failed);
    let flaky = with(Outcome::Flaky);
    let mut lines = vec![format!(
        "shortlist: {} passed, {} failed, {} flaky, {} skipped by the runner",
        count(with(Outcome::Passed).len(), "test"),
        failed.len(),
        flaky.len(),
        with(Outcome::Skipped).len(),
    )];
    lines.extend(describe_cases(record));
    if !failed.is_empty() {
        lines.push(format!("  failed  {}", some_of(&failed)));
    }
    if !flaky.is_empty() {
        lines.push(format!("  flaky   {}", some_of(&flaky)));
    }
    if !failed.is_empty() {
        // The runner may have stopped at a failure.
        let reported = record.results.iter().map(|result| &*result.test).collect();
        let not_run = selected_but_absent(plan, &reported);
        if !not_run.is_empty() {
            lines.push(format!("  not run {}: {}", count(not_run.len(), "selected test"), some_of(&not_run)));
        }
    }
    lines.push(format!("  run     {}", completeness(record)));
    lines.push(format!(
        "  time    {:.1} s, with {:.2} s to list the tests and {:.2} s to select",
        times.started.elapsed().as_secs_f64(),
        times.listing.as_secs_f64(),
        times.selecting.as_secs_f64(),
    ));
    match saved {
        Ok(path) => lines.push(format!("  record  {path}")),
        Err(problem) => lines.push(format!("  record  LOST: {problem:#}")),
    }
    if saved.is_ok() && job.is_local {
        lines.push("          This is not CI, so it stays out of the shared history; in CI, set CI=true or pass --ci".to_owned());
    }
    lines.join("\n")
}

/// The runner counts cases, and a test may have many. None where the two counts are the same.
fn describe_cases(record: &Record) -> Option<String> {
    let results = || record.results.iter();
    let ran: usize = results().map(|result| result.cases.map(|cases| cases as usize)).sum::<Option<_>>()?;
    let ruled_out: u32 = results().filter_map(|result| result.ruled_out_cases).sum();
    let tests = results().filter(|result| result.outcome != Outcome::Skipped).count();
    if ran == tests && ruled_out == 0 {
        return None;
    }
    let are_files = results().all(|result| result.kind == Some(TestKind::File));
    let mut line =
        format!("  cases   {ran} ran in {}", count(tests, if are_files { "test file" } else { "test" }));
    if ruled_out > 0 {
        line += &format!(", and coverage ruled out {ruled_out} more in the selected files");
    }
    Some(line)
}

fn completeness(record: &Record) -> String {
    let deselected = record.plan.as_ref().map_or(0, |plan| plan.skipped.len());
    let is_narrowed = record.results.iter().any(TestResult::is_narrowed);
    match why_partial(record) {
        None => "full".to_owned(),
        Some(_) if record.incompleteness.unfinished.is_none() && deselected > 0 => {
            format!("partial: selection skipped {}", count(deselected, "test"))
        }
        Some(_) if record.incompleteness.unfinished.is_none() && is_narrowed => {
            "partial: selection skipped some cases".to_owned()
        }
        Some(cause) => format!("partial: {cause}"),
    }
}
