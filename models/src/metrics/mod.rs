//! How good a replay's decisions were. `docs/evaluation.md` defines each figure.

pub mod apfd;

use rustc_hash::FxHashSet;
use serde::Serialize;
use shortlist_core::Run;

use crate::calibration::recall_target::Estimate;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TestDecision {
    pub score: f64,
    pub selected: bool,
}

/// What really happened to one test in one run.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub failed: bool,
    pub new_failure: bool,
    /// It was failing, or never seen before.
    pub had_to_run: bool,
    pub cost: f64,
}

/// The truth about each executed test of each run. Kept apart from the features' state, so that it checks it.
pub fn labels(runs: &[Run]) -> Vec<Vec<Label>> {
    let (mut seen, mut failing) = (FxHashSet::default(), FxHashSet::default());
    let mut labels = Vec::new();
    for run in runs {
        let of_run = run.executed().map(|result| {
            let mut was_failing = false;
            for scope in [None, Some(run.branch.as_str())] {
                let key = (scope, &*result.test);
                was_failing |= if result.failed() { !failing.insert(key) } else { failing.remove(&key) };
            }
            Label {
                failed: result.failed(),
                new_failure: result.failed() && !was_failing,
                had_to_run: seen.insert(&*result.test) || was_failing,
                cost: result.seconds.map_or(1.0, f64::from),
            }
        });
        labels.push(of_run.collect());
    }
    labels
}

/// The first run that is scored. The ones before it only teach.
pub fn first_scored(runs: usize) -> usize {
    runs * 3 / 10
}

/// A figure is None where nothing failed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Metrics {
    pub broken_runs: usize,
    #[serde(rename = "cost@90")]
    pub cost_at_90: Option<f64>,
    #[serde(rename = "cost@95")]
    pub cost_at_95: Option<f64>,
    pub recall: Option<Estimate>,
    pub cost: Option<f64>,
    pub change_recall: Option<Estimate>,
    pub all_failures: Option<f64>,
    pub rule_breaks: usize,
}

impl Metrics {
    /// Takes one list for each scored run.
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

        let (mut broken_runs, mut recalled, mut caught) = (0, 0.0, 0);
        let mut shares = Vec::new();
        for run in runs() {
            let new: Vec<(&Label, &TestDecision)> = run.filter(|(label, _)| label.new_failure).collect();
            let selected = new.iter().filter(|(_, decision)| decision.selected).count();
            shares
                .extend(new.iter().map(|(label, decision)| (rank(label, decision), 1.0 / new.len() as f64)));
            broken_runs += usize::from(!new.is_empty());
            recalled += selected as f64 / new.len().max(1) as f64;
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
    shares.iter().find_map(|(score, share)| {
        reached += share;
        (reached >= total - 1e-9).then_some(*score)
    })
}

fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole + 0.0)
}
