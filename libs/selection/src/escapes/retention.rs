//! Says which runs must be kept whole, so that escapes can still be traced to their changes.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use shortlist_core::Run;

use shortlist_models::MERGE_DELAY;

/// While selection is in use, every run is kept for this long, since it may be an escape's failure or
/// last pass.
const KEEP_ALL_RUNS_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Returns the runs that must not be compacted yet, newest first. `runs` are one suite's, oldest first.
///
/// They are all of the last week's runs if any of those skipped tests, and the latest run of each branch
/// if it skipped tests and its change may still be merged. Ages are measured from `newest`.
pub fn runs_needed(runs: &[Run], newest: Timestamp) -> impl Iterator<Item = &Run> {
    let age = |run: &Run| newest.duration_since(run.time);
    let is_selecting = runs.iter().any(|run| run.is_selective() && age(run) <= KEEP_ALL_RUNS_FOR);
    let mut seen_branches = HashSet::new();
    let mut needed = Vec::new();
    for run in runs.iter().rev().take_while(|run| age(run) <= MERGE_DELAY) {
        let is_latest_of_branch = seen_branches.insert(&run.branch);
        if (is_latest_of_branch && run.is_selective()) || (is_selecting && age(run) <= KEEP_ALL_RUNS_FOR) {
            needed.push(run);
        }
    }
    needed.into_iter()
}

#[cfg(test)]
mod tests {
    use shortlist_core::Extent;

    use super::*;

    fn day(number: i64) -> Timestamp {
        Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24 * number)
    }

    fn full(branch: &str, number: i64) -> Run {
        Run { branch: branch.to_owned(), time: day(number), ..Run::default() }
    }

    fn selective(branch: &str, number: i64) -> Run {
        Run { extent: Extent::Selective, ..full(branch, number) }
    }

    fn times_needed(runs: &[Run]) -> Vec<Timestamp> {
        runs_needed(runs, day(40)).map(|run| run.time).collect()
    }

    #[test]
    fn a_branchs_latest_run_is_kept_while_it_may_be_merged() {
        let runs = [
            selective("old", 9),
            selective("a", 10),
            selective("b", 11),
            selective("b", 12),
            full("main", 40),
        ];
        assert_eq!(times_needed(&runs), [day(12), day(10)]);
    }

    #[test]
    fn the_last_week_is_kept_while_selection_is_in_use() {
        let runs = [full("main", 32), full("main", 33), selective("a", 39), full("main", 40)];
        assert_eq!(times_needed(&runs), [day(40), day(39), day(33)]);
    }
}
