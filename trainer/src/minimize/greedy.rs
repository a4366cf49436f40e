//! Takes, again and again, the test that adds the most for its cost.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::problem::SetCoverProblem;

/// A test's gain for its cost, in a form that sorts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct GainPerCost(u32);

impl GainPerCost {
    const ZERO: Self = Self(0);

    /// Counts the elements that `test` covers by `weights`.
    pub(super) fn of(problem: &SetCoverProblem, test: usize, weights: &[f64]) -> Self {
        let ratio = problem.gain_of(test, weights) / problem.costs[test];
        // The bits of a positive float sort as it does. An `f32` drops rounding errors, so equal ratios tie.
        Self((ratio as f32).to_bits())
    }
}

/// Takes from `candidates` until none adds anything or fits the budget, and returns those taken in that order.
///
/// A tie goes to the earlier test.
pub(super) fn order(
    problem: &SetCoverProblem,
    candidates: impl Iterator<Item = usize>,
    budget: Option<f64>,
) -> Vec<usize> {
    let mut budget_left = budget.unwrap_or(f64::INFINITY);
    let mut uncovered_weights = problem.weights.clone();
    let mut queue: BinaryHeap<_> =
        candidates.map(|test| (GainPerCost::of(problem, test, &uncovered_weights), Reverse(test))).collect();
    let mut taken = Vec::new();
    // A gain can only fall, so only the best in the queue needs counting again (Minoux 1978).
    while let Some((queued_gain, Reverse(test))) = queue.pop() {
        if queued_gain == GainPerCost::ZERO {
            break;
        }
        let gain = GainPerCost::of(problem, test, &uncovered_weights);
        if gain != queued_gain {
            queue.push((gain, Reverse(test)));
        } else if problem.costs[test] <= budget_left {
            for element in &problem.covers[test] {
                uncovered_weights[*element as usize] = 0.0;
            }
            budget_left -= problem.costs[test];
            taken.push(test);
        }
    }
    taken
}

/// A cheap set of tests that covers all that the whole suite does.
pub fn cover(problem: &SetCoverProblem) -> Vec<usize> {
    problem.without_redundant(order(problem, problem.tests(), None))
}

/// A set of tests that covers much and costs no more than `budget`.
pub fn within(problem: &SetCoverProblem, budget: f64) -> Vec<usize> {
    let affordable = problem.tests().filter(|test| problem.costs[*test] <= budget);
    let chosen = order(problem, affordable.clone(), Some(budget));
    // One costly test may cover more than all the cheap ones that crowd it out (Khuller, Moss and Naor 1999).
    let gain = |test: &usize| problem.gain_of(*test, &problem.weights);
    let best_single = affordable.rev().max_by(|a, b| gain(a).total_cmp(&gain(b)));
    match best_single {
        Some(test) if problem.value_of(&[test]) > problem.value_of(&chosen) => vec![test],
        _ => problem.without_redundant(chosen),
    }
}
