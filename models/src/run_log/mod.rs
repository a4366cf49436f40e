//! What kind of run each one was: the facts behind the run-everything rules and the choice of
//! runs to learn from.

pub mod case_counts;
pub mod green_commits;
pub mod jobs;
pub mod outage;
pub mod runner_stats;
pub mod skips;

use std::collections::{BTreeMap, VecDeque};

use jiff::{SignedDuration, Timestamp};
use outage::{Outage, OutageDetector};
use shortlist_core::{Extent, Run};

/// For this many seconds after a selective run, merged code may hold changes that selection has filtered.
const FILTERED_SECONDS: i64 = 30 * 24 * 3_600;

/// The latest runs of a suite, without their results.
#[derive(Clone, Debug, Default)]
pub struct RunLog {
    /// The runs, oldest first.
    pub(crate) entries: VecDeque<Entry>,
    /// The Unix time of the latest run in which selection skipped tests.
    pub(crate) last_selective: Option<i64>,
    /// The Unix time of each failure that no test's outcome shows, and that no full run has followed.
    pub(crate) hidden_failures: BTreeMap<BranchVariant, i64>,
    /// What is known of mass failures.
    pub(crate) outages: OutageDetector,
}

/// A branch as a whole, or one variant on it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BranchVariant {
    /// The branch's name, which is empty if it is unknown.
    pub branch: String,
    /// The variant's name, or `None` for all jobs together.
    pub variant: Option<String>,
}

impl BranchVariant {
    /// Copies the names into a key.
    pub fn new(branch: &str, variant: Option<&str>) -> Self {
        Self { branch: branch.to_owned(), variant: variant.map(str::to_owned) }
    }
}

/// One attempt of one run.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// CI's name for the run, which its attempts share.
    pub name: String,
    /// The attempt's number, from 1.
    pub attempt: u32,
    /// The commit that it tested.
    pub commit: Option<String>,
    /// How many runs the model had ingested before it.
    pub step: u32,
    /// When it began, in Unix seconds.
    pub time: i64,
    /// Whether it ran every test, outside an outage.
    pub full: bool,
    /// Whether every shard left a record.
    pub all_shards: bool,
    /// How many tests ran.
    pub tests: u32,
}

/// How long ago a full run was.
pub struct FullRunAge {
    /// The time that has passed since it began.
    pub elapsed: SignedDuration,
    /// How many runs have followed it.
    pub runs_since: usize,
    /// How many runs the model had ingested before it.
    pub step: u32,
    /// How many tests ran in it.
    pub tests: usize,
}

/// What may be learned from a run.
pub(crate) enum RunKind {
    /// It is a fair sample of the failures that selection must catch, so it calibrates the cutoff.
    FairSample,
    /// Its results are true, but it is partial, or selection has shaped which changes it saw.
    Biased,
    /// Its failures say nothing about tests or changes.
    Outage(Outage),
}

impl RunKind {
    /// Whether the run is part of an outage.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Outage(_))
    }
}

impl RunLog {
    /// The log forgets its oldest run once it has more than this many.
    pub const RUNS_KEPT: usize = 20_000;
    /// How far ahead of ours another machine's clock may be.
    pub const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(10);

