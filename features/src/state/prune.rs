//! Keeps the state to the size of the project as it is, however long its history.

use shortlist_codec::Result;

use super::State;
use super::days::DAY;
use super::history::{PathHistory, Tally};
use super::test_id::{Renumbering, TestId};
use crate::text::names::NameIndex;

/// A test is forgotten once it has not run for this many runs. If it comes back it is new, and so runs.
const TEST_RUNS: u32 = 500;
/// A test that ran within this time is kept, however many runs came since.
const TEST_AGE: i64 = 90 * DAY;
/// Fewer than this cost too little to be worth new ids for all the others.
const MIN_GONE_TESTS: usize = 1_000;
/// A file or folder that has not changed for this long is forgotten.
const PATH_AGE: i64 = 730 * DAY;
/// Fewer paths than this are all kept.
const MIN_PATHS: usize = 20_000;
/// A branch with no open failure is forgotten when it has not run for this long.
const BRANCH_AGE: i64 = 180 * DAY;
/// A tally keeps only this many tests, those with the highest weights.
const MAX_TESTS_IN_TALLY: usize = 1_000;

impl State {
    /// Forgets old tests, paths and branches, and returns the new ids if any test was forgotten.
    /// It decodes every path and branch, so it is too slow for anything but training.
    pub fn prune(&mut self) -> Result<Option<Renumbering>> {
        let Some(now) = self.latest_time else { return Ok(None) };
        let renumbering = self.forget_tests();
        self.skipped_unrun.retain(|_, step| self.runs - *step <= TEST_RUNS);
        let renumber = |tally: &mut Tally| {
            if let Some(ids) = &renumbering {
                ids.apply(tally);
            }
            keep_heaviest(tally);
        };
        for test in self.tests.values_mut().chain(self.before_suspects.values_mut()) {
            renumber(&mut test.failed_with);
        }
        for paths in [&mut self.files, &mut self.folders] {
            let are_few = paths.names()?.len() <= MIN_PATHS;
            paths.retain(|PathHistory { times, failed_tests, edited_tests, .. }| {
                renumber(failed_tests);
                renumber(edited_tests);
                are_few || times.back().is_some_and(|time| now - time < PATH_AGE)
            })?;
        }
        self.branches.retain(|branch| {
            if let Some(ids) = &renumbering {
                ids.apply(&mut branch.open_failures);
                ids.apply(&mut branch.failed_at);
            }
            !branch.open_failures.is_empty() || now - branch.last_run.time < BRANCH_AGE
        })?;
        Ok(renumbering)
    }

    fn forget_tests(&mut self) -> Option<Renumbering> {
        let now = self.latest_time?;
        let mut renumbering = Renumbering(Vec::with_capacity(self.tests.len()));
        let mut kept = 0;
        for test in self.tests.values() {
            if self.runs - test.last_seen.step <= TEST_RUNS || now - test.last_seen.time <= TEST_AGE {
                renumbering.0.push(Some(TestId(kept)));
                kept += 1;
            } else {
                renumbering.0.push(None);
            }
        }
        if self.tests.len() - (kept as usize) < MIN_GONE_TESTS {
            return None;
        }
        let mut new_ids = renumbering.0.iter();
        self.tests.retain(|_, _| new_ids.next().is_some_and(Option::is_some));
        self.names = NameIndex::new(self.tests());
        renumbering.apply(&mut self.before_suspects);
        for variant in self.variants.values_mut() {
            variant.renumber(&renumbering);
        }
        Some(renumbering)
    }
}

fn keep_heaviest(tally: &mut Tally) {
    if tally.len() > MAX_TESTS_IN_TALLY {
        let mut weights = Vec::from_iter(std::mem::take(tally));
        weights.sort_by(|a, b| b.1.total_cmp(&a.1));
        tally.extend(&mut weights.into_iter().take(MAX_TESTS_IN_TALLY));
    }
}
