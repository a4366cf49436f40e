//! The chance that a change breaks any test, from the features of the change alone.
//!
//! Its settings were chosen by hand. No search over them is on record.

use linfa::Dataset;
use linfa::traits::Fit;
use ndarray::{Array1, Array2, aview1};
use serde::Serialize;
use shortlist_booster::{BoosterParams, TreeEnsemble};
use shortlist_features::{Feature, Row};

use crate::error::Result;
use crate::metrics;
use crate::score::risk;

/// With fewer runs than this, no risk is predicted.
const MIN_RUNS: usize = 20;
/// The trees are fitted to this many of the latest runs.
pub(crate) const MAX_RUNS: usize = 20_000;
/// The runs are cut into this many parts, and each is scored by trees that saw only the earlier ones.
const PARTS: usize = 10;
/// The scaling is fitted to this many of the latest runs.
const CALIBRATING_RUNS: usize = 1_000;
/// This penalty pulls the scaling toward changing nothing, while few runs have broken.
const RIDGE: f64 = 3.0;
/// The scaling is fitted in this many steps of Newton's method.
const NEWTON_STEPS: usize = 30;
/// The usual rate of broken runs is taken to be at least this, so that its log-odds are finite.
const MIN_USUAL_RATE: f32 = 0.01;
/// For the same reason, it is taken to be at most this.
const MAX_USUAL_RATE: f32 = 0.9;

/// Trees that correct the project's recent rate of broken runs, and Platt's scaling of their log-odds.
#[derive(Clone, Debug)]
pub struct ChangeRisk {
    /// The trees, which add to the log-odds of the usual rate.
    pub(crate) ensemble: TreeEnsemble,
    /// What the log-odds are multiplied by.
    pub(crate) slope: f64,
    /// What is then added to them.
    pub(crate) shift: f64,
}

/// A full run that selection did not shape.
pub(crate) struct ChangeExample {
    /// How many runs came before it.
    pub step: u32,
    /// The features of its change.
    pub row: Row,
    /// Whether any test newly failed in it.
    pub broke: bool,
}

/// How true the chances were, each given before its run was known.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct TrackRecord {
    /// How many runs were scored.
    pub runs: usize,
    /// The mean of the predicted chances.
    pub predicted: f64,
    /// The share of the runs that broke.
    pub observed: f64,
    /// The share of pairs of a broken and an unbroken run that were in the right order, if there is any pair.
    pub auc: Option<f64>,
}

fn usual_log_odds(row: &Row) -> f32 {
    let rate = row[Feature::BrokenRate]
        .midpoint(row[Feature::LastingBrokenRate])
        .clamp(MIN_USUAL_RATE, MAX_USUAL_RATE);
    (rate / (1.0 - rate)).ln()
}

impl ChangeRisk {
    /// The chance that a change with these features breaks any test.
    pub fn of(&self, row: &Row) -> f64 {
        risk(self.slope * self.log_odds(row) + self.shift)
    }

    fn log_odds(&self, row: &Row) -> f64 {
        f64::from(usual_log_odds(row) + self.ensemble.score_row(aview1(&row.0)))
    }

    /// Fits the trees and their scaling, and says how well they predicted. Gives `None` if the runs are too few.
    pub(crate) fn learn(runs: &[ChangeExample]) -> Result<Option<(Self, TrackRecord)>> {
        let runs = &runs[runs.len().saturating_sub(MAX_RUNS)..];
        if runs.len() < MIN_RUNS {
            return Ok(None);
        }
        let mut model = Self { ensemble: TreeEnsemble::default(), slope: 1.0, shift: 0.0 };
        let mut scored = Vec::new();
        let mut chances = Vec::new();
        for part in runs.chunks(runs.len().div_ceil(PARTS)) {
            scored.extend(part.iter().map(|run| (model.log_odds(&run.row), run.broke)));
            chances.extend(part.iter().map(|run| (model.of(&run.row), run.broke)));
            let (slope, shift) = platt(&scored[scored.len().saturating_sub(CALIBRATING_RUNS)..]);
            model = Self { ensemble: fit(&runs[..scored.len()])?, slope, shift };
        }
        Ok(Some((model, TrackRecord::new(chances.split_off(metrics::first_scored(runs.len()))))))
    }
}

/// Each run gives only one row, so the trees are few and very small.
fn fit(runs: &[ChangeExample]) -> Result<TreeEnsemble> {
    let rows = Array2::from(runs.iter().map(|run| run.row.0).collect::<Vec<_>>());
    let params = BoosterParams {
        trees: 50,
        learning_rate: 0.1,
        max_leaves: 4,
        min_leaf_rows: 15,
        l2: 10.0,
        max_leaf_step: 2.0,
        feature_fraction: 0.5,
        max_bins: 31,
        constraints: Feature::ALL.iter().map(|feature| feature.constraint()).collect(),
        starting_scores: Some(runs.iter().map(|run| usual_log_odds(&run.row)).collect()),
        ..BoosterParams::default()
    };
    Ok(params.fit(&Dataset::new(rows, runs.iter().map(|run| run.broke).collect::<Array1<bool>>()))?)
}

/// Fits the slope and the shift of Platt's scaling to log-odds and their outcomes, by Newton's method.
fn platt(scored: &[(f64, bool)]) -> (f64, f64) {
    let mut slope = 1.0;
    let mut shift = 0.0;
    for _ in 0..NEWTON_STEPS {
        let mut slope_gradient = RIDGE * (slope - 1.0);
        let mut shift_gradient = RIDGE * shift;
        let mut slope_hessian = RIDGE;
        let mut mixed_hessian = 0.0;
        let mut shift_hessian = RIDGE;
        for (log_odds, broke) in scored {
            let chance = risk(slope * log_odds + shift);
            let error = chance - f64::from(*broke);
            let weight = chance * (1.0 - chance);
            slope_gradient += error * log_odds;
            shift_gradient += error;
            slope_hessian += weight * log_odds * log_odds;
            mixed_hessian += weight * log_odds;
            shift_hessian += weight;
        }
        let determinant = slope_hessian * shift_hessian - mixed_hessian * mixed_hessian;
        let slope_step = (shift_hessian * slope_gradient - mixed_hessian * shift_gradient) / determinant;
        let shift_step = (slope_hessian * shift_gradient - mixed_hessian * slope_gradient) / determinant;
        // A long step can overshoot, so none is longer than 1.
        let length = slope_step.hypot(shift_step).max(1.0);
        slope -= slope_step / length;
        shift -= shift_step / length;
    }
    (slope, shift)
}

impl TrackRecord {
    /// Takes each run's predicted chance, and whether it broke.
    fn new(mut chances: Vec<(f64, bool)>) -> Self {
        chances.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut unbroken = 0.0;
        let mut broken = 0.0;
        let mut ordered_pairs = 0.0;
        for tied in chances.chunk_by(|a, b| a.0 == b.0) {
            let tied_broken = tied.iter().filter(|(_, broke)| *broke).count() as f64;
            let tied_unbroken = tied.len() as f64 - tied_broken;
            // A tied pair counts as half in order.
            ordered_pairs += tied_broken * (unbroken + tied_unbroken / 2.0);
            unbroken += tied_unbroken;
            broken += tied_broken;
        }
        let runs = chances.len();
        let pairs = unbroken * broken;
        Self {
            runs,
            predicted: chances.iter().map(|(chance, _)| chance).sum::<f64>() / runs as f64,
            observed: broken / runs as f64,
            auc: if pairs > 0.0 { Some(ordered_pairs / pairs) } else { None },
        }
    }
}
