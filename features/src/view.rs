//! The past as one change sees it: where each test stands, and its feature row.

use std::collections::BTreeSet;

use jiff::Timestamp;
use shortlist_datasets::{Change, Run, TestResult, paths};

use crate::edits::Edits;
use crate::history::{BranchHistory, DAY, PathHistory, Tally, TestHistory};
use crate::names::Closeness;
use crate::{Feature, Row, State, TestId, change};

/// A test is live if it ran in this many of the latest runs.
const LIVE_RUNS: u32 = 50;
const UNREACHABLE: f32 = 1_000.0;
/// Stands for the time since something that never happened.
const NEVER: f32 = 1e9;

/// All that is known of a run before its tests start.
#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    pub time: Timestamp,
    pub branch: &'a str,
    pub change: &'a Change,
    pub has_graph: bool,
}

impl<'a> From<&'a Run> for Occasion<'a> {
    fn from(run: &'a Run) -> Self {
        Self { time: run.time, branch: &run.branch, change: &run.change, has_graph: run.has_graph }
    }
}

/// All that is known of a test before it runs.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'a> {
    pub name: &'a str,
    pub file: Option<&'a str>,
    pub distance: Option<u32>,
}

impl<'a> From<&'a TestResult> for Candidate<'a> {
    fn from(result: &'a TestResult) -> Self {
        Self { name: &result.test, file: result.file.as_deref(), distance: result.distance }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    New,
    Failing,
    Edited,
    /// No rule decides for it, so its score does.
    Open(TestId),
}

pub struct View<'a> {
    state: &'a State,
    time: i64,
    branch: Option<&'a BranchHistory>,
    edits: Edits<'a>,
    knows_distances: bool,
    /// The features that every test shares.
    common: Row,
    usual_seconds: Option<f32>,
    /// The features that are worked out for all tests at once.
    columns: Vec<(Feature, Vec<f32>)>,
}

impl<'a> View<'a> {
    pub fn new(state: &'a State, occasion: Occasion<'a>) -> Self {
        let is_live = |test: &TestHistory| state.runs - test.last_seen.step <= LIVE_RUNS;
        let live: Vec<usize> = (0..state.tests.len()).filter(|index| is_live(&state.tests[*index])).collect();
        let durations: Vec<f32> = live.iter().filter_map(|index| state.tests[*index].seconds).collect();
        let scorable = (1..=Change::MAX_SCORED_FILES).contains(&occasion.change.files().len());
        let mut view = Self {
            state,
            time: occasion.time.as_second(),
            branch: state.branches.get(occasion.branch),
            edits: Edits::new(occasion.change),
            knows_distances: state.has_graph() && occasion.has_graph && scorable,
            common: Row::UNKNOWN,
            usual_seconds: (!durations.is_empty())
                .then(|| durations.iter().sum::<f32>() / durations.len() as f32),
            columns: Vec::new(),
        };
        view.describe_project(&live);
        view.describe_peers(&live);
        if scorable {
            change::describe(&mut view.common, occasion.change, view.time, state);
            view.describe_pairs(&occasion.change.paths(), &live);
        }
        view
    }

    pub fn standing(&self, candidate: Candidate<'_>) -> Standing {
        let Some(id) = self.state.id(candidate.name) else { return Standing::New };
        let file = candidate.file.or(self.state.tests[id.index()].file.as_deref());
        if self.state.fails_on(id, self.branch) {
            Standing::Failing
        } else if candidate.distance == Some(0) || self.edits.touch(candidate.name, file) {
            Standing::Edited
        } else {
            Standing::Open(id)
        }
    }

    /// The test's usual duration, else that of an average test, else nothing if none is known.
    pub fn expected_seconds(&self, test: &str) -> Option<f32> {
        self.state.tests.get(test).and_then(|test| test.seconds).or(self.usual_seconds)
    }

