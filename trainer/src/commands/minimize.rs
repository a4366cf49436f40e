//! `shortlist-trainer minimize`: the cheapest tests that keep the coverage. It only advises.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use shortlist_console::output::Format;
use shortlist_console::{note, output};
use shortlist_core::wording::{count, significant};
use shortlist_project::config::{Budget, Period};

use crate::evaluate::advice::{amount, amounts};
use crate::minimize::exact::Solution;
use crate::minimize::pareto::ParetoFront;
use crate::minimize::{Inputs, SuiteCoverage, exact, greedy};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Method {
    /// The best set, or the best that is found within the time limit
    #[default]
    Exact,
    /// By gain for each cost
    Greedy,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[arg(long, value_enum, default_value_t)]
    method: Method,
    #[arg(long, value_name = "TIME", default_value = "5s")]
    time_limit: Period,
    /// Give the set that covers the most within a time or a share of the suite's cost, such as 10m or 20%
    #[arg(long, group = "goal")]
    budget: Option<Budget>,
    /// Give every set that no other beats in both time and coverage
    #[arg(long, group = "goal", conflicts_with = "method")]
    pareto: bool,
    /// Rank the tests by a weighted sum of their coverage, their mutation score and their speed
    #[arg(long, group = "goal", conflicts_with = "method")]
    rank: bool,
    /// As --rank, and keep those that score at least this
    #[arg(long, value_name = "SCORE", value_parser = amount, group = "goal", conflicts_with = "method")]
    threshold: Option<f64>,
    /// The weights of that sum [default: 0.4,0.4,0.2]
    #[arg(long, value_name = "A,B,C", value_parser = amounts::<3>)]
    weights: Option<[f64; 3]>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Result<()> {
    let ranks = args.rank || args.threshold.is_some();
    ensure!(ranks || args.weights.is_none(), "--weights needs --rank or --threshold");
    let suite = &args.inputs.read()?;
    let deadline = Instant::now() + args.time_limit.0.min(Duration::from_hours(24 * 365));
    if args.pareto {
        return print_front(suite, &ParetoFront::find(&suite.problem, deadline), args.format);
    }
    let (tests, details, remark) = if ranks {
        let scored = rank(suite, args.weights.unwrap_or([0.4, 0.4, 0.2]), args.threshold.unwrap_or(0.0));
        let (tests, scores): (Vec<usize>, Vec<f64>) = scored.into_iter().unzip();
        (tests, json!({ "scores": scores }), "ranked, each by itself")
    } else {
        let Solution { tests, is_optimal } = solve(suite, args, deadline)?;
        let remark = match args.method {
            Method::Greedy => "found greedily",
            Method::Exact if is_optimal => "no set is better",
            Method::Exact => "the best found within --time-limit",
        };
        (tests, json!({ "proved_best": is_optimal }), remark)
    };
    note!("{}; {remark}", describe(suite, &tests));
    match args.format {
        Format::Json => output::print_json(&as_json(suite, &tests, details)),
        Format::Text => output::print_lines(&suite.names_of(&tests)),
    }
}

fn solve(suite: &SuiteCoverage, args: &Args, deadline: Instant) -> Result<Solution> {
    let problem = &suite.problem;
    let budget = match args.budget {
        None => f64::INFINITY,
        Some(Budget::Share(share)) => share * problem.costs.iter().sum::<f64>() * (1.0 + 1e-9),
        Some(Budget::Time(time)) => {
            ensure!(suite.has_durations, "a time budget needs --durations; or give a share such as 20%");
            time.as_secs_f64()
        }
    };
    let fits = |answer: &Solution| problem.cost_of(&answer.tests) <= budget;
    Ok(match args.method {
        Method::Greedy => {
            let whole = Solution { tests: greedy::cover(problem), is_optimal: false };
            Some(whole)
                .filter(fits)
                .unwrap_or_else(|| Solution { tests: greedy::within(problem, budget), is_optimal: false })
        }
        Method::Exact => {
            let own_deadline =
                if budget.is_finite() { Instant::now() + args.time_limit.0 / 2 } else { deadline };
            let whole = exact::cover(problem, own_deadline.min(deadline));
            Some(whole).filter(fits).unwrap_or_else(|| exact::within(problem, budget, deadline))
        }
    })
}

/// The best first. A test's speed is 1 less its time over the slowest one's.
fn rank(suite: &SuiteCoverage, [coverage, mutants, speed]: [f64; 3], threshold: f64) -> Vec<(usize, f64)> {
    let problem = &suite.problem;
    let slowest = problem.costs.iter().copied().fold(0.0, f64::max);
    let worth = |element: &u32| {
        problem.weights[*element as usize]
            * if (*element as usize) < suite.covered_elements { coverage } else { mutants }
    };
    let score = |test: usize| {
        problem.covers[test]
            .iter()
            .map(worth)
            .fold(speed * (1.0 - problem.costs[test] / slowest), |sum, own| sum + own)
    };
    let mut scored: Vec<(usize, f64)> = (0..problem.costs.len()).map(|test| (test, score(test))).collect();
    scored.retain(|(_, score)| *score >= threshold - 1e-9);
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored
}

fn share_of_cost(suite: &SuiteCoverage, tests: &[usize]) -> f64 {
    suite.problem.cost_of(tests) / suite.problem.costs.iter().sum::<f64>()
}

fn describe(suite: &SuiteCoverage, tests: &[usize]) -> String {
    // Rounded down, so that 100% means all.
    let kept = |(share, what): (Option<f64>, &str)| {
        Some(format!("{}% of the {what}", (1_000.0 * share?).floor() / 10.0))
    };
    let kept: Vec<String> =
        suite.shares_of(tests).into_iter().zip(["coverage", "killed mutants"]).filter_map(kept).collect();
    let time = format!(
        ", in {} s, {:.1}% of the time",
        significant(suite.problem.cost_of(tests)),
        100.0 * share_of_cost(suite, tests)
    );
    let time = if suite.has_durations { &time } else { "" };
    format!("{} of {}, keeping {}{time}", tests.len(), count(suite.tests.len(), "test"), kept.join(" and "))
}

fn as_json(suite: &SuiteCoverage, tests: &[usize], mut details: Value) -> Value {
    let [coverage, mutants] = suite.shares_of(tests);
    details["tests"] = json!(suite.names_of(tests));
    details["cost"] = json!(suite.problem.cost_of(tests));
    details["cost_share"] = json!(share_of_cost(suite, tests));
    (details["coverage"], details["mutants"]) = (json!(coverage), json!(mutants));
    details
}

fn print_front(
    suite: &SuiteCoverage,
    ParetoFront { points, is_exact }: &ParetoFront,
    format: Format,
) -> Result<()> {
    if format == Format::Text {
        let how = if *is_exact { "exact" } else { "from a genetic search" };
        note!("the front is {how}; --format json names each set's tests");
        return output::print_lines(&Vec::from_iter(
            points.iter().map(|point| describe(suite, &point.tests)),
        ));
    }
    let front: Vec<Value> = points.iter().map(|point| as_json(suite, &point.tests, json!({}))).collect();
    let whole = points.last().map_or(&[][..], |point| &point.tests);
    output::print_json(&as_json(suite, whole, json!({ "front": front, "proved_best": is_exact })))
}
