//! What the booster guarantees, on seeded random data.
#![allow(clippy::unwrap_used)]

use linfa::traits::{Fit, Predict};
use linfa::{Dataset, DatasetBase};
use ndarray::{Array1, Array2, array};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use shortlist_booster::{BoosterParams, MonotoneConstraint};

type Data = DatasetBase<Array2<f32>, Array1<bool>>;

/// A true label is likelier in the middle of feature 0, as feature 1 grows, and where feature 2 is missing.
fn data(seed: u64, rows: usize) -> Data {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let records = Array2::from_shape_fn((rows, 6), |(_, feature)| match feature {
        2 if random.random_bool(0.2) => f32::NAN,
        3 => random.random_range(0..3) as f32,
        _ => random.random_range(-2.0..2.0),
    });
    let odds = |row: ndarray::ArrayView1<'_, f32>| {
        row[1] - row[0] * row[0] + if row[2].is_nan() { 2.0 } else { 0.0 }
    };
    let labels = records
        .rows()
        .into_iter()
        .map(|row| random.random::<f32>() < 1.0 / (1.0 + (-odds(row)).exp()))
        .collect();
    Dataset::new(records, labels)
}

fn log_loss(scores: &Array1<f32>, labels: &Array1<bool>) -> f32 {
    scores
        .iter()
        .zip(labels)
        .map(|(score, label)| if *label { -score } else { *score }.exp().ln_1p())
        .sum::<f32>()
        / labels.len() as f32
}

fn small() -> BoosterParams {
    BoosterParams { trees: 20, max_leaves: 8, ..BoosterParams::default() }
}

#[test]
fn it_learns_curves_and_missing_values() {
    let train = data(1, 8_000);
    let held_out = data(2, 4_000);
    let loss = |trees| {
        log_loss(
            &BoosterParams { trees, ..small() }.fit(&train).unwrap().predict(&held_out.records),
            &held_out.targets,
        )
    };
    assert!(loss(0) > 0.6 && loss(80) < 0.44, "{} {}", loss(0), loss(80));
    let ensemble = small().fit(&train).unwrap();
    let score = |third| ensemble.score_row(array![0.0, 0.0, third, 0.0, 0.0, 0.0].view());
    assert!(score(f32::NAN) > score(0.0) + 0.5);
}

#[test]
fn one_step_is_newtons() {
    let train = Dataset::new(array![[0.0_f32], [0.0], [1.0], [1.0]], array![false, false, true, true])
        .with_weights(array![1.0, 1.0, 3.0, 3.0]);
    let starting_scores = Some(Array1::zeros(4));
    let params =
        BoosterParams { trees: 1, learning_rate: 1.0, l2: 0.5, min_leaf_rows: 1, starting_scores, ..small() };
    // -gradient / (hessian + l2): -1 / (0.5 + 0.5) and 3 / (1.5 + 0.5).
    assert_eq!(params.fit(&train).unwrap().predict(&train.records), array![-1.0, -1.0, 1.5, 1.5]);
    let capped = BoosterParams { max_leaf_step: 1.25, ..params.clone() };
    assert_eq!(capped.fit(&train).unwrap().predict(&train.records), array![-1.0, -1.0, 1.25, 1.25]);
    for unsplit in [
        BoosterParams { min_leaf_rows: 3, ..params.clone() },
        BoosterParams { min_leaf_hessian: 0.6, ..params },
    ] {
        assert_eq!(unsplit.fit(&train).unwrap().predict(&train.records), array![0.8, 0.8, 0.8, 0.8]);
    }
}

#[test]
fn boosting_on_from_starting_scores_is_boosting_longer() {
    let train = data(3, 2_000);
    let first = small().fit(&train).unwrap().predict(&train.records);
    let second = BoosterParams { starting_scores: Some(first.clone()), ..small() }
        .fit(&train)
        .unwrap()
        .predict(&train.records);
    let whole = BoosterParams { trees: 40, ..small() }.fit(&train).unwrap().predict(&train.records);
    assert!((first + second - whole).iter().all(|difference| difference.abs() < 1e-4));
}

#[test]
fn the_number_of_threads_changes_no_tree() {
    let train = data(4, 40_000);
    let params = BoosterParams { trees: 8, feature_fraction: 0.9, ..BoosterParams::default() };
    let fit = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| params.fit(&train).unwrap())
    };
    assert!(fit(1) == fit(2) && fit(1) == fit(7));
    assert_ne!(fit(1), BoosterParams { feature_fraction: 0.5, ..params.clone() }.fit(&train).unwrap());
}

