//! Keeps the state to the size of the project as it is, however long its history.

use shortlist_codec::Result;

use super::State;
use super::days::DAY;
use super::history::{PathHistory, Tally};
use super::test_id::{Renumbering, TestId};
use crate::text::names::NameIndex;

/// A test is gone once it has sat out this many runs and this long. If it comes back it is new, and so runs.
const TEST_RUNS: u32 = 500;
const TEST_AGE: i64 = 90 * DAY;
/// Fewer than this cost too little to be worth new ids for all the others.
const MIN_GONE_TESTS: usize = 1_000;
const PATH_AGE: i64 = 730 * DAY;
/// Fewer paths than this are all kept.
const MIN_PATHS: usize = 20_000;
const BRANCH_AGE: i64 = 180 * DAY;
const MAX_TESTS_IN_TALLY: usize = 1_000;

impl State {
    /// It unpacks every path and branch, so it is for training. Gives the new ids, if tests are gone.
    pub fn prune(&mut self) -> Result<Option<Renumbering>> {
        let Some(now) = self.latest_time else { return Ok(None) };
        let renumbering = self.forget_tests();
        let renumber = |tally: &mut Tally| {
            renumbering.iter().for_each(|ids| ids.apply(tally));
            keep_heaviest(tally);
        };
        self.tests.values_mut().for_each(|test| renumber(&mut test.failed_with));
        self.before_suspects.values_mut().for_each(|test| renumber(&mut test.failed_with));
        for paths in [&mut self.files, &mut self.folders] {
            let are_few = paths.names()?.len() <= MIN_PATHS;
            paths.retain(|PathHistory { times, failed_tests, edited_tests, .. }| {
                [failed_tests, edited_tests].into_iter().for_each(renumber);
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
        let (now, mut ids) = (self.latest_time?, (0..).map(TestId));
        let last_seen = self.tests.values().map(|test| test.last_seen);
        let stays = last_seen.map(|seen| self.runs - seen.step <= TEST_RUNS || now - seen.time <= TEST_AGE);
        let renumbering = Renumbering(stays.map(|stays| stays.then(|| ids.next()).flatten()).collect());
        renumbering.0.iter().filter(|id| id.is_none()).nth(MIN_GONE_TESTS - 1)?;
        let mut new_ids = renumbering.0.iter();
        self.tests.retain(|_, _| new_ids.next().is_some_and(Option::is_some));
        self.names = NameIndex::new(self.tests());
        renumbering.apply(&mut self.before_suspects);
        self.variants.values_mut().for_each(|variant| variant.renumber(&renumbering));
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
