//! How many cases of each test ran in the last full run, so that a subset can tell when it has run fewer.

use std::collections::BTreeMap;

use shortlist_core::{Run, TestResult};
use shortlist_features::{Renumbering, State, TestId};

/// The counts of each variant's last full run. Jobs that name no variant are under `None`.
///
/// Tests of one case are left out, since the state says whether they ran.
#[derive(Clone, Debug, Default)]
pub struct CaseCounts(pub(crate) BTreeMap<Option<String>, BTreeMap<TestId, u32>>);

impl CaseCounts {
    /// How many of the test's cases ran, if that is known and was more than one.
    pub fn of(&self, variant: &Option<String>, test: TestId) -> Option<u32> {
        self.0.get(variant)?.get(&test).copied()
    }

    /// Takes the counts of each variant that ran in full. `state` must have ingested the run.
    pub(crate) fn add(&mut self, run: &Run, state: &State) {
        if run.is_full() && run.variant_runs.is_empty() {
            self.set(None, &run.results, state);
        }
        for variant_run in run.variant_runs.iter().filter(|variant_run| variant_run.full) {
            self.set(Some(variant_run.variant.clone()), &variant_run.results, state);
        }
    }

    fn set(&mut self, variant: Option<String>, results: &[TestResult], state: &State) {
        let counts = self.0.entry(variant).or_default();
        // A failure can make other cases skip themselves, so a red run lowers no count.
        if !results.iter().any(TestResult::failed) {
            counts.clear();
        }
        let mut find = state.finder();
        for result in results {
            if let Some(cases @ 2..) = result.cases
                && let Some(test) = find(&result.test)
            {
                let count = counts.entry(test).or_default();
                *count = cases.max(*count);
            }
        }
    }

    /// Follows the tests to their new ids, and forgets those that are gone.
    pub(crate) fn renumber(&mut self, ids: &Renumbering) {
        for counts in self.0.values_mut() {
            *counts = counts.iter().filter_map(|(test, cases)| Some((ids.of(*test)?, *cases))).collect();
        }
    }
}
