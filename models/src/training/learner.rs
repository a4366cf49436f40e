//! Training, pretraining and the replay all walk through a history with this.

use shortlist_core::{ComputedSignals, Name, Run, TestResult};
use shortlist_features::{FEATURE_COUNT, FeatureExtractor};

use super::baseline_comparison::{BaselineComparison, BaselineWin};
use super::champion_challenger::LatestRuns;
use super::examples::{Example, Examples};
use super::hyperparameters;
use super::xgboost::ImportedTrees;
use crate::change_risk;
use crate::change_risk::{ChangeExample, ChangeRisk, TrackRecord};
use crate::error::{Error, Result};
use crate::prior::Prior;
use crate::ranking::ranker::Ranker;
use crate::ranking::strategy::Strategy;
use crate::run_log::RunLog;
use crate::suite::SuiteModel;

/// The state forgets what is gone once in this many runs.
const FORGETTING_RUNS: u32 = 1_000;

pub struct Learner<'a> {
    model: SuiteModel,
    prior: Option<&'a Prior>,
    outside: Option<&'a ImportedTrees>,
    examples: Examples,
    baselines: BaselineComparison,
    latest: LatestRuns,
    changes: Vec<ChangeExample>,
}

/// What trees are fitted to: one test in one run.
pub struct TrainingRow {
    pub step: usize,
    /// None once the state has forgotten it.
    pub test: Option<Name>,
    pub failed: bool,
    pub weight: f32,
    pub features: [f32; FEATURE_COUNT],
}

pub struct Learned {
    /// For the runs to come.
    pub suite: SuiteModel,
    /// A baseline that clearly beat the first strategy, and is now the default.
    pub baseline_win: Option<BaselineWin>,
    pub latest: LatestRuns,
    pub change_risk: Option<TrackRecord>,
}

impl<'a> Learner<'a> {
    /// The prior must not have seen the runs to come: see [`Prior::source_of`].
    pub fn new(strategies: &[Strategy], prior: Option<&'a Prior>) -> Self {
        let rankers = strategies.iter().map(|strategy| Ranker::new(*strategy, prior)).collect();
        let model = SuiteModel { rankers, ..SuiteModel::default() };
        Self {
            model,
            prior,
            outside: None,
            examples: Examples::new(hyperparameters::MAX_PASSES),
            baselines: BaselineComparison::default(),
            latest: LatestRuns::default(),
            changes: Vec::new(),
        }
    }

    /// It fits nothing, and gives its rows away. Each pass is kept by this chance.
    pub fn for_table(runs: &[Run], pass_share: f64) -> Self {
        let mut learner = Self { examples: Examples::unbounded(pass_share), ..Self::new(&[], None) };
        learner.model.signals = settled_graphs(runs);
        learner
    }

    /// A failure is held until no later run can show it to be a flake or an outage, or until the last run.
    pub fn take_rows(&mut self, is_last: bool) -> Vec<TrainingRow> {
        let state = &self.model.state;
        let settled = state.runs().saturating_sub(if is_last { 0 } else { RunLog::RUNS_KEPT as u32 });
        let row = |(example, weight): (Example, f32)| TrainingRow {
            step: example.step as usize,
            test: state.test(example.test).map(|(name, _)| name.clone()),
            failed: example.failed,
            weight,
            features: example.row,
        };
        self.examples.take(settled).map(row).collect()
    }

    /// These take the place of the first strategy's own trees, from the first run that they did not see.
    pub fn take_in(&mut self, trees: &'a ImportedTrees) {
        self.model.rankers.iter_mut().take(1).for_each(|ranker| ranker.ensemble = None);
        self.outside = Some(trees);
    }

    pub fn model(&self) -> &SuiteModel {
        &self.model
    }

    /// As [`Self::walk`], where nothing needs to see the runs go by.
    pub fn learn(&mut self, runs: &[Run]) -> Result<()> {
        self.walk(runs, |_, _| Ok(None))
    }

