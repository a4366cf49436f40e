//! The best set of tests, as an integer program. The only module that knows microlp.

use std::time::Instant;

use microlp::{ComparisonOp, OptimizationDirection, SolutionStatus, SolveOptions, Variable};

use super::{SetCoverProblem, greedy, reduction};

/// The solver would spend its time limit, and more, just in taking in a larger one.
const MAX_PAIRS: usize = 1_000_000;

pub struct Solution {
    pub tests: Vec<usize>,
    /// False where the time ran out first. It is then no worse than the greedy one.
    pub is_optimal: bool,
}

/// The cheapest set that covers everything.
pub fn cover(problem: &SetCoverProblem, deadline: Instant) -> Solution {
    let (taken, rest) = reduction::reduce(problem, deadline);
    let start = greedy::cover(&rest);
    let mut program = IntegerProgram::new(&rest, OptimizationDirection::Minimize, 1.0);
    for tests in rest.covering_tests() {
        program.inner.add_constraint(program.any_of(&tests), ComparisonOp::Ge, 1.0);
    }
    let Solution { tests, is_optimal } = program.solve(&start, Vec::new(), deadline);
    let sets = [problem.without_redundant([taken, tests].concat()), greedy::cover(problem)];
    let cheapest = sets.into_iter().min_by(|a, b| problem.cost_of(a).total_cmp(&problem.cost_of(b)));
    Solution { tests: cheapest.unwrap_or_default(), is_optimal }
}

/// The set that covers the most within a budget.
pub fn within(problem: &SetCoverProblem, budget: f64, deadline: Instant) -> Solution {
    let (problem, mut hints) = (&problem.merged(), Vec::new());
    let start = greedy::within(problem, budget);
    let mut program = IntegerProgram::new(problem, OptimizationDirection::Maximize, 0.0);
    // The solver's tolerances are absolute, so the lightest element weighs 1.
    let lightest = problem.weights.iter().copied().fold(f64::INFINITY, f64::min);
    for ((tests, weight), count) in
        problem.covering_tests().iter().zip(&problem.weights).zip(problem.counts(&start))
    {
        let covered = program.inner.add_var(weight / lightest, (0.0, 1.0));
        hints.push((covered, f64::from(count.min(1))));
        program.inner.add_constraint(
            [program.any_of(tests), vec![(covered, -1.0)]].concat(),
            ComparisonOp::Ge,
            0.0,
        );
    }
    let costs = program.tests.iter().zip(&problem.costs).filter_map(|(test, cost)| Some(((*test)?, *cost)));
    program.inner.add_constraint(costs.collect::<Vec<_>>(), ComparisonOp::Le, budget);
    let Solution { tests, is_optimal } = program.solve(&start, hints, deadline);
    let is_sound = problem.cost_of(&tests) <= budget * (1.0 + 1e-6)
        && problem.value_of(&tests) >= problem.value_of(&start) * (1.0 - 1e-12);
    if is_sound {
        Solution { tests: problem.without_redundant(tests), is_optimal }
    } else {
        Solution { tests: start, is_optimal: false }
    }
}

struct IntegerProgram {
    inner: microlp::Problem,
    /// None for a test that covers nothing.
    tests: Vec<Option<Variable>>,
    pairs: usize,
}

impl IntegerProgram {
    /// `price` says how far a test's cost counts in the objective.
    fn new(problem: &SetCoverProblem, direction: OptimizationDirection, price: f64) -> Self {
        let mut inner = microlp::Problem::new(direction);
        let variable = |(elements, cost): (&Vec<u32>, &f64)| {
            (!elements.is_empty()).then(|| inner.add_binary_var(price * cost))
        };
        let tests = problem.covers.iter().zip(&problem.costs).map(variable).collect();
        Self { inner, tests, pairs: problem.covers.iter().map(Vec::len).sum() }
    }

    fn any_of(&self, tests: &[u32]) -> Vec<(Variable, f64)> {
        tests.iter().filter_map(|test| Some((self.tests[*test as usize]?, 1.0))).collect()
    }

    /// Gives `start` where the solver finds nothing.
    fn solve(self, start: &[usize], mut hints: Vec<(Variable, f64)>, deadline: Instant) -> Solution {
        let variables =
            || self.tests.iter().enumerate().filter_map(|(test, variable)| Some((test, (*variable)?)));
        hints.extend(
            variables().map(|(test, variable)| (variable, f64::from(start.binary_search(&test).is_ok()))),
        );
        let mut options = SolveOptions::default();
        (options.time_limit, options.warm_start) =
            (deadline.checked_duration_since(Instant::now()), Some(hints));
        let is_worth_trying = (1..=MAX_PAIRS).contains(&self.pairs) && options.time_limit.is_some();
        match is_worth_trying.then(|| self.inner.solve_with(options).ok()?.into_solution().ok()).flatten() {
            Some(solution) => Solution {
                tests: variables()
                    .filter(|(_, variable)| solution.var_value(*variable) > 0.5)
                    .map(|(test, _)| test)
                    .collect(),
                is_optimal: solution.status() == SolutionStatus::Optimal,
            },
            None => Solution { tests: start.to_vec(), is_optimal: self.pairs == 0 },
        }
    }
}
