//! From feature rows to scores.

use linfa::traits::Predict;
use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};
use shortlist_features::{Feature, Standing};

use crate::explanation::risk;
use crate::random::{Purpose, uniform};
use crate::selection::Cut;
use crate::{Assessment, Calibration, Forest, Ledger, Prior, Promise, Strategy, recipe};

/// The score of a test that runs by rule: above any that is earned.
pub const RULE_SCORE: f64 = 1e9;

/// Under `affected-recent`, a test that failed within this many days has this score, below any that is reached.
const RECENT_FAILURE_DAYS: f32 = 7.0;
pub const RECENT_FAILURE_SCORE: f64 = 0.01;

/// Once selection is on, most misses go unseen and so cannot steer the cutoff. A recall above 95% rests on
/// more broken runs, and needs less of a margin.
fn margin_for(promise: Promise) -> f64 {
    promise.goals().map(|(_, recall)| 1.0 - 3.0 * (1.0 - recall.get())).fold(0.85, f64::max)
}

/// A strategy, with what it has learned and how its scores have fared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranker {
    pub strategy: Strategy,
    pub(crate) forest: Option<Forest>,
    pub calibration: Calibration,
}

impl Ranker {
    pub fn new(strategy: Strategy, prior: Option<&Prior>) -> Self {
        let forest = prior.and_then(|prior| match strategy {
            Strategy::Model => Some(recipe::heeding_coverage(prior.forest.clone())),
            Strategy::FirstDay => Some(recipe::heeding_coverage(prior.first_day.clone())),
            _ => None,
        });
        Self { strategy, forest, calibration: Calibration::default() }
    }

    /// False until there is a prior or a failure to learn from. Until then its scores only order tests.
    pub fn is_fitted(&self) -> bool {
        self.forest.is_some() || !self.strategy.has_trees()
    }

    pub fn tree_count(&self) -> usize {
        self.forest.as_ref().map_or(0, Forest::tree_count)
    }

    /// Where to cut its scores to keep a promise.
    pub fn cut(&self, promise: Promise, ledger: &Ledger) -> Cut {
        if self.strategy.follows_graph() {
            return Cut::Score(RECENT_FAILURE_SCORE / 2.0);
        }
        let cutoff = self.calibration.cutoff(promise).filter(|_| self.strategy != Strategy::All);
        let margin = if ledger.is_selecting() { margin_for(promise) } else { 1.0 };
        cutoff.map_or(Cut::Everything, |score| Cut::Score(margin * score))
    }

    pub fn forest(&self) -> Option<&Forest> {
        self.forest.as_ref()
    }

    /// What it divides the risk of a test that takes this long by.
    pub fn cost(&self, seconds: Option<f32>) -> f64 {
        seconds.map_or(1.0, |seconds| self.strategy.cost_of(seconds))
    }

    /// With trees: the risk of a new failure, for each second that the test takes where that is known.
    pub fn scores(&self, assessment: &Assessment) -> Vec<f64> {
        let risks: Vec<f64> = match &self.forest {
            Some(forest) => {
                forest.predict(&assessment.rows).iter().map(|odds| risk(f64::from(*odds))).collect()
            }
            None if self.strategy.follows_graph() => {
                let days = assessment.rows.column(Feature::DaysSinceFailure as usize);
                let is_recent =
                    |days: f32| self.strategy == Strategy::AffectedRecent && days <= RECENT_FAILURE_DAYS;
                let score = |(nearness, days): (&f32, &f32)| {
                    f64::from(*nearness).max(if is_recent(*days) { RECENT_FAILURE_SCORE } else { 0.0 })
                };
                assessment.nearness.iter().zip(days).map(score).collect()
            }
            None => assessment.rows.rows().into_iter().map(|row| rule_of_thumb(self.strategy, row)).collect(),
        };
        let tests = assessment.standings.iter().zip(&assessment.expected_seconds).zip(risks);
        let score = |((standing, seconds), risk): ((&Standing, &Option<f32>), f64)| {
            let Standing::Open(id) = *standing else { return RULE_SCORE };
            let chance = uniform(Purpose::TieBreak, assessment.step, id);
            match self.strategy {
                Strategy::All => 1.0,
                Strategy::Random => chance,
                Strategy::Affected | Strategy::AffectedRecent => risk,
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
