//! Compares the strategies on a project's own history, from scores that were given before each run was known.

use crate::labeled_run::LabeledRun;
use crate::metrics::{Label, Metrics, TestDecision};
use crate::ranking::ranker::Ranker;
use crate::ranking::strategy::Strategy;
use crate::{cost, metrics};

/// Fewer broken runs than this cannot tell two strategies apart.
const MIN_BROKEN_RUNS: usize = 30;
/// A baseline must save this share of the suite to win, since one of many is often a little ahead by chance.
const CLEAR_LEAD: f64 = 0.05;

/// The new failures and a sample of the passes of each full run.
#[derive(Default)]
pub(crate) struct BaselineComparison {
    steps: Vec<u32>,
    labels: Vec<Vec<Label>>,
    /// For each ranker, for each run, the score of each row.
    decisions: Vec<Vec<Vec<TestDecision>>>,
}

/// A baseline that clearly beat the model. Each cost is the mean of cost@90 and cost@95.
#[derive(Clone, Copy, Debug)]
pub struct BaselineWin {
    /// The baseline with the lowest cost.
    pub winner: Strategy,
    /// The share of the suite that the baseline needs.
    pub cost: f64,
    /// The share of the suite that the model needs.
    pub model_cost: f64,
}

impl BaselineComparison {
    /// Scores a run's rows with each ranker. Each of its passes stands for `pass_weight` passes.
    pub fn add(&mut self, labeled: &LabeledRun, pass_weight: f64, rankers: &[Ranker]) {
        let LabeledRun { matrix, new_failures, .. } = labeled;
        let label = |(index, seconds): (usize, &Option<f32>)| {
            let failed = index < *new_failures;
            let cost = cost::measured(*seconds);
            Label {
                failed,
                new_failure: failed,
                had_to_run: false,
                cost: if failed { cost } else { cost * pass_weight },
            }
        };
        self.steps.push(matrix.step);
        self.labels.push(matrix.expected_seconds.iter().enumerate().map(label).collect());
        self.decisions.resize(rankers.len(), Vec::new());
        for (ranker, decisions) in rankers.iter().zip(&mut self.decisions) {
            let scores = ranker.scores(matrix).into_iter();
            decisions.push(scores.map(|score| TestDecision { score, selected: true }).collect());
        }
    }

    /// The baseline that clearly beat the first ranker in a history of this many runs, if any did.
    pub fn baseline_win(&self, rankers: &[Ranker], runs: usize) -> Option<BaselineWin> {
        let first = self.steps.partition_point(|step| (*step as usize) < metrics::first_scored(runs));
        let mut costs = Vec::new();
        for decisions in &self.decisions {
            let figures = Metrics::new(&self.labels[first..], &decisions[first..]);
            if figures.broken_runs < MIN_BROKEN_RUNS {
                return None;
            }
            costs.push(figures.cost_at_90?.midpoint(figures.cost_at_95?));
        }
        let model_cost = *costs.first()?;
        let (best, cost) = rankers.iter().zip(costs).min_by(|a, b| a.1.total_cmp(&b.1))?;
        (cost + CLEAR_LEAD < model_cost).then_some(BaselineWin { winner: best.strategy, cost, model_cost })
    }
}