    /// When the newest run began, if there is any.
    pub fn newest_run(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.entries.back()?.time).ok()
    }

    /// When the oldest run that is still in the log began, if there is any.
    pub fn oldest_run(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.entries.front()?.time).ok()
    }

    /// Estimates how many runs came before `time`, of the `total` that there were since the Unix time `start`.
    ///
    /// The runs that the log has forgotten are taken to have come at an even pace.
    pub(crate) fn runs_before(&self, time: Timestamp, total: u32, start: i64) -> u32 {
        let time = time.as_second();
        let forgotten = total.saturating_sub(self.entries.len() as u32);
        let forgotten_seconds = self.entries.front().map_or(1, |oldest| (oldest.time - start).max(1));
        let share = ((time - start) as f64 / forgotten_seconds as f64).clamp(0.0, 1.0);
        let logged = self.entries.partition_point(|entry| entry.time < time) as u32;
        (share * f64::from(forgotten)) as u32 + logged
    }

    /// The latest full run up to `now`.
    pub fn last_full_run(&self, now: Timestamp) -> Option<FullRunAge> {
        let horizon = now.as_second() + Self::CLOCK_SKEW.as_secs();
        let past = self.entries.iter().rev().skip_while(|entry| entry.time > horizon);
        let (runs_since, entry) = past.enumerate().find(|(_, entry)| entry.full)?;
        let elapsed = SignedDuration::from_secs((now.as_second() - entry.time).max(0));
        Some(FullRunAge { elapsed, runs_since, step: entry.step, tests: entry.tests as usize })
    }

    fn was_selecting_at(&self, time: i64) -> bool {
        self.last_selective.is_some_and(|last| time - last < FILTERED_SECONDS)
    }

    /// Whether the log has this attempt of a run, with all its shards.
    pub fn has_attempt(&self, run: &str, attempt: u32) -> bool {
        self.entries.iter().any(|entry| entry.name == run && entry.attempt == attempt && entry.all_shards)
    }

    /// Whether any job of this attempt was ingested at `step` or later.
    pub fn has_part_since(&self, run: &str, attempt: u32, step: u32) -> bool {
        self.entries.iter().any(|entry| entry.step >= step && entry.name == run && entry.attempt == attempt)
    }

    /// Whether the branch, or this variant on it, had a failure that no test's outcome shows, and no full run since.
    pub fn has_hidden_failure(&self, branch: &str, variant: Option<&str>) -> bool {
        [None, variant]
            .iter()
            .any(|variant| self.hidden_failures.contains_key(&BranchVariant::new(branch, *variant)))
    }

    /// If other jobs of the same attempt are in the log already, gives the time at which it began.
    ///
    /// The attempt then stays a full run only if these jobs are full too.
    pub(crate) fn join_late_jobs(&mut self, late: &Run) -> Option<Timestamp> {
        let is_same = |entry: &&mut Entry| {
            entry.name == late.name && entry.attempt == late.attempt && entry.commit == late.commit
        };
        let first = self.entries.iter_mut().find(is_same)?;
        first.full &= late.is_full();
        Timestamp::from_second(first.time).ok()
    }

    /// The steps of the earlier attempts of this run that tested the same commit.
    pub(crate) fn earlier_attempts(&self, run: &Run) -> Vec<u32> {
        if run.attempt <= 1 {
            return Vec::new();
        }
        let is_earlier = |entry: &&Entry| {
            entry.name == run.name && entry.commit == run.commit && entry.attempt < run.attempt
        };
        self.entries.iter().filter(is_earlier).map(|entry| entry.step).collect()
    }

    /// Logs a run in which `new_failures` tests began to fail, and says what may be learned from it.
    pub(crate) fn add(&mut self, run: &Run, step: u32, new_failures: usize) -> RunKind {
        let time = run.time.as_second();
        let is_filtered = run.after_review && self.was_selecting_at(time);
        let kind = match self.outages.update(run, step, new_failures) {
            Some(outage) => RunKind::Outage(outage),
            None if run.extent == Extent::Full && !is_filtered => RunKind::FairSample,
            None => RunKind::Biased,
        };
        if let RunKind::Outage(Outage { earlier_steps }) = &kind {
            for entry in self.entries.iter_mut().filter(|entry| earlier_steps.contains(&entry.step)) {
                entry.full = false;
            }
        }
        if run.is_selective() {
            self.last_selective = self.last_selective.max(Some(time));
        }
        self.update_hidden_failures(run, &kind);

        let entry = Entry {
            name: run.name.clone(),
            attempt: run.attempt,
            commit: run.commit.clone(),
            step,
            time,
            full: run.is_full() && !kind.is_outage(),
            all_shards: run.all_shards,
            tests: run.executed().count() as u32,
        };
        self.entries.insert(self.entries.partition_point(|entry| entry.time <= time), entry);
        if self.entries.len() > Self::RUNS_KEPT {
            self.entries.pop_front();
        }
        kind
    }

    fn update_hidden_failures(&mut self, run: &Run, kind: &RunKind) {
        let time = run.time.as_second();
        let variants = run.variant_runs.iter().map(|own| (Some(&*own.variant), own.hidden_failure, own.full));
        for (variant, has_hidden_failure, is_full) in
            variants.chain([(None, run.hidden_failure, run.is_full())])
        {
            let key = BranchVariant::new(&run.branch, variant);
            let failed_at = self.hidden_failures.get(&key).copied();
            if has_hidden_failure {
                self.hidden_failures.insert(key, time.max(failed_at.unwrap_or(time)));
            } else if is_full && !kind.is_outage() && failed_at.is_some_and(|failed_at| failed_at <= time) {
                self.hidden_failures.remove(&key);
            }
        }
    }
}