    pub fn row(&self, id: TestId, distance: Option<u32>) -> Row {
        use Feature::*;
        let (state, test) = (self.state, &self.state.tests[id.index()]);
        let mut row = self.common;
        let per_execution = |count: u32| count as f32 / (test.executions as f32 + 5.0);
        let runs_since = |step: u32| (state.runs - step) as f32;
        let days_since = |time: i64| (self.time - time).max(0) as f32 / DAY as f32;
        row[FailureRate] = per_execution(test.failures);
        row[NewFailureRate] = per_execution(test.new_failures);
        row[FlakyRate] = per_execution(test.flakes);
        row[EditRate] = per_execution(test.edits);
        [row[Rate2Runs], row[Rate10Runs], row[Rate50Runs], row[Rate250Runs]] = test.decayed_rates;
        [row[Rate7Days], row[Rate14Days], row[Rate28Days], row[Rate56Days]] = test.window_rates(self.time);
        row[RunsSinceFailure] = test.last_failure.map_or(NEVER, |at| runs_since(at.step));
        row[DaysSinceFailure] = test.last_failure.map_or(NEVER, |at| days_since(at.time));
        row[BreaksSinceBlame] = test.blame.as_of.map_or(NEVER, |as_of| (state.broken_runs - as_of) as f32);
        row[RunsSinceEdit] = test.last_edit.map_or(NEVER, runs_since);
        row[RunsAbsent] = runs_since(test.last_seen.step);
        row[Executions] = test.executions as f32;
        row[AgeDays] = days_since(test.first_seen.time);
        row[RelativeAge] = runs_since(test.first_seen.step) / state.runs as f32;
        row[Seconds] = test.seconds.unwrap_or(f32::NAN);
        let failed_here = self.branch.and_then(|branch| branch.failed_at.get(&id));
        row[FailedOnBranch] = failed_here.map_or(0.0, |step| 1.0 / runs_since(*step));
        if self.knows_distances {
            row[Distance] = distance.map_or(UNREACHABLE, |hops| UNREACHABLE.min(hops as f32));
        }
        for (feature, column) in &self.columns {
            row[*feature] = column[id.index()];
        }
        row
    }

    fn describe_project(&mut self, live: &[usize]) {
        let (state, row) = (self.state, &mut self.common);
        row[Feature::LiveTests] = live.len() as f32;
        row[Feature::BrokenRate] = state.broken_rate;
        row[Feature::RecentBrokenRate] = state.recent_broken_rate;
        row[Feature::HoursIdle] =
            state.latest_time.map_or(f32::NAN, |latest| (self.time - latest).max(0) as f32 / 3_600.0);
        row[Feature::BranchRuns] = self.branch.map_or(0.0, |branch| branch.runs as f32);
        if let Some(branch) = self.branch {
            row[Feature::BranchBrokenRate] = branch.broken_rate;
            row[Feature::BranchIdleRuns] = (state.runs - branch.last_run.step) as f32;
        }
    }

    /// How each test compares with the live ones, and how it relates to those that fail now.
    fn describe_peers(&mut self, live: &[usize]) {
        let (state, names) = (self.state, self.state.names());
        let each =
            |value: &dyn Fn(&TestHistory) -> f32| state.tests.values().map(value).collect::<Vec<f32>>();
        self.columns.push((Feature::RateRank, ranks(&each(&|test| test.decayed_rates[3]), live)));
        if self.usual_seconds.is_some() {
            self.columns
                .push((Feature::SecondsRank, ranks(&each(&|test| test.seconds.unwrap_or(0.0)), live)));
        }
        let [recent, lasting] =
            [0, 1].map(|span| shares(each(&|test| test.blame.at(state.broken_runs)[span])));
        let mut folders = vec![(0.0, 0.0); names.folder_count()];
        for test in live {
            let (blame, tests) = &mut folders[names.folder_of(*test)];
            *blame += lasting[*test];
            *tests += 1.0;
        }
        let folder_blame = (0..lasting.len()).map(|test| folders[names.folder_of(test)]);
        let folder_blame =
            folder_blame.map(|(blame, tests): (f32, f32)| blame / tests.max(1.0) * live.len() as f32);
        self.columns.push((Feature::FolderBlame, folder_blame.collect()));
        self.columns.push((Feature::BlameRank, ranks(&lasting, live)));
        self.columns.extend([(Feature::RecentBlame, recent), (Feature::LastingBlame, lasting)]);

        let failing: Vec<usize> =
            live.iter().copied().filter(|test| state.fails_on(TestId(*test as u32), self.branch)).collect();
        self.common[Feature::FailingShare] = failing.len() as f32 / live.len() as f32;
        self.columns.push((Feature::FailedWithFailing, self.failed_with(&failing)));
        self.columns
            .push((Feature::NearFailing, names.similarity_to_tests(&failing[..failing.len().min(20)])));
    }

