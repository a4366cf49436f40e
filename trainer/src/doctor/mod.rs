//! The checks of `doctor`. `docs/nightly.md` lists them by their codes.

mod data;
mod selecting;
pub mod text;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Serialize;
use shortlist_core::wording::{count, some_of};
use shortlist_core::{Run, TestList, runs_by_suite};
use shortlist_datasets::RecordFolder;
use shortlist_models::{Model, Ranker, RecallTarget, RunLog, Strategy, SuiteModel};
use shortlist_project::Project;
use shortlist_project::config::Config;
use shortlist_project::model::files::read_model;

use crate::history::{History, Signals};
use crate::train::compare::CurrentModel;
use crate::train::maintenance;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub suite: Option<String>,
    pub status: Status,
    pub found: String,
    /// What to do, unless all is well.
    pub advice: Option<&'static str>,
}

impl Finding {
    fn new(check: &'static str, status: Status, found: impl Into<String>, advice: &'static str) -> Self {
        Self {
            check,
            suite: None,
            status,
            found: found.into(),
            advice: (status != Status::Ok).then_some(advice),
        }
    }

    fn ok(check: &'static str, found: impl Into<String>) -> Self {
        Self::new(check, Status::Ok, found, "")
    }
}

/// The worse of the two that holds.
fn grade(is_warning: bool, is_problem: bool) -> Status {
    match (is_warning, is_problem) {
        (_, true) => Status::Problem,
        (true, _) => Status::Warning,
        _ => Status::Ok,
    }
}

/// One suite, as a job would find it now.
struct SuiteHealth<'a> {
    project: &'a Project,
    config: &'a Config,
    recall_target: RecallTarget,
    runs: &'a [Run],
    /// Up to date with the runs. Without a model it only counts them.
    suite: SuiteModel,
    trained_until: Option<Timestamp>,
    test_list: Option<&'a TestList>,
    now: Timestamp,
}

/// What `doctor` is to check.
pub struct CheckOptions {
    /// Only this suite, if one is named.
    pub suite: Option<String>,
    /// Each recall that is set here overrides the configured one.
    pub recall_target: RecallTarget,
    /// The time to take as now.
    pub now: Timestamp,
}

pub fn examine(
    options: &CheckOptions,
    project: &Project,
    test_list: Option<&TestList>,
) -> Result<Vec<Finding>> {
    let now = options.now;
    let mut history = match History::of_project(project, Signals::Keep) {
        Ok(history) => history,
        Err(cause) => {
            let advice = "With a store, run `shortlist pull --all` first";
            return Ok(vec![Finding::new("history", Status::Problem, format!("{cause:#}"), advice)]);
        }
    };
    let path = project.model_path();
    let model = read_model(&path, &project.display(&path), |_| true);
    let mut findings = vec![check_history(&history, project, now)?];
    history.records.retain(|record| record.time.duration_since(now) <= RunLog::CLOCK_SKEW);
    match &model {
        Ok(model) => findings.extend(check_model_of(&history, model, &path, project)),
        Err(cause) => findings.push(Finding::new("model", Status::Problem, cause, selecting::TRAIN)),
    }
    let mut current_suites = model
        .as_ref()
        .map(|model| CurrentModel::all_in(model, &history.records, &history.spill))
        .unwrap_or_default();
    let mut suites = runs_by_suite(history.records);
    for name in project.suites.declared().map(|(name, _)| name).chain(options.suite.as_deref()) {
        suites.entry(name.to_owned()).or_default();
    }
    suites.retain(|name, _| options.suite.as_ref().is_none_or(|wanted| wanted == name));
    ensure!(test_list.is_none() || suites.len() <= 1, "--tests lists one suite's tests, so pass --suite");
    for (name, runs) in &suites {
        let (config, current_suite) = (project.suites.config(name), current_suites.remove(name));
        let trained_until = current_suite.as_ref().and_then(|known| known.suite.run_log.newest_run());
        let suite = current_suite.map_or_else(|| untrained(runs), CurrentModel::updated)?;
        let recall_target = options.recall_target.or(config.policy.recall_target);
        let health =
            SuiteHealth { project, config, recall_target, runs, suite, trained_until, test_list, now };
        let own = health.examine(model.is_ok(), options.recall_target.is_unset());
        findings.extend(own.into_iter().map(|finding| Finding { suite: Some(name.clone()), ..finding }));
    }
    Ok(findings)
}

fn untrained(runs: &[Run]) -> Result<SuiteModel> {
    let mut suite =
        SuiteModel { rankers: vec![Ranker::new(Strategy::Recent, None)], ..SuiteModel::default() };
    runs.iter().try_for_each(|run| suite.update(run))?;
    Ok(suite)
}

impl SuiteHealth<'_> {
    fn examine(&self, has_model: bool, is_as_configured: bool) -> Vec<Finding> {
        if self.runs.is_empty() {
            let advice = "Check that its jobs run `shortlist run` or `record` with this suite, and push";
            return vec![Finding::new(
                "history",
                Status::Problem,
                "no run of this suite is recorded",
                advice,
            )];
        }
        let has_recall_target = self.config.policy.budget.is_none() || !is_as_configured;
        let findings = [
            has_model.then(|| self.model_age()),
            has_recall_target.then(|| self.broken_runs()),
            Some(self.full_runs()),
            self.fallbacks(),
            has_recall_target.then(|| self.recall()),
            Some(self.names()),
            Some(self.diffs()),
            Some(self.durations()),
            Some(self.flakes()),
        ];
        findings.into_iter().flatten().collect()
    }

    /// What was mended long ago should not be reported for ever.
    fn latest(&self, runs: usize) -> &[Run] {
        &self.runs[self.runs.len().saturating_sub(runs)..]
    }
}

fn check_history(history: &History, project: &Project, now: Timestamp) -> Result<Finding> {
    let shown = |paths: &[PathBuf]| some_of(&Vec::from_iter(paths.iter().map(|path| project.display(path))));
    let future =
        history.records.iter().filter(|record| record.time.duration_since(now) > RunLog::CLOCK_SKEW).count();
    let set_aside = RecordFolder::new(&history.folder).damaged()?;
    let (status, found, advice) = if project.failed_pull_mark().exists() {
        let found = "the last `shortlist pull` failed, so everything runs".to_owned();
        (Status::Problem, found, "Run `shortlist pull --all` to see why")
    } else if !history.damaged.is_empty() {
        let found = format!("damaged: {}", shown(&history.damaged));
        (Status::Problem, found, "Restore each, or let `shortlist-trainer train` set it aside")
    } else if future > 0 {
        let found = format!("{} dated after {now:.0}", count(future, "record"));
        (Status::Warning, found, "Check the clocks of the CI machines")
    } else if !set_aside.is_empty() {
        let found = format!("set aside as damaged: {}", shown(&set_aside));
        (Status::Warning, found, "Find what damaged them, and then delete them")
    } else {
        (Status::Ok, format!("{}, all readable", count(history.records.len(), "record")), "")
    };
    Ok(Finding::new("history", status, found, advice))
}

/// A part of the history would mislead every other check.
fn check_model_of(history: &History, model: &Model, path: &Path, project: &Project) -> Option<Finding> {
    let is_its_own = maintenance::lies_in(path, &history.folder);
    let cause = maintenance::check_complete(history, model, project).err().filter(|_| is_its_own)?;
    Some(Finding::new(
        "model",
        Status::Problem,
        cause.to_string(),
        "Until then, the checks below see only a part of the history",
    ))
}
