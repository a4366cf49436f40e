//! Finds the Pareto front: the sets of tests that no other set beats in both cost and coverage.

use std::time::Instant;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::problem::{COST_TOLERANCE, SetCoverProblem, VALUE_TOLERANCE};
use super::{exact, greedy};

/// A front keeps at most this many sets.
const MAX_POINTS: usize = 200;
/// Each exact solution must cost less than the last by this share, which exceeds the solver's tolerance.
const BUDGET_STEP: f64 = 1e-5;
/// The genetic search ends after this many children, if time is left.
const MAX_CHILDREN: usize = 40_000;
/// A child's two parents are at most this many points apart on the front.
const MAX_PARENT_DISTANCE: usize = 3;
/// A mutation removes at most this many tests, and adds at most as many.
const MAX_MUTATED_TESTS: usize = 2;

/// One set of tests on the front.
pub struct ParetoPoint {
    /// The tests, in rising order.
    pub tests: Vec<usize>,
    cost: f64,
    value: f64,
}

impl ParetoPoint {
    fn is_no_worse_than(&self, other: &Self) -> bool {
        self.cost <= other.cost * (1.0 + COST_TOLERANCE)
            && self.value >= other.value * (1.0 - VALUE_TOLERANCE)
    }
}

/// The best trade-offs between cost and coverage that were found.
#[derive(Default)]
pub struct ParetoFront {
    /// The sets, from the cheapest to the one that covers everything.
    pub points: Vec<ParetoPoint>,
    /// Whether it is proved that these are all the best sets.
    pub is_exact: bool,
}

impl ParetoFront {
    /// Finds the front exactly where that takes under half of the time, and by a genetic search otherwise.
    pub fn find(problem: &SetCoverProblem, deadline: Instant) -> Self {
        let problem = &problem.merged();
        let halfway = Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2;
        let mut front = Self::default();
        let mut solution = exact::cover(problem, halfway);
        while solution.is_optimal && !solution.tests.is_empty() && front.points.len() < MAX_POINTS {
            let budget = problem.cost_of(&solution.tests) * (1.0 - BUDGET_STEP);
            front.offer(problem, solution.tests);
            solution = exact::within(problem, budget, halfway);
        }
        front.is_exact = solution.is_optimal && solution.tests.is_empty();
        if !front.is_exact {
            front.offer(problem, solution.tests);
            front.offer_greedy_sets(problem);
            front.search_genetically(problem, deadline);
        }
        front
    }

    /// Offers evenly spaced beginnings of the greedy order.
    fn offer_greedy_sets(&mut self, problem: &SetCoverProblem) {
        let order = greedy::order(problem, problem.tests(), None);
        let step = order.len().div_ceil(MAX_POINTS).max(1);
        for size in (1..=order.len()).rev().step_by(step) {
            self.offer(problem, problem.without_redundant(order[..size].to_vec()));
        }
    }

    /// Improves the front by a genetic search, in which the front itself is the population.
    fn search_genetically(&mut self, problem: &SetCoverProblem, deadline: Instant) {
        let covering_tests = problem.covering_tests();
        let mut random = ChaCha8Rng::seed_from_u64(0);
        for _ in 0..MAX_CHILDREN {
            if Instant::now() >= deadline {
                return;
            }
            let first = random.random_range(0..self.points.len());
            let second = (first + random.random_range(0..=MAX_PARENT_DISTANCE)).min(self.points.len() - 1);
            let mut child = crossover(&self.points[first].tests, &self.points[second].tests, &mut random);
            mutate(&mut child, problem, &covering_tests, &mut random);
            self.offer(problem, problem.without_redundant(child));
        }
    }

    /// Adds a set unless one on the front is as good, and drops the sets that it beats.
    fn offer(&mut self, problem: &SetCoverProblem, tests: Vec<usize>) {
        let point = ParetoPoint { cost: problem.cost_of(&tests), value: problem.value_of(&tests), tests };
        if point.tests.is_empty() || self.points.iter().any(|other| other.is_no_worse_than(&point)) {
            return;
        }
        self.points.retain(|other| !point.is_no_worse_than(other));
        let position = self.points.partition_point(|other| other.cost < point.cost);
        self.points.insert(position, point);
        if self.points.len() > MAX_POINTS
            && let Some(index) = self.most_crowded()
        {
            self.points.remove(index);
        }
    }

    /// The index of the point whose two neighbours are closest together. It is never one of the ends.
    fn most_crowded(&self) -> Option<usize> {
        let [first, .., last] = &self.points[..] else { return None };
        let gap = |index: &usize| {
            let before = &self.points[index - 1];
            let after = &self.points[index + 1];
            (after.cost - before.cost) / (last.cost - first.cost)
                + (after.value - before.value) / (last.value - first.value)
        };
        (1..self.points.len() - 1).min_by(|a, b| gap(a).total_cmp(&gap(b)))
    }
}

/// Keeps each test that both parents have, and each other test of theirs with an even chance.
fn crossover(first: &[usize], second: &[usize], random: &mut ChaCha8Rng) -> Vec<usize> {
    let mut tests = [first, second].concat();
    tests.sort_unstable();
    let mut child = Vec::new();
    for copies in tests.chunk_by(|a, b| a == b) {
        if copies.len() == 2 || random.random() {
            child.push(copies[0]);
        }
    }
    child
}

/// Removes a few tests at random, and then adds a few that cover something which the rest do not.
fn mutate(
    tests: &mut Vec<usize>,
    problem: &SetCoverProblem,
    covering_tests: &[Vec<u32>],
    random: &mut ChaCha8Rng,
) {
    for _ in 0..random.random_range(0..=MAX_MUTATED_TESTS).min(tests.len()) {
        tests.swap_remove(random.random_range(0..tests.len()));
    }
    let counts = problem.cover_counts(tests);
    let uncovered: Vec<usize> = (0..counts.len()).filter(|element| counts[*element] == 0).collect();
    for _ in 0..random.random_range(0..=MAX_MUTATED_TESTS) {
        if let Some(element) = uncovered.choose(random)
            && let Some(test) = covering_tests[*element].choose(random)
        {
            tests.push(*test as usize);
        }
    }
}
