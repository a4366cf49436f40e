//! Tells when a change that skipped a test is no suspect for its failure.

use shortlist_core::{Reach, Rule, Run};
use shortlist_datasets::git::CommitHistory;

/// Only this many of the test's latest passes are looked at, since each may take a diff.
const PASSES_COMPARED: usize = 3;

/// Whether the test passed in one of the `later` runs, on code that holds the change of the run that skipped it.
pub fn has_passed_with(
    skipping: &Run,
    later: &[Run],
    test: &str,
    commits: Option<&CommitHistory<'_>>,
) -> bool {
    let passes = later.iter().rev().filter(|run| run.result_of(test).is_some_and(|result| !result.failed()));
    passes
        .take(PASSES_COMPARED)
        .any(|pass| descends_from(pass, skipping) || has_same_files(pass, skipping, commits))
}

/// Whether the change had only ignored paths, while the test ran code that the failed run's own change edits.
pub fn is_ignored_beside_covered_change(skipping: &Run, failed: &Run, test: &str) -> bool {
    skipping.plan.as_ref().is_some_and(|plan| plan.rule == Rule::Ignored)
        && failed.result_of(test).is_some_and(|result| result.reach == Some(Reach::Covers))
}

fn descends_from(later: &Run, earlier: &Run) -> bool {
    let Some((later, earlier)) = later.lineage.as_ref().zip(earlier.lineage.as_ref()) else { return false };
    later.earlier.contains(&earlier.code.fingerprint)
}

/// A squash gives a change a new commit, and leaves its files as they were.
fn has_same_files(later: &Run, earlier: &Run, commits: Option<&CommitHistory<'_>>) -> bool {
    let (Some(commits), Some(old), Some(new)) = (commits, &earlier.commit, &later.commit) else {
        return false;
    };
    let Some(difference) = commits.between(old, new) else { return false };
    let differing = difference.paths();
    !earlier.change.is_empty()
        && earlier.change.paths().iter().all(|path| differing.binary_search(path).is_err())
}
