//! Which jobs of the latest runs left a record. A re-run must not take another job's for its own.

use std::collections::VecDeque;

use shortlist_core::Run;
use shortlist_core::hash::four_bytes;

/// The log forgets its oldest jobs once it has more than this many.
const JOBS_KEPT: usize = 20_000;

/// The start of a name's hash, which takes less room than the name. Models store these, so they must not change.
type ShortHash = [u8; 4];

/// The latest jobs that left a record.
#[derive(Clone, Debug, Default)]
pub struct JobLog {
    /// The jobs, oldest first.
    pub(crate) jobs: VecDeque<Job>,
}

/// One job of one attempt of a run.
#[derive(Clone, Debug)]
pub(crate) struct Job {
    /// The hash of CI's name for the run.
    pub run: ShortHash,
    /// The hash of the attempt's number and the variant's name.
    pub attempt_and_variant: ShortHash,
    /// The hash of CI's name for the job.
    pub name: ShortHash,
}

impl Job {
    fn new(run: &str, attempt: u32, variant: Option<&str>, name: Option<&str>) -> Self {
        let attempt_and_variant = format!("{attempt} {}", variant.unwrap_or_default());
        Self {
            run: four_bytes(run.as_bytes()),
            attempt_and_variant: four_bytes(attempt_and_variant.as_bytes()),
            name: four_bytes(name.unwrap_or_default().as_bytes()),
        }
    }
}

impl JobLog {
    /// Logs each job of a run.
    pub(crate) fn add(&mut self, run: &Run) {
        for (name, variant) in &run.jobs {
            self.jobs.push_back(Job::new(&run.name, run.attempt, variant.as_deref(), name.as_deref()));
        }
        self.jobs.drain(..self.jobs.len().saturating_sub(JOBS_KEPT));
    }

    /// Whether this job of an attempt left a record. Without a `job`, any job of the variant counts.
    pub fn has(&self, run: &str, attempt: u32, variant: Option<&str>, job: Option<&str>) -> bool {
        let wanted = Job::new(run, attempt, variant, job);
        self.jobs.iter().any(|logged| {
            logged.run == wanted.run
                && logged.attempt_and_variant == wanted.attempt_and_variant
                && (job.is_none() || logged.name == wanted.name)
        })
    }
}
