//! Chooses the cheapest tests that keep a suite's coverage, or the most that a budget allows.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use shortlist_project::config::Budget;

use super::problem::{COST_TOLERANCE, SetCoverProblem, Solution};
use super::suite_coverage::SuiteCoverage;
use super::{exact, greedy};

/// A longer time limit counts as this, since adding it to the clock could overflow.
const MAX_TIME_LIMIT: Duration = Duration::from_hours(24 * 365);

/// How to search for a set of tests.
#[derive(Clone, Copy)]
pub enum Solver {
    /// Search for the best set.
    Exact {
        /// After this long, the best set so far is taken.
        time_limit: Duration,
    },
    /// Take tests by what they add for their cost. It is quick, but its set may not be the best.
    Greedy,
}

/// The moment at which a search that starts now must end.
pub fn deadline_after(time_limit: Duration) -> Instant {
    Instant::now() + time_limit.min(MAX_TIME_LIMIT)
}

/// The cheapest set that keeps all the coverage. If that exceeds the budget, the set that covers most within it.
pub fn solve(suite: &SuiteCoverage, solver: Solver, budget: Option<Budget>) -> Result<Solution> {
    let max_cost = budget.map(|budget| max_cost(suite, budget)).transpose()?;
    Ok(match solver {
        Solver::Exact { time_limit } => solve_exactly(&suite.problem, max_cost, time_limit),
        Solver::Greedy => solve_greedily(&suite.problem, max_cost),
    })
}

/// The budget in the unit of the suite's costs.
fn max_cost(suite: &SuiteCoverage, budget: Budget) -> Result<f64> {
    match budget {
        Budget::Share(share) => Ok(share * suite.problem.total_cost() * (1.0 + COST_TOLERANCE)),
        Budget::Time(time) => {
            ensure!(suite.has_durations, "a time budget needs --durations; or give a share such as 20%");
            Ok(time.as_secs_f64())
        }
    }
}

fn solve_exactly(problem: &SetCoverProblem, max_cost: Option<f64>, time_limit: Duration) -> Solution {
    let deadline = deadline_after(time_limit);
    let Some(max_cost) = max_cost else { return exact::cover(problem, deadline) };
    // Half of the time is kept for the second search.
    let full_cover = exact::cover(problem, deadline_after(time_limit / 2));
    if problem.cost_of(&full_cover.tests) <= max_cost {
        full_cover
    } else {
        exact::within(problem, max_cost, deadline)
    }
}

fn solve_greedily(problem: &SetCoverProblem, max_cost: Option<f64>) -> Solution {
    let full_cover = greedy::cover(problem);
    let tests = match max_cost {
        Some(max_cost) if problem.cost_of(&full_cover) > max_cost => greedy::within(problem, max_cost),
        _ => full_cover,
    };
    Solution { tests, is_optimal: false }
}
