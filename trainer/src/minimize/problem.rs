//! The weighted set cover problem, on which every method of minimising and ordering works.

use std::collections::HashMap;

/// Two sums of costs that differ by less than this share differ only by rounding.
pub(super) const COST_TOLERANCE: f64 = 1e-9;
/// Two sums of weights that differ by less than this share differ only by rounding.
pub(super) const VALUE_TOLERANCE: f64 = 1e-12;

/// What each test covers and costs. Tests and elements are known by their indices.
#[derive(Clone, Debug, Default)]
pub struct SetCoverProblem {
    /// For each test, the elements that it covers, in rising order.
    pub covers: Vec<Vec<u32>>,
    /// What each test costs to run. All costs are above 0.
    pub costs: Vec<f64>,
    /// What covering each element is worth.
    pub weights: Vec<f64>,
}

/// A set of tests that a method chose.
pub struct Solution {
    /// The chosen tests, in rising order.
    pub tests: Vec<usize>,
    /// Whether it is proved that no set is better.
    pub is_optimal: bool,
}

impl SetCoverProblem {
    /// The indices of all tests.
    pub fn tests(&self) -> std::ops::Range<usize> {
        0..self.costs.len()
    }

    /// What it costs to run every test.
    pub fn total_cost(&self) -> f64 {
        self.costs.iter().sum()
    }

    /// What it costs to run some tests.
    pub fn cost_of(&self, tests: &[usize]) -> f64 {
        // `sum` would give -0.0 for no tests, which shows in the output.
        tests.iter().fold(0.0, |sum, test| sum + self.costs[*test])
    }

    /// The weight of the elements that some tests cover together.
    pub fn value_of(&self, tests: &[usize]) -> f64 {
        let weighted = self.cover_counts(tests).into_iter().zip(&self.weights);
        weighted.filter(|(count, _)| *count > 0).fold(0.0, |sum, (_, weight)| sum + weight)
    }

    /// The sum of `weights`, one for each element, over the elements that one test covers.
    pub(super) fn gain_of(&self, test: usize, weights: &[f64]) -> f64 {
        self.covers[test].iter().fold(0.0, |sum, element| sum + weights[*element as usize])
    }

    /// How many pairs there are of a test and an element that it covers.
    pub(super) fn size(&self) -> usize {
        self.covers.iter().map(Vec::len).sum()
    }

    /// An equivalent problem, in which elements that have the same tests, such as the lines of a block, are one.
    ///
    /// Elements that no test covers are left out.
    pub fn merged(&self) -> Self {
        let mut covers = vec![Vec::new(); self.covers.len()];
        let mut weights: Vec<f64> = Vec::new();
        let mut merged_elements: HashMap<Vec<u32>, usize> = HashMap::new();
        for (tests, weight) in self.covering_tests().into_iter().zip(&self.weights) {
            if tests.is_empty() {
                continue;
            }
            if let Some(element) = merged_elements.get(&tests) {
                weights[*element] += weight;
            } else {
                for test in &tests {
                    covers[*test as usize].push(weights.len() as u32);
                }
                merged_elements.insert(tests, weights.len());
                weights.push(*weight);
            }
        }
        Self { covers, costs: self.costs.clone(), weights }
    }

    /// For each element, the tests that cover it, in rising order.
    pub(super) fn covering_tests(&self) -> Vec<Vec<u32>> {
        let mut covering_tests = vec![Vec::new(); self.weights.len()];
        for (test, elements) in (0..).zip(&self.covers) {
            for element in elements {
                covering_tests[*element as usize].push(test);
            }
        }
        covering_tests
    }

    /// Takes out each test that adds nothing to the others, the costliest first, and sorts the rest.
    pub(super) fn without_redundant(&self, mut tests: Vec<usize>) -> Vec<usize> {
        let mut counts = self.cover_counts(&tests);
        tests.sort_by(|a, b| self.costs[*b].total_cmp(&self.costs[*a]).then(b.cmp(a)));
        let mut needed = Vec::new();
        for test in tests {
            let elements = &self.covers[test];
            if elements.iter().any(|element| counts[*element as usize] == 1) {
                needed.push(test);
            } else {
                for element in elements {
                    counts[*element as usize] -= 1;
                }
            }
        }
        needed.sort_unstable();
        needed
    }

    /// For each element, how many of `tests` cover it.
    pub(super) fn cover_counts(&self, tests: &[usize]) -> Vec<u32> {
        let mut counts = vec![0; self.weights.len()];
        for test in tests {
            for element in &self.covers[*test] {
                counts[*element as usize] += 1;
            }
        }
        counts
    }
}
