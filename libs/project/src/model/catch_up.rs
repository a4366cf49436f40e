//! Folds into one suite the records that came after the model, as one job must see them.

use std::cmp::Reverse;
use std::collections::HashSet;

use jiff::Timestamp;
use shortlist_core::Record;
use shortlist_core::wording::count;
use shortlist_datasets::{Origin, RecordFolder};
use shortlist_models::{LazyModel, RunLog, SuiteModel};

use super::pending::{PendingRecords, RecordFile, archive_problem, oldest_accepted_time};
use crate::job_context::JobContext;
use crate::project::{HistoryArgs, Project};

/// A suite, and the code and the reason of any gap in what it knows.
pub type CaughtUp = (SuiteModel, Option<(&'static str, String)>);

pub struct CatchingUp<'a> {
    pub suite_name: &'a str,
    pub args: &'a HistoryArgs,
    pub project: &'a Project,
    pub context: &'a JobContext,
    pub now: Timestamp,
    /// Of a tail that is too long, it folds in the newest part instead of none.
    pub takes_newest: bool,
}

impl CatchingUp<'_> {
    /// Fails if a part of the model that the records need cannot be decoded.
    ///
    /// Of this CI run's other jobs only failures count: a pass in one leg of a matrix must not
    /// excuse a test, or a full run, in the next.
    pub fn with(&self, mut model: LazyModel) -> shortlist_models::Result<CaughtUp> {
        let Self { suite_name, args, project, context, now, .. } = *self;
        let (history, mut pending) = (project.history(args.history.as_deref()), PendingRecords::default());
        let own = context.pull_request().map(Origin::Fork);
        let files = pending
            .list(&history, |origin| project.suites.store_config.trusts(origin) || Some(origin) == own);
        pending.problems.extend(archive_problem(&history, model.newest_run(), &model.ingested, &files)?);
        let trained_runs = model.training_of(suite_name).map_or(0, |training| training.runs);
        let mut suite = model.suites.remove(suite_name).unwrap_or_default();
        if let Some(reason) = self.gather(&mut pending, files, &suite, &model)? {
            return Ok((suite, Some(("backlog", reason))));
        }

        let attempt = context.ci.attempt.unwrap_or(1);
        let run = context.ci.run.as_deref().map(|run| context.origin().qualify(run));
        let has_own_run =
            run.as_ref().is_some_and(|run| suite.run_log.has_part_since(run, attempt, trained_runs));
        let mut distrusted = HashSet::new();
        for head in &mut pending.heads {
            let is_from_future = head.time.duration_since(now) > RunLog::CLOCK_SKEW;
            let is_own_run = [&run, &context.ci.run].iter().any(|run| run.as_ref() == Some(&head.key.run));
            if is_from_future || is_own_run && head.key.attempt == attempt {
                distrusted.insert(head.id.clone());
            }
            head.time = if is_from_future { now } else { head.time };
        }
        let keep = |record: Record| {
            if distrusted.contains(&record.id) { record.only_failures() } else { Some(record) }
        };
        let runs = pending.take_runs(suite_name);
        pending.visit(&runs, project.suites.config(suite_name), keep, |run| suite.update(&run))?;
        let late = has_own_run.then(|| {
            let reason = "`shortlist refresh` has folded in another job of this run, whose passes must not count here; \
                          give it a longer --settle";
            ("late_job", reason.to_owned())
        });
        Ok((suite, pending.problem().map(|problem| ("unreadable_record", problem)).or(late)))
    }

    /// Fills the tail, or says that it is too long. The branch's own records, and a laptop's, are not counted.
    fn gather(
        &self,
        pending: &mut PendingRecords,
        files: Vec<RecordFile>,
        suite: &SuiteModel,
        model: &LazyModel,
    ) -> shortlist_models::Result<Option<String>> {
        let Self { suite_name, args, project, context, .. } = *self;
        let (start, most) = (oldest_accepted_time(suite), project.suites.config(suite_name).max_backlog);
        let is_news = |head: &Record| head.key.suite == suite_name && head.time >= start;
        let own_branch = context.branch.as_ref().filter(|_| !context.protected);
        let (mut tests, mut results, mut records) = (suite.state.tests().len(), 0, 0);
        let mut most_heads = None;
        for file in files {
            let Some(head) = pending.add(file, &model.ingested, is_news)?.cloned() else { continue };
            if own_branch.is_some() && head.branch.as_ref() == own_branch {
                continue;
            }
            let shards = head.key.shard.map_or(1, |shard| shard.count.max(1) as usize);
            if tests == 0 {
                tests = pending.read(&head).map_or(0, |record| record.rows() * shards);
            }
            (results, records) = (results + tests.div_ceil(shards), records + 1);
            if results > most && self.takes_newest {
                most_heads.get_or_insert(pending.heads.len());
            } else if results > most {
                return Ok(Some(format!(
                    "the model is at least {} of {} behind, past max_backlog of {most} results; run `shortlist refresh` more often, or train",
                    count(records, "record"),
                    count(tests, "test"),
                )));
            }
        }
        if let Some(most_heads) = most_heads {
            pending.heads.sort_by_key(|head| Reverse(head.time));
            pending.heads.truncate(most_heads);
        }
        if context.is_local {
            let local = pending.list_store(
                Origin::Team,
                &RecordFolder::new(&project.local_history(args.history.as_deref())),
            );
            for file in local {
                pending.add(file, &model.ingested, is_news)?;
            }
        }
        Ok(None)
    }
}
