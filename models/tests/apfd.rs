//! APFD, APFDc and the time to the first failure, against their definitions.
#![allow(clippy::unwrap_used)]

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use shortlist_models::metrics::apfd::{Apfd, OrderedTest};
use shortlist_models::metrics::{Label, TestDecision};

struct Test {
    score: f64,
    cost: f64,
    fails: bool,
}

/// APFD, APFDc and the cost to the first failure.
fn measured(tests: &[Test]) -> [f64; 3] {
    let label = |test: &Test| Label {
        failed: test.fails,
        new_failure: test.fails,
        had_to_run: false,
        cost: test.cost,
    };
    let labels: Vec<Label> = tests.iter().map(label).collect();
    let decisions: Vec<TestDecision> =
        tests.iter().map(|test| TestDecision { score: test.score, selected: true }).collect();
    let found = Apfd::of_run(&labels, &decisions).unwrap();
    [found.apfd, found.apfdc, found.to_first_failure]
}

/// The same three figures for one order, by the papers' formulas.
fn by_definition(order: &[Test]) -> [f64; 3] {
    let failing: Vec<usize> = (0..order.len()).filter(|index| order[*index].fails).collect();
    let tests = order.len() as f64;
    let faults = failing.len() as f64;
    let cost = |tests: &[Test]| tests.iter().map(|test| test.cost).sum::<f64>();
    let positions: f64 = failing.iter().map(|index| *index as f64 + 1.0).sum();
    let costs_left: f64 = failing.iter().map(|index| cost(&order[*index..]) - order[*index].cost / 2.0).sum();
    [
        1.0 - positions / (tests * faults) + 0.5 / tests,
        costs_left / (cost(order) * faults),
        cost(&order[..=failing[0]]),
    ]
}

#[test]
fn tied_tests_count_as_the_mean_of_their_orders() {
    const ORDERS: usize = 4_000;
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    // With a million possible scores nothing ties, so every order is the same.
    for (possible_scores, tolerance) in [(1, 0.02), (3, 0.02), (1_000_000, 1e-9)] {
        let mut tests: Vec<Test> = (0..9)
            .map(|index| Test {
                score: random.random_range(0..possible_scores).into(),
                cost: random.random_range(0.1..1.0),
                fails: index % 4 == 1,
            })
            .collect();
        let found = measured(&tests);
        let mut means = [0.0; 3];
        for _ in 0..ORDERS {
            tests.shuffle(&mut random);
            tests.sort_by(|a, b| b.score.total_cmp(&a.score));
            for (mean, figure) in means.iter_mut().zip(by_definition(&tests)) {
                *mean += figure / ORDERS as f64;
            }
        }
        for (figure, mean) in found.iter().zip(means) {
            assert!((figure / mean - 1.0).abs() < tolerance, "{found:?} is not {means:?}");
        }
    }
}

#[test]
fn a_test_counts_once_for_each_fault_that_it_finds_first() {
    let order =
        [(1.0, 0), (2.0, 3), (4.0, 0), (1.0, 1)].map(|(cost, new_faults)| OrderedTest { cost, new_faults });
    // Three faults are found after 1.5 tests and a cost of 2, and one after 3.5 tests and a cost of 7.5.
    let expected =
        Apfd { apfd: 0.5, apfdc: 1.0 - 13.5 / 4.0 / 8.0, to_first_failure: 3.0, tests_to_first_failure: 2.0 };
    assert_eq!(Apfd::of_order(&order), Some(expected));
    assert_eq!(Apfd::of_order(&order[..1]), None);
}
