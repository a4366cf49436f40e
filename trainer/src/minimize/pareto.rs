//! The sets of tests that no other beats in both cost and coverage.

use std::time::Instant;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{SetCoverProblem, exact, greedy};

const MAX_POINTS: usize = 200;
const OFFSPRING: usize = 40_000;

#[derive(Clone)]
pub struct ParetoPoint {
    pub tests: Vec<usize>,
    pub cost: f64,
    value: f64,
}

/// Cheapest first.
#[derive(Default)]
pub struct ParetoFront {
    pub points: Vec<ParetoPoint>,
    pub is_exact: bool,
}

impl ParetoFront {
    /// Exact where that takes under half of the time, and by a genetic search otherwise.
    pub fn find(problem: &SetCoverProblem, deadline: Instant) -> Self {
        let (problem, mut front) = (&problem.merged(), Self::default());
        let halfway = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
        let mut answer = exact::cover(problem, halfway);
        // Each budget is just under the cost of the last answer.
        while answer.is_optimal && !answer.tests.is_empty() && front.points.len() < MAX_POINTS {
            let budget = problem.cost_of(&answer.tests) * (1.0 - 1e-5);
            front.offer(problem, answer.tests);
            answer = exact::within(problem, budget, halfway);
        }
        front.is_exact = answer.is_optimal && answer.tests.is_empty();
        if !front.is_exact {
            front.offer(problem, answer.tests);
            front.breed(problem, deadline);
        }
        front
    }

    /// The front is the population. It starts from the greedy sets, and parents are neighbours on it.
    fn breed(&mut self, problem: &SetCoverProblem, deadline: Instant) {
        let (order, covering_tests) =
            (greedy::order(problem, 0..problem.costs.len(), f64::INFINITY), problem.covering_tests());
        let sizes = (1..=order.len()).rev().step_by(order.len().div_ceil(MAX_POINTS).max(1));
        sizes.for_each(|size| self.offer(problem, problem.without_redundant(order[..size].to_vec())));
        let mut random = ChaCha8Rng::seed_from_u64(0);
        for _ in (0..OFFSPRING).take_while(|_| Instant::now() < deadline) {
            let first = random.random_range(0..self.points.len());
            let second = (first + random.random_range(0..4)).min(self.points.len() - 1);
            let [mother, father] = [first, second].map(|parent| &self.points[parent].tests);
            let mut child: Vec<usize> = mother.iter().chain(father).copied().collect();
            child.sort_unstable();
            let inherited = child.chunk_by(|a, b| a == b).filter(|same| same.len() == 2 || random.random());
            let mut child: Vec<usize> = inherited.map(|same| same[0]).collect();
            for _ in 0..random.random_range(0..3).min(child.len()) {
                child.swap_remove(random.random_range(0..child.len()));
            }
            let uncovered: Vec<&Vec<u32>> = covering_tests
                .iter()
                .zip(problem.counts(&child))
                .filter(|(_, count)| *count == 0)
                .map(|(tests, _)| tests)
                .collect();
            for _ in 0..random.random_range(0..3) {
                child.extend(
                    uncovered
                        .choose(&mut random)
                        .and_then(|tests| tests.choose(&mut random))
                        .map(|test| *test as usize),
                );
            }
            self.offer(problem, problem.without_redundant(child));
        }
    }

    fn offer(&mut self, problem: &SetCoverProblem, tests: Vec<usize>) {
        let point = ParetoPoint { cost: problem.cost_of(&tests), value: problem.value_of(&tests), tests };
        let is_no_worse = |a: &ParetoPoint, b: &ParetoPoint| {
            a.cost <= b.cost * (1.0 + 1e-9) && a.value >= b.value * (1.0 - 1e-12)
        };
        if point.tests.is_empty() || self.points.iter().any(|other| is_no_worse(other, &point)) {
            return;
        }
        self.points.retain(|other| !is_no_worse(&point, other));
        self.points.insert(self.points.partition_point(|other| other.cost < point.cost), point);
        if self.points.len() > MAX_POINTS {
            let (first, last) = (&self.points[0], &self.points[MAX_POINTS]);
            let room = |place: &usize| {
                let (before, after) = (&self.points[place - 1], &self.points[place + 1]);
                (after.cost - before.cost) / (last.cost - first.cost)
                    + (after.value - before.value) / (last.value - first.value)
            };
            let most_crowded = (1..MAX_POINTS).min_by(|a, b| room(a).total_cmp(&room(b)));
            self.points.remove(most_crowded.unwrap_or(1));
        }
    }
}