    fn describe_pairs(&mut self, changed: &[&str], live: &[usize]) {
        use Feature::*;
        let (state, names) = (self.state, self.state.names());
        let Closeness { path_similarity, name_similarity, shared_words, folders } = names.closeness(changed);
        let of_folder = || (0..state.tests.len()).map(|test| folders[names.folder_of(test)]);
        let changed_folders: BTreeSet<&str> = changed.iter().map(|path| paths::folder(path)).collect();
        let file_histories: Vec<&PathHistory> =
            changed.iter().filter_map(|path| state.files.get(*path)).collect();
        let folder_histories: Vec<&PathHistory> =
            changed_folders.iter().filter_map(|path| state.folders.get(*path)).collect();
        let together = |histories: &[&'a PathHistory], tally: fn(&PathHistory) -> &Tally| {
            self.highest(histories.iter().map(|history| (tally(history), history.per_change(1.0))))
        };
        let failed_with_folder = together(&folder_histories, |history| &history.failed_tests);
        let is_edited = |test: &usize| {
            state
                .tests
                .get_index(*test)
                .is_some_and(|(name, test)| self.edits.touch(name, test.file.as_deref()))
        };
        let edited: Vec<usize> =
            live.iter().copied().filter(|test| state.tests[*test].failures > 0).filter(is_edited).collect();
        let columns = [
            (PathDistance, of_folder().map(|folder| folder.distance as f32).collect()),
            (CommonFolders, of_folder().map(|folder| folder.leading as f32).collect()),
            (CommonPackages, of_folder().map(|folder| folder.trailing as f32).collect()),
            (SharedTokens, shared_words),
            (PathSimilarityRank, ranks(&path_similarity, live)),
            (PathSimilarity, path_similarity),
            (NameSimilarityRank, ranks(&name_similarity, live)),
            (NameSimilarity, name_similarity),
            (FailedWithFile, together(&file_histories, |history| &history.failed_tests)),
            (FailedWithFolderRank, ranks(&failed_with_folder, live)),
            (FailedWithFolder, failed_with_folder),
            (EditedWithFile, together(&file_histories, |history| &history.edited_tests)),
            (EditedWithFolder, together(&folder_histories, |history| &history.edited_tests)),
            (FailedWithEdited, self.failed_with(&edited)),
        ];
        self.columns.extend(columns);
    }

    /// For each test, the highest share of one of these tests' failures in which it broke too.
    fn failed_with(&self, tests: &[usize]) -> Vec<f32> {
        let histories = tests.iter().map(|test| &self.state.tests[*test]);
        self.highest(histories.map(|test| (&test.failed_with, 1.0 / (test.failures as f32 + 2.0))))
    }

    fn highest<'t>(&self, scaled_tallies: impl Iterator<Item = (&'t Tally, f32)>) -> Vec<f32> {
        let mut highest = vec![0.0_f32; self.state.tests.len()];
        for (tally, scale) in scaled_tallies {
            for (test, weight) in tally {
                highest[test.index()] = highest[test.index()].max(weight * scale);
            }
        }
        highest
    }
}

fn shares(mut values: Vec<f32>) -> Vec<f32> {
    let total = values.iter().sum::<f32>() + 1.0;
    values.iter_mut().for_each(|value| *value /= total);
    values
}

/// Each value's place among the live tests' values, from 0 to 1. Equal values share their middle place.
fn ranks(values: &[f32], live: &[usize]) -> Vec<f32> {
    let mut positive: Vec<f32> = live.iter().map(|test| values[*test]).filter(|value| *value > 0.0).collect();
    positive.sort_unstable_by(f32::total_cmp);
    let zeros = live.len() - positive.len();
    let twice_the_place = |value: f32| match value > 0.0 {
        true => {
            2 * zeros + positive.partition_point(|v| *v < value) + positive.partition_point(|v| *v <= value)
        }
        false => zeros,
    };
    values.iter().map(|value| (twice_the_place(*value) + 1) as f32 / (2 * live.len() + 2) as f32).collect()
}
