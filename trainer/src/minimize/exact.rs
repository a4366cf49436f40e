//! Finds the best set of tests with an integer program. This is the only module that knows microlp.
//!
//! Where the time runs out first, the solution is not marked optimal, but it is no worse than the greedy one.

use std::time::Instant;

use microlp::{ComparisonOp, OptimizationDirection, SolutionStatus, SolveOptions, Variable};

use super::greedy;
use super::problem::{SetCoverProblem, Solution, VALUE_TOLERANCE};
use super::reduction::{Reduction, reduce};

/// With more pairs of a test and an element, the solver would overrun its time limit just in reading them.
const MAX_PROBLEM_SIZE: usize = 1_000_000;
/// The solver works in floats, so its set may exceed the budget by this share.
const BUDGET_TOLERANCE: f64 = 1e-6;

/// The cheapest set of tests that covers all that the whole suite does.
pub fn cover(problem: &SetCoverProblem, deadline: Instant) -> Solution {
    let Reduction { required, rest } = reduce(problem, deadline);
    let start = greedy::cover(&rest);
    let mut program = IntegerProgram::new(&rest, Objective::LeastCost);
    for tests in rest.covering_tests() {
        program.inner.add_constraint(program.count_of(&tests), ComparisonOp::Ge, 1.0);
    }
    let Solution { tests, is_optimal } = program.solve(&start, Vec::new(), deadline);
    let solved = problem.without_redundant([required, tests].concat());
    let greedy = greedy::cover(problem);
    let tests = if problem.cost_of(&greedy) < problem.cost_of(&solved) { greedy } else { solved };
    Solution { tests, is_optimal }
}

/// The set of tests that covers the most and costs no more than `budget`.
pub fn within(problem: &SetCoverProblem, budget: f64, deadline: Instant) -> Solution {
    let problem = &problem.merged();
    let start = greedy::within(problem, budget);
    let start_counts = problem.cover_counts(&start);
    let mut program = IntegerProgram::new(problem, Objective::MostCoverage);

    // The solver's tolerances are absolute, so weights are scaled until the lightest is 1.
    let lightest = problem.weights.iter().copied().fold(f64::INFINITY, f64::min);
    let mut start_values = Vec::new();
    for (element, tests) in problem.covering_tests().iter().enumerate() {
        // An element earns its weight only if at least one of its tests is chosen.
        let is_covered = program.inner.add_var(problem.weights[element] / lightest, (0.0, 1.0));
        let mut terms = program.count_of(tests);
        terms.push((is_covered, -1.0));
        program.inner.add_constraint(terms, ComparisonOp::Ge, 0.0);
        start_values.push((is_covered, f64::from(start_counts[element] > 0)));
    }
    let cost: Vec<_> = program.variables().map(|(test, variable)| (variable, problem.costs[test])).collect();
    program.inner.add_constraint(cost, ComparisonOp::Le, budget);

    let Solution { tests, is_optimal } = program.solve(&start, start_values, deadline);
    let fits = problem.cost_of(&tests) <= budget * (1.0 + BUDGET_TOLERANCE);
    let is_no_worse = problem.value_of(&tests) >= problem.value_of(&start) * (1.0 - VALUE_TOLERANCE);
    if fits && is_no_worse {
        Solution { tests: problem.without_redundant(tests), is_optimal }
    } else {
        Solution { tests: start, is_optimal: false }
    }
}

#[derive(Clone, Copy)]
enum Objective {
    /// Minimise the cost of the chosen tests.
    LeastCost,
    /// Maximise the variables that the caller adds for the elements.
    MostCoverage,
}

/// A program with a variable for each test, which is 1 if the test is chosen and 0 if not.
struct IntegerProgram {
    inner: microlp::Problem,
    /// A test that covers nothing has no variable.
    test_variables: Vec<Option<Variable>>,
    problem_size: usize,
}

impl IntegerProgram {
    fn new(problem: &SetCoverProblem, objective: Objective) -> Self {
        let mut inner = microlp::Problem::new(match objective {
            Objective::LeastCost => OptimizationDirection::Minimize,
            Objective::MostCoverage => OptimizationDirection::Maximize,
        });
        let mut test_variables = vec![None; problem.costs.len()];
        for test in problem.tests().filter(|test| !problem.covers[*test].is_empty()) {
            let coefficient = match objective {
                Objective::LeastCost => problem.costs[test],
                Objective::MostCoverage => 0.0,
            };
            test_variables[test] = Some(inner.add_binary_var(coefficient));
        }
        Self { inner, test_variables, problem_size: problem.size() }
    }

    /// Each test that has a variable, with that variable.
    fn variables(&self) -> impl Iterator<Item = (usize, Variable)> {
        self.test_variables.iter().enumerate().filter_map(|(test, variable)| Some((test, (*variable)?)))
    }

    /// The terms whose sum is how many of `tests` are chosen.
    fn count_of(&self, tests: &[u32]) -> Vec<(Variable, f64)> {
        tests.iter().filter_map(|test| Some((self.test_variables[*test as usize]?, 1.0))).collect()
    }

    /// Searches from the sorted tests `start`, and returns those if the solver finds nothing.
    ///
    /// `start_values` has the values that go with `start` for the variables that the caller added.
    fn solve(&self, start: &[usize], mut start_values: Vec<(Variable, f64)>, deadline: Instant) -> Solution {
        // With nothing to cover, there is nothing to improve.
        let unsolved = Solution { tests: start.to_vec(), is_optimal: self.problem_size == 0 };
        if self.problem_size == 0 || self.problem_size > MAX_PROBLEM_SIZE {
            return unsolved;
        }
        let Some(time_left) = deadline.checked_duration_since(Instant::now()) else { return unsolved };

        for (test, variable) in self.variables() {
            start_values.push((variable, f64::from(start.binary_search(&test).is_ok())));
        }
        let mut options = SolveOptions::default();
        options.time_limit = Some(time_left);
        options.warm_start = Some(start_values);
        let Ok(outcome) = self.inner.solve_with(options) else { return unsolved };
        let Ok(solution) = outcome.into_solution() else { return unsolved };

        // A value is 0 or 1 only up to rounding.
        let chosen = self.variables().filter(|(_, variable)| solution.var_value(*variable) > 0.5);
        Solution {
            tests: chosen.map(|(test, _)| test).collect(),
            is_optimal: solution.status() == SolutionStatus::Optimal,
        }
    }
}
