//! Works out which branches may have been merged between a test's last pass and its failure.
//!
//! Squashing and rebasing give a change new commits, so a merge is recognised by the paths that changed.

use std::collections::{BTreeSet, HashSet};

use shortlist_core::Run;
use shortlist_datasets::git::CommitHistory;
use shortlist_models::MERGE_DELAY;

/// A branch whose change may be in the code that failed.
pub struct MergedBranch<'a> {
    /// The name of the branch.
    pub branch: &'a str,
    /// Whether at least half of its paths changed between the two runs, or `None` if that is not known.
    pub merged: Option<bool>,
}

/// Returns the branches that may have been merged between the runs at two indices, the most recently
/// run first.
pub fn candidates<'a>(
    runs: &'a [Run],
    commits: Option<&CommitHistory<'_>>,
    last_pass: Option<usize>,
    failure: usize,
) -> Vec<MergedBranch<'a>> {
    let changed = last_pass.and_then(|last_pass| changed_paths(runs, commits, last_pass, failure));
    let earliest = runs[last_pass.unwrap_or(failure)].time.checked_sub(MERGE_DELAY).unwrap_or_default();
    let mut seen_branches = HashSet::from([runs[failure].branch.as_str()]);
    let mut explained_paths = HashSet::new();
    let mut candidates = Vec::new();
    for (index, run) in runs[..failure].iter().enumerate().rev() {
        if run.time < earliest {
            break;
        }
        if run.tests_merged_code() || !seen_branches.insert(&run.branch) {
            continue;
        }
        let ran_since_pass = last_pass.is_none_or(|last_pass| index > last_pass);
        let Some(changed) = &changed else {
            if ran_since_pass {
                candidates.push(MergedBranch { branch: &run.branch, merged: None });
            }
            continue;
        };
        let paths = run.change.paths();
        let changed_count = paths.iter().filter(|path| changed.contains(**path)).count();
        // A change from before the last pass was merged after it if it explains paths that no newer one does.
        let was_merged_late =
            changed_count == paths.len() && paths.iter().any(|path| !explained_paths.contains(path));
        if ran_since_pass || was_merged_late {
            let is_merged = changed_count > 0 && 2 * changed_count >= paths.len();
            candidates.push(MergedBranch { branch: &run.branch, merged: Some(is_merged) });
            if is_merged {
                explained_paths.extend(paths);
            }
        }
    }
    candidates
}

/// Returns the paths that changed from one run to the other, as git or else the runs in between tell.
fn changed_paths(
    runs: &[Run],
    commits: Option<&CommitHistory<'_>>,
    last_pass: usize,
    failure: usize,
) -> Option<BTreeSet<String>> {
    if let (Some(commits), Some(old), Some(new)) = (commits, &runs[last_pass].commit, &runs[failure].commit)
        && let Some(change) = commits.between(old, new)
    {
        return Some(change.paths().into_iter().map(str::to_owned).collect());
    }
    let mut paths = BTreeSet::new();
    for run in runs[last_pass + 1..=failure].iter().filter(|run| run.branch == runs[failure].branch) {
        // A run that records no change leaves a gap in which anything may have changed.
        if run.change.is_empty() {
            return None;
        }
        paths.extend(run.change.paths());
    }
    Some(paths.into_iter().map(str::to_owned).collect())
}
