//! Why one test has its score, beside the other tests of the same change.

use serde::Serialize;
use shortlist_booster::Contributions;
use shortlist_features::Feature;

use super::ranker::Ranker;
use crate::feature_matrix::FeatureMatrix;
use crate::score::risk;

/// A test is compared with at most this many others. More would move a contribution only in its last digits.
const MAX_REFERENCES: usize = 200;

/// One test's score, split into what each feature adds.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// The log-odds of an average test, for this change.
    pub baseline: f64,
    /// What each feature adds, largest first. With the baseline they add up to `log_odds`.
    pub contributions: Vec<Factor>,
    /// The log-odds of a new failure of this test.
    pub log_odds: f64,
    /// The chance of a new failure.
    pub risk: f64,
    /// What the risk is divided by to give the score.
    pub cost: f64,
}

/// What one feature adds to a test's log-odds.
#[derive(Clone, Debug, Serialize)]
pub struct Factor {
    /// The feature's name, as `export` writes it.
    pub feature: &'static str,
    /// What the feature measures, in words.
    pub meaning: &'static str,
    /// The feature's value for this test. It is NaN if it is unknown.
    pub value: f32,
    /// The value in words.
    pub shown: String,
    /// How far the value moves the log-odds from the baseline.
    pub contribution: f64,
}

impl Ranker {
    /// Explains the test in row `index`. Gives `None` if it runs by rule, or if the strategy has no trees.
    pub fn explain(&self, matrix: &FeatureMatrix, index: usize) -> Option<Explanation> {
        let is_scored = |index: &usize| matrix.statuses[*index].scored_id().is_some();
        let ensemble = self.ensemble.as_ref()?;
        if !is_scored(&index) {
            return None;
        }
        let scored: Vec<usize> = (0..matrix.statuses.len()).filter(is_scored).collect();
        let references = scored.iter().step_by(scored.len().div_ceil(MAX_REFERENCES));
        let references: Vec<_> = references.map(|index| matrix.rows.row(*index)).collect();
        let row = matrix.rows.row(index);
        let Contributions { baseline, of_features } = ensemble.contributions(row, &references);
        let log_odds = baseline + of_features.iter().sum::<f64>();
        let factor = |((feature, value), contribution): ((&Feature, &f32), f64)| Factor {
            feature: feature.name(),
            meaning: feature.meaning(),
            value: *value,
            shown: feature.show(*value),
            contribution,
        };
        let mut contributions: Vec<Factor> =
            Feature::ALL.iter().zip(row).zip(of_features).map(factor).collect();
        contributions.retain(|factor| factor.contribution != 0.0);
        contributions.sort_by(|a, b| b.contribution.abs().total_cmp(&a.contribution.abs()));
        let cost = self.cost(matrix.expected_seconds[index]);
        Some(Explanation { baseline, contributions, log_odds, risk: risk(log_odds), cost })
    }
}
