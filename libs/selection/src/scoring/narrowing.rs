//! Where coverage lets a plan leave out more than its choice does: required tests, and functions of selected ones.

use shortlist_core::Reach;
use shortlist_models::cut::{Cut, Reason};

use super::Scoring;
use crate::decision::Choice;
use crate::plan::{Narrowing, PlannedTest};

impl Scoring {
    /// Skips the tests that are required only for want of knowing better, where coverage rules them out.
    pub fn waive_ruled_out(&self, reasons: &mut [Reason], choice: Choice) {
        if !choice.goes_by_reach() && choice != Choice::Cut(Cut::RequiredOnly) {
            return;
        }
        for (index, reason) in reasons.iter_mut().enumerate() {
            let may_be_waived = matches!(reason, Reason::Edited | Reason::AlwaysSkipped)
                || self.failing_on_other_code.contains(&index);
            if may_be_waived && self.is_ruled_out(index) && !self.whole.contains(&index) {
                *reason = Reason::Unaffected;
            }
        }
    }

    /// Adds what coverage says of the functions of the test at `index`, and whether it runs without some.
    pub(super) fn narrow(&self, test: &mut PlannedTest, index: usize, choice: Choice) {
        let impact = &self.candidates.impact;
        test.has_known_functions = impact.has_known_functions(index);
        if !test.reason.runs() {
            return;
        }
        // A test that is ruled out runs in part only for its marked or failed functions.
        if self.is_ruled_out(index) && !matches!(test.reason, Reason::Marked | Reason::Failing) {
            return;
        }
        test.ruled_out = impact.ruled_out_of(index).to_vec();
        if let Some(failed) = self.candidates.failed_functions_of(index) {
            test.ruled_out.retain(|function| !failed.contains(function));
        }
        let must_run_whole = self.requires_whole(index) || test.group.is_some();
        if choice.goes_by_reach() && !must_run_whole && !test.ruled_out.is_empty() {
            test.narrowing = Some(Narrowing::Applied);
        }
    }

    /// Whether a rule requires all of the test, so that no plan may leave out any of its functions.
    pub fn requires_whole(&self, index: usize) -> bool {
        match self.scored[index].required {
            _ if self.whole.contains(&index) => true,
            _ if self.failing_on_other_code.contains(&index) => false,
            Some(Reason::Failing) => self.candidates.failed_functions_of(index).is_none(),
            required => matches!(required, Some(Reason::New | Reason::FailingElsewhere)),
        }
    }

    fn is_ruled_out(&self, index: usize) -> bool {
        let (_, reach) = self.candidates.impact.of(index, None);
        reach == Some(Reach::NotCovered)
    }
}
