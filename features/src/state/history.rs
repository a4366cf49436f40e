//! What the state remembers about one test, path or branch.

use std::collections::{BTreeMap, VecDeque};

use shortlist_core::{Name, Outcome, Run, TestResult};

use super::days::{DAY, Days, WINDOW_DAYS};
use super::test_id::TestId;

const HALF_LIVES: [f32; 4] = [2.0, 10.0, 50.0, 250.0];

/// A run's place in the history.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    /// The number of runs before it.
    pub step: u32,
    /// Unix seconds.
    pub time: i64,
}

/// A failure that no pass has cleared.
#[derive(Clone, Debug)]
pub struct OpenFailure {
    pub(crate) time: i64,
    pub(crate) run: String,
    pub(crate) attempt: u32,
    pub(crate) cases: Option<u32>,
}

impl OpenFailure {
    /// After this long, missing cases are taken to be gone for good.
    const CASES_AWAITED: i64 = 7 * DAY;

    /// What is open once a run has given this result.
    pub fn after(
        open: Option<Box<Self>>,
        run: &Run,
        result: &TestResult,
        is_edited: impl Fn() -> bool,
    ) -> Option<Box<Self>> {
        match result.failed() {
            true => Some(Self::renewed(open, run, result)),
            false => open.filter(|open| !open.cleared_by(run, result, is_edited)),
        }
    }

    fn renewed(earlier: Option<Box<Self>>, run: &Run, result: &TestResult) -> Box<Self> {
        let time = run.time.as_second();
        match earlier {
            Some(earlier) if earlier.time > time => earlier,
            _ => Box::new(Self { time, run: run.name.clone(), attempt: run.attempt, cases: result.cases }),
        }
    }

    /// A pass does not count if it may have missed the failure: it came from older code, or from
    /// fewer cases, as under a filter or in another leg of a matrix.
    fn cleared_by(&self, run: &Run, pass: &TestResult, is_edited: impl Fn() -> bool) -> bool {
        if run.name == self.run || run.attempt > 1 {
            return self.retried_by(run);
        }
        let age = run.time.as_second() - self.time;
        let is_narrower = pass.cases.zip(self.cases).is_some_and(|(passed, failed)| passed < failed);
        age >= 0 && (!is_narrower || age > Self::CASES_AWAITED || is_edited())
    }

    pub fn retried_by(&self, run: &Run) -> bool {
        run.name == self.run && run.attempt > self.attempt
    }
}

/// A test's usual duration, after one more result.
pub fn smoothed(usual: Option<f32>, latest: Option<f32>) -> Option<f32> {
    usual.zip(latest).map(|(usual, latest)| 0.8 * usual + 0.2 * latest).or(latest).or(usual)
}

/// Weights of tests, for things that few tests share.
pub type Tally = BTreeMap<TestId, f32>;

#[derive(Clone, Debug, Default)]
pub struct TestHistory {
    pub file: Option<Name>,
    pub first_seen: Moment,
    pub last_seen: Moment,
    /// How many selective runs there had been when it last ran.
    pub selective_runs_seen: u32,
    pub last_failure: Option<Moment>,
    pub last_edit: Option<u32>,
    pub open_failure: Option<Box<OpenFailure>>,
    pub executions: u32,
    pub failures: u32,
    pub new_failures: u32,
    pub flakes: u32,
    pub edits: u32,
    /// Lines added to its file, which hint at its size.
    pub lines_written: f32,
    /// How near the latest changes came to it.
    pub closeness: f32,
    pub seconds: Option<f32>,
    /// Failure rates, one for each of [`HALF_LIVES`].
    pub decayed_rates: [f32; 4],
    pub failure_share: FailureShare,
    /// How often each other test failed when this one did.
    pub failed_with: Tally,
    pub days: Days,
}

impl TestHistory {
    pub fn first_seen_at(now: Moment) -> Self {
        Self { first_seen: now, ..Self::default() }
    }

