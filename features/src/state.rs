//! Folds runs, one at a time, into what the features need to know about the past.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use indexmap::IndexMap;
use jiff::Timestamp;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use shortlist_datasets::{Change, Name, Outcome, Run, paths};

use crate::edits::Edits;
use crate::history::{BranchHistory, DAY, Moment, OpenFailure, PathHistory, Tally, TestHistory};
use crate::names::NameIndex;
use crate::{Variant, renames};

pub type Map<K, V> = IndexMap<K, V, FxBuildHasher>;

/// A test is live if it ran in this many of the latest runs.
const LIVE_RUNS: u32 = 50;
/// Beyond this many, files or tests that came together say little about each other.
const MAX_RELATED: usize = 50;

/// A test's place in the state, which never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId(pub(crate) u32);

impl TestId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    pub(crate) tests: Map<Name, TestHistory>,
    pub(crate) files: Map<String, PathHistory>,
    pub(crate) folders: Map<String, PathHistory>,
    pub(crate) extensions: Map<String, PathHistory>,
    pub(crate) branches: Map<String, BranchHistory>,
    pub(crate) runs: u32,
    pub(crate) selective_runs: u32,
    pub(crate) broken_runs: u32,
    /// The share of runs that broke: of the last few, of some dozens, and of some hundreds.
    pub(crate) broken_rates: [f32; 3],
    pub(crate) last_break: Option<u32>,
    pub(crate) latest_time: Option<i64>,
    pub(crate) has_graph: bool,
    /// Failed tests as they stood before the runs that may yet turn out to be an outage.
    pub(crate) before_suspects: BTreeMap<TestId, TestHistory>,
    pub(crate) variants: BTreeMap<String, Variant>,
    #[serde(skip)]
    pub(crate) names: OnceLock<NameIndex>,
}

impl State {
    /// How many runs were folded in.
    pub fn runs(&self) -> u32 {
        self.runs
    }

    pub fn broken_runs(&self) -> u32 {
        self.broken_runs
    }

    /// Whether any run so far had a dependency distance that the user listed.
    pub fn has_graph(&self) -> bool {
        self.has_graph
    }

    /// Each test's usual duration, else that of an average live test. None while no duration is known.
    pub fn expected_seconds(&self) -> Option<impl Fn(Option<TestId>) -> f32> {
        let mean = |live_only: bool| {
            let tests = self.tests.values().filter(|test| !live_only || self.is_live(test));
            let (sum, count) = tests
                .filter_map(|test| test.seconds)
                .fold((0.0, 0.0), |(sum, count), seconds| (sum + seconds, count + 1.0));
            (count > 0.0).then(|| sum / count)
        };
        let usual: f32 = mean(true).or_else(|| mean(false))?;
        Some(move |id: Option<TestId>| id.and_then(|id| self.tests[id.index()].seconds).unwrap_or(usual))
    }

    pub(crate) fn is_live(&self, test: &TestHistory) -> bool {
        self.runs - test.last_seen.step <= LIVE_RUNS
    }

    pub fn variant(&self, name: &str) -> Option<&Variant> {
        self.variants.get(name)
    }

    pub fn variants_in_use(&self, now: Timestamp) -> impl Iterator<Item = &str> {
        self.variants
            .iter()
            .filter(move |(_, variant)| variant.is_awaited(now.as_second()))
            .map(|(name, _)| name.as_str())
    }

    pub fn id(&self, test: &str) -> Option<TestId> {
        self.tests.get_index_of(test).map(|index| TestId(index as u32))
    }

    /// Every test that ever ran, with its file.
    pub fn tests(&self) -> impl Iterator<Item = (&Name, Option<&Name>)> {
        self.tests.iter().map(|(name, test)| (name, test.file.as_ref()))
    }

    /// The tests that ran at `step` or later, with their files.
    pub fn seen_since(&self, step: u32) -> impl Iterator<Item = (&Name, Option<&Name>)> {
        let seen = self.tests.iter().filter(move |(_, test)| test.last_seen.step >= step);
        seen.map(|(name, test)| (name, test.file.as_ref()))
    }

    /// Whether the test's latest result on this branch, or its latest on any, is a failure.
    pub fn is_failing(&self, test: &str, branch: &str) -> bool {
        self.id(test).is_some_and(|id| self.fails_on(id, self.branches.get(branch)))
    }

    /// How many runs selection has kept the test out of, since it last ran.
    pub fn runs_sat_out(&self, id: TestId) -> u32 {
        self.selective_runs - self.tests[id.index()].selective_runs_seen
    }

    pub(crate) fn fails_on(&self, id: TestId, branch: Option<&BranchHistory>) -> bool {
        self.tests[id.index()].open_failure.is_some()
            || branch.is_some_and(|branch| branch.open_failures.contains_key(&id))
    }

