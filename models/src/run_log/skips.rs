//! What a cutoff or a budget last skipped on each branch, by which a failure after the merge is known as an escape.
//!
//! The misses of coverage are in the `ReachLog`.

use std::collections::{HashSet, VecDeque};

use jiff::SignedDuration;
use shortlist_core::Run;
use shortlist_core::hash::four_bytes;
use shortlist_features::{Renumbering, State, TestId};

/// A change may be merged up to this long after its last run.
pub const MERGE_DELAY: SignedDuration = SignedDuration::from_hours(30 * 24);
/// The oldest branches are forgotten once there are more than this many.
const MAX_BRANCHES: usize = 1_000;
/// They are also forgotten once the log takes more bytes than this, since every job reads it.
const MAX_BYTES: usize = 2 << 20;

/// The latest run of each branch that may yet be merged, oldest first. It is empty until selection skips a test.
#[derive(Clone, Debug, Default)]
pub struct SkipLog(pub(crate) VecDeque<BranchSkips>);

/// What one branch's latest run skipped.
#[derive(Clone, Debug)]
pub(crate) struct BranchSkips {
    /// The branch's name.
    pub branch: String,
    /// When the run began, in Unix seconds.
    pub time: i64,
    /// A hash of each path that the change touched.
    pub paths: Vec<u32>,
    /// One bit for each test of the state, which is set if the test was skipped.
    pub skipped: Vec<u32>,
}

impl BranchSkips {
    fn has_skipped(&self, test: TestId) -> bool {
        self.skipped.get(test.index() / 32).is_some_and(|word| word >> (test.index() % 32) & 1 == 1)
    }
}

impl SkipLog {
    /// Takes a run into account. If it tested merged code, gives those of its new failures that are escapes.
    pub(crate) fn add(&mut self, run: &Run, new_failures: &[TestId], state: &State) -> Vec<TestId> {
        let time = run.time.as_second();
        self.0.retain(|entry| time - entry.time <= MERGE_DELAY.as_secs());
        if !run.tests_merged_code() {
            self.add_change(run, state);
            return Vec::new();
        }
        // Squashing and rebasing give a change new commits, so a merge is recognised by its paths.
        let merged = self.merged_by(run);
        let is_suspect = |index: usize| run.change.is_empty() || merged.contains(&index);
        let suspects: Vec<&BranchSkips> = self
            .0
            .iter()
            .enumerate()
            .filter(|(index, _)| is_suspect(*index))
            .map(|(_, entry)| entry)
            .collect();
        let was_skipped = |test: &&TestId| suspects.iter().any(|entry| entry.has_skipped(**test));
        let escapes = new_failures.iter().filter(was_skipped).copied().collect();
        // A full run has checked the merged changes, so a later failure is not their fault.
        if run.is_full() {
            for index in (0..self.0.len()).rev().filter(|index| merged.contains(index)) {
                self.0.remove(index);
            }
        }
        escapes
    }

    fn add_change(&mut self, run: &Run, state: &State) {
        let mut find = state.finder();
        let skipped = bits(run.skipped_by_score().filter_map(|skipped| find(&skipped.test)));
        self.0.retain(|entry| entry.branch != run.branch);
        // A run that skipped nothing matters only as the better match for a merge.
        if skipped.is_empty() && self.0.iter().all(|entry| entry.skipped.is_empty()) {
            self.0.clear();
            return;
        }
        let entry = BranchSkips {
            branch: run.branch.clone(),
            time: run.time.as_second(),
            paths: path_hashes(run).collect(),
            skipped,
        };
        self.0.push_back(entry);
        let size = |entry: &BranchSkips| size_of_val(&entry.skipped[..]) + size_of_val(&entry.paths[..]);
        let mut bytes: usize = self.0.iter().map(size).sum();
        while (self.0.len() > MAX_BRANCHES || bytes > MAX_BYTES)
            && let Some(oldest) = self.0.pop_front()
        {
            bytes -= size(&oldest);
        }
    }

    /// The indexes of the branches that a run's change is made of.
    ///
    /// Half of a branch's paths must be in the change, and one of them in no branch that matches better.
    fn merged_by(&self, run: &Run) -> HashSet<usize> {
        let changed: HashSet<u32> = path_hashes(run).collect();
        let mut matches = Vec::new();
        for (index, entry) in self.0.iter().enumerate() {
            let shared = entry.paths.iter().filter(|path| changed.contains(path)).count();
            if shared > 0 && 2 * shared >= entry.paths.len() {
                matches.push((shared == entry.paths.len(), shared, index));
            }
        }
        matches.sort_unstable();
        let mut unexplained = changed;
        let mut merged = HashSet::new();
        for (.., index) in matches.into_iter().rev() {
            for path in &self.0[index].paths {
                if unexplained.remove(path) {
                    merged.insert(index);
                }
            }
        }
        merged
    }

    /// Gives the tests their new ids after the state was pruned.
    pub(crate) fn renumber(&mut self, ids: &Renumbering) {
        for entry in &mut self.0 {
            entry.skipped = bits(ids.kept().filter(|(old, _)| entry.has_skipped(*old)).map(|(_, new)| new));
        }
    }
}

fn path_hashes(run: &Run) -> impl Iterator<Item = u32> {
    run.change.paths().into_iter().map(|path| u32::from_be_bytes(four_bytes(path.as_bytes())))
}

fn bits(tests: impl Iterator<Item = TestId>) -> Vec<u32> {
    let mut words = Vec::new();
    for test in tests {
        words.resize(words.len().max(test.index() / 32 + 1), 0);
        words[test.index() / 32] |= 1 << (test.index() % 32);
    }
    words
}
