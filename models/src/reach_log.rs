//! Measures the recall of selecting by coverage, from the new failures of the runs that had coverage.
//!
//! A full run of a change shows both the failures that coverage reaches and those that it rules out. A selective
//! run shows only the first kind, and the full run of its merged code then shows the second. So all of them count.

use shortlist_core::{Reach, Rule, Run};
use shortlist_features::{Candidate, Renumbering, State, TestId, TestStatus};

use crate::calibration::estimate::Estimate;
use crate::calibration::recall_target::{Measure, RecallTarget};

/// Only this many of the latest broken runs count, so that a gap in coverage is forgotten once it is closed.
const BROKEN_RUNS_KEPT: usize = 100;
/// A broken run counts for this many seconds, for a suite that seldom breaks.
const SECONDS_KEPT: i64 = 90 * 24 * 3_600;
/// It takes misses in this many runs to distrust coverage. A single one may be a flake that has not shown as one yet.
const MIN_RUNS_WITH_MISSES: usize = 2;

/// The latest broken runs that had coverage, and which of their new failures it had ruled out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReachLog {
    /// The runs, in the order in which they were ingested.
    pub(crate) runs: Vec<CoveredRun>,
}

/// A run that had coverage, and in which at least one test newly failed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CoveredRun {
    /// How many runs the model had ingested before it.
    pub step: u32,
    /// When it began, in Unix seconds.
    pub time: i64,
    /// The new failures that selection by coverage runs.
    pub caught: Vec<TestId>,
    /// The new failures that coverage had ruled out.
    pub missed: Vec<TestId>,
}

impl CoveredRun {
    fn caught_share(&self, measure: Measure) -> f64 {
        match measure {
            Measure::Recall => self.caught.len() as f64 / (self.caught.len() + self.missed.len()) as f64,
            Measure::ChangeRecall => f64::from(!self.caught.is_empty()),
        }
    }

    fn has_failures(&self) -> bool {
        !self.caught.is_empty() || !self.missed.is_empty()
    }
}

impl ReachLog {
    /// What selection by coverage has caught. There is no estimate before the first broken run.
    pub fn estimate(&self, measure: Measure) -> Option<Estimate> {
        Estimate::new(self.runs.iter().map(|run| run.caught_share(measure)).sum(), self.runs.len())
    }

    /// The first goal of the target that coverage has clearly missed, with what it has delivered.
    pub fn missed_goal(&self, target: RecallTarget) -> Option<(Measure, Estimate)> {
        if self.runs.iter().filter(|run| !run.missed.is_empty()).count() < MIN_RUNS_WITH_MISSES {
            return None;
        }
        target.goals().find_map(|(measure, asked)| {
            let estimate = self.estimate(measure)?;
            (estimate.interval[1] < asked.get()).then_some((measure, estimate))
        })
    }

    /// Logs a run's new failures, and forgets the runs that are too old.
    ///
    /// `statuses` are those that the failing tests had before the run, and `state` has ingested it.
    pub(crate) fn add(
        &mut self,
        run: &Run,
        step: u32,
        new_failures: &[Candidate<'_>],
        statuses: &[TestStatus],
        state: &State,
    ) {
        let time = run.time.as_second();
        self.runs.retain(|earlier| time - earlier.time < SECONDS_KEPT);
        if !tests_coverage(run) {
            return;
        }
        let mut covered = CoveredRun { step, time, caught: Vec::new(), missed: Vec::new() };
        for (test, status) in new_failures.iter().zip(statuses) {
            let is_required = matches!(status, TestStatus::New | TestStatus::Failing);
            if test.reach == Some(Reach::NotCovered) && !is_required {
                covered.missed.extend(state.id(test.name));
            } else {
                covered.caught.extend(state.id(test.name));
            }
        }
        if covered.has_failures() {
            self.runs.push(covered);
            self.runs.drain(..self.runs.len().saturating_sub(BROKEN_RUNS_KEPT));
        }
    }

    /// Forgets failures that turned out to be flaky or part of an outage.
    pub(crate) fn retract(&mut self, is_retracted: impl Fn(u32, TestId) -> bool) {
        for CoveredRun { step, caught, missed, .. } in &mut self.runs {
            caught.retain(|test| !is_retracted(*step, *test));
            missed.retain(|test| !is_retracted(*step, *test));
        }
        self.runs.retain(CoveredRun::has_failures);
    }

    /// Gives the tests their new ids after the state was pruned.
    pub(crate) fn renumber(&mut self, ids: &Renumbering) {
        for test in self.runs.iter_mut().flat_map(|run| run.caught.iter_mut().chain(&mut run.missed)) {
            *test = ids.of(*test).unwrap_or(TestId::GONE);
        }
    }
}

/// Whether the run's failures say anything of coverage. They do not where no change caused them, or where the change
/// runs everything whatever coverage says.
fn tests_coverage(run: &Run) -> bool {
    let is_overruled = run
        .plan
        .as_ref()
        .is_some_and(|plan| matches!(plan.rule, Rule::RunAll | Rule::OwnFiles | Rule::Submodule));
    run.signals.coverage && !run.change.is_empty() && !is_overruled
}
