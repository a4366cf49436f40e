//! Works out which of the known failures stand on one job's code.
//!
//! A failure stands where its commit, or a copy of it, is in the past of `HEAD`, and anywhere on its own branch. It is
//! cleared only by a pass that is in that past too, on code that held the failure.

use std::collections::BTreeMap;

use shortlist_core::{CommitGraph, Name};

use super::{Check, FailedRun, KnownFailures};

/// The failures that a job must look at again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StandingFailures {
    /// The tests that must run.
    pub tests: BTreeMap<Name, StandingTest>,
    /// A commit that failed outside any test, so that everything must run.
    pub hidden_at: Option<String>,
    /// The commits that any of this failed at, in any variant. The job's record names them.
    pub commits: Vec<String>,
}

/// What is known of a test whose failure stands.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StandingTest {
    /// The job's own variant failed it and has had no full run since. If the job lacks it, it may have a new name.
    pub awaits_full_run: bool,
}

/// What a job knows of its own code.
#[derive(Clone, Copy)]
pub struct Checkout<'a> {
    /// The commits in the past of `HEAD`.
    pub graph: &'a CommitGraph,
    /// The job's branch.
    pub branch: Option<&'a str>,
    /// The job's variant.
    pub variant: Option<&'a str>,
    /// The branch that the change starts from, if the clone is shallow and so lacks its older commits.
    pub shallow_base: Option<&'a str>,
}

impl KnownFailures {
    /// The failures that stand on a job's code.
    pub fn standing(
        &self,
        Checkout { graph, branch, variant, shallow_base }: Checkout<'_>,
    ) -> StandingFailures {
        let mut standing = StandingFailures::default();
        for failed in &self.runs {
            let tips = tips_of(failed, graph);
            // A failure of the base branch may lie beyond the clone's oldest commit, and so may its fix.
            let may_be_cut_off = tips.is_empty() && shallow_base == Some(failed.branch.as_str());
            // After a squash no commit shows the fault, but it may well be on the branch still.
            if tips.is_empty() && branch != Some(failed.branch.as_str()) && !may_be_cut_off {
                continue;
            }
            let is_counted = |check: &&Check| {
                let is_later_on_base =
                    check.branch == failed.branch && !failed.earlier.contains(&check.code.fingerprint);
                (may_be_cut_off && is_later_on_base) || counts(check, failed, &tips, graph, branch)
            };
            let checks: Vec<&Check> = failed.checks.iter().filter(is_counted).collect();
            let had_full_run = checks.iter().any(|check| check.full);
            let is_hidden = failed.hidden_failure && !had_full_run;
            let mut tests = Vec::new();
            for (place, failed_test) in (0..).zip(&failed.tests) {
                if !checks.iter().any(|check| check.cleared.contains(&place)) {
                    tests.push(&failed_test.test);
                }
            }
            if is_hidden || !tests.is_empty() {
                standing.commits.push(failed.code.commit.clone());
            }

            let is_own_variant = failed.variant.is_none() || failed.variant.as_deref() == variant;
            if is_hidden && is_own_variant {
                standing.hidden_at = Some(failed.code.tip.clone());
            }
            // A job that names no variant may be planning for all of them.
            if is_own_variant || variant.is_none() {
                for test in tests {
                    let entry = standing.tests.entry(test.clone()).or_default();
                    entry.awaits_full_run |= is_own_variant && !had_full_run;
                }
            }
        }
        standing.commits.sort();
        standing.commits.dedup();
        standing
    }
}

/// The place of the failed run's tip, or else those of its copies. There are none if neither is in the graph.
fn tips_of(failed: &FailedRun, graph: &CommitGraph) -> Vec<usize> {
    match graph.find(&failed.code.tip) {
        Some(tip) => vec![tip],
        None => graph.copies(&failed.code),
    }
}

/// Whether `HEAD` descends from the code that a check ran on, and that code held the failure.
fn counts(
    check: &Check,
    failed: &FailedRun,
    tips: &[usize],
    graph: &CommitGraph,
    branch: Option<&str>,
) -> bool {
    let is_own_branch = branch == Some(check.branch.as_str());
    if check.is_from_fork && !is_own_branch {
        return false;
    }
    let Some(checked) = checked_commits(check, graph) else { return false };
    // Without a tip to descend from, the check must at least have come after the commits before it.
    if tips.is_empty()
        && (!is_own_branch || check.is_rerun || failed.earlier.contains(&check.code.fingerprint))
    {
        return false;
    }
    // The fault may lie in a merge, or in the base that was merged in.
    let merged =
        failed.code.parents.iter().chain([&failed.code.commit]).filter_map(|commit| graph.find(commit));
    merged.chain(tips.iter().copied()).all(|place| graph.holds(&checked, place))
}

/// The place of the check's commit, or those of all the parents of a merge that is itself gone.
///
/// Copies do not count here. An amended commit looks like its original, whichever of the two has the fault.
fn checked_commits(check: &Check, graph: &CommitGraph) -> Option<Vec<usize>> {
    match graph.find(&check.code.commit) {
        Some(commit) => Some(vec![commit]),
        None if check.code.parents.is_empty() => None,
        None => check.code.parents.iter().map(|parent| graph.find(parent)).collect(),
    }
}