#[test]
fn bad_input_is_an_error() {
    let train = data(5, 10);
    for params in [
        BoosterParams { max_bins: 256, ..small() },
        BoosterParams { constraints: vec![MonotoneConstraint::Free], ..small() },
        BoosterParams { starting_scores: Some(array![0.0]), ..small() },
    ] {
        assert!(params.fit(&train).is_err());
    }
    assert!(small().fit(&data(5, 0)).is_err());
    assert!(small().fit(&train.with_weights(Array1::from_elem(10, f32::NAN))).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn block_scoring_matches_walking_the_trees(seed: u64, rows in 1_usize..700, max_leaves in 2_usize..40, max_bins in 2_usize..256) {
        let ensemble = BoosterParams { max_leaves, max_bins, min_leaf_rows: 1, ..small() }.fit(&data(seed, rows)).unwrap();
        let mut held_out = data(!seed, 150).records;
        held_out.row_mut(0).fill(f32::NAN);
        held_out.row_mut(1).fill(f32::INFINITY);
        let walked: Array1<f32> = held_out.rows().into_iter().map(|row| ensemble.score_row(row)).collect();
        prop_assert!(walked.iter().all(|score| score.is_finite()));
        prop_assert_eq!(ensemble.predict(&held_out), walked);
    }

    #[test]
    fn constraints_hold_against_the_data(seed: u64) {
        let constraints = vec![MonotoneConstraint::Rising, MonotoneConstraint::Free, MonotoneConstraint::Falling, MonotoneConstraint::Free, MonotoneConstraint::Free, MonotoneConstraint::Free];
        let ensemble = BoosterParams { constraints, max_leaves: 16, ..small() }.fit(&data(seed, 1_500)).unwrap();
        for row in data(!seed, 10).records.rows() {
            for (feature, sign) in [(0, 1.0), (2, -1.0)] {
                let along = Array2::from_shape_fn((50, 6), |(step, k)| if k == feature { step as f32 / 10.0 - 2.5 } else { row[k] });
                prop_assert!(ensemble.predict(&along).to_vec().windows(2).all(|pair| sign * (pair[1] - pair[0]) >= -1e-5));
            }
        }
    }

    #[test]
    fn a_weight_of_two_is_the_row_twice(seed: u64) {
        let mut once = data(seed, 300);
        once.records.mapv_inplace(|value| (value * 4.0).round());
        let rows: Vec<usize> = (0..300).chain(0..100).collect();
        let twice = Dataset::new(once.records.select(ndarray::Axis(0), &rows), once.targets.select(ndarray::Axis(0), &rows));
        let weighted = once.with_weights((0..300).map(|row| if row < 100 { 2.0 } else { 1.0 }).collect());
        let params = BoosterParams { trees: 3, max_leaves: 3, min_leaf_rows: 1, l2: 1.0, ..small() };
        let [a, b] = [&weighted, &twice].map(|train| params.fit(train).unwrap().predict(&weighted.records));
        prop_assert!((a - b).iter().all(|difference| difference.abs() < 1e-4));
    }
}

#[test]
fn contributions_are_the_shapley_values_by_their_definition() {
    let ensemble = small().fit(&data(5, 2_000)).unwrap();
    let rows = data(6, 12).records;
    let references: Vec<_> = rows.rows().into_iter().skip(8).collect();
    let factorial = |n: u32| f64::from((1..=n).product::<u32>());
    for row in rows.rows().into_iter().take(8) {
        let knowing = |features: u32| {
            let mixed = |other: &ndarray::ArrayView1<'_, f32>| {
                let mixed =
                    Array1::from_shape_fn(6, |k| if features >> k & 1 == 1 { row[k] } else { other[k] });
                f64::from(ensemble.score_row(mixed.view()))
            };
            references.iter().map(mixed).sum::<f64>() / 4.0
        };
        let found = ensemble.contributions(row, &references);
        assert!((found.baseline - knowing(0)).abs() < 1e-5);
        for (feature, contribution) in found.of_features.iter().enumerate() {
            let gain = |others: u32| {
                let weight =
                    factorial(others.count_ones()) * factorial(5 - others.count_ones()) / factorial(6);
                weight * (knowing(others | 1 << feature) - knowing(others))
            };
            let expected: f64 = (0..64).filter(|others| others >> feature & 1 == 0).map(gain).sum();
            assert!((contribution - expected).abs() < 1e-5, "{contribution} is not {expected}");
        }
    }
}
