//! Tells newer code from older, also for a job whose clone lacks the other job's commit.

use std::collections::BTreeSet;
use std::iter::successors;

use shortlist_datasets::git::{CommitHistory, Repo};
use shortlist_datasets::mark::{Mark, MarkedJob};

/// A mark lists this many commits behind each parent of its own. Jobs are seldom run again for older ones.
const COMMITS_PER_PARENT: usize = 50;
/// A mark lists a commit by this many digits of its id.
const COMMIT_DIGITS: usize = 12;

fn shorten(commit: &str) -> String {
    commit.chars().take(COMMIT_DIGITS).collect()
}

/// The parents of `HEAD`, if it is a merge.
pub(super) fn merged_commits(repo: &Repo) -> Vec<String> {
    let parents = repo.head_parents();
    if parents.len() > 1 { parents } else { Vec::new() }
}

/// The nearest ancestors of `HEAD`, and the commits that were `tested` before, which a rewritten branch lacks.
pub(super) fn earlier_commits<'a>(repo: &Repo, tested: impl Iterator<Item = &'a String>) -> Vec<String> {
    let history = CommitHistory::new(repo);
    let first_parent = |commit: &String| Some(history.find(&format!("{commit}^"))?.0);
    let mut commits: BTreeSet<String> = tested.map(|commit| shorten(commit)).collect();
    for parent in repo.head_parents() {
        commits
            .extend(successors(Some(parent), first_parent).take(COMMITS_PER_PARENT).map(|id| shorten(&id)));
    }
    commits.into_iter().collect()
}

/// Whether `job`, which tests `HEAD`, has the code that the mark's job had, or a rewritten form of it.
pub(super) fn follows(repo: &Repo, job: &MarkedJob, mark: &Mark) -> bool {
    let has_commit = mark.job.commit.as_ref().is_none_or(|commit| repo.follows(commit));
    // The merge that CI makes for a pull request is in no later commit's past, but its parents are.
    let has_merged = !mark.merged.is_empty() && mark.merged.iter().all(|parent| repo.follows(parent));
    has_commit || has_merged || !(is_earlier_commit(repo, job, mark) || may_be_earlier_run(job, &mark.job))
}

fn is_earlier_commit(repo: &Repo, job: &MarkedJob, mark: &Mark) -> bool {
    let is_earlier = |commit: &String| mark.earlier_commits.contains(&shorten(commit));
    let merged = merged_commits(repo);
    job.commit.as_ref().is_some_and(is_earlier) || (!merged.is_empty() && merged.iter().all(is_earlier))
}

/// A re-run may be of a commit from before a rewrite. GitHub and GitLab number their runs in order.
fn may_be_earlier_run(job: &MarkedJob, other: &MarkedJob) -> bool {
    let number = |job: &MarkedJob| job.run.as_ref()?.parse::<u64>().ok();
    job.attempt > 1 || number(job).zip(number(other)).is_some_and(|(own, others)| own < others)
}
