//! Orders a whole suite by its coverage (Rothermel, Untch, Chu and Harrold 2001).

use std::cmp::Reverse;

use super::greedy::{self, GainPerCost};
use super::problem::SetCoverProblem;

/// Once everything is covered this many times, the order of the remaining tests hardly matters.
const MAX_ROUNDS: usize = 50;
/// With fewer clusters, the order by diversity would be the order by total coverage.
const MIN_DEFAULT_CLUSTERS: usize = 2;

/// Orders the tests by all that each covers, for its cost.
pub fn total(problem: &SetCoverProblem) -> Vec<usize> {
    sorted_by_total(problem, problem.tests().collect())
}

fn sorted_by_total(problem: &SetCoverProblem, mut tests: Vec<usize>) -> Vec<usize> {
    tests.sort_by_cached_key(|test| Reverse(GainPerCost::of(problem, *test, &problem.weights)));
    tests
}

/// Orders the tests by what each adds to those before it, for its cost. Once all is covered, the rest start anew.
pub fn additional(problem: &SetCoverProblem) -> Vec<usize> {
    let mut order = Vec::new();
    let mut is_taken = vec![false; problem.costs.len()];
    for _ in 0..MAX_ROUNDS {
        let round = greedy::order(problem, problem.tests().filter(|test| !is_taken[*test]), None);
        for test in round {
            is_taken[test] = true;
            order.push(test);
        }
    }
    let remaining = problem.tests().filter(|test| !is_taken[*test]).collect();
    order.extend(sorted_by_total(problem, remaining));
    order
}

/// Groups similar tests into clusters, and takes the best remaining test of each cluster in turn.
///
/// By default there are as many clusters as the square root of the number of tests. Tests that cover nothing go last.
pub fn diversity(problem: &SetCoverProblem, clusters: Option<usize>) -> Vec<usize> {
    let clusters = clusters.unwrap_or(problem.costs.len().isqrt().max(MIN_DEFAULT_CLUSTERS));
    let (mut order, covering_nothing): (Vec<usize>, Vec<usize>) =
        total(problem).into_iter().partition(|test| !problem.covers[*test].is_empty());
    let cluster_of = assign_clusters(problem, &order, clusters);

    let mut cluster_sizes = vec![0; clusters];
    let mut rank_in_cluster = vec![0; problem.costs.len()];
    for &test in &order {
        rank_in_cluster[test] = cluster_sizes[cluster_of[test]];
        cluster_sizes[cluster_of[test]] += 1;
    }
    order.sort_by_key(|test| rank_in_cluster[*test]);
    order.extend(covering_nothing);
    order
}

/// The number of each test's cluster, by Jaccard distance between the sets that `tests` cover.
///
/// Each new centre is the test that is farthest from every centre so far. A tie goes to the earlier in `tests`.
fn assign_clusters(problem: &SetCoverProblem, tests: &[usize], clusters: usize) -> Vec<usize> {
    let mut cluster_of = vec![0; problem.costs.len()];
    let mut distances = vec![f64::INFINITY; problem.costs.len()];
    for cluster in 0..clusters {
        let farthest = tests.iter().rev().max_by(|a, b| distances[**a].total_cmp(&distances[**b]));
        let Some(&centre) = farthest.filter(|test| distances[**test] > 0.0) else { break };
        let centre_counts = problem.cover_counts(&[centre]);
        for &test in tests {
            let elements = &problem.covers[test];
            let in_both = elements.iter().filter(|element| centre_counts[**element as usize] > 0).count();
            let in_either = elements.len() + problem.covers[centre].len() - in_both;
            let distance = 1.0 - in_both as f64 / in_either as f64;
            if distance < distances[test] {
                distances[test] = distance;
                cluster_of[test] = cluster;
            }
        }
    }
    cluster_of
}
