//! Computes each test's status and feature row for one change.

pub mod change;
pub mod columns;
pub mod pairs;
pub mod peers;

use columns::Column;
use jiff::Timestamp;
use shortlist_codec::Result;
use shortlist_core::{Change, ComputedSignals, Reach, Run, SkippedTest, TestIdentity, TestResult};

use crate::edited::Edits;
use crate::own_tests::OwnTests;
use crate::row::{Feature, NEVER, Row, UNREACHABLE};
use crate::state::State;
use crate::state::change_history::ChangeHistory;
use crate::state::days::DAY;
use crate::state::test_id::TestId;

/// Fewer tests than this are described sooner than another thread wakes.
const MIN_PARALLEL_TESTS: usize = 2_000;
/// A test's rates count this many extra uneventful runs, so that a few results prove little.
const PRIOR_EXECUTIONS: f32 = 5.0;
/// The seconds in an hour.
const HOUR: f32 = 3_600.0;

/// All that is known of a run before its tests start.
#[derive(Clone, Copy)]
pub struct ChangeContext<'a> {
    /// When the run takes place.
    pub time: Timestamp,
    /// The branch that is tested.
    pub branch: &'a str,
    /// The files that differ from the base.
    pub change: &'a Change,
    /// Whether the user's test list gives dependency distances.
    pub has_user_distances: bool,
    /// Which of the dependency graph and coverage were consulted for this run.
    pub signals: ComputedSignals,
}

impl<'a> From<&'a Run> for ChangeContext<'a> {
    fn from(run: &'a Run) -> Self {
        Self {
            time: run.time,
            branch: &run.branch,
            change: &run.change,
            has_user_distances: run.has_user_distances,
            signals: run.signals,
        }
    }
}

/// All that is known of a test before it runs.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'a> {
    /// The name that the test is stored under.
    pub name: &'a str,
    /// The file that its runner or the test list gave.
    pub file: Option<&'a str>,
    /// The dependency hops from the change to the test. Zero means that the change edits it.
    pub distance: Option<u32>,
    /// What the graph or coverage says of the test, beyond its distance.
    pub reach: Option<Reach>,
}

impl<'a> Candidate<'a> {
    /// The view that answers questions about the test's name and file.
    pub fn identity(self) -> TestIdentity<'a> {
        TestIdentity::new(self.name, None, self.file)
    }
}

impl<'a> From<&'a TestResult> for Candidate<'a> {
    fn from(result: &'a TestResult) -> Self {
        Self {
            name: &result.test,
            file: result.file.as_deref(),
            distance: result.distance,
            reach: result.reach,
        }
    }
}

impl<'a> From<&'a SkippedTest> for Candidate<'a> {
    fn from(skipped: &'a SkippedTest) -> Self {
        Self { name: &skipped.test, file: None, distance: skipped.distance, reach: skipped.reach }
    }
}

/// Whether a test must run whatever its score, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestStatus {
    /// The state has no result of it.
    New,
    /// It has a failure that no pass has cleared.
    Failing,
    /// The change edits it, or may do so.
    Edited,
    /// It is named after a changed file, as `CookieTest` is after `Cookie.java`. It is scored and learned from,
    /// but no cutoff or budget skips it. The `affected` policy may.
    OwnTest(TestId),
    /// No rule decides for it, so its score does.
    Scorable(TestId),
}

impl TestStatus {
    /// The test's id, if it gets a feature row and a score.
    pub fn scored_id(self) -> Option<TestId> {
        match self {
            Self::OwnTest(id) | Self::Scorable(id) => Some(id),
            Self::New | Self::Failing | Self::Edited => None,
        }
    }
}

/// Gives the feature row of any known test, for one change.
pub struct FeatureExtractor<'a> {
    state: &'a State,
    time: i64,
    past: ChangeHistory<'a>,
    edits: Edits<'a>,
    own_tests: OwnTests<'a>,
    knows_distances: bool,
    knows_coverage: bool,
    /// The features that every test shares.
    common: Row,
    /// The features that are worked out for all tests at once.
    columns: Vec<Column>,
}

impl<'a> FeatureExtractor<'a> {
    /// Computes all that the tests' rows share. It fails if a part of the state cannot be decoded.
    pub fn new(state: &'a State, change_context: ChangeContext<'a>) -> Result<Self> {
        let (mut extractor, live) = Self::of_change(state, change_context)?;
        let failing: Vec<usize> = live
            .iter()
            .copied()
            .filter(|test| state.fails_on(TestId(*test as u32), extractor.past.branch))
            .collect();
        extractor.common[Feature::FailingShare] = failing.len() as f32 / live.len() as f32;
        let of_peers = || peers::describe(state, &live, &failing);
        let of_pairs = || {
            let change = change_context.change;
            if change.is_scorable() {
                Vec::from(pairs::describe(state, &live, change, &extractor.past))
            } else {
                Vec::new()
            }
        };
        let (peer_columns, pair_columns) = if state.tests.len() < MIN_PARALLEL_TESTS {
            (of_peers(), of_pairs())
        } else {
            rayon::join(of_peers, of_pairs)
        };
        extractor.own_tests = OwnTests::new(state, change_context.change);
        extractor.columns = peer_columns;
        extractor.columns.extend(pair_columns);
        Ok(extractor)
    }

    /// The features of the project, the branch and the change. Those of tests are unknown.
    pub fn change_row(state: &'a State, change_context: ChangeContext<'a>) -> Result<Row> {
        Ok(Self::of_change(state, change_context)?.0.common)
    }

