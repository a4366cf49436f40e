//! Ranks tests, each by itself, by a weighted sum of its coverage, its mutation score and its speed.

use super::suite_coverage::SuiteCoverage;

/// A score this far below the threshold differs from it only by rounding.
const SCORE_TOLERANCE: f64 = 1e-9;

/// How much each part counts in a test's score.
#[derive(Clone, Copy)]
pub struct ScoreWeights {
    /// The weight of the share of the suite's coverage that the test has.
    pub coverage: f64,
    /// The weight of the share of the killed mutants that the test kills.
    pub mutants: f64,
    /// The weight of the test's speed, which is 1 minus its cost over that of the slowest test.
    pub speed: f64,
}

impl Default for ScoreWeights {
    fn default() -> Self {
        Self { coverage: 0.4, mutants: 0.4, speed: 0.2 }
    }
}

/// The index and the score of each test, the best first. With a threshold, only those that score at least that.
pub fn rank(suite: &SuiteCoverage, weights: ScoreWeights, threshold: Option<f64>) -> Vec<(usize, f64)> {
    let problem = &suite.problem;
    let slowest = problem.costs.iter().copied().fold(0.0, f64::max);
    let mut ranked = Vec::new();
    for test in problem.tests() {
        let mut score = weights.speed * (1.0 - problem.costs[test] / slowest);
        for element in problem.covers[test].iter().map(|element| *element as usize) {
            let weight = if element < suite.first_mutant { weights.coverage } else { weights.mutants };
            score += problem.weights[element] * weight;
        }
        if threshold.is_none_or(|threshold| score >= threshold - SCORE_TOLERANCE) {
            ranked.push((test, score));
        }
    }
    ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    ranked
}
