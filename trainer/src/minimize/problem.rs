//! The weighted set cover problem, on which every method of minimising and ordering works.

use std::collections::HashMap;

/// Tests and elements by their places.
#[derive(Clone, Debug, Default)]
pub struct SetCoverProblem {
    /// For each test, its elements in rising order.
    pub covers: Vec<Vec<u32>>,
    /// For each test. All are above 0.
    pub costs: Vec<f64>,
    /// For each element.
    pub weights: Vec<f64>,
}

impl SetCoverProblem {
    pub fn cost_of(&self, tests: &[usize]) -> f64 {
        tests.iter().fold(0.0, |sum, test| sum + self.costs[*test])
    }

    /// The weight of what some tests cover together.
    pub fn value_of(&self, tests: &[usize]) -> f64 {
        let weighted = self.counts(tests).into_iter().zip(&self.weights);
        weighted.filter(|(count, _)| *count > 0).fold(0.0, |sum, (_, weight)| sum + weight)
    }

    /// The same with one element for each set of tests, as the lines of a block all have.
    pub fn merged(&self) -> Self {
        let mut merged = Self {
            covers: vec![Vec::new(); self.covers.len()],
            costs: self.costs.clone(),
            weights: Vec::new(),
        };
        let (covering_tests, mut places) = (self.covering_tests(), HashMap::new());
        for (tests, weight) in covering_tests.iter().zip(&self.weights).filter(|(tests, _)| !tests.is_empty())
        {
            let place = *places.entry(tests).or_insert_with(|| {
                tests.iter().for_each(|test| merged.covers[*test as usize].push(merged.weights.len() as u32));
                merged.weights.push(0.0);
                merged.weights.len() - 1
            });
            merged.weights[place] += weight;
        }
        merged
    }

    /// For each element, its tests in rising order.
    pub(super) fn covering_tests(&self) -> Vec<Vec<u32>> {
        let mut covering_tests = vec![Vec::new(); self.weights.len()];
        for (test, elements) in (0..).zip(&self.covers) {
            elements.iter().for_each(|element| covering_tests[*element as usize].push(test));
        }
        covering_tests
    }

    /// Takes out each test that adds nothing to the others, the dearest first, and sorts the rest.
    pub fn without_redundant(&self, mut tests: Vec<usize>) -> Vec<usize> {
        let mut counts = self.counts(&tests);
        tests.sort_by(|a, b| self.costs[*b].total_cmp(&self.costs[*a]).then(b.cmp(a)));
        tests.retain(|test| {
            let is_needed = self.covers[*test].iter().any(|element| counts[*element as usize] == 1);
            self.covers[*test]
                .iter()
                .filter(|_| !is_needed)
                .for_each(|element| counts[*element as usize] -= 1);
            is_needed
        });
        tests.sort_unstable();
        tests
    }

    pub(super) fn counts(&self, tests: &[usize]) -> Vec<u32> {
        let mut counts = vec![0; self.weights.len()];
        tests.iter().flat_map(|test| &self.covers[*test]).for_each(|element| counts[*element as usize] += 1);
        counts
    }
}
