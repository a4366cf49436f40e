//! When a pass in one run shows that a failure in another was a flake.

use std::collections::BTreeSet;

use shortlist_core::Run;
use shortlist_core::hash::four_bytes;

/// What a run tested, and in which jobs.
#[derive(Clone, Debug)]
pub(crate) struct TestedCode {
    /// The id of git's tree, or that of the commit for a run with no lineage.
    pub id: String,
    /// A hash of each job's name and variant.
    pub jobs: BTreeSet<[u8; 4]>,
}

impl TestedCode {
    /// Gives None if nothing identifies the code, as when a job had uncommitted edits.
    pub fn of(run: &Run) -> Option<Self> {
        let id = match &run.lineage {
            Some(lineage) => lineage.tree.clone()?,
            None => run.commit.clone()?,
        };
        let hash = |(name, variant): &(Option<String>, Option<String>)| {
            let job = [name, variant].map(|part| part.as_deref().unwrap_or_default());
            four_bytes(job.join("\n").as_bytes())
        };
        Some(Self { id, jobs: run.jobs.iter().map(hash).collect() })
    }

    /// Whether this is the code that failed, in all the jobs that may have failed. Other jobs may be other platforms.
    pub fn repeats(&self, failed: &Self) -> bool {
        self.id == failed.id && self.jobs.is_superset(&failed.jobs)
    }
}
