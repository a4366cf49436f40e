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
use crate::policy_in_use::PolicyInUse;

/// What one run of `train` did.
#[derive(Serialize)]
pub struct Summary {
    /// The path of the model that was written.
    pub model: String,
    /// The size of the model's file.
    pub bytes: usize,
    /// Where the model before it is kept, if there was a different one.
    pub previous_model: Option<String>,
    /// What was trained for each suite, by its name.
    pub suites: BTreeMap<String, SuiteSummary>,
    /// How many records were compacted or dropped.
    #[serde(flatten)]
    pub records: Compacted,
    /// The paths to which corrupt files were moved.
    pub set_aside: Vec<String>,
}

/// What was trained for one suite, and on how much history.
#[derive(Serialize)]
pub struct SuiteSummary {
    runs: usize,
    full_runs: usize,
    tests: usize,
    newest_run: Timestamp,
    trees: usize,
    /// The histories that the prior was trained on.
    prior: Vec<String>,
    /// The time of the newest run that imported trees were trained on.
    #[serde(rename = "outside_trees_saw")]
    imported_trees_saw: Option<Timestamp>,
    /// The strategy that `select` will use.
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
    /// The cutoff for each recall target. There are none while there are too few broken runs.
    #[serde(rename = "promises")]
    cutoffs: Vec<Cutoff>,
    /// The state of the calibration, in words.
    #[serde(skip)]
    calibration_text: String,
}

impl SuiteSummary {
    /// Sums up a suite that was trained on these runs, with this prior and these imported trees.
    pub fn new(
        runs: &[Run],
        TrainedSuite { suite, baseline_win, comparison, change_risk }: &TrainedSuite,
        prior: Option<&Prior>,
        imported: Option<&ImportedTrees>,
        recall_target: RecallTarget,
    ) -> Self {
        let newest_run = suite.run_log.newest_run().unwrap_or_default();
        let uncalibrated = Calibration::default();
        let calibration = suite.ranker(None).map_or(&uncalibrated, |ranker| &ranker.calibration);
        Self {
            runs: runs.len(),
            full_runs: runs.iter().filter(|run| run.is_full()).count(),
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

    /// Describes the policy in place of the missing calibration, where tests are selected all the same.
    pub fn under(mut self, policy: PolicyInUse) -> Self {
        if self.cutoffs.is_empty() && policy.selects_without_model() {
            self.calibration_text = policy.description;
        }
        self
    }
}

impl fmt::Display for SuiteSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs = count(self.runs, "run");
        let tests = count(self.tests, "test");
        let trees = count(self.trees, "tree");
        writeln!(f, "{runs} ({} full) of {tests}, the newest at {:.0}", self.full_runs, self.newest_run)?;
        if self.kept_current_trees {
            writeln!(f, "  KEPT the current {trees}, with the state and calibration refreshed")?;
        } else if let Some(time) = self.imported_trees_saw {
            writeln!(f, "  {trees} from XGBoost, calibrated on the runs after {time}")?;
        } else if self.prior.is_empty() {
            writeln!(f, "  {trees}, with no prior")?;
        } else {
            writeln!(f, "  {trees}, on a prior from {}", some_of(&self.prior))?;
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
        write!(f, "wrote {} ({} kB)", self.model, self.bytes.div_ceil(1_000))?;
        if let Some(path) = &self.previous_model {
            write!(f, ", and kept the one before as {path}")?;
        }
        writeln!(f)?;
        let Compacted { compacted, dropped } = self.records;
        if compacted > 0 {
            writeln!(f, "compacted {} into Parquet", count(compacted, "record"))?;
        }
        if dropped > 0 {
            writeln!(f, "dropped {} past keep_history", count(dropped, "record"))?;
        }
        for path in &self.set_aside {
            writeln!(f, "set a damaged file aside as {}", printable(path))?;
        }
        Ok(())
    }
}
