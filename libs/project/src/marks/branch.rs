//! Works out which of one branch's marks are open, and which of those have been made up for.

use std::collections::BTreeSet;

use shortlist_datasets::mark::{BranchMarks, JobEnd, Mark, MarkedJob};

use super::jobs::{
    Role, are_parallel, has_same_place, is_same_job, is_same_run, may_share_tests, shard_count,
};

/// A job that has ended, and whose record is there.
struct Closed {
    id: String,
    job: MarkedJob,
    end: JobEnd,
}

impl Closed {
    fn follows(&self, id: &str) -> bool {
        self.end.follows.iter().any(|followed| followed == id)
    }

    fn ran_all_after(&self, id: &str) -> bool {
        self.end.ran_all && self.follows(id)
    }
}

/// The marks of one branch, sorted into open and closed ones.
pub struct Branch {
    open: BranchMarks,
    closed: Vec<Closed>,
}

impl Branch {
    /// `has_record` says whether the record with an id is there.
    pub fn new(marks: BranchMarks, has_record: impl Fn(&str) -> bool) -> Self {
        let mut branch = Self { open: BranchMarks::new(), closed: Vec::new() };
        for (id, mark) in marks {
            match mark {
                Some(Mark { job, end: Some(end), .. }) if end.record.as_deref().is_none_or(&has_record) => {
                    branch.closed.push(Closed { id, job, end });
                }
                _ => {
                    branch.open.insert(id, mark);
                }
            }
        }
        branch
    }

    /// The ids of the marks that make no difference to any job.
    pub fn obsolete(&self) -> BTreeSet<&str> {
        let mut obsolete = BTreeSet::new();
        let mut needed = Vec::new();
        for (id, mark) in &self.open {
            let lost = mark.as_ref().map(|mark| &mark.job);
            let is_lost_job = |later: &MarkedJob| lost.is_some_and(|lost| is_same_job(lost, later));
            if self.is_made_up_for(id, lost, is_lost_job) {
                obsolete.insert(id.as_str());
            } else {
                needed.push(id);
            }
        }
        let unneeded = self.closed.iter().filter(|closed| !needed.iter().any(|id| closed.follows(id)));
        obsolete.extend(unneeded.map(|closed| closed.id.as_str()));
        obsolete
    }

    /// The commits that the branch's jobs have tested.
    pub(super) fn commits(&self) -> impl Iterator<Item = &String> {
        let open = self.open.values().flatten().map(|mark| &mark.job);
        open.chain(self.closed.iter().map(|closed| &closed.job)).filter_map(|job| job.commit.as_ref())
    }

    /// The open marks that `job` must make up for. `started_here` holds the marks of the job's own workspace.
    pub(super) fn lost_for(
        &self,
        job: &MarkedJob,
        role: Role,
        started_here: &BranchMarks,
    ) -> Vec<(&str, Option<&Mark>)> {
        let mut found = Vec::new();
        for (id, mark) in &self.open {
            let lost = mark.as_ref().map(|mark| &mark.job);
            if let Some(lost) = lost {
                // A step that is tried again has all the same variables, but the jobs of a matrix share no workspace.
                let is_repeated_step = started_here.contains_key(id) && has_same_place(lost, job);
                if !may_share_tests(lost, job, role) || (are_parallel(lost, job) && !is_repeated_step) {
                    continue;
                }
            }
            // The lost job may no longer exist. If it does, it looks for its mark whatever plan it is given.
            let plans_for_another = role == Role::Plans && !lost.is_some_and(|lost| is_same_job(lost, job));
            let counts = |later: &MarkedJob| {
                let ran_these_tests = is_same_job(later, job)
                    || lost.is_some_and(|lost| is_same_job(later, lost))
                    || (plans_for_another && later.suite == job.suite);
                // One job of a matrix must not excuse the next.
                ran_these_tests && !are_parallel(later, job)
            };
            if !self.is_made_up_for(id, lost, counts) {
                found.push((id.as_str(), mark.as_ref()));
            }
        }
        found
    }

    /// Whether a job that `counts` has run in full after the open mark, and so have the other shards of its run.
    fn is_made_up_for(
        &self,
        id: &str,
        lost: Option<&MarkedJob>,
        counts: impl Fn(&MarkedJob) -> bool,
    ) -> bool {
        let full: Vec<&MarkedJob> = self
            .closed
            .iter()
            .filter(|closed| closed.ran_all_after(id) && !self.has_partial_twin(&closed.job, id))
            .map(|closed| &closed.job)
            .collect();
        full.iter().filter(|later| counts(later)).any(|later| {
            let is_retry = lost.is_some_and(|lost| is_same_run(lost, later) && has_same_place(lost, later));
            is_retry || has_all_shards(later, &full)
        })
    }

    /// Whether a job that cannot be told from this one, as in a matrix without variants, did not run in full.
    fn has_partial_twin(&self, job: &MarkedJob, id: &str) -> bool {
        self.closed.iter().any(|other| {
            has_same_place(&other.job, job) && are_parallel(&other.job, job) && !other.ran_all_after(id)
        })
    }
}

/// Whether `jobs` hold every shard of the tests that `job` took a part of.
fn has_all_shards(job: &MarkedJob, jobs: &[&MarkedJob]) -> bool {
    if job.shard.is_none() {
        return true;
    }
    let mut parts: Vec<&MarkedJob> = jobs.to_vec();
    parts.retain(|other| {
        is_same_run(other, job)
            && other.suite == job.suite
            && other.variant == job.variant
            && shard_count(other) == shard_count(job)
    });
    // Where several shards share a name, another name is another job. Otherwise each shard has a name of its own.
    if parts.iter().any(|other| is_same_job(other, job) && other.shard != job.shard) {
        parts.retain(|other| is_same_job(other, job));
    }
    let indexes: BTreeSet<u32> = parts.iter().filter_map(|other| Some(other.shard?.index)).collect();
    indexes.len() == shard_count(job) as usize
}