    pub(crate) fn names(&self) -> &NameIndex {
        self.names.get_or_init(|| NameIndex::new(self.tests()))
    }

    pub fn fold(&mut self, run: &Run) {
        let now = self.moment_of(run);
        let ids = self.register(run, now);
        let edits = Edits::new(&run.change);
        self.fold_legs(run, &edits, false);
        let branch = self.branches.get(&run.branch);
        let failed: Vec<TestId> =
            ids.iter().zip(run.executed()).filter(|(_, r)| r.failed()).map(|(id, _)| *id).collect();
        let broken: Vec<TestId> = failed.iter().copied().filter(|id| !self.fails_on(*id, branch)).collect();
        let mut edited = Vec::new();
        let lines_added = lines_added_by_stem(&run.change);
        for (&id, result) in ids.iter().zip(run.executed()) {
            let test = &mut self.tests[id.index()];
            test.count(result, now);
            // It failed, then passed on the same code.
            test.flakes += u32::from(
                !result.failed() && test.open_failure.as_ref().is_some_and(|open| open.retried_by(run)),
            );
            if edits.touch(&result.test, test.file.as_deref()) {
                test.last_edit = Some(now.step);
                test.edits += 1;
                let class = result.test.rsplit('.').next().unwrap_or_default();
                test.lines_written +=
                    lines_added.get(test.file.as_deref().map_or(class, paths::stem)).unwrap_or(&0.0);
                edited.push(id);
            }
        }
        self.count_failures(&failed, &broken);
        self.count_change(run, now, &broken, &edited);
        self.count_branch(run, now, &failed, !broken.is_empty());
        self.has_graph |= run.has_graph && run.executed().any(|result| result.distance.is_some());
        self.close(run, &ids, &edits, now);
    }

    /// Call before folding a run that may be the start of an outage.
    pub fn suspect(&mut self, run: &Run) {
        for id in Vec::from_iter(
            run.executed().filter(|result| result.failed()).filter_map(|result| self.id(&result.test)),
        ) {
            self.before_suspects.entry(id).or_insert_with(|| self.tests[id.index()].clone());
        }
    }

    /// The suspect runs were no outage, so their failures stay counted.
    pub fn acquit(&mut self) {
        self.before_suspects.clear();
    }

    /// An outage says nothing about tests or changes, nor did its first runs. But its tests must run again.
    pub fn fold_outage(&mut self, run: &Run) {
        for (id, earlier) in std::mem::take(&mut self.before_suspects) {
            self.tests[id.index()].restore_counts(earlier);
        }
        let now = self.moment_of(run);
        let ids = self.register(run, now);
        let edits = Edits::new(&run.change);
        self.fold_legs(run, &edits, true);
        self.close(run, &ids, &edits, now);
    }

    fn fold_legs(&mut self, run: &Run, edits: &Edits<'_>, is_outage: bool) {
        for leg in &run.legs {
            let executed = leg.results.iter().filter(|result| result.outcome != Outcome::Skipped);
            let results = executed.filter_map(|result| {
                let id = TestId(self.tests.get_index_of(&result.test)? as u32);
                Some((id, result, edits.touch(&result.test, result.file.as_deref())))
            });
            self.variants.entry(leg.variant.clone()).or_default().fold(run, leg, is_outage, results);
        }
    }

    fn moment_of(&self, run: &Run) -> Moment {
        Moment { step: self.runs, time: run.time.as_second() }
    }

    /// The ids of the tests that ran, in the order of their results.
    fn register(&mut self, run: &Run, now: Moment) -> Vec<TestId> {
        let (known, predecessors) = (self.tests.len(), renames::predecessors(self, run));
        let mut moved = false;
        self.selective_runs += u32::from(run.selective);
        let mut ids = Vec::new();
        for result in run.executed() {
            let entry = self.tests.entry(result.test.clone());
            ids.push(TestId(entry.index() as u32));
            let is_known = entry.index() < known;
            let test = entry.or_insert_with(|| TestHistory::first_seen_at(now));
            test.last_seen = now;
            test.selective_runs_seen = self.selective_runs;
            if result.file.is_some() && result.file != test.file {
                moved |= is_known;
                test.file.clone_from(&result.file);
            }
        }
        renames::inherit(self, run, &predecessors);
        if moved {
            self.names.take();
        } else if let Some(names) = self.names.get_mut().filter(|_| self.tests.len() > known) {
            names.extend(self.tests[known..].iter().map(|(name, test)| (name, test.file.as_ref())));
        }
        ids
    }

