//! Changes which tests must run by what local mode remembers of its earlier runs.

use shortlist_core::Reach;
use shortlist_models::REQUIRED_SCORE;
use shortlist_models::cut::{Reason, Scored};

use super::candidates::Candidates;
use crate::context::SelectionContext;

/// Requires the tests that have failed in this checkout, and no longer those that have passed on the code as it is.
pub fn apply_memory(context: &SelectionContext, candidates: &Candidates, scored: &mut [Scored]) {
    let Some(session) = &context.local else { return };
    let is_repeat = context.repeats_last_run();
    let goes_by_coverage = session.is_developers && context.relies_on_coverage(candidates.impact.graphs);
    for (test, candidate) in scored.iter_mut().zip(candidates.tests()) {
        // The change holds all of the branch's edits, while coverage knows which of them the test has run with.
        let has_run_as_edited = goes_by_coverage
            && test.required == Some(Reason::Edited)
            && candidate.reach == Some(Reach::NotCovered);
        if session.is_failing(candidate.name) {
            test.required = Some(Reason::Failing);
            test.score = REQUIRED_SCORE;
        } else if has_run_as_edited || (is_repeat && test.required != Some(Reason::Failing)) {
            test.required = None;
            test.score = 0.0;
        }
    }
}
