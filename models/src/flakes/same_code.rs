//! When a pass in one run shows that a failure in another was a flake.

use std::collections::BTreeSet;

use shortlist_core::Run;
use shortlist_core::hash::four_bytes;

/// One tree is tested for a pull request and again once that is merged, so it may have this many different changes.
const MAX_CHANGES_OF_CODE: usize = 2;
/// Changes are compared by this many of their paths, to keep a model small.
const PATHS_KEPT: usize = 32;

/// What a run tested, and in which jobs.
#[derive(Clone, Debug)]
pub(crate) struct TestedCode {
    /// The id of git's tree, or that of the commit for a run with no lineage.
    pub id: String,
    /// A hash of each job's name and variant.
    pub jobs: BTreeSet<[u8; 4]>,
    /// A hash of each of the first paths that its change touched. There are none if the change is unknown.
    pub change: BTreeSet<[u8; 4]>,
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
        let change =
            run.change.paths().iter().take(PATHS_KEPT).map(|path| four_bytes(path.as_bytes())).collect();
        Some(Self { id, jobs: run.jobs.iter().map(hash).collect(), change })
    }

    /// Whether this is the code that failed, in all the jobs that may have failed. Other jobs may be other platforms.
    pub fn repeats(&self, failed: &Self) -> bool {
        self.id == failed.id
            && self.jobs.is_superset(&failed.jobs)
            && (self.change.is_empty()
                || failed.change.is_empty()
                || !self.change.is_disjoint(&failed.change))
    }
}

/// Whether the runs that have one id can really be of one code.
///
/// With many different changes, they are reports from elsewhere that were recorded in one checkout.
pub(crate) fn are_one_code<'a>(runs: impl Iterator<Item = &'a TestedCode>) -> bool {
    let changes: BTreeSet<_> = runs.map(|code| &code.change).filter(|change| !change.is_empty()).collect();
    changes.len() <= MAX_CHANGES_OF_CODE
}
