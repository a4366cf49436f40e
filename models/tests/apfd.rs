//! APFD, APFDc and the time to the first failure, against their definitions.
#![allow(clippy::unwrap_used)]

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use shortlist_models::metrics::apfd::Apfd;
use shortlist_models::metrics::{Label, TestDecision};

/// Each test's score, its cost and whether it fails.
type Test = (f64, f64, bool);

fn measured(tests: &[Test]) -> [f64; 3] {
    let label = |&(_, cost, failed): &Test| Label { failed, new_failure: failed, had_to_run: false, cost };
    let decisions: Vec<TestDecision> =
        tests.iter().map(|test| TestDecision { score: test.0, selected: true }).collect();
    let found = Apfd::of_run(&Vec::from_iter(tests.iter().map(label)), &decisions).unwrap();
    [found.apfd, found.apfdc, found.to_first_failure]
}

fn by_definition(order: &[Test]) -> [f64; 3] {
    let places: Vec<usize> = (0..order.len()).filter(|place| order[*place].2).collect();
    let (tests, faults) = (order.len() as f64, places.len() as f64);
    let cost = |tests: &[Test]| tests.iter().map(|test| test.1).sum::<f64>();
    [
        1.0 - places.iter().map(|place| *place as f64 + 1.0).sum::<f64>() / (tests * faults) + 0.5 / tests,
        places.iter().map(|place| cost(&order[*place..]) - order[*place].1 / 2.0).sum::<f64>()
            / (cost(order) * faults),
        cost(&order[..=places[0]]),
    ]
}

#[test]
fn tied_tests_count_as_the_mean_of_their_orders() {
    const ORDERS: usize = 4_000;
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for scores in [1, 3, 1_000_000] {
        let mut tests: Vec<Test> = (0..9)
            .map(|test| (random.random_range(0..scores).into(), random.random_range(0.1..1.0), test % 4 == 1))
            .collect();
        let (found, mut mean) = (measured(&tests), [0.0; 3]);
        for _ in 0..ORDERS {
            tests.shuffle(&mut random);
            tests.sort_by(|a, b| b.0.total_cmp(&a.0));
            mean.iter_mut().zip(by_definition(&tests)).for_each(|(mean, own)| *mean += own / ORDERS as f64);
        }
        let tolerance = if scores > 3 { 1e-9 } else { 0.02 };
        assert!((0..3).all(|k| (found[k] / mean[k] - 1.0).abs() < tolerance), "{found:?} is not {mean:?}");
    }
}
