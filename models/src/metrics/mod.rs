//! How good a replay's decisions were. `docs/evaluation.md` defines each figure.

pub mod apfd;

use rustc_hash::FxHashSet;
use serde::Serialize;
use shortlist_core::Run;

use crate::calibration::estimate::Estimate;
use crate::cost;

/// This percentage of a history, at its start, is learned from and not scored.
const WARM_UP_PERCENT: usize = 30;
/// A sum of shares may fall short of a total by this much through rounding alone.
const SUM_TOLERANCE: f64 = 1e-9;

/// What a strategy decided about one test in one run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TestDecision {
    /// Tests with higher scores run first.
    pub score: f64,
    /// Whether the test would have run.
    pub selected: bool,
}

/// What really happened to one test in one run.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    /// Whether the test failed.
    pub failed: bool,
    /// Whether it failed, was not failing before, and did not pass when it was confirmed.
    pub new_failure: bool,
    /// Whether it was failing or had never been seen, so that the rules require it.
    pub had_to_run: bool,
    /// Its [measured cost](cost::measured).
    pub cost: f64,
}

/// The truth about each executed test of each run. Kept apart from the features' state, so that it checks it.
pub fn labels(runs: &[Run]) -> Vec<Vec<Label>> {
    let mut seen = FxHashSet::default();
    let mut failing = FxHashSet::default();
    let mut labels = Vec::new();
    for run in runs {
        let mut of_run = Vec::new();
        for result in run.executed() {
            let mut was_failing = false;
            for scope in [None, Some(run.branch.as_str())] {
                let key = (scope, &*result.test);
                was_failing |= if result.failed() { !failing.insert(key) } else { failing.remove(&key) };
            }
            let is_new = seen.insert(&*result.test);
            of_run.push(Label {
                failed: result.failed(),
                new_failure: result.is_real_failure() && !was_failing,
                had_to_run: is_new || was_failing,
                cost: cost::measured(result.seconds),
            });
        }
        labels.push(of_run);
    }
    labels
}

/// The index of the first run that is scored. Those before it are only learned from.
pub fn first_scored(runs: usize) -> usize {
    runs * WARM_UP_PERCENT / 100
}

/// The figures of one strategy's decisions. A figure is `None` if there is nothing to measure it on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Metrics {
    /// How many runs had a new failure.
    pub broken_runs: usize,
    /// The share of the cost that a recall of 90% takes, with the best cutoff in hindsight.
    #[serde(rename = "cost@90")]
    pub cost_at_90: Option<f64>,
    /// The same for a recall of 95%.
    #[serde(rename = "cost@95")]
    pub cost_at_95: Option<f64>,
    /// The share of a broken run's new failures that were selected, averaged over broken runs.
    pub recall: Option<Estimate>,
    /// The share of the cost that was selected.
    pub cost: Option<f64>,
    /// The share of broken runs in which at least one new failure was selected.
    pub change_recall: Option<Estimate>,
    /// The share of all failures, new or not, that were selected.
    pub all_failures: Option<f64>,
    /// How many times a test that had to run was skipped.
    pub rule_breaks: usize,
}

impl Metrics {
    /// Measures the decisions. Takes one list of each for each scored run.
    pub fn new(labels: &[Vec<Label>], decisions: &[Vec<TestDecision>]) -> Self {
        let runs = || labels.iter().zip(decisions).map(|(labels, decisions)| labels.iter().zip(decisions));
        let rows = || runs().flatten();
        let rank = |label: &Label, decision: &TestDecision| {
            if label.had_to_run { f64::INFINITY } else { decision.score }
        };
        let total_cost: f64 = rows().map(|(label, _)| label.cost).sum();
        let cost_where = |runs: &dyn Fn(&Label, &TestDecision) -> bool| {
            ratio(
                rows().filter(|(label, decision)| runs(label, decision)).map(|(label, _)| label.cost).sum(),
                total_cost,
            )
        };

        let mut broken_runs = 0;
        let mut recalled = 0.0;
        let mut caught = 0;
        let mut shares = Vec::new();
        for run in runs() {
            let new: Vec<(&Label, &TestDecision)> = run.filter(|(label, _)| label.new_failure).collect();
            if new.is_empty() {
                continue;
            }
            let selected = new.iter().filter(|(_, decision)| decision.selected).count();
            shares
                .extend(new.iter().map(|(label, decision)| (rank(label, decision), 1.0 / new.len() as f64)));
            broken_runs += 1;
            recalled += selected as f64 / new.len() as f64;
            caught += usize::from(selected > 0);
        }
        shares.sort_by(|a, b| b.0.total_cmp(&a.0));
        let cost_at = |recall: f64| {
            let cutoff = score_reaching(&shares, recall * broken_runs as f64)?;
            cost_where(&|label, decision| rank(label, decision) >= cutoff)
        };
        let failures = || rows().filter(|(label, _)| label.failed);
        Self {
            broken_runs,
            cost_at_90: cost_at(0.90),
            cost_at_95: cost_at(0.95),
            recall: Estimate::new(recalled, broken_runs),
            cost: cost_where(&|_, decision| decision.selected),
            change_recall: Estimate::new(caught as f64, broken_runs),
            all_failures: ratio(
                failures().filter(|(_, decision)| decision.selected).count() as f64,
                failures().count() as f64,
            ),
            rule_breaks: rows().filter(|(label, decision)| label.had_to_run && !decision.selected).count(),
        }
    }
}

/// The first score by which the shares add up to `total`.
fn score_reaching(shares: &[(f64, f64)], total: f64) -> Option<f64> {
    let mut reached = 0.0;
    for (score, share) in shares {
        reached += share;
        if reached >= total - SUM_TOLERANCE {
            return Some(*score);
        }
    }
    None
}

fn ratio(part: f64, whole: f64) -> Option<f64> {
    // An empty sum is -0.0, which would be printed with its sign. Adding 0.0 drops that.
    if whole > 0.0 { Some(part / whole + 0.0) } else { None }
}
