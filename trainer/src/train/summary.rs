//! What `train` did, as text or JSON.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use shortlist_core::wording::{count, printable, some_of};
use shortlist_core::{ComputedSignals, Run};
use shortlist_models::{
    BaselineWin, Calibration, ChampionChallenger, Cutoff, ImportedTrees, Prior, RecallTarget, Strategy,
    TrackRecord,
};
use shortlist_project::describe_calibration;

use super::compaction::Compacted;
use super::compare::TrainedSuite;

#[derive(Default, Serialize)]
pub struct Summary {
    pub model: String,
    pub bytes: usize,
    pub previous_model: Option<String>,
    pub suites: BTreeMap<String, SuiteSummary>,
    #[serde(flatten)]
    pub records: Compacted,
    pub set_aside: Vec<String>,
}

#[derive(Serialize)]
pub struct SuiteSummary {
    runs: usize,
    full_runs: usize,
    tests: usize,
    newest_run: Timestamp,
    trees: usize,
    /// The histories that the prior was trained on.
    prior: Vec<String>,
    /// Of trees that were taken in: the newest run that they saw.
    #[serde(rename = "outside_trees_saw")]
    imported_trees_saw: Option<Timestamp>,
    /// The one that `select` will use.
    strategy: String,
    #[serde(skip)]
    baseline_win: Option<BaselineWin>,
    kept_current_trees: bool,
    comparison: Option<ChampionChallenger>,
    #[serde(rename = "own_graphs")]
    signals: ComputedSignals,
    change_risk: Option<TrackRecord>,
    broken_runs: usize,
    broken_runs_needed: usize,
    /// Empty while there are too few broken runs.
    #[serde(rename = "promises")]
    cutoffs: Vec<Cutoff>,
    #[serde(skip)]
    calibration_text: String,
}

impl SuiteSummary {
    pub fn new(
        runs: &[Run],
        TrainedSuite { suite, baseline_win, comparison, change_risk }: &TrainedSuite,
        prior: Option<&Prior>,
        imported: Option<&ImportedTrees>,
        recall_target: RecallTarget,
    ) -> Self {
        let (newest_run, none) = (suite.run_log.newest_run().unwrap_or_default(), Calibration::default());
        let calibration = suite.ranker(None).map_or(&none, |ranker| &ranker.calibration);
        Self {
            runs: runs.len(),
            full_runs: runs.iter().filter(|run| run.full).count(),
            tests: suite.state.tests().count(),
            newest_run,
            trees: suite.ranker(Some(Strategy::Model)).map_or(0, |ranker| ranker.tree_count()),
            prior: prior.iter().flat_map(|prior| &prior.sources).map(|source| source.name.clone()).collect(),
            imported_trees_saw: imported.map(|trees| trees.seen_until),
            strategy: suite.ranker(None).map_or(Strategy::Model, |ranker| ranker.strategy).to_string(),
            baseline_win: *baseline_win,
            kept_current_trees: comparison.is_some_and(|comparison| comparison.new_is_clearly_worse),
            comparison: *comparison,
            signals: suite.signals,
            change_risk: *change_risk,
            broken_runs: calibration.broken_runs(),
            broken_runs_needed: recall_target.broken_runs_needed(),
            cutoffs: calibration.cutoffs(recall_target).unwrap_or_default(),
            calibration_text: describe_calibration(calibration, &suite.run_log, recall_target, newest_run),
        }
    }
}

impl fmt::Display for SuiteSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (runs, tests, trees) =
            (count(self.runs, "run"), count(self.tests, "test"), count(self.trees, "tree"));
        writeln!(f, "{runs} ({} full) of {tests}, the newest at {:.0}", self.full_runs, self.newest_run)?;
        match &self.prior[..] {
            _ if self.kept_current_trees => {
                writeln!(f, "  KEPT the current {trees}, with the state and calibration refreshed")?
            }
            _ if let Some(time) = self.imported_trees_saw => {
                writeln!(f, "  {trees} from XGBoost, calibrated on the runs after {time}")?
            }
            [] => writeln!(f, "  {trees}, with no prior")?,
            names => writeln!(f, "  {trees}, on a prior from {}", some_of(names))?,
        }
        let graphs =
            [(self.signals.dependencies, "the dependency graph"), (self.signals.coverage, "coverage")];
        let used: Vec<&str> =
            graphs.into_iter().filter(|(is_used, _)| *is_used).map(|(_, name)| name).collect();
        if !used.is_empty() {
            writeln!(f, "  they use {}", used.join(" and "))?;
        }
        if let Some(ChampionChallenger { broken_runs, current_cost, new_cost, .. }) = self.comparison {
            writeln!(
                f,
                "  in the latest {broken_runs} broken runs, the new trees reach a failure after {:.1}% of the suite, and the current ones after {:.1}%",
                100.0 * new_cost,
                100.0 * current_cost,
            )?;
        }
        if let Some(BaselineWin { winner, cost, model_cost }) = self.baseline_win {
            writeln!(
                f,
                "  the baseline `{winner}` beat the model on this history, at a cost of {cost:.2} against {model_cost:.2}, so `select` will use it"
            )?;
        }
        writeln!(f, "  {}", self.calibration_text)
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, suite) in &self.suites {
            write!(f, "suite {}: {suite}", printable(name))?;
        }
        let previous =
            self.previous_model.as_ref().map(|path| format!(", and kept the one before as {path}"));
        writeln!(
            f,
            "wrote {} ({} kB){}",
            self.model,
            self.bytes.div_ceil(1_000),
            previous.unwrap_or_default()
        )?;
        let Compacted { compacted, dropped } = self.records;
        if compacted > 0 {
            writeln!(f, "compacted {} into Parquet", count(compacted, "record"))?;
        }
        if dropped > 0 {
            writeln!(f, "dropped {} past keep_history", count(dropped, "record"))?;
        }
        self.set_aside
            .iter()
            .try_for_each(|path| writeln!(f, "set a damaged file aside as {}", printable(path)))
    }
}