    fn count_failures(&mut self, failed: &[TestId], broken: &[TestId]) {
        let broke = f32::from(!broken.is_empty());
        for (rate, step) in
            self.broken_rates.iter_mut().zip([0.3, 0.05, 1.0 / (self.runs + 2).min(300) as f32])
        {
            *rate += step * (broke - *rate);
        }
        if !broken.is_empty() {
            self.broken_runs += 1;
            self.last_break = Some(self.runs);
        }
        for id in broken {
            let test = &mut self.tests[id.index()];
            test.new_failures += 1;
            test.blame.add(1.0 / broken.len() as f32, self.broken_runs);
        }
        if failed.len() <= MAX_RELATED {
            for id in failed {
                add(&mut self.tests[id.index()].failed_with, broken, 1.0);
            }
        }
    }

    fn count_change(&mut self, run: &Run, now: Moment, broken: &[TestId], edited: &[TestId]) {
        let (change, files) = (&run.change, run.change.paths());
        if change.files().len() > Change::MAX_SCORED_FILES {
            return;
        }
        // A run that was cut short has not tested its edits.
        for file in change.files().iter().filter(|_| run.full || run.completed_plan) {
            self.files.entry(file.path.clone()).or_default().latest_edit = file.added.zip(file.deleted);
        }
        let similarities = self.names().path_similarity(&files);
        for (test, similarity) in self.tests.values_mut().zip(similarities) {
            test.closeness = (0.8 * test.closeness + 0.2 * similarity * similarity).max(1e-9);
        }
        let folders: BTreeSet<&str> = files.iter().map(|file| paths::folder(file)).collect();
        let extensions: BTreeSet<&str> = files.iter().map(|file| paths::extension(file)).collect();
        let few_files = files.len() <= MAX_RELATED;
        // Every pair of a huge change and a huge failure would swamp the state.
        let few_pairs = files.len() * broken.len() <= 20 * MAX_RELATED * MAX_RELATED;
        for (histories, touched) in
            [(&mut self.files, Vec::from_iter(files)), (&mut self.folders, Vec::from_iter(folders))]
        {
            for path in touched {
                let history = histories.entry(path.to_owned()).or_default();
                history.count(now.time, !broken.is_empty());
                if few_pairs {
                    add(&mut history.failed_tests, broken, (broken.len() as f32).sqrt().recip());
                }
                if few_files && edited.len() <= MAX_RELATED {
                    add(&mut history.edited_tests, edited, 1.0);
                }
            }
        }
        for extension in extensions {
            self.extensions.entry(extension.to_owned()).or_default().count(now.time, !broken.is_empty());
        }
    }

    fn count_branch(&mut self, run: &Run, now: Moment, failed: &[TestId], broke: bool) {
        let branch = self.branches.entry(run.branch.clone()).or_default();
        branch.runs += 1;
        branch.broken_rate += (f32::from(broke) - branch.broken_rate) / branch.runs.min(5) as f32;
        branch.failed_at.extend(failed.iter().map(|id| (*id, now.step)));
    }

    /// Opens and clears failures, and moves the clock.
    fn close(&mut self, run: &Run, ids: &[TestId], edits: &Edits<'_>, now: Moment) {
        let branch = self.branches.entry(run.branch.clone()).or_default();
        branch.last_run = now;
        let awaited: Vec<&Variant> =
            self.variants.values().filter(|variant| variant.is_awaited(now.time)).collect();
        for (&id, result) in ids.iter().zip(run.executed()) {
            // A pass on one variant does not clear a failure on another.
            let settle = |open: Option<OpenFailure>, is_held: bool| match is_held && !result.failed() {
                true => open,
                false => OpenFailure::after(open, run, result, || {
                    edits.touch(&result.test, result.file.as_deref())
                }),
            };
            let test = &mut self.tests[id.index()];
            test.open_failure =
                settle(test.open_failure.take(), awaited.iter().any(|variant| variant.failed_last(id)));
            let is_held = awaited.iter().any(|variant| variant.failed_on(id, &run.branch));
            if let Some(open) = settle(branch.open_failures.remove(&id), is_held) {
                branch.open_failures.insert(id, open);
            }
        }
        self.variants.retain(|_, variant| !variant.is_forgotten(now.time));
        self.runs += 1;
        self.latest_time = self.latest_time.max(Some(now.time));
        if self.runs.is_multiple_of(1_000) {
            self.branches.retain(|_, branch| {
                !branch.open_failures.is_empty() || now.time - branch.last_run.time < 180 * DAY
            });
        }
    }
}

fn add(tally: &mut Tally, tests: &[TestId], weight: f32) {
    for test in tests {
        *tally.entry(*test).or_default() += weight;
    }
}

fn lines_added_by_stem(change: &Change) -> FxHashMap<&str, f32> {
    let mut lines = FxHashMap::default();
    for file in change.files() {
        *lines.entry(paths::stem(&file.path)).or_default() += file.added.unwrap_or(0) as f32;
    }
    lines
}
