//! What each leg of a build matrix has seen for itself. The features know only the legs taken together.

use std::collections::BTreeMap;

use shortlist_core::{Run, TestResult, VariantRun};

use super::days::DAY;
use super::history::{Moment, OpenFailure, smoothed};
use super::test_id::{Renumbering, TestId};
use crate::required::edited::Edits;

/// A variant that has not run for this long may have left the matrix, so others stop waiting for it.
const AWAITED: i64 = 7 * DAY;

#[derive(Clone, Debug, Default)]
pub struct Variant {
    pub(crate) tests: BTreeMap<TestId, VariantTest>,
    pub(crate) failures_by_branch: BTreeMap<String, BTreeMap<TestId, Box<OpenFailure>>>,
    pub(crate) runs: u32,
    pub(crate) last_run: i64,
    /// Its step counts this variant's runs alone.
    pub(crate) last_full_run: Option<Moment>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct VariantTest {
    pub(crate) seconds: Option<f32>,
    pub(crate) last_run: u32,
    pub(crate) open_failure: Option<Box<OpenFailure>>,
}

impl Variant {
    pub fn has_run(&self, test: TestId) -> bool {
        self.tests.contains_key(&test)
    }

    pub fn ran_within(&self, test: TestId, runs: u32) -> bool {
        self.tests.get(&test).is_some_and(|test| self.runs - test.last_run <= runs)
    }

    pub fn seconds(&self, test: TestId) -> Option<f32> {
        self.tests.get(&test)?.seconds
    }

    pub fn is_failing(&self, test: TestId, branch: &str) -> bool {
        self.failed_last(test) || self.failed_on(test, branch)
    }

    /// The Unix time of its last full run, and how many of its runs came since.
    pub fn last_full_run(&self) -> Option<(i64, usize)> {
        self.last_full_run.map(|run| (run.time, (self.runs - run.step - 1) as usize))
    }

    pub(crate) fn is_awaited(&self, time: i64) -> bool {
        time - self.last_run <= AWAITED
    }

    /// If it comes back after all, it starts with a full run.
    pub(crate) fn is_forgotten(&self, time: i64) -> bool {
        time - self.last_run > 60 * DAY
    }

    pub(crate) fn failed_last(&self, test: TestId) -> bool {
        self.tests.get(&test).is_some_and(|test| test.open_failure.is_some())
    }

    pub(crate) fn failed_on(&self, test: TestId, branch: &str) -> bool {
        self.failures_by_branch.get(branch).is_some_and(|failures| failures.contains_key(&test))
    }

    pub(crate) fn renumber(&mut self, ids: &Renumbering) {
        ids.apply(&mut self.tests);
        self.failures_by_branch.values_mut().for_each(|failures| ids.apply(failures));
    }

    /// `results` are those of the leg's tests that ran.
    pub(crate) fn update(
        &mut self,
        run: &Run,
        leg: &VariantRun,
        is_outage: bool,
        results: &[(TestId, &TestResult)],
        edits: &Edits<'_>,
    ) {
        let on_branch = self.failures_by_branch.entry(run.branch.clone()).or_default();
        for &(id, result) in results {
            let test = self.tests.entry(id).or_default();
            test.last_run = self.runs;
            if !is_outage {
                test.seconds = smoothed(test.seconds, result.seconds);
            }
            let settle = |open| OpenFailure::after(open, run, result, || edits.include(result.identity()));
            test.open_failure = settle(test.open_failure.take());
            if let Some(open) = settle(on_branch.remove(&id)) {
                on_branch.insert(id, open);
            }
        }
        self.failures_by_branch.retain(|_, failures| !failures.is_empty());
        let time = run.time.as_second();
        if leg.full && !is_outage && self.last_full_run.is_none_or(|last| last.time <= time) {
            self.last_full_run = Some(Moment { step: self.runs, time });
        }
        self.runs += 1;
        self.last_run = self.last_run.max(time);
    }
}