    /// Keeps where the test is, when it last ran and whether it is failing.
    pub fn restore_counts(&mut self, earlier: Self) {
        let (file, open_failure) = (self.file.take(), self.open_failure.take());
        *self = Self {
            file,
            open_failure,
            last_seen: self.last_seen,
            selective_runs_seen: self.selective_runs_seen,
            ..earlier
        };
    }

    /// A move is a risk as a new test is, so the age starts anew and the old results weigh as a few.
    pub fn inherit(&mut self, mut earlier: Self) {
        const WEIGHT: u32 = 20;
        let executions = earlier.executions.max(WEIGHT);
        let Self { executions: all, failures, new_failures, flakes, edits, .. } = &mut earlier;
        for count in [all, failures, new_failures, flakes, edits] {
            *count = count.saturating_mul(WEIGHT).div_ceil(executions);
        }
        self.restore_counts(Self { first_seen: self.first_seen, ..earlier });
    }

    pub fn count(&mut self, result: &TestResult, now: Moment) {
        let failed = result.failed();
        self.executions += 1;
        self.failures += u32::from(failed);
        self.flakes += u32::from(result.outcome == Outcome::Flaky);
        if failed {
            self.last_failure = Some(now);
        }
        for (rate, half_life) in self.decayed_rates.iter_mut().zip(HALF_LIVES) {
            *rate += (1.0 - (-1.0 / half_life).exp2()) * (f32::from(failed) - *rate);
            // Subnormal numbers are slow, and this small a rate means nothing.
            if *rate < 1e-20 {
                *rate = 0.0;
            }
        }
        self.seconds = smoothed(self.seconds, result.seconds);
        self.days.count(now.time, failed);
    }
}

/// A test's share of the broken runs, each of which counts once however many tests it broke.
///
/// Its clock is the number of broken runs, so it reads the same in a calm project and a stormy one.
#[derive(Clone, Copy, Debug, Default)]
pub struct FailureShare {
    pub(crate) shares: [f32; 2],
    pub as_of: Option<u32>,
}

impl FailureShare {
    const HALF_LIVES: [f32; 2] = [5.0, 50.0];

    /// The recent share and the lasting one.
    pub fn at(&self, broken_runs: u32) -> [f32; 2] {
        let Some(as_of) = self.as_of else { return [0.0; 2] };
        [0, 1].map(|k| {
            self.shares[k] * (-((broken_runs - as_of) as f32) / Self::HALF_LIVES[k]).exp2().max(1e-20)
        })
    }

    pub fn add(&mut self, share: f32, broken_runs: u32) {
        *self =
            Self { shares: self.at(broken_runs).map(|earlier| earlier + share), as_of: Some(broken_runs) };
    }
}

/// A file, a folder or a file extension.
#[derive(Clone, Debug, Default)]
pub struct PathHistory {
    pub changes: u32,
    pub broken_runs: u32,
    /// When it last changed, up to [`Self::TIMES_KEPT`] times.
    pub times: VecDeque<i64>,
    /// The line counts of a file's latest edit, by which a run that tests it again is known.
    pub latest_edit: Option<(u32, u32)>,
    pub failed_tests: Tally,
    pub edited_tests: Tally,
}

impl PathHistory {
    const TIMES_KEPT: usize = 50;

    pub fn count(&mut self, time: i64, broke: bool) {
        self.changes += 1;
        self.broken_runs += u32::from(broke);
        self.times.retain(|earlier| time - earlier <= WINDOW_DAYS[3] * DAY);
        if self.times.len() == Self::TIMES_KEPT {
            self.times.pop_front();
        }
        self.times.push_back(time);
    }

    /// A count as a share of this path's changes, shrunk while they are few.
    pub fn per_change(&self, count: f32) -> f32 {
        count / (self.changes as f32 + 3.0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct BranchHistory {
    pub runs: u32,
    pub last_run: Moment,
    pub broken_rate: f32,
    pub open_failures: BTreeMap<TestId, Box<OpenFailure>>,
    /// The step at which each test last failed here.
    pub failed_at: BTreeMap<TestId, u32>,
}
