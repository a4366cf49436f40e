//! Results of a runner that may report a name several times without having retried it.

use shortlist_core::Outcome;

use crate::execution::Execution;

/// Lets no pass excuse a failure of the same name. The pass was that of a namesake, or one of
/// several rounds that must all pass.
pub fn keep_failures(execution: &mut Execution) {
    for result in &mut execution.parsed.results {
        if result.outcome == Outcome::Flaky {
            result.outcome = Outcome::Failed;
        }
    }
}
