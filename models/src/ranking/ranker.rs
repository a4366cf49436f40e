//! From feature rows to scores.

use linfa::traits::Predict;
use ndarray::ArrayView1;
use shortlist_booster::TreeEnsemble;
use shortlist_features::{Feature, TestStatus};

use super::random::{Stream, uniform};
use super::strategy::Strategy;
use crate::calibration::Calibration;
use crate::calibration::recall_target::RecallTarget;
use crate::cut::Cut;
use crate::feature_matrix::FeatureMatrix;
use crate::prior::{Prior, with_coverage_offset};
use crate::run_log::RunLog;
use crate::score::{RULE_SCORE, risk};

/// Once selection is on, most misses go unseen and so cannot steer the cutoff. A recall above 95% rests on
/// more broken runs, and needs less of a margin.
fn margin_for(recall_target: RecallTarget) -> f64 {
    recall_target.goals().map(|(_, recall)| 1.0 - 3.0 * (1.0 - recall.get())).fold(0.85, f64::max)
}

/// A strategy, with what it has learned and how its scores have fared.
#[derive(Clone, Debug)]
pub struct Ranker {
    pub strategy: Strategy,
    pub(crate) ensemble: Option<TreeEnsemble>,
    pub calibration: Calibration,
}

impl Ranker {
    pub fn new(strategy: Strategy, prior: Option<&Prior>) -> Self {
        let ensemble = prior.and_then(|prior| match strategy {
            Strategy::Model => Some(with_coverage_offset(prior.ensemble.clone())),
            Strategy::FirstDay => Some(with_coverage_offset(prior.first_day.clone())),
            _ => None,
        });
        Self { strategy, ensemble, calibration: Calibration::default() }
    }

    /// False until there is a prior or a failure to learn from. Until then its scores only order tests.
    pub fn is_fitted(&self) -> bool {
        self.ensemble.is_some() || !self.strategy.has_trees()
    }

    pub fn tree_count(&self) -> usize {
        self.ensemble.as_ref().map_or(0, TreeEnsemble::tree_count)
    }

    /// Where to cut its scores to keep a promise.
    pub fn cut(&self, recall_target: RecallTarget, run_log: &RunLog) -> Cut {
        let cutoff = self.calibration.cutoff(recall_target).filter(|_| self.strategy != Strategy::All);
        let margin = if run_log.is_selecting() { margin_for(recall_target) } else { 1.0 };
        cutoff.map_or(Cut::Everything, |score| Cut::Score(margin * score))
    }

    pub fn ensemble(&self) -> Option<&TreeEnsemble> {
        self.ensemble.as_ref()
    }

    /// What it divides the risk of a test that takes this long by.
    pub fn cost(&self, seconds: Option<f32>) -> f64 {
        seconds.map_or(1.0, |seconds| self.strategy.cost_of(seconds))
    }

    /// With trees: the risk of a new failure, for each second that the test takes where that is known.
    pub fn scores(&self, matrix: &FeatureMatrix) -> Vec<f64> {
        let risks: Vec<f64> = match &self.ensemble {
            Some(ensemble) => {
                ensemble.predict(&matrix.rows).iter().map(|odds| risk(f64::from(*odds))).collect()
            }
            None => matrix.rows.rows().into_iter().map(|row| rule_of_thumb(self.strategy, row)).collect(),
        };
        let tests = matrix.statuses.iter().zip(&matrix.expected_seconds).zip(risks);
        let score = |((status, seconds), risk): ((&TestStatus, &Option<f32>), f64)| {
            let TestStatus::Scorable(id) = *status else { return RULE_SCORE };
            let chance = uniform(Stream::TieBreak, matrix.step, id);
            match self.strategy {
                Strategy::All => 1.0,
                Strategy::Random => chance,
                _ => risk * (1.0 + 1e-7 * chance) / self.cost(*seconds),
            }
        };
        tests.map(score).collect()
    }
}

fn rule_of_thumb(strategy: Strategy, row: ArrayView1<'_, f32>) -> f64 {
    let value = |feature: Feature| f64::from(row[feature as usize]);
    // What is unknown counts as near.
    let nearness = |feature: Feature| 1.0 / (1.0 + value(feature).max(0.0));
    match strategy {
        // Elbaum, Rothermel and Penix 2014. The execution window is a day, and the cutoff sets the failure window.
        Strategy::Window if value(Feature::DaysSinceExecution) > 1.0 => 1.0,
        Strategy::Window => nearness(Feature::DaysSinceFailure),
        Strategy::Path => nearness(Feature::PathDistance),
        Strategy::Distance => nearness(Feature::Distance),
        _ => value(Feature::Rate10Runs) + 0.1 * value(Feature::Rate250Runs) + 1e-5,
    }
}
