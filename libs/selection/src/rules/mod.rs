//! When everything runs, whatever the scores say.
//!
//! One table of checks serves every caller. A check is a pure function of [`Facts`], and gives the reason when its
//! rule applies. `docs/selection.md` lists the rules by their codes.

mod checks;
mod facts;
#[cfg(test)]
mod tests;

pub use facts::{Facts, FullRunClock, GraphFacts, TestListFacts};
use shortlist_core::{Rule, RuleKind};
use shortlist_project::local::LocalSession;

use self::Caller::{Ci, FollowedPlan, Local, PossiblyCi};
use crate::decision::Decision;

/// Who asks the rules. Each caller is subject to some of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// A job in CI that makes its own plan, or the replay of one.
    Ci,
    /// A developer's run. CI stands behind it, so it needs few rules.
    Local,
    /// A run in local mode that shows no sign of a developer, and so may be a CI job that lacks its variables.
    ///
    /// It is subject to CI's rules, except the periodic ones: they serve a history that its records never reach.
    PossiblyCi,
    /// A job that follows another job's plan, which has been through the rules already.
    FollowedPlan,
}

impl Caller {
    /// The caller that a job is when it makes its own plan.
    pub(crate) fn of(local: Option<&LocalSession>) -> Self {
        match local {
            None => Ci,
            Some(session) if session.is_developers => Local,
            Some(_) => PossiblyCi,
        }
    }

    /// Whether it is subject to a rule whose row names these callers.
    fn is_subject_to(self, rule: &Rule, callers: &[Self]) -> bool {
        match self {
            PossiblyCi => callers.contains(&Ci) && rule.kind() != RuleKind::Periodic,
            _ => callers.contains(&self),
        }
    }
}

/// A rule, the check that says why it applies, and the callers that are subject to it.
type Row = (Rule, fn(&Facts<'_>) -> Option<String>, &'static [Caller]);

/// The first row that applies decides. What is asked for or protected comes before any fallback, so that it
/// holds under `--strict` too. The periodic rules come last, since they need a selection that could have been made.
const TABLE: &[Row] = &[
    (Rule::Requested, checks::requested_by_option, &[Ci, Local, FollowedPlan]),
    (Rule::Requested, checks::requested_by_commit, &[Ci]),
    (Rule::Tag, checks::tag, &[Ci]),
    (Rule::MergeQueue, checks::merge_queue, &[Ci]),
    (Rule::Schedule, checks::schedule, &[Ci]),
    (Rule::ProtectedBranch, checks::protected_branch, &[Ci]),
    (Rule::StoreUnreachable, checks::store_unreachable, &[Ci, FollowedPlan]),
    (Rule::LostRecords, checks::lost_records, &[Ci, Local, FollowedPlan]),
    (Rule::NoModel, checks::no_model, &[Ci, Local]),
    (Rule::NoModel, checks::unusable_model, &[FollowedPlan]),
    (Rule::Backlog, checks::backlog, &[Ci, Local, FollowedPlan]),
    (Rule::Backlog, checks::partly_read_backlog, &[Ci, Local, FollowedPlan]),
    (Rule::UnreadableRecord, checks::unreadable_record, &[Ci, Local, FollowedPlan]),
    (Rule::LateJob, checks::late_job, &[Ci, Local]),
    (Rule::UnknownBase, checks::unknown_base, &[Ci, Local]),
    (Rule::UnknownBranch, checks::unknown_branch, &[Ci]),
    (Rule::EmptyDiff, checks::empty_diff, &[Ci]),
    (Rule::EmptyDiff, checks::nothing_to_select_by, &[Local]),
    (Rule::LargeDiff, checks::large_diff, &[Ci, Local]),
    (Rule::Submodule, checks::submodule, &[Ci, Local]),
    (Rule::TestListMismatch, checks::test_list_mismatch, &[Ci, Local]),
    (Rule::MissingGraph, checks::missing_graph, &[Ci, Local]),
    (Rule::MissingAttempt, checks::missing_attempt, &[Ci, FollowedPlan]),
    (Rule::HiddenFailure, checks::hidden_failure, &[Ci, FollowedPlan]),
    (Rule::HiddenFailure, checks::local_hidden_failure, &[Local]),
    (Rule::HiddenFailure, checks::lost_failure, &[Ci, FollowedPlan]),
    (Rule::LostJob, checks::lost_job, &[Ci, FollowedPlan]),
    (Rule::FailingTestGone, checks::failing_test_gone, &[Ci, FollowedPlan]),
    (Rule::OwnFiles, checks::own_files, &[Ci]),
    (Rule::RunAll, checks::run_all, &[Ci]),
    (Rule::RunAll, checks::local_run_all, &[Local]),
    (Rule::OldModel, checks::old_model, &[Ci]),
    (Rule::FullRunDue, checks::full_run_due, &[Ci, FollowedPlan]),
    (Rule::Sampled, checks::sampled, &[Ci]),
];

/// The decision to run everything, if one of the caller's rules applies.
pub fn first_that_applies(caller: Caller, facts: &Facts<'_>) -> Option<Decision> {
    for (rule, check, callers) in TABLE {
        if caller.is_subject_to(rule, callers)
            && let Some(reason) = check(facts)
        {
            return Some(Decision::everything(rule.clone(), reason));
        }
    }
    None
}
