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

    /// Whether the job found this open mark, and finished the tests that the mark asks for.
    fn ran_tests_of(&self, id: &str, mark: Option<&Mark>) -> bool {
        let ran_enough = self.end.ran_all || (self.end.ran_selected && !needs_full_run(mark));
        ran_enough && self.follows(id)
    }
}

/// Whether only a full run makes up for an open mark, as it does not say which tests its job ran.
pub(super) fn needs_full_run(mark: Option<&Mark>) -> bool {
    mark.is_none_or(|mark| mark.tests_to_repeat().is_empty())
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
                Some(Mark { job, end: Some(end), .. })
                    if end.tests_to_repeat.is_empty() && end.record.as_deref().is_none_or(&has_record) =>
                {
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
            if self.is_made_up_for(id, mark.as_ref(), is_lost_job) {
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
            if !self.is_made_up_for(id, mark.as_ref(), counts) {
                found.push((id.as_str(), mark.as_ref()));
            }
        }
        found
    }

    /// Whether a job that `counts` has run the tests that the open mark asks for, and so have the other shards of its run.
    fn is_made_up_for(&self, id: &str, mark: Option<&Mark>, counts: impl Fn(&MarkedJob) -> bool) -> bool {
        let lost = mark.map(|mark| &mark.job);
        let finished: Vec<&MarkedJob> = self
            .closed
            .iter()
            .filter(|closed| closed.ran_tests_of(id, mark) && !self.has_partial_twin(&closed.job, id, mark))
            .map(|closed| &closed.job)
            .collect();
        finished.iter().filter(|later| counts(later)).any(|later| {
            let is_retry = lost.is_some_and(|lost| is_same_run(lost, later) && has_same_place(lost, later));
            is_retry || has_all_shards(later, &finished)
        })
    }

    /// Whether a job that cannot be told from this one, as in a matrix without variants, did not run those tests.
    fn has_partial_twin(&self, job: &MarkedJob, id: &str, mark: Option<&Mark>) -> bool {
        self.closed.iter().any(|other| {
            has_same_place(&other.job, job) && are_parallel(&other.job, job) && !other.ran_tests_of(id, mark)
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
