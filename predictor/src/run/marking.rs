//! Leaves a mark before any test starts and another at the end, so that later jobs notice if this one is lost.

use std::thread::JoinHandle;

use anyhow::Result;
use shortlist_console::note;
use shortlist_core::{Record, Verdict};
use shortlist_datasets::mark::{JobEnd, Mark};
use shortlist_project::marks::JobMarks;
use shortlist_selection::{Plan, SelectionContext};
use shortlist_store::StoreClient;

use crate::record::SIGNALLED;

/// A job that has a mark. Once its tests may have started, later jobs take it for lost unless it ends.
pub struct StartedJob<'a> {
    context: &'a SelectionContext,
    marks: JobMarks<'a>,
    client: Option<&'a StoreClient>,
    id: String,
    start: Mark,
    /// The open marks that it makes up for if it runs in full.
    follows: Vec<String>,
    /// The push of `start`, while that is under way.
    pushing: Option<JoinHandle<Result<()>>>,
}

impl<'a> StartedJob<'a> {
    /// Starts to push the mark, which goes on while the runner lists. Gives None for a job that needs no mark.
    pub fn new(context: &'a SelectionContext, client: Option<&'a StoreClient>) -> Option<Self> {
        let SelectionContext { options, project, job, .. } = context;
        if !options.runs_tests {
            return None;
        }
        let marks = JobMarks::of(project, job, options.shard)?;
        let (start, follows) = note_failure(marks.start())?;
        let id = start.new_id(job.now);
        let mut pushing = None;
        // The tests must not wait a second time for a store that did not answer.
        if let Some(client) = client.cloned()
            && !project.failed_pull_mark().exists()
        {
            let folder = marks.folder_in_store();
            let id = id.clone();
            let start = start.clone();
            pushing = Some(std::thread::spawn(move || client.push_mark(&folder, &id, &start)));
        }
        Some(Self { context, marks, client, id, start, follows, pushing })
    }

    /// Returns once the mark is in the history and in the store. Call it after planning, which would find the mark.
    pub fn before_tests(&mut self) {
        note_failure(self.marks.write(&self.id, &self.start));
        self.wait_for_push();
    }

    /// Ends a job whose runner has run. It has no record if that passed without any test.
    ///
    /// The mark goes to the store with the record.
    pub fn end(self, record: Option<&Record>, plan: &Plan) {
        if record.is_some_and(is_cancelled_without_results) {
            return;
        }
        note_failure(self.marks.write(&self.id, &self.end_mark(record, Some(plan))));
        if self.client.is_none() {
            note_failure(self.marks.remove_obsolete());
        }
    }

    fn end_mark(&self, record: Option<&Record>, plan: Option<&Plan>) -> Mark {
        let end = JobEnd {
            record: record.map(|record| record.id.clone()),
            ran_all: record.zip(plan).is_some_and(|(record, plan)| ran_all(record, plan)),
            follows: self.follows.clone(),
        };
        Mark { end: Some(end), ..self.start.clone() }
    }

    /// Says whether a push was under way, and reached the store.
    fn wait_for_push(&mut self) -> bool {
        let Some(Ok(pushed)) = self.pushing.take().map(JoinHandle::join) else { return false };
        // A fork's job usually cannot write, and the push of its record says so.
        if self.context.job.ci.fork.is_some() { pushed.is_ok() } else { note_failure(pushed).is_some() }
    }
}

impl Drop for StartedJob<'_> {
    /// A job that stops before [`Self::before_tests`] can have seen no failure, so it closes its mark at once.
    fn drop(&mut self) {
        if let Some(client) = self.client
            && self.wait_for_push()
        {
            note_failure(client.push_mark(
                &self.marks.folder_in_store(),
                &self.id,
                &self.end_mark(None, None),
            ));
        }
    }
}

/// A job that cannot leave a mark must still run its tests, and end as they do.
fn note_failure<T>(result: Result<T>) -> Option<T> {
    match result {
        Ok(value) => Some(value),
        Err(cause) => {
            note!("cannot keep this job's mark, by which later jobs tell whether it is lost: {cause:#}");
            None
        }
    }
}

fn skipped_nothing(record: &Record) -> bool {
    record.plan.as_ref().is_some_and(|plan| plan.verdict == Verdict::All)
}

/// CI cancels a job that times out, and many runners then write no report. The record of a full run
/// thus says nothing of the failures that it saw, and that the next selection may skip.
fn is_cancelled_without_results(record: &Record) -> bool {
    record.exit_code.is_some_and(|code| code > SIGNALLED)
        && record.results.is_empty()
        && skipped_nothing(record)
}

/// Whether the job skipped nothing and has a result for each of its tests.
fn ran_all(record: &Record, plan: &Plan) -> bool {
    if record.key.shard.is_none() {
        return record.full && skipped_nothing(record);
    }
    // A shard's record also counts the other shards' tests as missing. The names are sorted.
    let is_missing =
        |name: &str| record.incompleteness.missing.binary_search_by(|test| (**test).cmp(name)).is_ok();
    skipped_nothing(record)
        && record.incompleteness.unfinished.is_none()
        && !plan.selected().iter().any(|test| test.stored_names().any(is_missing))
}
