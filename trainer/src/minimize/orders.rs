//! Orders of a whole suite (Rothermel, Untch, Chu and Harrold 2001), and how soon they find known faults.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::{SetCoverProblem, greedy};

/// After this many covers, the order of what is left hardly matters.
const MAX_ROUNDS: usize = 50;

/// By all that each test covers, for its cost.
pub fn total(problem: &SetCoverProblem, mut tests: Vec<usize>) -> Vec<usize> {
    let weight = |test: usize| {
        problem.covers[test].iter().fold(0.0, |sum, element| sum + problem.weights[*element as usize])
    };
    tests.sort_by_cached_key(|test| Reverse(((weight(*test) / problem.costs[*test]) as f32).to_bits()));
    tests
}

/// By what each test adds to those before it. Once all is covered, the rest start anew.
pub fn additional(problem: &SetCoverProblem) -> Vec<usize> {
    let (mut order, mut is_taken) = (Vec::new(), vec![false; problem.costs.len()]);
    let left = |is_taken: &[bool]| Vec::from_iter((0..is_taken.len()).filter(|test| !is_taken[*test]));
    for _ in 0..MAX_ROUNDS {
        let round = greedy::order(problem, left(&is_taken).into_iter(), f64::INFINITY);
        round.iter().for_each(|test| is_taken[*test] = true);
        order.extend(round);
    }
    [order, total(problem, left(&is_taken))].concat()
}

/// Clusters of similar tests give their best in turn. Each new centre is the test that is least like any so far.
pub fn diversity(problem: &SetCoverProblem, clusters: usize) -> Vec<usize> {
    let (mut ranked, idle): (Vec<usize>, Vec<usize>) = total(problem, (0..problem.costs.len()).collect())
        .into_iter()
        .partition(|test| !problem.covers[*test].is_empty());
    // For each test, its Jaccard distance from the nearest centre, and that one's number.
    let mut nearest = vec![(f64::INFINITY, 0); problem.costs.len()];
    for cluster in 0..clusters {
        let farthest = ranked.iter().rev().max_by(|a, b| nearest[**a].0.total_cmp(&nearest[**b].0));
        let Some(&centre) = farthest.filter(|test| nearest[**test].0 > 0.0) else { break };
        let is_in_centre = problem.counts(&[centre]);
        for &test in &ranked {
            let shared =
                problem.covers[test].iter().filter(|element| is_in_centre[**element as usize] > 0).count();
            let distance = 1.0
                - shared as f64 / (problem.covers[test].len() + problem.covers[centre].len() - shared) as f64;
            nearest[test] = if distance < nearest[test].0 { (distance, cluster) } else { nearest[test] };
        }
    }
    let (mut sizes, mut turns) = (vec![0; clusters], vec![0; problem.costs.len()]);
    for &test in &ranked {
        sizes[nearest[test].1] += 1;
        turns[test] = sizes[nearest[test].1];
    }
    ranked.sort_by_key(|test| turns[*test]);
    [ranked, idle].concat()
}

/// APFD and APFDc. `finds` has the faults that each test finds. None if no test finds any.
pub fn earliness(order: &[usize], costs: &[f64], finds: &[&[u32]]) -> Option<[f64; 2]> {
    let (mut found, mut spent, mut sums) = (HashSet::new(), 0.0, [0.0; 2]);
    for (place, &test) in order.iter().enumerate() {
        let first_found = finds[test].iter().filter(|fault| found.insert(**fault)).count() as f64;
        sums = [
            sums[0] + first_found * (place as f64 + 0.5),
            sums[1] + first_found * (spent + costs[test] / 2.0),
        ];
        spent += costs[test];
    }
    let faults = found.len() as f64;
    (faults > 0.0).then(|| [1.0 - sums[0] / faults / order.len() as f64, 1.0 - sums[1] / faults / spent])
}
