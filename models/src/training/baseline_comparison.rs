//! Compares the strategies on a project's own history, from scores that were given before each run was known.

use crate::labeled_run::LabeledRun;
use crate::metrics;
use crate::metrics::{Label, Metrics, TestDecision};
use crate::ranking::ranker::Ranker;
use crate::ranking::strategy::Strategy;

/// Fewer broken runs than this cannot tell two strategies apart.
const MIN_BROKEN_RUNS: usize = 30;
/// One of many baselines will often be a little ahead by chance.
const CLEAR_LEAD: f64 = 0.05;

/// The new failures and a sample of the passes of each full run.
#[derive(Default)]
pub(crate) struct BaselineComparison {
    steps: Vec<u32>,
    labels: Vec<Vec<Label>>,
    /// For each ranker.
    decisions: Vec<Vec<Vec<TestDecision>>>,
}

/// A baseline that clearly beat the model. Each cost is the mean of cost@90 and cost@95.
#[derive(Clone, Copy, Debug)]
pub struct BaselineWin {
    pub winner: Strategy,
    pub cost: f64,
    pub model_cost: f64,
}

impl BaselineComparison {
    /// Each of the lesson's passes stands for `pass_weight` of them.
    pub fn add(&mut self, labeled: &LabeledRun, pass_weight: f64, rankers: &[Ranker]) {
        let LabeledRun { matrix, new_failures, .. } = labeled;
        let label = |(index, seconds): (usize, &Option<f32>)| {
            let (failed, cost) = (index < *new_failures, seconds.map_or(1.0, f64::from));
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
            decisions.push(
                ranker
                    .scores(matrix)
                    .into_iter()
                    .map(|score| TestDecision { score, selected: true })
                    .collect(),
            );
        }
    }

    /// The first ranker is the one to beat.
    pub fn baseline_win(&self, rankers: &[Ranker], runs: usize) -> Option<BaselineWin> {
        let first = self.steps.partition_point(|step| (*step as usize) < metrics::first_scored(runs));
        let cost = |decisions: &Vec<Vec<TestDecision>>| {
            let figures = Metrics::new(&self.labels[first..], &decisions[first..]);
            Some(figures.cost_at_90?.midpoint(figures.cost_at_95?))
                .filter(|_| figures.broken_runs >= MIN_BROKEN_RUNS)
        };
        let costs: Vec<f64> = self.decisions.iter().map(cost).collect::<Option<_>>()?;
        let (best, cost) = rankers.iter().zip(costs.iter().copied()).min_by(|a, b| a.1.total_cmp(&b.1))?;
        (cost + CLEAR_LEAD < costs[0]).then_some(BaselineWin {
            winner: best.strategy,
            cost,
            model_cost: costs[0],
        })
    }
}
