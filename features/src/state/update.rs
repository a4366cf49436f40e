//! Ingests runs into the state, one at a time.

use std::collections::BTreeSet;
use std::mem::take;

use rustc_hash::FxHashMap;
use shortlist_codec::Result;
use shortlist_core::{Change, Outcome, Run, TestIdentity, paths};

use super::history::{Moment, OpenFailure, Tally, TestHistory};
use super::test_id::TestId;
use super::variants::Variant;
use super::{State, renames};
use crate::required::edited::Edits;
use crate::text::names::NameIndex;

/// Beyond this many, files or tests that came together say little about each other.
const MAX_RELATED: usize = 50;

impl State {
    /// Ingests the next run.
    pub fn update(&mut self, run: &Run) -> Result<()> {
        let now = self.moment_of(run);
        let ids = self.register(run, now)?;
        let edits = Edits::new(&run.change);
        self.fold_legs(run, &edits, false);
        let branch = self.branches.get(&run.branch)?;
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
            let identity = TestIdentity::new(&result.test, None, test.file.as_deref());
            if edits.include(identity) {
                test.last_edit = Some(now.step);
                test.edits += 1;
                test.lines_written += lines_added.get(identity.stem_hint()).unwrap_or(&0.0);
                edited.push(id);
            }
        }
        self.count_failures(&failed, &broken);
        self.count_change(run, now, &broken, &edited)?;
        self.count_branch(run, now, &failed, !broken.is_empty())?;
        self.has_user_distances |=
            run.has_user_distances && run.executed().any(|result| result.distance.is_some());
        self.close(run, &ids, &edits, now)
    }

    /// Call before folding a run that may be the start of an outage.
    pub fn checkpoint(&mut self, run: &Run) {
        for id in Vec::from_iter(
            run.executed().filter(|result| result.failed()).filter_map(|result| self.id(&result.test)),
        ) {
            self.before_suspects.entry(id).or_insert_with(|| self.tests[id.index()].clone());
        }
    }

    /// The suspect runs were no outage, so their failures stay counted.
    pub fn drop_checkpoint(&mut self) {
        self.before_suspects.clear();
    }

    /// An outage says nothing about tests or changes, nor did its first runs. But its tests must run again.
    pub fn update_with_outage(&mut self, run: &Run) -> Result<()> {
        for (id, earlier) in take(&mut self.before_suspects) {
            self.tests[id.index()].restore_counts(earlier);
        }
        let now = self.moment_of(run);
        let ids = self.register(run, now)?;
        let edits = Edits::new(&run.change);
        self.fold_legs(run, &edits, true);
        self.close(run, &ids, &edits, now)
    }

    fn fold_legs(&mut self, run: &Run, edits: &Edits<'_>, is_outage: bool) {
        for leg in &run.variant_runs {
            let executed = leg.results.iter().filter(|result| result.outcome != Outcome::Skipped);
            let mut next = 0;
            let results = executed.filter_map(|result| Some((self.find(&result.test, &mut next)?, result)));
            let results = Vec::from_iter(results);
            self.variants
                .entry(leg.variant.clone())
                .or_default()
                .update(run, leg, is_outage, &results, edits);
        }
    }

    fn moment_of(&self, run: &Run) -> Moment {
        Moment { step: self.runs, time: run.time.as_second() }
    }

    /// The ids of the tests that ran, in the order of their results.
    fn register(&mut self, run: &Run, now: Moment) -> Result<Vec<TestId>> {
        let (known, predecessors) = (self.tests.len(), renames::predecessors(self, run));
        let mut moved = false;
        self.selective_runs += u32::from(run.selective);
        let (mut ids, mut next) = (Vec::with_capacity(run.results.len()), 0);
        for result in run.executed() {
            let id = self.find(&result.test, &mut next).unwrap_or_else(|| {
                TestId(self.tests.insert_full(result.test.clone(), TestHistory::first_seen_at(now)).0 as u32)
            });
            ids.push(id);
            let (test, is_known) = (&mut self.tests[id.index()], id.index() < known);
            test.last_seen = now;
            test.selective_runs_seen = self.selective_runs;
            if result.file.is_some() && result.file != test.file {
                moved |= is_known;
                test.file.clone_from(&result.file);
            }
        }
        renames::inherit(self, run, &predecessors)?;
        if moved {
            self.names = NameIndex::new(self.tests());
        } else if self.tests.len() > known {
            self.names.extend(self.tests[known..].iter().map(|(name, test)| (name, test.file.as_ref())));
        }
        Ok(ids)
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
            test.failure_share.add(1.0 / broken.len() as f32, self.broken_runs);
        }
        if failed.len() <= MAX_RELATED {
            for id in failed {
                add(&mut self.tests[id.index()].failed_with, broken, 1.0);
            }
        }
    }

    fn count_change(&mut self, run: &Run, now: Moment, broken: &[TestId], edited: &[TestId]) -> Result<()> {
        let (change, files) = (&run.change, run.change.paths());
        if change.files().len() > Change::MAX_SCORED_FILES {
            return Ok(());
        }
        // A run that was cut short has not tested its edits.
        for file in change.files().iter().filter(|_| run.full || run.completed_plan) {
            self.files.get_or_default(&file.path)?.latest_edit = file.added.zip(file.deleted);
        }
        let similarities = self.names.path_similarity(&files);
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
                let history = histories.get_or_default(path)?;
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
        Ok(())
    }

    fn count_branch(&mut self, run: &Run, now: Moment, failed: &[TestId], broke: bool) -> Result<()> {
        let branch = self.branches.get_or_default(&run.branch)?;
        branch.runs += 1;
        branch.broken_rate += (f32::from(broke) - branch.broken_rate) / branch.runs.min(5) as f32;
        branch.failed_at.extend(failed.iter().map(|id| (*id, now.step)));
        Ok(())
    }

    /// Opens and clears failures, and moves the clock.
    fn close(&mut self, run: &Run, ids: &[TestId], edits: &Edits<'_>, now: Moment) -> Result<()> {
        let branch = self.branches.get_or_default(&run.branch)?;
        branch.last_run = now;
        let on_branch = &mut branch.open_failures;
        let awaited: Vec<&Variant> =
            self.variants.values().filter(|variant| variant.is_awaited(now.time)).collect();
        for (&id, result) in ids.iter().zip(run.executed()) {
            // A pass on one variant does not clear a failure on another.
            let settle = |open: Option<Box<OpenFailure>>, is_held: bool| match is_held && !result.failed() {
                true => open,
                false => OpenFailure::after(open, run, result, || edits.include(result.identity())),
            };
            let test = &mut self.tests[id.index()];
            test.open_failure =
                settle(test.open_failure.take(), awaited.iter().any(|variant| variant.failed_last(id)));
            let is_held = awaited.iter().any(|variant| variant.failed_on(id, &run.branch));
            if let Some(open) = settle(on_branch.remove(&id), is_held) {
                on_branch.insert(id, open);
            }
        }
        self.variants.retain(|_, variant| !variant.is_forgotten(now.time));
        self.runs += 1;
        self.latest_time = self.latest_time.max(Some(now.time));
        Ok(())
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
