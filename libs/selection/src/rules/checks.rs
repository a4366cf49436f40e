//! The checks behind the rules. Each gives the reason why its rule applies, or None.

use shortlist_core::wording::{count, percent, short_commit, some_of, span};
use shortlist_core::{Change, ComputedSignals, Event, paths};
use shortlist_models::{Calibration, RunLog, Strategy};
use shortlist_project::config::{self, Policy};
use shortlist_project::local::SinceLastRun;
use shortlist_project::model::{ModelStatus, StalenessKind};
use shortlist_project::{describe_calibration, is_in_data_folder};

use super::facts::Facts;

pub fn requested_by_option(facts: &Facts<'_>) -> Option<String> {
    Some(format!("{} asks for it", facts.request_for_all?))
}

pub fn requested_by_commit(facts: &Facts<'_>) -> Option<String> {
    let asks = facts.commit_messages.iter().any(|message| message.to_lowercase().contains("[shortlist all]"));
    asks.then(|| "[shortlist all] in a commit message asks for it".to_owned())
}

pub fn tag(facts: &Facts<'_>) -> Option<String> {
    (facts.event == Event::Tag).then(|| "this run is for a tag".to_owned())
}

pub fn merge_queue(facts: &Facts<'_>) -> Option<String> {
    (facts.event == Event::MergeQueue).then(|| "this run is in a merge queue".to_owned())
}

pub fn schedule(facts: &Facts<'_>) -> Option<String> {
    (facts.event == Event::Schedule).then(|| "this run is on a schedule".to_owned())
}

pub fn protected_branch(facts: &Facts<'_>) -> Option<String> {
    let branch = facts.branch?;
    facts.is_protected.then(|| format!("{branch} is a protected branch"))
}

pub fn store_unreachable(facts: &Facts<'_>) -> Option<String> {
    facts
        .pull_failed
        .then(|| "the last `shortlist pull` failed, so the history may be out of date".to_owned())
}

pub fn no_model(facts: &Facts<'_>) -> Option<String> {
    let problem = match &facts.model {
        ModelStatus::Trained(_) => return None,
        ModelStatus::Unusable(problem) => return Some(problem.clone()),
        ModelStatus::NotTrainedYet(problem) => problem,
    };
    let can_rank_by_prior = !facts.strict && facts.strategy.is_none_or(|wanted| wanted == Strategy::FirstDay);
    match facts.policy {
        _ if facts.relies_on_coverage => None,
        Policy::Affected(_) => None,
        Policy::Budget(_) if can_rank_by_prior => None,
        Policy::Staged(target) => {
            let why = facts.unused_coverage.as_deref().unwrap_or("there is no coverage of these tests");
            let runs = target.broken_runs_needed();
            let more = if facts.has_history { "" } else { "more " };
            let needs = count(runs, &format!("{more}broken run"));
            Some(format!("{why}; without coverage, {target} needs {needs} and a model; {problem}"))
        }
        Policy::Recall(target) if !facts.has_history => {
            let needs = describe_calibration(&Calibration::default(), &RunLog::default(), target, facts.now);
            Some(format!("{problem}; {needs}"))
        }
        _ => Some(problem.clone()),
    }
}

/// A job that follows a plan needs no model. But one that it cannot read may know of failures that the plan does not.
pub fn unusable_model(facts: &Facts<'_>) -> Option<String> {
    match &facts.model {
        ModelStatus::Unusable(problem) => Some(problem.clone()),
        ModelStatus::Trained(_) | ModelStatus::NotTrainedYet(_) => None,
    }
}

pub fn lost_records(facts: &Facts<'_>) -> Option<String> {
    stale_by(facts, StalenessKind::LostRecords)
}

pub fn lost_failure(facts: &Facts<'_>) -> Option<String> {
    stale_by(facts, StalenessKind::LostFailure)
}

pub fn backlog(facts: &Facts<'_>) -> Option<String> {
    stale_by(facts, StalenessKind::Backlog)
}

/// Coverage is compared with the code itself, so it needs no older records. A cutoff does.
pub fn partly_read_backlog(facts: &Facts<'_>) -> Option<String> {
    if facts.relies_on_coverage { None } else { stale_by(facts, StalenessKind::PartlyReadBacklog) }
}

pub fn unreadable_record(facts: &Facts<'_>) -> Option<String> {
    stale_by(facts, StalenessKind::UnreadableRecord)
}

pub fn late_job(facts: &Facts<'_>) -> Option<String> {
    stale_by(facts, StalenessKind::LateJob)
}

