//! What kind of run each one was: the facts behind the run-everything rules and the choice of
//! runs to learn from.

pub mod green_commits;
pub mod jobs;
pub mod runner_stats;

use std::collections::{BTreeMap, VecDeque};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use shortlist_core::Run;

const HOUR: i64 = 3_600;
/// A mass failure fails at least this many tests, and half of those that ran.
const MIN_MASS_FAILURE: usize = 5;
/// Mass failures this close together may share a cause.
const OUTAGE_SPAN: i64 = 12 * HOUR;
/// For this long after a selective run, merged code may hold changes that selection has filtered.
const FILTER_SPAN: i64 = 30 * 24 * HOUR;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    name: String,
    attempt: u32,
    commit: Option<String>,
    step: u32,
    time: i64,
    full: bool,
    all_shards: bool,
    tests: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct MassFailure {
    /// It and the related ones just before it, until an unrelated one shows them to be an outage.
    suspects: Vec<u32>,
    time: i64,
    branch: String,
    paths: Vec<String>,
    is_outage: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunLog {
    /// Oldest first.
    entries: VecDeque<Entry>,
    last_selective: Option<i64>,
    /// When each branch, and each [variant on it](place), last had a failure that no test's outcome shows.
    hidden_failures: BTreeMap<String, i64>,
    mass_failure: Option<MassFailure>,
}

pub struct FullRunAge {
    pub elapsed: SignedDuration,
    pub runs_since: usize,
    pub step: u32,
    /// How many tests ran in it.
    pub tests: usize,
}

/// How to take a run.
#[derive(Default)]
pub(crate) struct RunClassification {
    pub outage: bool,
    /// The steps of earlier runs that this one shows to have been the start of the outage.
    pub outage_began: Vec<u32>,
    /// The steps of earlier attempts on the same code.
    pub earlier_attempts: Vec<u32>,
    /// It is a fair sample of the failures that selection is up against.
    pub calibrates: bool,
}

impl RunLog {
    pub const RUNS_KEPT: usize = 20_000;
    /// How far ahead of ours another machine's clock may be.
    pub const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(10);

    pub fn newest_run(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.entries.back()?.time).ok()
    }

    pub fn oldest_run(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.entries.front()?.time).ok()
    }

    /// Of `all` that were entered since `start`. Those that it has let go of are taken to have come evenly.
    pub(crate) fn runs_before(&self, time: Timestamp, all: u32, start: i64) -> u32 {
        let (time, let_go) = (time.as_second(), all.saturating_sub(self.entries.len() as u32));
        let span = self.entries.front().map_or(1, |oldest| (oldest.time - start).max(1));
        let share = ((time - start) as f64 / span as f64).clamp(0.0, 1.0);
        (share * f64::from(let_go)) as u32 + self.entries.partition_point(|entry| entry.time < time) as u32
    }

    /// The latest full run up to `now`.
    pub fn last_full_run(&self, now: Timestamp) -> Option<FullRunAge> {
        let horizon = now.as_second() + Self::CLOCK_SKEW.as_secs();
        let past = self.entries.iter().rev().skip_while(|entry| entry.time > horizon);
        let (runs_since, entry) = past.enumerate().find(|(_, entry)| entry.full)?;
        let elapsed = SignedDuration::from_secs((now.as_second() - entry.time).max(0));
        Some(FullRunAge { elapsed, runs_since, step: entry.step, tests: entry.tests as usize })
    }

    /// Whether selection has kept tests from running lately.
    pub fn is_selecting(&self) -> bool {
        self.last_selective
            .zip(self.entries.back())
            .is_some_and(|(last, newest)| newest.time - last < FILTER_SPAN)
    }

    pub fn has_attempt(&self, run: &str, attempt: u32) -> bool {
        self.entries.iter().any(|entry| entry.name == run && entry.attempt == attempt && entry.all_shards)
    }

    /// Whether any part of this attempt was entered at `step` or later.
    pub fn has_part_since(&self, run: &str, attempt: u32, step: u32) -> bool {
        self.entries.iter().any(|entry| entry.step >= step && entry.name == run && entry.attempt == attempt)
    }

    pub fn has_hidden_failure(&self, branch: &str, variant: Option<&str>) -> bool {
        [None, variant].iter().any(|variant| self.hidden_failures.contains_key(&place(branch, *variant)))
    }

    /// The time of this run, if other jobs of it were entered without these. It is full only if these are too.
    pub(crate) fn rejoin(&mut self, rest: &Run) -> Option<Timestamp> {
        let is_same = |entry: &&mut Entry| {
            entry.name == rest.name && entry.attempt == rest.attempt && entry.commit == rest.commit
        };
        let first = self.entries.iter_mut().find(is_same)?;
        first.full &= rest.full;
        Timestamp::from_second(first.time).ok()
    }

    /// The steps of the mass failures that a later run may yet show to be an outage.
    pub(crate) fn suspects(&self) -> &[u32] {
        self.mass_failure.as_ref().map_or(&[], |failure| &failure.suspects)
    }

    pub(crate) fn enter(&mut self, run: &Run, step: u32, new_failures: usize) -> RunClassification {
        let time = run.time.as_second();
        let mut class = self.watch_for_outage(run, step, new_failures);
        let full = run.full && !class.outage;
        let filtered = run.after_review && self.last_selective.is_some_and(|last| time - last < FILTER_SPAN);
        class.calibrates = full && !filtered && !run.full_because_risky;
        if run.attempt > 1 {
            let same_code = |entry: &&Entry| {
                entry.name == run.name && entry.commit == run.commit && entry.attempt < run.attempt
            };
            class.earlier_attempts = self.entries.iter().filter(same_code).map(|entry| entry.step).collect();
        }
        if !class.outage_began.is_empty() {
            let began = self.entries.iter_mut().filter(|entry| class.outage_began.contains(&entry.step));
            began.for_each(|entry| entry.full = false);
        }
        if run.selective {
            self.last_selective = self.last_selective.max(Some(time));
        }
        let variant_runs = run
            .variant_runs
            .iter()
            .map(|leg| (Some(&*leg.variant), leg.hidden_failure, leg.full && !class.outage));
        for (variant, failed, full) in variant_runs.chain([(None, run.hidden_failure, full)]) {
            let place = place(&run.branch, variant);
            if failed {
                let latest = self.hidden_failures.entry(place).or_insert(time);
                *latest = time.max(*latest);
            } else if full && self.hidden_failures.get(&place).is_some_and(|failed_at| *failed_at <= time) {
                self.hidden_failures.remove(&place);
            }
        }
        let Run { name, attempt, commit, all_shards, .. } = run;
        let entry = Entry {
            name: name.clone(),
            attempt: *attempt,
            commit: commit.clone(),
            step,
            time,
            full,
            all_shards: *all_shards,
            tests: run.executed().count() as u32,
        };
        self.entries.insert(self.entries.partition_point(|entry| entry.time <= time), entry);
        if self.entries.len() > Self::RUNS_KEPT {
            self.entries.pop_front();
        }
        class
    }

    /// One mass failure may be its change's fault. A second, of an unrelated change, makes both an outage.
    fn watch_for_outage(&mut self, run: &Run, step: u32, new_failures: usize) -> RunClassification {
        let (time, executed) = (run.time.as_second(), run.executed().count());
        self.mass_failure.take_if(|earlier| (time - earlier.time).abs() > OUTAGE_SPAN);
        // Known failures can fill a small subset, so only new ones start a suspicion.
        let failed = match self.mass_failure {
            Some(_) => run.executed().filter(|result| result.failed()).count(),
            None => new_failures,
        };
        if failed < MIN_MASS_FAILURE || 2 * failed < executed {
            if executed >= 2 * MIN_MASS_FAILURE {
                self.mass_failure = None;
            }
            return RunClassification::default();
        }
        let (earlier, paths) = (self.mass_failure.take(), run.change.paths());
        let unrelated = |earlier: &MassFailure| {
            let both_known = !paths.is_empty() && !earlier.paths.is_empty();
            both_known
                && earlier.branch != run.branch
                && earlier.paths.iter().all(|path| paths.binary_search(&path.as_str()).is_err())
        };
        let outage = earlier.as_ref().is_some_and(|earlier| earlier.is_outage || unrelated(earlier));
        let mut suspects = earlier.map(|earlier| earlier.suspects).unwrap_or_default();
        let outage_began = if outage { std::mem::take(&mut suspects) } else { Vec::new() };
        suspects.extend((!outage && !paths.is_empty()).then_some(step));
        let paths = paths.into_iter().map(str::to_owned).collect();
        self.mass_failure =
            Some(MassFailure { suspects, time, branch: run.branch.clone(), paths, is_outage: outage });
        RunClassification { outage, outage_began, ..RunClassification::default() }
    }
}

/// No branch has a line break in its name.
fn place(branch: &str, variant: Option<&str>) -> String {
    variant.map_or_else(|| branch.to_owned(), |variant| format!("{branch}\n{variant}"))
}
