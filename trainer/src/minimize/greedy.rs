//! Takes, again and again, the test that adds the most for its cost.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::SetCoverProblem;

/// Some of `tests`, in the order in which they were taken, until none adds anything or fits. Ties go to the earlier test.
pub fn order(problem: &SetCoverProblem, tests: impl Iterator<Item = usize>, mut budget: f64) -> Vec<usize> {
    let (mut weights, mut taken) = (problem.weights.clone(), Vec::new());
    let rank = |test: usize, weights: &[f64]| {
        let gain = problem.covers[test].iter().fold(0.0, |gain, element| gain + weights[*element as usize]);
        // The bits of a positive number sort as it does, and the narrower one leaves out rounding errors.
        (((gain / problem.costs[test]) as f32).to_bits(), Reverse(test))
    };
    let mut open: BinaryHeap<_> = tests.map(|test| rank(test, &weights)).collect();
    // A gain can only fall, so only the best is ever counted anew (Minoux 1978).
    while let Some(stale @ (1.., Reverse(test))) = open.pop() {
        if rank(test, &weights) != stale {
            open.push(rank(test, &weights));
        } else if problem.costs[test] <= budget {
            problem.covers[test].iter().for_each(|element| weights[*element as usize] = 0.0);
            budget -= problem.costs[test];
            taken.push(test);
        }
    }
    taken
}

pub fn cover(problem: &SetCoverProblem) -> Vec<usize> {
    problem.without_redundant(order(problem, 0..problem.costs.len(), f64::INFINITY))
}

/// One dear test may cover more than all the cheap ones that crowd it out (Khuller, Moss and Naor 1999).
pub fn within(problem: &SetCoverProblem, budget: f64) -> Vec<usize> {
    let value = |test: &usize| {
        problem.covers[*test].iter().map(|element| problem.weights[*element as usize]).sum::<f64>()
    };
    let fitting = || (0..problem.costs.len()).filter(|test| problem.costs[*test] <= budget);
    let single = Vec::from_iter(fitting().rev().max_by(|a, b| value(a).total_cmp(&value(b))));
    let many = order(problem, fitting(), budget);
    problem.without_redundant(if problem.value_of(&single) > problem.value_of(&many) { single } else { many })
}
