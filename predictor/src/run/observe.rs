//! What selections would have skipped and missed, now that everything has run.

use std::collections::HashSet;

use shortlist_core::wording::{count, some_of};
use shortlist_core::{Outcome, TestResult};
use shortlist_project::{Matcher, Project};
use shortlist_selection::Plan;

use super::planning::Planned;

pub fn describe(
    Planned { full_anyway, trials, .. }: &Planned,
    results: &[TestResult],
    project: &Project,
) -> String {
    let mut lines = vec!["shortlist: observed".to_owned()];
    if let Some(reason) = full_anyway {
        lines.push(format!("  Selection would have run everything: {}", reason.replace("; ", ";\n    ")));
    }
    lines.extend(trials.iter().map(|trial| describe_trial(trial, results, project)));
    if trials.is_empty() {
        lines.push("  Without a list of the tests, there is no selection to try".to_owned());
    }
    lines.join("\n")
}

fn describe_trial(trial: &Plan, results: &[TestResult], project: &Project) -> String {
    let reported = results.iter().map(|result| (&*result.test, result.file.as_deref()));
    let matcher = Matcher::new(project, reported, trial.exact_names);
    let deselected: HashSet<String> =
        trial.skipped.iter().flat_map(|test| matcher.tests_of(&test.test)).collect();
    let executed: Vec<&TestResult> =
        results.iter().filter(|result| result.outcome != Outcome::Skipped).collect();
    let skipped: Vec<&TestResult> =
        executed.iter().copied().filter(|result| deselected.contains(&*result.test)).collect();
    let seconds = |results: &[&TestResult]| results.iter().filter_map(|result| result.seconds).sum::<f32>();
    let time = match seconds(&executed) {
        total if total > 0.0 => format!(" ({:.0}% of their time)", 100.0 * seconds(&skipped).abs() / total),
        _ => String::new(),
    };
    let missed: Vec<&str> =
        skipped.iter().filter(|result| result.failed()).map(|result| &*result.test).collect();
    let failures = match executed.iter().filter(|result| result.failed()).count() {
        0 => "nothing failed".to_owned(),
        failed if missed.is_empty() => format!("caught {failed} of {}", count(failed, "failure")),
        failed => format!(
            "caught {} of {}, MISSED {}",
            failed - missed.len(),
            count(failed, "failure"),
            some_of(&missed)
        ),
    };
    let name = trial.reason.split([',', ';']).next().unwrap_or_default();
    format!(
        "  With {name}: would have skipped {} of {}{time}; {failures}",
        skipped.len(),
        count(executed.len(), "test")
    )
}
