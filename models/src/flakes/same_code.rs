//! When a pass in one run shows that a failure in another was a flake.

use std::collections::BTreeSet;

use shortlist_core::Run;
use shortlist_core::hash::four_bytes;

/// One tree is tested for a pull request and again once that is merged, so it may have this many different changes.
const MAX_CHANGES_OF_CODE: usize = 2;

/// What a run tested, and in which jobs.
#[derive(Clone, Debug)]
pub(crate) struct TestedCode {
    /// The id of git's tree, or that of the commit for a run with no lineage.
    pub id: String,
    /// A hash of each job's name and variant.
    pub jobs: BTreeSet<[u8; 4]>,
    /// A hash of the paths that its change touched, if they are known.
    pub change: Option<[u8; 4]>,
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
        let paths = run.change.paths();
        let change = if paths.is_empty() { None } else { Some(four_bytes(paths.join("\n").as_bytes())) };
        Some(Self { id, jobs: run.jobs.iter().map(hash).collect(), change })
    }

    /// Whether this is the code that failed, in all the jobs that may have failed. Other jobs may be other platforms.
    pub fn repeats(&self, failed: &Self) -> bool {
        self.id == failed.id
            && self.jobs.is_superset(&failed.jobs)
            && self.change.zip(failed.change).is_none_or(|(own, other)| own == other)
    }
}

/// Whether the runs that have one id can really be of one code.
///
/// With many different changes, they are reports from elsewhere that were recorded in one checkout.
pub(crate) fn are_one_code<'a>(runs: impl Iterator<Item = &'a TestedCode>) -> bool {
    runs.filter_map(|code| code.change).collect::<BTreeSet<_>>().len() <= MAX_CHANGES_OF_CODE
}