    /// An extractor with no columns or own tests yet, and the indexes of the live tests.
    fn of_change(state: &'a State, change_context: ChangeContext<'a>) -> Result<(Self, Vec<usize>)> {
        let live: Vec<usize> =
            (0..state.tests.len()).filter(|index| state.is_live(&state.tests[*index])).collect();
        let scorable = change_context.change.is_scorable();
        let has_distances = if state.has_user_distances() {
            change_context.has_user_distances
        } else {
            change_context.signals.dependencies
        };
        let mut extractor = Self {
            state,
            time: change_context.time.as_second(),
            past: ChangeHistory::new(state, change_context.branch, change_context.change)?,
            edits: Edits::new(change_context.change),
            own_tests: OwnTests::default(),
            knows_distances: has_distances && scorable,
            knows_coverage: change_context.signals.coverage,
            common: Row::UNKNOWN,
            columns: Vec::new(),
        };
        extractor.describe_project(&live);
        if scorable {
            change::describe(
                &mut extractor.common,
                change_context.change,
                extractor.time,
                state,
                &extractor.past,
            );
        }
        Ok((extractor, live))
    }

    /// Whether the candidate must run. `id` is what [`State::id`] gives for its name.
    pub fn status(&self, id: Option<TestId>, candidate: Candidate<'_>) -> TestStatus {
        let Some(id) = id else { return TestStatus::New };
        let file = candidate.file.or(self.state.tests[id.index()].file.as_deref());
        let test = Candidate { file, ..candidate }.identity();
        if self.state.fails_on(id, self.past.branch) {
            TestStatus::Failing
        } else if candidate.distance == Some(0) || self.edits.may_include(test) {
            TestStatus::Edited
        } else if candidate.reach != Some(Reach::NotCovered) && self.own_tests.include(id, test) {
            TestStatus::OwnTest(id)
        } else {
            TestStatus::Scorable(id)
        }
    }

    /// The features of a test that the state knows.
    pub fn row(&self, id: TestId, Candidate { distance, reach, .. }: Candidate<'_>) -> Row {
        use Feature::*;
        let state = self.state;
        let test = &state.tests[id.index()];
        let mut row = self.common;
        let per_execution = |count: u32| count as f32 / (test.executions as f32 + PRIOR_EXECUTIONS);
        let runs_since = |step: u32| (state.runs - step) as f32;
        let days_since = |time: i64| (self.time - time).max(0) as f32 / DAY as f32;
        row[FailureRate] = per_execution(test.failures);
        row[NewFailureRate] = per_execution(test.new_failures);
        row[FlakyRate] = per_execution(test.flakes);
        row[EditRate] = per_execution(test.edits);
        [row[Rate2Runs], row[Rate10Runs], row[Rate50Runs], row[Rate250Runs]] = test.decayed_rates;
        [row[Rate7Days], row[Rate14Days], row[Rate28Days], row[Rate56Days]] = test.days.rates(self.time);
        row[RunsSinceFailure] = test.last_failure.map_or(NEVER, |at| runs_since(at.step));
        row[DaysSinceFailure] = test.last_failure.map_or(NEVER, |at| days_since(at.time));
        row[BreaksSinceBlame] =
            test.failure_share.as_of.map_or(NEVER, |as_of| (state.broken_runs - as_of) as f32);
        row[RunsSinceEdit] = test.last_edit.map_or(NEVER, runs_since);
        row[RunsSinceExecution] = runs_since(test.last_seen.step) - state.runs_sat_out(id) as f32;
        row[NameWords] = state.names.name_words.words_of(id.index()).len() as f32;
        row[RacyWords] = state.names.racy_words[id.index()];
        row[DaysSinceExecution] = days_since(test.last_seen.time);
        row[LinesWritten] = test.lines_written;
        row[RecentCloseness] = test.closeness;
        row[Executions] = test.executions as f32;
        row[AgeDays] = days_since(test.first_seen.time);
        row[RelativeAge] = runs_since(test.first_seen.step) / state.runs as f32;
        row[Seconds] = test.seconds.unwrap_or(f32::NAN);
        let failed_here = self.past.branch.and_then(|branch| branch.failed_at.get(&id));
        row[FailedOnBranch] = failed_here.map_or(0.0, |step| 1.0 / runs_since(*step));
        if self.knows_distances && (distance.is_some() || reach != Some(Reach::Unknown)) {
            row[Distance] = distance.map_or(UNREACHABLE, |hops| UNREACHABLE.min(hops as f32));
        }
        if self.knows_coverage && matches!(reach, Some(Reach::NotCovered | Reach::Covers)) {
            row[Coverage] = f32::from(reach == Some(Reach::Covers));
        }
        for (feature, column) in &self.columns {
            row[*feature] = column[id.index()];
        }
        row
    }

    fn describe_project(&mut self, live: &[usize]) {
        let state = self.state;
        let row = &mut self.common;
        row[Feature::LiveTests] = live.len() as f32;
        [row[Feature::RecentBrokenRate], row[Feature::BrokenRate], row[Feature::LastingBrokenRate]] =
            state.broken_rates;
        row[Feature::RunsSinceBreak] = state.last_break.map_or(NEVER, |step| (state.runs - step) as f32);
        row[Feature::HoursIdle] =
            state.latest_time.map_or(f32::NAN, |latest| (self.time - latest).max(0) as f32 / HOUR);
        row[Feature::BranchRuns] = self.past.branch.map_or(0.0, |branch| branch.runs as f32);
        if let Some(branch) = self.past.branch {
            row[Feature::BranchBrokenRate] = branch.broken_rate;
            row[Feature::BranchIdleRuns] = (state.runs - branch.last_run.step) as f32;
        }
    }
}