fn stale_by(facts: &Facts<'_>, kind: StalenessKind) -> Option<String> {
    let staleness = facts.staleness.as_ref()?;
    (staleness.kind == kind).then(|| staleness.reason.clone())
}

pub fn unknown_base(facts: &Facts<'_>) -> Option<String> {
    Some(format!("the base is unknown: {}", facts.change.err()?))
}

pub fn unknown_branch(facts: &Facts<'_>) -> Option<String> {
    facts.branch.is_none().then(|| "the branch is unknown; pass --branch".to_owned())
}

pub fn empty_diff(facts: &Facts<'_>) -> Option<String> {
    if !facts.change.ok()?.is_empty() {
        return None;
    }
    Some(match facts.base_and_head {
        Some((base, head)) => {
            format!("the diff between {} and {} is empty", short_commit(base), short_commit(head))
        }
        None => "the diff is empty".to_owned(),
    })
}

/// Coverage shows how the code differs from the last run's, whatever git's diff is. It does not show what an option
/// or a variable changes.
pub fn nothing_to_select_by(facts: &Facts<'_>) -> Option<String> {
    if !facts.relies_on_coverage {
        return empty_diff(facts);
    }
    (facts.since_last_run == SinceLastRun::OnlyNewCommand)
        .then(|| "the code is that of the last run, but the command or its environment is new".to_owned())
}

pub fn large_diff(facts: &Facts<'_>) -> Option<String> {
    let files = facts.change.ok()?.files().len();
    let limit = Change::MAX_SCORED_FILES;
    (files > limit)
        .then(|| format!("the diff is too large to score: {files} files, over the limit of {limit}"))
}

pub fn submodule(facts: &Facts<'_>) -> Option<String> {
    Some(format!("the submodule {} moved, and its changes cannot be seen", facts.moved_submodule?))
}

/// A list that is mostly unknown, or much too short, was probably made in another way than the history's names.
pub fn test_list_mismatch(facts: &Facts<'_>) -> Option<String> {
    const MISMATCH: &str = "the test list does not match the history";
    let list = facts.test_list.as_ref()?;
    if list.listed == 0 {
        return Some("the test list has no tests".to_owned());
    }
    let in_last_full_run = list.in_last_full_run?;
    if is_under_half(list.listed - list.unknown.len(), list.listed) {
        return Some(format!(
            "{MISMATCH}, which knows {} of its {}: it lists {}, and the history has {}",
            list.listed - list.unknown.len(),
            count(list.listed, "test"),
            some_of(&list.unknown),
            some_of(&list.recent),
        ));
    }
    // A runner's own list is short only where the user's filter makes it so.
    if is_under_half(list.listed, in_last_full_run) && !list.is_from_runner {
        let listed = count(list.listed, "test");
        return Some(format!("{MISMATCH}: it has {listed}, and the last full run had {in_last_full_run}"));
    }
    Some(format!("{MISMATCH}: {} is failing, and no listed file is known to hold it", list.unplaced_failure?))
}

fn is_under_half(part: usize, whole: usize) -> bool {
    2 * part < whole
}

pub fn missing_graph(facts: &Facts<'_>) -> Option<String> {
    let cause = match facts.policy {
        _ if facts.relies_on_coverage => None,
        Policy::Affected(_) => graph_missing_for_affected(facts),
        _ if matches!(facts.model, ModelStatus::Trained(_)) => graph_missing_for_model(facts),
        _ => None,
    };
    cause.map(str::to_owned)
}

fn graph_missing_for_affected<'a>(facts: &Facts<'a>) -> Option<&'a str> {
    const NO_GRAPH: &str = "no dependency graph knows these tests: their imports cannot be read, \
                            and there is no build graph or coverage";
    let graphs = facts.graphs;
    let has_none = graphs.computed.is_empty() && !graphs.has_user_distances;
    graphs.problem.or(has_none.then_some(NO_GRAPH))
}

/// A graph moves the scores, so the cutoff holds only for a job that has the graphs that calibration had.
fn graph_missing_for_model<'a>(facts: &Facts<'a>) -> Option<&'a str> {
    let graphs = facts.graphs;
    // A budget has no cutoff, so it can do without what Shortlist works out.
    let needed = match facts.policy {
        Policy::Staged(_) | Policy::Recall(_) => graphs.computed_in_training,
        _ => ComputedSignals::default(),
    };
    let has_full_run = facts.test_list.as_ref().is_some_and(|list| list.in_last_full_run.is_some());
    if graphs.problem.is_some() && !needed.is_empty() {
        graphs.problem
    } else if graphs.history_has_user_distances && !graphs.has_user_distances && has_full_run {
        Some(
            "calibration had a dependency graph and this run has none; \
             give --tests a `distance` column, or train with --ignore-distances",
        )
    } else if needed.dependencies && !graphs.computed.dependencies && !graphs.history_has_user_distances {
        Some(
            "calibration had the tests' dependencies and this run lacks them; \
             select in the checkout, or train with --ignore-distances",
        )
    } else if needed.coverage && !graphs.computed.coverage {
        Some(
            "calibration had coverage and none is stored within max_model_age; \
             collect it in a full run, or train with --ignore-distances",
        )
    } else {
        None
    }
}

