//! Changes which tests must run by what local mode remembers of its earlier runs.

use shortlist_models::REQUIRED_SCORE;
use shortlist_models::cut::{Reason, Scored};

use super::candidates::Candidates;
use crate::context::SelectionContext;

/// Requires the tests that have failed in this checkout. In a repeated run, new and edited tests have had their run.
pub fn apply_memory(context: &SelectionContext, candidates: &Candidates, scored: &mut [Scored]) {
    let Some(session) = &context.local else { return };
    let is_repeat = context.repeats_last_run();
    for (test, (name, _)) in scored.iter_mut().zip(candidates.ids()) {
        if session.is_failing(name) {
            test.required = Some(Reason::Failing);
            test.score = REQUIRED_SCORE;
        } else if is_repeat && test.required != Some(Reason::Failing) {
            test.required = None;
            test.score = 0.0;
        }
    }
}