    /// Observes each run, with new trees at each tenth, so that every run is scored by trees that
    /// never saw it. `before` is shown the model and each run's index first, and may give another run to observe
    /// instead: a part of it, or the whole of an [outline](Run::outline).
    pub fn walk<E: From<Error>>(
        &mut self,
        runs: &[Run],
        mut before: impl FnMut(&SuiteModel, usize) -> Result<Option<Run>, E>,
    ) -> Result<(), E> {
        self.model.signals = settled_graphs(runs);
        for (step, run) in runs.iter().enumerate() {
            if (1..10).any(|tenth| step == runs.len() * tenth / 10) {
                self.refit()?;
            }
            if self.outside.is_some_and(|trees| !trees.may_have_seen(run.time)) {
                self.use_imported_trees();
            }
            let whole = before(&self.model, step)?;
            self.observe(whole.as_ref().unwrap_or(run))?;
        }
        Ok(())
    }

    fn use_imported_trees(&mut self) {
        for (ranker, trees) in self.model.rankers.iter_mut().zip(self.outside) {
            ranker.ensemble.get_or_insert_with(|| trees.ensemble.clone());
        }
    }

    /// Learns from the next run.
    pub fn observe(&mut self, run: &Run) -> Result<()> {
        let step = self.model.state.runs();
        let row = FeatureExtractor::change_row(&self.model.state, run.into())?;
        let labeled = self.model.label_and_update(run, |test| self.examples.wants_pass(step, test))?;
        let pass_weight = self.examples.pass_weight();
        self.examples.add(&labeled);
        if let Some(retraction) = &labeled.retraction {
            self.latest.retract(retraction);
            self.changes.retain(|change| !retraction.may_cover(change.step));
        }
        self.changes.extend(labeled.calibrates.then_some(ChangeExample {
            step,
            row,
            broke: labeled.new_failures > 0,
        }));
        let has_seen_it = self.outside.is_some() && !self.model.rankers.iter().take(1).all(Ranker::is_fitted);
        if labeled.calibrates && self.model.rankers.len() > 1 && !has_seen_it {
            self.baselines.add(&labeled, pass_weight, &self.model.rankers);
            self.latest.add(labeled, pass_weight);
        }
        if self.model.state.runs().is_multiple_of(FORGETTING_RUNS) {
            self.forget()?;
        }
        Ok(())
    }

    fn forget(&mut self) -> Result<()> {
        self.changes.drain(..self.changes.len().saturating_sub(change_risk::MAX_RUNS));
        if let Some(ids) = self.model.prune()? {
            self.examples.renumber(&ids);
            self.latest.renumber(&ids);
        }
        Ok(())
    }

    /// Fits new trees to every run observed so far.
    pub fn refit(&mut self) -> Result<()> {
        for ranker in self.model.rankers.iter_mut().skip(usize::from(self.outside.is_some())) {
            ranker.ensemble =
                hyperparameters::fit(ranker.strategy, &self.examples, self.prior)?.or(ranker.ensemble.take());
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Learned> {
        self.refit()?;
        self.use_imported_trees();
        let baseline_win = self.baselines.baseline_win(&self.model.rankers, self.model.state.runs() as usize);
        self.model.rankers.sort_by_key(|ranker| {
            baseline_win.is_some_and(|baseline_win| baseline_win.winner != ranker.strategy)
        });
        let change_risk;
        (self.model.change_risk, change_risk) = ChangeRisk::learn(&self.changes)?.unzip();
        Ok(Learned { suite: self.model, baseline_win, latest: self.latest, change_risk })
    }

    pub fn into_model(self) -> SuiteModel {
        self.model
    }

    pub(crate) fn into_examples(self) -> Examples {
        self.examples
    }
}

/// A graph moves the scores, so it is used only once most of the runs that set the cutoff have had it.
fn settled_graphs(runs: &[Run]) -> ComputedSignals {
    const LATEST: usize = 40;
    let latest = |only_red: bool| -> Vec<&Run> {
        let runs = runs.iter().rev().filter(|run| run.full && !run.change.is_empty());
        runs.filter(|run| !only_red || run.executed().any(TestResult::failed)).take(LATEST).collect()
    };
    // The others show whether it is still there.
    let samples = [latest(true), latest(false)];
    let is_settled = |has: fn(ComputedSignals) -> bool| {
        let in_most = |runs: &Vec<&Run>| 2 * runs.iter().filter(|run| has(run.signals)).count() > runs.len();
        samples.iter().all(in_most)
    };
    ComputedSignals {
        dependencies: is_settled(|graphs| graphs.dependencies),
        coverage: is_settled(|graphs| graphs.coverage),
    }
}