pub fn missing_attempt(facts: &Facts<'_>) -> Option<String> {
    Some(format!("this is a re-attempt, and the record of attempt {} is missing", facts.missing_attempt?))
}

/// No single test could be run again for such a failure, so a subset might pass with the fault still there.
pub fn hidden_failure(facts: &Facts<'_>) -> Option<String> {
    let run = match (facts.branch, facts.hidden_failure_at) {
        (Some(branch), _) if facts.has_hidden_failure => format!("a run on {branch}"),
        (_, Some(commit)) => format!("a run of {}", short_commit(commit)),
        _ => return None,
    };
    Some(format!("{run} failed in a way that no test's result shows, and no full run has followed"))
}

/// What looks like a developer's run may be a CI job, so it too must not pass on code that is known to fail.
///
/// Coverage takes what has run for done, so with it a failure of the developer's own last run counts too.
pub fn local_hidden_failure(facts: &Facts<'_>) -> Option<String> {
    match (facts.policy, facts.hidden_failure_at) {
        _ if facts.relies_on_coverage => hidden_failure(facts),
        (Policy::Budget(_), _) | (_, None) => None,
        _ => hidden_failure(facts),
    }
}

/// Git cannot follow every move of a test, so any of the job's tests may be this one under a new name.
pub fn failing_test_gone(facts: &Facts<'_>) -> Option<String> {
    Some(format!("{} was failing and is gone, so it may have another name now", facts.lost_failing_test?))
}

/// The job may have seen a failure, in any test.
pub fn lost_job(facts: &Facts<'_>) -> Option<String> {
    facts.lost_job.clone()
}

pub fn own_files(facts: &Facts<'_>) -> Option<String> {
    let is_own = |path: &&str| paths::file_name(path) == config::FILE_NAME || is_in_data_folder(path);
    let path = facts.change.ok()?.paths().into_iter().find(is_own)?;
    Some(format!("{path} changed, which steers selection"))
}

pub fn run_all(facts: &Facts<'_>) -> Option<String> {
    Some(format!("{} changed, which matches run_all", facts.run_all_match?))
}

/// A developer who sets a budget wants it kept, and CI will run the rest.
///
/// Coverage goes by the last run and not by git's diff, so with it these files are compared with that run too.
pub fn local_run_all(facts: &Facts<'_>) -> Option<String> {
    match (facts.policy, &facts.run_all_since_full_run) {
        (Policy::Budget(_), _) => None,
        (_, Some(paths)) if facts.relies_on_coverage => {
            Some(format!("{} changed since the last full run, and matches run_all", paths.first()?))
        }
        _ => run_all(facts),
    }
}

pub fn old_model(facts: &Facts<'_>) -> Option<String> {
    if facts.relies_on_coverage || matches!(facts.policy, Policy::Affected(_)) {
        return None;
    }
    let age = facts.model.age_past(facts.config.max_model_age, facts.now)?;
    Some(format!("the model's newest record is {} old, past max_model_age; train again", span(age)))
}

pub fn full_run_due(facts: &Facts<'_>) -> Option<String> {
    facts.full_run_clocks.iter().find_map(|clock| {
        let cause = facts.config.full_runs.due(clock.since_last)?;
        Some(match clock.variant {
            Some(variant) => format!("a full run is due on {variant}: {cause}"),
            None => format!("a full run is due: {cause}"),
        })
    })
}

/// The full runs of merged code check coverage. So with it, a sampled change by default only does without the cutoff.
pub fn sampled(facts: &Facts<'_>) -> Option<String> {
    let schedule = facts.config.full_runs;
    if facts.relies_on_coverage && schedule.set_share.is_none() {
        return None;
    }
    let is_sampled = schedule.samples(facts.branch?, facts.change.ok()?);
    is_sampled.then(|| {
        format!("this change is in the sample of {} that keeps calibration honest", percent(schedule.share()))
    })
}
