//! Fits the booster to a matrix, for `scripts/compare_lightgbm.py`.
//!
//! Reads one JSON problem from standard input, and prints the held-out rows' log-odds.

use anyhow::Result;
use linfa::Dataset;
use linfa::traits::{Fit, Predict};
use ndarray::{Array1, Array2};
use serde::Deserialize;
use shortlist_models::booster::{BoosterParams, Trend};

/// The parameters go by LightGBM's names.
#[derive(Deserialize)]
struct Problem {
    train: Vec<Vec<Option<f32>>>,
    held_out: Vec<Vec<Option<f32>>>,
    labels: Vec<bool>,
    weights: Vec<f32>,
    starting_scores: Option<Vec<f32>>,
    num_iterations: usize,
    learning_rate: f64,
    num_leaves: usize,
    min_data_in_leaf: usize,
    min_sum_hessian_in_leaf: f64,
    lambda_l2: f64,
    max_delta_step: f64,
    feature_fraction: f64,
    max_bin: usize,
    monotone_constraints: Vec<i8>,
}

fn matrix(rows: &[Vec<Option<f32>>]) -> Result<Array2<f32>> {
    let cells = rows.iter().flatten().map(|cell| cell.unwrap_or(f32::NAN));
    Ok(Array2::from_shape_vec((rows.len(), rows.first().map_or(0, Vec::len)), cells.collect())?)
}

fn main() -> Result<()> {
    let problem: Problem = serde_json::from_str(&std::io::read_to_string(std::io::stdin())?)?;
    let trend = |sign: &i8| match sign {
        1.. => Trend::Rising,
        0 => Trend::Free,
        _ => Trend::Falling,
    };
    let params = BoosterParams {
        trees: problem.num_iterations,
        learning_rate: problem.learning_rate,
        max_leaves: problem.num_leaves,
        min_leaf_rows: problem.min_data_in_leaf,
        min_leaf_hessian: problem.min_sum_hessian_in_leaf,
        l2: problem.lambda_l2,
        max_leaf_step: if problem.max_delta_step > 0.0 { problem.max_delta_step } else { f64::INFINITY },
        feature_fraction: problem.feature_fraction,
        max_bins: problem.max_bin,
        trends: problem.monotone_constraints.iter().map(trend).collect(),
        starting_scores: problem.starting_scores.map(Array1::from),
        seed: 0,
    };
    let train = Dataset::new(matrix(&problem.train)?, Array1::from(problem.labels));
    let forest = params.fit(&train.with_weights(problem.weights.into()))?;
    let scores = forest.predict(&matrix(&problem.held_out)?);
    Ok(serde_json::to_writer(std::io::stdout(), &scores.to_vec())?)
}
