//! The chance that a change breaks any test, from the features of the change alone.

use linfa::Dataset;
use linfa::traits::Fit;
use ndarray::{Array1, Array2, aview1};
use serde::Serialize;
use shortlist_booster::{BoosterParams, TreeEnsemble};
use shortlist_features::{Feature, Row};

use crate::error::Result;
use crate::metrics;
use crate::score::risk;

const MIN_RUNS: usize = 20;
pub(crate) const MAX_RUNS: usize = 20_000;
/// The calibration is that of this many of the latest runs.
const CALIBRATING_RUNS: usize = 1_000;
/// Pulls the calibration toward changing nothing, while few runs have broken.
const RIDGE: f64 = 3.0;

/// Trees that correct the project's recent rate of broken runs, and Platt's scaling of their log-odds.
#[derive(Clone, Debug)]
pub struct ChangeRisk {
    pub(crate) ensemble: TreeEnsemble,
    pub(crate) slope: f64,
    pub(crate) shift: f64,
}

/// A full run that selection did not shape.
pub(crate) struct ChangeExample {
    pub step: u32,
    pub row: Row,
    pub broke: bool,
}

/// How true the chances were, each given before its run was known.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct TrackRecord {
    pub runs: usize,
    /// The mean chance, and the share of runs that broke.
    pub predicted: f64,
    pub observed: f64,
    /// The share of pairs of a broken and a sound run that it put in the right order.
    pub auc: Option<f64>,
}

fn usual_odds(row: &Row) -> f32 {
    let rate = row[Feature::BrokenRate].midpoint(row[Feature::LastingBrokenRate]).clamp(0.01, 0.9);
    (rate / (1.0 - rate)).ln()
}

impl ChangeRisk {
    pub fn of(&self, row: &Row) -> f64 {
        risk(self.slope * self.log_odds(row) + self.shift)
    }

    fn log_odds(&self, row: &Row) -> f64 {
        f64::from(usual_odds(row) + self.ensemble.score_row(aview1(&row.0)))
    }

    /// Walks through the runs by tenths, so that the calibration is of trees that never saw them.
    pub(crate) fn learn(runs: &[ChangeExample]) -> Result<Option<(Self, TrackRecord)>> {
        let runs = &runs[runs.len().saturating_sub(MAX_RUNS)..];
        if runs.len() < MIN_RUNS {
            return Ok(None);
        }
        let mut model = Self { ensemble: TreeEnsemble::default(), slope: 1.0, shift: 0.0 };
        let (mut scored, mut chances) = (Vec::new(), Vec::new());
        for tenth in runs.chunks(runs.len().div_ceil(10)) {
            scored.extend(tenth.iter().map(|run| (model.log_odds(&run.row), run.broke)));
            chances.extend(tenth.iter().map(|run| (model.of(&run.row), run.broke)));
            let [slope, shift] = platt(&scored[scored.len().saturating_sub(CALIBRATING_RUNS)..]);
            model = Self { ensemble: fit(&runs[..scored.len()])?, slope, shift };
        }
        Ok(Some((model, TrackRecord::new(chances.split_off(metrics::first_scored(runs.len()))))))
    }
}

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
        starting_scores: Some(runs.iter().map(|run| usual_odds(&run.row)).collect()),
        ..BoosterParams::default()
    };
    Ok(params.fit(&Dataset::new(rows, runs.iter().map(|run| run.broke).collect::<Array1<bool>>()))?)
}

/// The slope and the shift, by Newton's method in short steps.
fn platt(scored: &[(f64, bool)]) -> [f64; 2] {
    let [mut slope, mut shift] = [1.0_f64, 0.0];
    for _ in 0..30 {
        let (mut by_slope, mut by_shift) = (RIDGE * (slope - 1.0), RIDGE * shift);
        let (mut xx, mut x, mut one) = (RIDGE, 0.0, RIDGE);
        for (odds, broke) in scored {
            let chance = risk(slope * odds + shift);
            let (error, weight) = (chance - f64::from(*broke), chance * (1.0 - chance));
            (by_slope, by_shift) = (by_slope + error * odds, by_shift + error);
            (xx, x, one) = (xx + weight * odds * odds, x + weight * odds, one + weight);
        }
        let determinant = xx * one - x * x;
        let steps =
            [one * by_slope - x * by_shift, xx * by_shift - x * by_slope].map(|step| step / determinant);
        let length = steps[0].hypot(steps[1]).max(1.0);
        [slope, shift] = [slope - steps[0] / length, shift - steps[1] / length];
    }
    [slope, shift]
}

impl TrackRecord {
    fn new(mut chances: Vec<(f64, bool)>) -> Self {
        chances.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut sound, mut broken, mut ordered) = (0.0, 0.0, 0.0);
        for tied in chances.chunk_by(|a, b| a.0 == b.0) {
            let broke = tied.iter().filter(|(_, broke)| *broke).count() as f64;
            ordered += broke * (sound + (tied.len() as f64 - broke) / 2.0);
            (sound, broken) = (sound + tied.len() as f64 - broke, broken + broke);
        }
        Self {
            runs: chances.len(),
            predicted: chances.iter().map(|(chance, _)| chance).sum::<f64>() / (sound + broken),
            observed: broken / (sound + broken),
            auc: (sound * broken > 0.0).then(|| ordered / (sound * broken)),
        }
    }
}
